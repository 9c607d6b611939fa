package coord

import (
	"context"
	"iter"

	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// tableFor finds a query's table. It also clears the query's statistics, and narrows it to the rows that are retained.
func (s *Store) tableFor(ctx context.Context, q *query.Query) (*entry, error) {
	if q.Stats != nil {
		*q.Stats = query.Stats{}
	}
	t, err := s.find(ctx, q.Table)
	if err == nil {
		t.definition.Load().hideExpired(&q.During)
	}
	return t, err
}

// Query streams the result of a query.
func (s *Store) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		t, err := s.tableFor(ctx, &q)
		if err == nil {
			err = s.home.rows(ctx, t, &q, yield)
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// Count counts the rows of a query's result.
func (s *Store) Count(ctx context.Context, q query.Query) (int64, error) {
	t, err := s.tableFor(ctx, &q)
	if err != nil {
		return 0, err
	}
	return s.home.count(ctx, t, &q)
}
