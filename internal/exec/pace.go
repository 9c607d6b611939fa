package exec

import (
	"context"
	"time"
)

// Pacer is told how long a query has worked since it was last told, and may hold the query
// back or end it. It is called from each of the query's goroutines, after each batch or run.
type Pacer interface {
	Pace(worked time.Duration) error
}

type pacerKey struct{}

// WithPacer returns a context whose queries are paced.
func WithPacer(ctx context.Context, pacer Pacer) context.Context {
	return context.WithValue(ctx, pacerKey{}, pacer)
}

// pace reports the worker's time since it last began to count.
func (s *search) pace(w *worker) error {
	if s.pacer == nil {
		return nil
	}
	worked := time.Since(w.since)
	if worked < helpAfter {
		return nil
	}
	defer s.restartClock(w)
	return s.pacer.Pace(worked)
}

func (s *search) restartClock(w *worker) {
	if s.pacer != nil {
		w.since = time.Now()
	}
}
