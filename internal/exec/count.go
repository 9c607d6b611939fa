package exec

import (
	"context"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
)

// Count returns the number of rows that match, up to a limit unless that is 0.
func Count(ctx context.Context, parts []Part, filter *scan.Filter, limit int64, stats *query.Stats) (int64, error) {
	s := newSearch(ctx, parts, filter)
	s.counting = true
	s.count(limit, true)
	s.helpers.Wait()
	n := s.found.Load()
	if limit > 0 {
		n = min(n, limit)
	}
	s.stats.RowsReturned = n
	if err := s.finish(stats); err != nil {
		return 0, err
	}
	return n, nil
}

func (s *search) count(limit int64, first bool) {
	w := s.newWorker()
	for {
		part, err := s.next(w)
		if part == nil || err != nil {
			s.retire(w, err)
			return
		}
		if found := s.found.Add(int64(w.list.Len)); limit > 0 && found >= limit {
			s.stopped.Store(true)
		} else if first && s.wantsHelp() {
			s.startHelpers(func() { s.count(limit, false) })
		}
	}
}
