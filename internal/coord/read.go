package coord

import (
	"context"
	"iter"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

func prepare(selection *query.Selection) (filter scan.Filter, err error) {
	filter.ID = selection.ID
	if filter.From, filter.To = selection.During.Micros(); filter.From > filter.To && filter.From <= table.MaxTime && filter.To >= table.MinTime {
		format := func(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }
		return filter, fault.Invalid.Errorf("the time range starts at %s, after its end at %s", format(filter.From), format(filter.To))
	}
	if err := table.CheckText(filter.ID, true); err != nil {
		return filter, err
	}
	if selection.Shape != nil {
		filter.Shape, err = geom.Prepare(selection.Shape)
	}
	return filter, err
}

// plan is a query that is ready to run on a version, which must be released.
type plan struct {
	version    *region.Version
	filter     scan.Filter
	projection *exec.Projection
}

func (s *Store) plan(q *query.Query) (p plan, err error) {
	if q.Stats != nil {
		*q.Stats = query.Stats{}
	}
	if q.Limit < 0 {
		return p, fault.Invalid.Errorf("the limit is %d, and cannot be negative", q.Limit)
	}
	t, err := s.find(q.Table)
	if err != nil {
		return p, err
	}
	if p.filter, err = prepare(&q.Selection); err != nil {
		return p, err
	}
	if p.version, err = t.shard.Pin(); err != nil {
		return p, err
	}
	// Read after the pin, the schema is at least as wide as the version's rows.
	if p.projection, err = t.definition.Load().project(q.Columns); err != nil {
		p.version.Release()
	}
	return p, err
}

// Query streams the selected rows.
func (s *Store) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		p, err := s.plan(&q)
		if err != nil {
			yield(nil, err)
			return
		}
		defer p.version.Release()
		exec.Rows(ctx, p.version.Parts, &p.filter, p.projection, q.Limit, q.Stats, yield)
	}
}

// Count counts the selected rows.
func (s *Store) Count(ctx context.Context, q query.Query) (int64, error) {
	p, err := s.plan(&q)
	if err != nil {
		return 0, err
	}
	defer p.version.Release()
	return exec.Count(ctx, p.version.Parts, &p.filter, q.Limit, q.Stats)
}
