package cluster

import (
	"context"
	"sync/atomic"
	"time"
)

// signal wakes all who wait for it.
type signal struct{ next atomic.Pointer[chan struct{}] }

// wait returns a channel that the next raise closes. Take it before looking at what it is about.
func (s *signal) wait() <-chan struct{} {
	for {
		if next := s.next.Load(); next != nil {
			return *next
		}
		s.next.CompareAndSwap(nil, new(make(chan struct{})))
	}
}

func (s *signal) raise() {
	if next := s.next.Swap(nil); next != nil {
		close(*next)
	}
}

// pause waits for a signal, which may be nil, or at most for a time. It reports false if the context ends.
func pause(ctx context.Context, raised <-chan struct{}, most time.Duration) bool {
	select {
	case <-raised:
	case <-time.After(most):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
