package fanout

import (
	"context"
	"errors"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// Engine is one server's part in queries: as their coordinator, and as the holder of shards.
type Engine struct {
	Cluster Cluster
	Memory  *budget.Pool

	schemas schemaCache
	// sliceBytes, unless 0, replaces defaultSliceBytes.
	sliceBytes int
}

// Rows yields a query's result. It returns the error that ended it, and yields none.
func (e *Engine) Rows(ctx context.Context, t Table, q *query.Query, yield func(*table.Batch) bool) error {
	c := coordinator{Engine: e, ctx: ctx, table: t, query: q, yield: yield}
	return c.run()
}

// Count returns the number of rows that Rows would yield.
func (e *Engine) Count(ctx context.Context, t Table, q *query.Query) (int64, error) {
	c := coordinator{Engine: e, ctx: ctx, table: t, query: q}
	if err := c.run(); err != nil {
		return 0, err
	}
	return c.rows, nil
}

// result is where a query's rows go. Without yield, they are only counted.
type result struct {
	yield   func(*table.Batch) bool
	yielded bool
	rows    int64
}

func (r *result) counting() bool { return r.yield == nil }

func (r *result) give(batch *table.Batch) bool {
	r.yielded, r.rows = true, r.rows+int64(batch.Len())
	return r.yield(batch)
}

// take runs a plan.
func (r *result) take(p *plan.Plan) (err error) {
	if r.counting() {
		r.rows, err = p.Count()
		return err
	}
	return p.Each(r.give)
}

// coordinator is one query at the server that was asked.
type coordinator struct {
	*Engine
	result
	ctx   context.Context
	table Table
	query *query.Query
	plan  *plan.Plan
	// sites has the shards of the plan's area or, for a query that follows ids, all shards.
	sites []Site
	// stale says that one of them has failed.
	stale bool
}

// setback is a failure after which only a new start can help.
type setback struct{ Failure }

func (s *setback) Error() string { return s.Err.Error() }
func (s *setback) Unwrap() error { return s.Err }

func (c *coordinator) run() error {
	var failures []Failure
	for {
		err := c.try(failures)
		if c.query.Stats != nil {
			c.query.Stats.RowsReturned = c.rows
		}
		s, again := errors.AsType[*setback](err)
		switch {
		case !again:
			return err
		case c.yielded:
			return fault.Unavailable.Errorf("the result is incomplete, since a server failed amid rows that cannot be asked for in parts: %w", s.Err)
		}
		failures = append(failures, s.Failure)
	}
}

var everywhere = []translator.Span{translator.Everywhere}

func (c *coordinator) try(failures []Failure) (err error) {
	q := c.query
	if c.stale = false; q.Stats != nil {
		*q.Stats = query.Stats{}
	}
	if c.plan, err = plan.New(c.ctx, c.table.Planned, q, c.Memory); err != nil {
		return err
	}
	c.plan.Kept = c.table.Kept
	wanted := everywhere
	if !c.followsIDs() {
		wanted = spansAround(c.plan.Area())
	}
	if c.sites, err = c.route(wanted, failures); err != nil {
		return err
	}
	if err = c.runOnSites(); q.Latest && errors.Is(err, latest.ErrTooLarge) {
		c.plan.SpreadOver(idShares{c})
		return c.take(c.plan)
	}
	return err
}

func (c *coordinator) runOnSites() error {
	switch together := len(c.sites) == 1 && !c.startsAtHome(); {
	case len(c.sites) == 0:
		return c.take(c.plan)
	case together && c.sites[0].Local:
		return c.runHere()
	case together && (c.counting() || !c.plan.ReturnsMatches()):
		return c.runThere()
	case c.query.Latest:
		return c.runLatest()
	}
	c.plan.Ask = func(q *query.Query, yield func(*table.Batch) bool) error {
		return c.Engine.Rows(c.ctx, c.table, q, yield)
	}
	c.plan.SpreadOver(c)
	return c.take(c.plan)
}

// followsIDs reports whether rows outside the query's area bear on its result.
func (c *coordinator) followsIDs() bool { return c.query.Latest || c.query.Visits != nil }

// route is Cluster.Route, and checks that the sites have each wanted key once.
func (c *coordinator) route(wanted []translator.Span, failures []Failure) ([]Site, error) {
	if len(wanted) == 0 {
		return nil, c.ctx.Err()
	}
	q := c.query
	// Following ids takes several rounds, and most of its work falls on this server anyway.
	light := q.ID != "" || q.Nearest != nil || c.followsIDs() || areFew(wanted)
	sites, err := c.Cluster.Route(c.ctx, c.table.ID, wanted, Reading{q.AnyReplica, light}, failures)
	if err == nil && !covers(spansOf(sites), wanted) {
		return nil, errCoverage
	}
	return sites, err
}

// runHere runs the whole query on this server's shards.
func (c *coordinator) runHere() error {
	pins, err := c.pin(c.ctx, c.table.ID, c.sites[0].Spans, c.query.AnyReplica)
	if errors.Is(err, fault.Unavailable) {
		return &setback{Failure{c.sites[0].Server, err, time.Now()}}
	} else if err != nil {
		return err
	}
	defer pins.release()
	if pins.newerThan(c.table.Revision) {
		return ErrOutdated
	}
	h := holder{ctx: c.ctx, memory: c.Memory, pins: pins, query: c.query, plan: c.plan}
	if err = h.runWhole(&c.result); errors.Is(err, fault.Corrupt) {
		return &setback{Failure{c.sites[0].Server, err, time.Now()}}
	}
	return err
}

var errStopped = errors.New("no more rows are wanted")

// runThere has another server run the whole query.
func (c *coordinator) runThere() error {
	t, names := task{kind: wholeRows}, c.plan.Names()
	if c.counting() {
		t.kind = wholeCount
	}
	if c.query.Visits != nil {
		t.kept = c.table.Kept
	}
	err := c.gather(c.sites, c.query, t, each(func(p piece) error {
		if p.rows == nil {
			c.rows += p.count
			return nil
		} else if len(p.rows.Columns) != len(names) {
			return errMalformed
		}
		for i, name := range names {
			p.rows.Columns[i].Name = name
		}
		if !c.give(p.rows) {
			return errStopped
		}
		return nil
	}))
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}
