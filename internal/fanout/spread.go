package fanout

import (
	"math"
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// CountMatches implements plan.Spread.
func (c *coordinator) CountMatches() (n int64, err error) {
	err = c.gather(c.sites, c.query, task{kind: countMatches}, each(func(p piece) error {
		n += p.count
		return nil
	}))
	return n, err
}

// Groups implements plan.Spread.
func (c *coordinator) Groups(s group.Share, open func() func([]byte) error) error {
	return c.gather(c.sitesOfArea(), c.query, task{kind: partialGroups, share: s}, func() func(piece) error {
		take := open()
		return func(p piece) error { return take(p.states) }
	})
}

func (c *coordinator) sitesOfArea() []Site {
	if !c.followsIDs() {
		return c.sites
	}
	return narrow(c.sites, touching(spansAround(c.plan.Area())))
}

// Rows implements plan.Spread.
func (c *coordinator) Rows(step plan.Step, sink exec.Sink) error {
	t := task{kind: stepRows, step: step}
	switch {
	case step.Kind == plan.Tracks:
		return c.gatherRows(c.sites, c.timesOnly(), t, sink)
	case step.Kind == plan.Closest && c.startsAtHome():
		return c.gatherClosest(t, sink)
	}
	return c.gatherRows(c.sites, c.query, t, sink)
}

// timesOnly returns the query without its shapes and expressions, which may be large.
func (c *coordinator) timesOnly() *query.Query {
	q := c.query
	return &query.Query{Table: q.Table, During: q.During, Latest: q.Latest, MaxAge: q.MaxAge, AnyReplica: q.AnyReplica}
}

func (c *coordinator) gatherRows(sites []Site, q *query.Query, t task, sink exec.Sink) error {
	return c.gather(sites, q, t, each(func(p piece) error {
		if p.rows == nil || !hasTypes(p.rows, t.step.Read) {
			return errMalformed
		}
		return sink.Add(p.rows, p.rows.Len())
	}))
}

// startsAtHome reports whether a search for the nearest rows should try one shard before it troubles the others.
func (c *coordinator) startsAtHome() bool {
	const fewShards = 4
	return c.query.Nearest != nil && !c.query.Latest && (len(c.sites) > 1 || len(c.sites[0].Spans) > fewShards)
}

// gatherClosest asks the shard of the center, and then only those that could have rows as near as its.
func (c *coordinator) gatherClosest(t task, sink exec.Sink) error {
	n := c.query.Nearest
	reach, found := geom.Circle{Center: geom.Point{Lon: n.Lon, Lat: n.Lat}}, 0
	home := translator.ShardKey(reach.Center)
	isHome := func(s translator.Span) bool { return s.Has(home) }
	err := c.gatherRows(narrow(c.sites, isHome), c.query, t, exec.SinkFunc(func(rows *table.Batch, n int) error {
		reach.Meters, found = max(reach.Meters, slices.Max(rows.Columns[0].Floats)), found+n
		return sink.Add(rows, n)
	}))
	if n.Planar { // no degree of a flat chart is longer on the globe than one of the equator
		reach.Meters = (reach.Meters + 1e-9) * geom.EarthRadius * math.Pi / 180
	}
	if err != nil {
		return err
	}
	near := touching(everywhere)
	if found >= n.K {
		reach.Meters += reach.Meters/1e6 + 1 // for rounding
		circle, err := geom.Prepare(reach)
		if err != nil {
			return err
		}
		near = touching(spansAround(circle))
	}
	return c.gatherRows(narrow(c.sites, func(s translator.Span) bool { return !isHome(s) && near(s) }), c.query, t, sink)
}
