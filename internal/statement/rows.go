package statement

import (
	"context"
	"iter"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/table"
)

// givenMemory is for a query of a table that is not stored.
const givenMemory = 256 << 20

func (s *Session) source(ctx context.Context, sel *selection) iter.Seq2[*table.Batch, error] {
	q := sel.query
	if sel.given != nil {
		return plan.Over(ctx, sel.given, &q, budget.NewPool(givenMemory, func(int64) {}, func() (budget.File, error) {
			return nil, fault.Limit.Errorf("the query of a catalog needs more than %d MiB", givenMemory>>20)
		}))
	} else if len(q.By) > 0 || !slices.Equal(q.Aggregates, []string{countRows + " as a0"}) || !slices.Equal(q.Columns, []string{"a0"}) {
		return s.Store.Query(ctx, q)
	}
	return func(yield func(*table.Batch, error) bool) {
		q.Aggregates, q.Columns, q.OrderBy, q.Limit = nil, nil, nil, 0
		n, err := s.Store.Count(ctx, q)
		yield(&table.Batch{Columns: []table.Column{{Type: table.Int, Ints: []int64{n}}}}, err)
	}
}

// rows runs a selection.
func (s *Session) rows(ctx context.Context, sel *selection) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		skip, left, out := sel.skip, sel.limit, &table.Batch{Columns: make([]table.Column, len(sel.places))}
		for rows, err := range s.source(ctx, sel) {
			if err != nil {
				yield(nil, withoutPlace(err))
				return
			} else if sel.having >= 0 {
				rows = whereTrue(rows, &rows.Columns[sel.having])
			}
			from := min(skip, int64(rows.Len()))
			taken := min(left, int64(rows.Len())-from)
			skip, left = skip-from, left-taken
			for i, place := range sel.places {
				out.Columns[i] = rows.Columns[place].Slice(int(from), int(from+taken))
			}
			if taken > 0 && !yield(out, nil) || left == 0 && sel.query.Limit == 0 {
				return
			}
		}
	}
}

func whereTrue(rows *table.Batch, test *table.Column) *table.Batch {
	var kept []uint32
	for i, truth := range test.Ints {
		if truth != 0 {
			kept = append(kept, uint32(i))
		}
	}
	out := &table.Batch{Columns: make([]table.Column, len(rows.Columns))}
	for i := range rows.Columns {
		out.Columns[i].Type = rows.Columns[i].Type
		out.Columns[i].AppendRows(&rows.Columns[i], kept)
	}
	return out
}
