package importer

import (
	"context"
	"io"
	"time"

	"github.com/pyro/pyro/internal/formats"
)

// patience is how long, in all, rows of a stream wait for more before they are stored.
const patience = time.Second

// liveReader reads a stream on a goroutine of its own, so that waiting for it can be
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
		for buffer := make([]byte, 64<<10); ; {
			select {
			case <-ctx.Done():
				return
			case <-r.requests:
			}
			n, err := stream.Read(buffer)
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
