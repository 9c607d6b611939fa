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

// Clock times the work of one goroutine for its query's pacer.
type Clock struct {
	pacer Pacer
	since time.Time
}

// NewClock returns a running clock.
func NewClock(ctx context.Context) (c Clock) {
	c.pacer, _ = ctx.Value(pacerKey{}).(Pacer)
	c.Restart()
	return c
}

// Pace reports the time since the clock began to count, once that is worth a call.
func (c *Clock) Pace() error {
	if c.pacer == nil {
		return nil
	}
	worked := time.Since(c.since)
	if worked < helpAfter {
		return nil
	}
	defer c.Restart()
	return c.pacer.Pace(worked)
}

// Restart forgets the time so far, which was not work.
func (c *Clock) Restart() {
	if c.pacer != nil {
		c.since = time.Now()
	}
}
