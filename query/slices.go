package query

import (
	"context"
	"time"

	"github.com/pyro/pyro/fault"
)

// MaxSlices is the most parts that [Slices] makes.
const MaxSlices = 10_000

// Slices cuts a query for rows into at most n parts of about equal size, for separate workers to read.
// The parts differ only in During. They are in order of time and together make exactly q's range,
// so each row belongs to one, even a row that is written later. Rows of one instant stay together.
func Slices(ctx context.Context, store Store, q Query, n int) ([]Query, error) {
	if err := checkSliceable(&q, n); err != nil {
		return nil, err
	}
	q.Stats = nil // which the workers would all write to
	total, err := store.Count(ctx, q)
	if err != nil {
		return nil, err
	}
	info, err := store.Table(ctx, q.Table)
	if err != nil {
		return nil, err
	}
	from, to := q.During.Micros()
	s := slicer{store: store, query: q, total: total, n: int64(n)}
	if err := s.divide(ctx, span{from: max(from, info.First), to: min(to, info.Last+1), rows: total}); err != nil {
		return nil, err
	}
	parts := []Query{q}
	for _, cut := range s.cuts {
		before := &parts[len(parts)-1].During
		before.to, before.hasTo = cut, true
		q.During.from, q.During.hasFrom = cut, true
		parts = append(parts, q)
	}
	return parts, nil
}

func checkSliceable(q *Query, n int) error {
	var obstacle string
	switch {
	case n < 1:
		return fault.Invalid.Errorf("the number of slices is %d, and must be at least 1", n)
	case n > MaxSlices:
		return fault.Limit.Errorf("the number of slices is %d; the limit is %d", n, MaxSlices)
	case q.Latest:
		obstacle = "latest"
	case q.Nearest != nil:
		obstacle = "nearest"
	case q.Visits != nil:
		obstacle = "visits"
	case len(q.By) > 0 || len(q.Aggregates) > 0:
		obstacle = "groups or aggregates"
	case len(q.OrderBy) > 0:
		obstacle = "an order"
	case q.Limit != 0 || q.Offset != 0:
		obstacle = "a limit or an offset"
	default:
		return nil
	}
	return fault.Invalid.Errorf("a query with %s cannot be sliced, since its parts would not add up to the whole", obstacle)
}

// slicer finds cuts by halving time and counting. It follows the rows and not the table's span,
// which one wild clock can stretch over centuries.
type slicer struct {
	store    Store
	query    Query
	total, n int64

	cuts     []int64
	lastPart int64
}

// span is a stretch of time, its number of rows, and the number before it.
type span struct{ from, to, rows, before int64 }

// divide halves a span until each piece belongs to one part, or is too small to matter.
func (s *slicer) divide(ctx context.Context, whole span) error {
	const piecesPerPart = 32
	if whole.rows == 0 {
		return nil
	}
	partOf := func(row int64) int64 { return (whole.before + row) * s.n / s.total }
	if partOf(0) == partOf(whole.rows-1) || whole.rows <= s.total/s.n/piecesPerPart || whole.to-whole.from <= 1 {
		part := partOf(whole.rows / 2)
		if whole.before > 0 && part != s.lastPart {
			s.cuts = append(s.cuts, whole.from)
		}
		s.lastPart = part
		return nil
	}
	middle := roundMiddle(whole.from, whole.to)
	s.query.During = TimeRange{from: whole.from, to: middle, hasFrom: true, hasTo: true}
	early, err := s.store.Count(ctx, s.query)
	if err != nil {
		return err
	}
	early = min(early, whole.rows) // rows may have come since the span was counted
	if err := s.divide(ctx, span{whole.from, middle, early, whole.before}); err != nil {
		return err
	}
	return s.divide(ctx, span{middle, whole.to, whole.rows - early, whole.before + early})
}

// roundMiddle returns a time strictly between two, near the middle and easy to read.
func roundMiddle(from, to int64) int64 {
	middle := from + (to-from)/2
	for _, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second, time.Millisecond} {
		if step := unit.Microseconds(); 2*step < to-from-1 {
			return middle - middle%step
		}
	}
	return middle
}
