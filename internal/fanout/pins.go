package fanout

import (
	"cmp"
	"context"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// pins is some shards of one server, in order.
type pins []Pinned

// pin is Cluster.Pin, and checks that the shards have just the keys asked for.
func (e *Engine) pin(ctx context.Context, table uint64, spans []translator.Span, anyReplica bool) (all pins, err error) {
	if all, err = e.Cluster.Pin(ctx, table, spans, anyReplica); err != nil {
		return nil, err
	}
	have := make([]translator.Span, 0, 8)
	for _, p := range all {
		have = append(have, p.Span)
	}
	if !tiles(have, spans) {
		all.release()
		return nil, errCoverage
	}
	return all, nil
}

func (all pins) release() {
	for _, p := range all {
		p.Version.Release()
	}
}

func (all pins) newerThan(revision int64) bool {
	return slices.ContainsFunc(all, func(p Pinned) bool { return p.Revision > revision })
}

// parts returns the rows of all the shards, oldest first as in one.
func (all pins) parts() (parts []exec.Part) {
	if len(all) == 1 {
		return all[0].Version.Parts
	}
	n := 0
	for _, p := range all {
		n += len(p.Version.Parts)
	}
	parts = make([]exec.Part, 0, n)
	for _, p := range all {
		parts = append(parts, p.Version.Parts...)
	}
	slices.SortFunc(parts, func(a, b exec.Part) int { return cmp.Compare(a.Source.Summary().First, b.Source.Summary().First) })
	return parts
}

func (all pins) within(span translator.Span) pins {
	return slices.DeleteFunc(slices.Clone(all), func(p Pinned) bool { return !span.Overlaps(p.Span) })
}

// checkTypes fails if the shards have values that some columns of an older schema cannot hold.
func (all pins) checkTypes(columns []scan.Column) error {
	work := &scan.Work{}
	for _, part := range all.parts() {
		stored, err := part.Source.Columns(work)
		if err != nil {
			return err
		}
		for _, have := range stored {
			narrower := func(c scan.Column) bool { return c.ID == have.ID && c.Type != have.Type && c.Type != table.Float }
			if slices.ContainsFunc(columns, narrower) {
				return fault.Aborted.Errorf("the result is incomplete, since a server failed and a column's type changed while the query ran; run it again")
			}
		}
	}
	return nil
}
