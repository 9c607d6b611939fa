package fanout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/translator"
)

// gathering is one task at many sites. Each slice of their answers is used once, on the caller's goroutine.
type gathering struct {
	*coordinator
	asked *query.Query
	task  task
	// open returns what takes the pieces of one attempt.
	open func() func(piece) error
}

// each is the open of pieces that need no context.
func each(use func(piece) error) func() func(piece) error {
	return func() func(piece) error { return use }
}

func (c *coordinator) gather(sites []Site, q *query.Query, t task, open func() func(piece) error) (err error) {
	t.schema, t.now, t.from = c.schemas.encode(c.table), c.plan.Now(), beforeAll
	t.sliceBytes = cmp.Or(c.sliceBytes, defaultSliceBytes)
	g := &gathering{c, q, t, open}
	var attempts []*attempt
	if c.stale {
		attempts, err = g.reroute(spansOf(sites), beforeAll, nil)
	} else {
		attempts = g.attempts(sites, beforeAll, nil)
	}
	for len(attempts) == 1 && err == nil {
		a := attempts[0]
		g.ask(c.ctx, a, g.use)
		attempts, err = g.after(a)
	}
	if len(attempts) == 0 || err != nil {
		return err
	}
	return g.together(attempts)
}

func (g *gathering) attempts(sites []Site, from int64, failures []Failure) []*attempt {
	attempts := make([]*attempt, len(sites))
	for i, site := range sites {
		a := &attempt{site: site, task: g.task, failures: failures, left: site.Spans, reached: from, take: g.open()}
		a.task.spans, a.task.from, a.task.tolerant = site.Spans, from, g.yielded
		attempts[i] = a
	}
	return attempts
}

func (g *gathering) ask(ctx context.Context, a *attempt, hand func(slice) error) {
	receive := func(reply []byte) error {
		if a.refusal == nil {
			a.refusal = a.receive(reply, hand)
		}
		return a.refusal
	}
	if a.site.Local {
		a.err = g.answer(ctx, g.asked, &a.task, receive)
	} else {
		a.err = g.Cluster.Ask(ctx, a.site.Server, g.asked, a.task.encode(), receive)
	}
}

func (g *gathering) use(s slice) error {
	if g.query.Stats != nil {
		g.query.Stats.Add(&s.stats)
	}
	for _, p := range s.pieces {
		if err := g.ctx.Err(); err != nil {
			return err
		}
		if err := s.take(p); err != nil {
			return err
		}
		if p.rows != nil {
			batches.Put(p.rows)
		}
	}
	return nil
}

// after returns the attempts that complete one that has ended.
func (g *gathering) after(a *attempt) (next []*attempt, err error) {
	switch {
	case a.refusal != nil:
		return nil, a.refusal
	case len(a.left) == 0:
		return nil, nil
	case a.err == nil:
		return nil, errCoverage
	case g.ctx.Err() != nil:
		return nil, g.ctx.Err()
	case !mayDoElsewhere(a.err):
		return nil, a.err
	}
	failure := Failure{a.site.Server, a.err, time.Now()}
	if a.torn && !a.task.mayRepeat() || a.task.isWhole() {
		return nil, &setback{failure}
	}
	failures := append(slices.Clip(a.failures), failure)
	if g.stale = true; a.reached > a.task.from {
		if next, err = g.reroute(a.left[:1], a.reached, failures); err != nil {
			return nil, err
		}
		a.left = a.left[1:]
	}
	more, err := g.reroute(a.left, a.task.from, failures)
	return append(next, more...), err
}

func (g *gathering) reroute(spans []translator.Span, from int64, failures []Failure) ([]*attempt, error) {
	sites, err := g.route(spans, failures)
	if err == nil && !tiles(spansOf(sites), spans) {
		err = errCoverage
	}
	return g.attempts(sites, from, failures), err
}

// together runs each attempt on a goroutine, which waits while its slice is not taken.
func (g *gathering) together(first []*attempt) error {
	ctx, cancel := context.WithCancel(g.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	whole, pinned, ended := make(chan slice), make(chan struct{}), make(chan *attempt)
	busy, unpinned := 0, 0
	start := func(attempts []*attempt) {
		for _, a := range attempts {
			// Rows wait until no site can find the query outdated any more.
			if busy++; a.task.streams() && !a.task.tolerant {
				a.task.confirms, a.confirm = true, func() error { return pass(ctx, pinned, struct{}{}) }
				unpinned++
			}
			running.Go(func() {
				defer func() { _ = pass(ctx, ended, a) }() // nobody waits once it fails
				defer recoverInto(&a.refusal)
				g.ask(ctx, a, func(s slice) error { return pass(ctx, whole, s) })
			})
		}
	}
	for start(first); busy > 0; {
		ready := whole
		if unpinned > 0 {
			ready = nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-pinned:
			unpinned--
		case s := <-ready:
			if err := g.use(s); err != nil {
				return err
			}
		case a := <-ended:
			if busy--; a.confirm != nil {
				unpinned--
			}
			next, err := g.after(a)
			if err != nil {
				return err
			}
			start(next)
		}
	}
	return nil
}

func pass[T any](ctx context.Context, to chan<- T, value T) error {
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func recoverInto(err *error) {
	if cause := recover(); cause != nil {
		*err = exec.Panicked(cause)
	}
}

// mayDoElsewhere reports whether another replica may be able to do what one could not.
func mayDoElsewhere(err error) bool {
	return errors.Is(err, fault.Unavailable) || errors.Is(err, fault.Corrupt)
}
