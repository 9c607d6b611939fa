package multiscan

import (
	"io"
	"time"
)

// File is an open file of the operating system.
type File interface {
	io.ReaderAt
	Fd() uintptr
}

// MeasureFile profiles the disk under a synced file of at least twice [LargestRead].
// It returns errors.ErrUnsupported where the system's cache cannot be bypassed.
func MeasureFile(file File, size int64) (Profile, error) {
	buffer := make([]byte, LargestRead)
	return measure(size, func(extent Extent) (time.Duration, error) {
		if err := Evict(file); err != nil {
			return 0, err
		}
		// Reads are announced together and so overlap, which makes small ones far cheaper than alone.
		length := extent.End - extent.Start
		together := min(16, size/(2*length))
		stride := (size - length) / together &^ (4<<10 - 1)
		place := func(i int64) int64 { return extent.Start%stride + i*stride }
		start := time.Now()
		for i := range together {
			announce(file, place(i), length)
		}
		for i := range together {
			if _, err := file.ReadAt(buffer[:length], place(i)); err != nil {
				return 0, err
			}
		}
		return time.Since(start) / time.Duration(together), nil
	})
}
