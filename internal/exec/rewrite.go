package exec

import (
	"context"

	"github.com/pyro/pyro/internal/scan"
)

// visit selects a part's matching rows into w.list, a run at a time, on this goroutine.
func visit(ctx context.Context, part Part, filter *scan.Filter, use func(w *worker) error) error {
	s := newSearch(ctx, []Part{part}, filter)
	w := s.newWorker()
	for {
		found, err := s.next(w)
		if found != nil && err == nil {
			err = use(w)
		}
		if found == nil || err != nil {
			s.retire(w, err)
			return s.finish(nil)
		}
	}
}

func appendAddresses(dst []scan.Address, rows *scan.List) []scan.Address {
	for _, row := range rows.Addresses() {
		dst = append(dst, row)
	}
	return dst
}

// Find returns the addresses of a part's rows that match.
func Find(ctx context.Context, part Part, filter *scan.Filter) (rows []scan.Address, err error) {
	err = visit(ctx, part, filter, func(w *worker) error {
		rows = appendAddresses(rows, &w.list)
		return nil
	})
	return rows, err
}

// Copy appends all live rows of a part to dst, whose columns these are, and returns their addresses.
func Copy(ctx context.Context, part Part, columns []scan.Column, dst *scan.Batch) ([]scan.Address, error) {
	rows := make([]scan.Address, 0, part.Live())
	err := visit(ctx, part, scan.All(), func(w *worker) error {
		rows = appendAddresses(rows, &w.list)
		if err := part.Source.Load(&w.Work, columns, &w.list); err != nil {
			return err
		}
		return read(w, &part, columns, &w.list, &dst.Batch)
	})
	return rows, err
}
