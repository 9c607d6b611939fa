package formats

import (
	"errors"
	"io"
	"slices"
)

// ErrPause is what a slow input returns from Read to have the records so far handed on.
// The [Reader] sets [Records.Paused], and reads on at its next call.
var ErrPause = errors.New("no more input for now")

// Input reads a source that may pause.
type Input struct {
	Source        io.Reader
	Ended, Paused bool
}

// Fill appends to data until it has size bytes, or the input ends or pauses.
func (in *Input) Fill(data []byte, size int) ([]byte, error) {
	const firstBytes = 2 << 10 // which is all that a short text takes
	data = slices.Grow(data, 1+padding)
	for in.Paused = false; len(data) < size && !in.Ended && !in.Paused; {
		end := size
		if len(data) < firstBytes && cap(data) < size {
			end = min(size, firstBytes)
		}
		data = slices.Grow(data, end-len(data)+1+padding)
		n, err := in.Source.Read(data[len(data):end])
		data = data[:len(data)+n]
		in.Ended, in.Paused = errors.Is(err, io.EOF), errors.Is(err, ErrPause)
		if err != nil && !in.Ended && !in.Paused {
			return nil, err
		}
	}
	return data, nil
}
