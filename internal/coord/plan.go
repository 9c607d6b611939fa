package coord

import (
	"context"
	"iter"

	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// withPlan compiles a query, and keeps its rows in place while it runs.
func (s *Store) withPlan(ctx context.Context, q *query.Query, run func(*plan.Plan) error) error {
	if q.Stats != nil {
		*q.Stats = query.Stats{}
	}
	t, err := s.find(q.Table)
	if err != nil {
		return err
	}
	version, err := t.shard.Pin()
	if err != nil {
		return err
	}
	defer version.Release()
	// Read after the pin, the schema is at least as wide as the version's rows.
	p, err := plan.New(ctx, &t.definition.Load().planned, q, s.node.QueryMemory())
	if err != nil {
		return err
	}
	if p.Parts = version.Parts; q.Latest {
		var release func()
		if p.Parts, release, err = t.shard.Latest(ctx, version, p.Filter.From, p.Filter.To, p.Filter.ID, q.Stats); err != nil {
			return err
		}
		defer release()
	}
	return run(p)
}

// Query streams the result of a query.
func (s *Store) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		err := s.withPlan(ctx, &q, func(p *plan.Plan) error {
			p.Rows(yield)
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}

// Count counts the rows of a query's result.
func (s *Store) Count(ctx context.Context, q query.Query) (n int64, err error) {
	err = s.withPlan(ctx, &q, func(p *plan.Plan) (err error) {
		n, err = p.Count()
		return err
	})
	return n, err
}
