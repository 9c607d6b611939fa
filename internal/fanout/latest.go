package fanout

import (
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// A candidate is an id's newest row in one shard, if it passes the filter. A rival is a newer row of that id
// anywhere. Rivals replace candidates and meet the filter again, so an id that moves within the area
// between the two rounds is not lost.

// hasRivals reports whether candidates are filtered. If not, they are all there is to know.
func hasRivals(f *scan.Filter, area geom.Shape) bool {
	return f.ID == "" && (area != nil || f.Where != nil)
}

// runLatest gathers the newest rows, and runs the rest of the query on them here.
func (c *coordinator) runLatest() error { return c.withNewest(group.Share{}, c.plan, c.take) }

// withNewest gives a plan the newest rows of a share of the ids, and uses it.
func (c *coordinator) withNewest(ids group.Share, p *plan.Plan, use func(*plan.Plan) error) error {
	read := p.Needs(c.counting())
	return p.OnNewest(ids, read, use, func(area geom.Shape, newest *latest.Set) error {
		t, sites, q := task{kind: latestCandidates, share: ids, step: plan.Step{Read: read}}, c.sites, *c.query
		twoRounds := hasRivals(&p.Filter, area)
		if q.Nearest != nil {
			q.Shape = area
		}
		if twoRounds {
			sites = narrow(sites, touching(spansAround(area)))
		}
		if err := c.gatherRows(sites, &q, t, newest); err != nil || !twoRounds || newest.Rows().Len() == 0 {
			return err
		}
		const taskBytes = 2 << 20
		return inParts(keysOf(newest), taskBytes, func(keys *table.Batch) error {
			t.kind, t.step.IDs = latestRivals, keys
			return c.gatherRows(c.sites, c.timesOnly(), t, newest)
		})
	})
}

func keysOf(set *latest.Set) *table.Batch {
	return &table.Batch{Columns: set.Rows().Columns[:scan.FirstAttr]}
}

// runWholeLatest is runLatest for a server that has all of a table's shards.
func (h *holder) runWholeLatest(r *result) error {
	f := &h.plan.Filter
	if len(h.pins) == 1 {
		return h.withLatest(h.pins[0], f, func(parts []exec.Part) error {
			h.plan.Parts = parts
			return r.take(h.plan)
		})
	}
	read := h.plan.Needs(r.counting())
	return h.plan.OnNewest(group.Share{}, read, r.take, func(area geom.Shape, newest *latest.Set) error {
		if err := h.addCandidates(area, read, newest); err != nil || !hasRivals(f, area) {
			return err
		}
		return h.addRivals(keysOf(newest), read, newest)
	})
}

func (h *holder) sendLatest(t *task, out *replies) (err error) {
	newest := latest.NewSet(t.share.HasText, t.step.Read, h.memory)
	defer newest.Close()
	if t.kind == latestCandidates {
		err = h.addCandidates(h.plan.Filter.Shape, t.step.Read, newest)
	} else {
		err = h.addRivals(t.step.IDs, t.step.Read, newest)
	}
	if rows := newest.Rows(); err == nil && rows.Len() > 0 {
		return out.rows(rows)
	}
	return err
}

func (h *holder) withLatest(p Pinned, f *scan.Filter, use func([]exec.Part) error) error {
	parts, release, err := p.Shard.Latest(h.ctx, p.Version, f.From, f.To, f.ID, h.query.Stats)
	if err != nil {
		return err
	}
	defer release()
	return use(parts)
}

func (h *holder) feed(parts []exec.Part, f *scan.Filter, read []scan.Column, set *latest.Set) error {
	return exec.Feed(h.ctx, parts, f, read, h.query.Stats, func() exec.Sink { return set })
}

func (h *holder) addCandidates(shape geom.Shape, read []scan.Column, set *latest.Set) (err error) {
	f, area := h.plan.Filter, everywhere
	if f.Shape = shape; !hasRivals(&f, shape) {
		f.Shape, f.Where = nil, nil
	} else if area = spansAround(f.Shape); f.Where != nil {
		f.Where = lenient{f.Where}
	}
	for i := 0; i < len(h.pins) && err == nil; i++ {
		if touching(area)(h.pins[i].Span) {
			err = h.withLatest(h.pins[i], &f, func(parts []exec.Part) error { return h.feed(parts, &f, read, set) })
		}
	}
	return err
}

// lenient passes rows for which a condition fails with an error, since they may prove outdated.
type lenient struct{ scan.Predicate }

func (l lenient) Keep(rows *table.Batch, n int, dst []uint32) ([]uint32, error) {
	if kept, err := l.Predicate.Keep(rows, n, dst); err == nil {
		return kept, nil
	}
	for row := range n {
		dst = append(dst, uint32(row))
	}
	return dst, nil
}

func (h *holder) addRivals(keys *table.Batch, read []scan.Column, set *latest.Set) (err error) {
	// A search for one id costs about as much as testing so many rows.
	const rowsPerSearch, fewRivals = 64, 100
	if keys.Len() == 0 {
		return nil
	}
	rivals := latest.RivalsOf(keys)
	times := rivals.Keys.Times()
	all := scan.Filter{From: slices.Min(times), To: h.plan.Filter.To, Where: rivals}
	eachRival := func(search func(one *scan.Filter) error) (err error) {
		for i, one := 0, all; i < len(times) && err == nil; i++ {
			one.ID, one.From = rivals.Keys.RowID(i), times[i]
			err = search(&one)
		}
		return err
	}
	feed := func(parts []exec.Part) error {
		rows := 0
		for _, part := range parts {
			rows += part.Live()
		}
		if rows <= rowsPerSearch*len(times) {
			return h.feed(parts, &all, read, set)
		}
		return eachRival(func(one *scan.Filter) error { return h.feed(parts, one, read, set) })
	}
	reaches := func(p exec.Part) bool { return p.Source.Summary().Last >= all.From }
	for _, p := range h.pins {
		switch {
		case err != nil || !slices.ContainsFunc(p.Version.Parts, reaches):
		case len(times) <= fewRivals && !p.Version.HasLatest(all.To):
			// Without an index, a few ids are looked up sooner than the newest rows of all are found.
			err = eachRival(func(one *scan.Filter) error {
				return h.withLatest(p, one, func(parts []exec.Part) error { return h.feed(parts, one, read, set) })
			})
		default:
			err = h.withLatest(p, &all, feed)
		}
	}
	return err
}
