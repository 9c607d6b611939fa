package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

// Input is something to import.
type Input struct {
	// Name is the path of a file, or what to call Stream.
	Name string
	// Stream, if set, is read in place of a file.
	Stream io.Reader
}

func (i Input) stat() (fs.FileInfo, error) {
	if file, ok := i.Stream.(fs.File); ok {
		return file.Stat()
	} else if i.Stream != nil {
		return nil, errors.ErrUnsupported
	}
	return os.Stat(i.Name)
}

func listInputs(inputs []Input) string {
	const most = 10
	if len(inputs) > most {
		return fmt.Sprintf("the %d files from %s to %s", len(inputs), inputs[0].Name, inputs[len(inputs)-1].Name)
	}
	names := make([]string, len(inputs))
	for i, input := range inputs {
		names[i] = input.Name
	}
	return strings.Join(names, ", ")
}

// source gives the content of an input: of a file any number of times, of a stream once.
type source struct {
	handle *os.File  // nil if the caller gave a stream
	stream io.Reader // nil for a regular file
	size   int64     // when it was opened; what is appended later waits for the next import
	read   *io.SectionReader
	stop   context.CancelFunc
}

func openSource(input Input) (*source, error) {
	s := &source{stream: input.Stream, stop: func() {}}
	if s.stream != nil {
		return s, nil
	}
	info, err := input.stat()
	if err == nil && info.IsDir() {
		return nil, fault.Invalid.Errorf("this is a folder; name the files in it")
	} else if err == nil {
		s.handle, err = os.Open(input.Name)
	}
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, withPath.Err // the caller names the file
	} else if err != nil {
		return nil, err
	}
	if info.Mode().IsRegular() {
		s.size = info.Size()
	} else {
		s.stream = s.handle
	}
	return s, nil
}

// text returns the decoded content from its start.
func (s *source) text(ctx context.Context) (io.Reader, error) {
	if s.stream != nil {
		ctx, s.stop = context.WithCancel(ctx)
		return newLiveReader(ctx, s.stream), nil
	}
	s.read = io.NewSectionReader(s.handle, 0, s.size)
	return formats.Text(s.read)
}

// position returns how many bytes of a regular file have been read.
func (s *source) position() int64 {
	if s.read == nil {
		return 0
	}
	position, _ := s.read.Seek(0, io.SeekCurrent) // cannot fail
	return position
}

func (s *source) close() {
	if s.stop(); s.handle != nil {
		_ = s.handle.Close() // it was only read
	}
}

// patience is how long, in all, rows of a stream wait for more before they are stored.
const patience = time.Second

// liveReader decodes a stream on a goroutine of its own, so that waiting for it can be
// cancelled, and can pause to have the rows so far stored.
type liveReader struct {
	ctx      context.Context
	requests chan struct{}
	results  chan readResult
	waiting  bool // a request has no result yet
	last     readResult
	waited   time.Duration
	timer    *time.Timer
}

type readResult struct {
	data []byte
	err  error
}

func newLiveReader(ctx context.Context, stream io.Reader) *liveReader {
	r := &liveReader{ctx: ctx, requests: make(chan struct{}, 1), results: make(chan readResult, 1), timer: time.NewTimer(patience)}
	go func() {
		text, err := formats.Text(stream)
		for buffer := make([]byte, 64<<10); ; {
			select {
			case <-ctx.Done():
				return
			case <-r.requests:
			}
			n := 0
			if err == nil {
				n, err = text.Read(buffer)
			}
			r.results <- readResult{buffer[:n], err}
		}
	}()
	return r
}

func (r *liveReader) Read(p []byte) (int, error) {
	if len(r.last.data) == 0 && r.last.err == nil {
		if err := r.await(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.last.data)
	if r.last.data = r.last.data[n:]; len(r.last.data) > 0 {
		return n, nil
	}
	return n, r.last.err
}

func (r *liveReader) await() error {
	if !r.waiting {
		r.requests <- struct{}{}
		r.waiting = true
	}
	start := time.Now()
	r.timer.Reset(patience - r.waited)
	select {
	case r.last = <-r.results:
		r.waiting, r.waited = false, r.waited+time.Since(start)
		return nil
	case <-r.timer.C:
		r.waited = 0
		return formats.ErrPause
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	}
}
