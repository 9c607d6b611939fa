package exec

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// A batch of results stays within the processor's cache, and is small however wide the rows are.
const batchRows, batchBytes = 2048, 1 << 20

// result is a batch that is being filled.
type result struct {
	table.Batch
	rows, size int
}

var results = sync.Pool{New: func() any { return new(result) }}

func newResult(p *scan.Projection) *result {
	r := results.Get().(*result)
	r.reset(p.Columns)
	for i, name := range p.Names {
		r.Columns[i].Name = name
	}
	return r
}

// reset empties the batch and gives it these columns.
func (r *result) reset(columns []scan.Column) {
	r.Columns, r.rows, r.size = slices.Grow(r.Columns[:0], len(columns))[:len(columns)], 0, 0
	for i, c := range columns {
		r.Columns[i].Reset()
		r.Columns[i].Type = c.Type
	}
}

// rowSize estimates the bytes of one of a part's rows.
func (p *Part) rowSize(columns int) int {
	summary := p.Source.Summary()
	return max(summary.Size/summary.Rows, 8*columns, 1)
}

// stream is a search whose rows go to a caller.
type stream struct {
	*search
	projection *scan.Projection
	limit      int64
	yield      func(*table.Batch, error) bool
	yielded    bool
	refused    bool // yield has returned false
	returned   int64
	handed     chan *result // from the helpers
}

// Rows yields the rows that match, up to a limit unless that is 0. It yields at least one
// batch or an error, and an error comes last.
func Rows(ctx context.Context, parts []Part, filter *scan.Filter, p *scan.Projection, limit int64, stats *query.Stats, yield func(*table.Batch, error) bool) {
	s := &stream{search: newSearch(ctx, parts, filter), projection: p, limit: limit, yield: yield}
	s.run()
	if s.err == nil && !s.yielded {
		s.deliver(newResult(p))
	}
	s.stats.RowsReturned = s.returned
	satisfied := s.refused || limit > 0 && s.returned == limit
	if err := s.finish(stats); err != nil && !satisfied {
		yield(nil, err)
	}
}

func (s *stream) run() {
	// Should the caller's loop panic, the helpers must still end before the files are let go.
	defer func() {
		s.stopped.Store(true)
		if s.handed != nil {
			for range s.handed {
			}
		}
	}()
	s.produce(true)
	if s.handed != nil {
		for r := range s.handed {
			s.deliver(r)
		}
	}
}

// deliver yields a result, on the caller's goroutine.
func (s *stream) deliver(r *result) {
	defer results.Put(r)
	if s.stopped.Load() && s.yielded {
		return
	}
	batch := &r.Batch
	if s.limit > 0 && int64(r.rows) >= s.limit-s.returned {
		batch = batch.Slice(0, int(s.limit-s.returned))
		s.stopped.Store(true)
	}
	s.yielded, s.returned = true, s.returned+int64(batch.Len())
	if s.refused = !s.yield(batch, nil); s.refused {
		s.stopped.Store(true)
	}
}

// produce turns runs into results until none is left. The first goroutine delivers, its own
// results and the helpers'.
func (s *stream) produce(first bool) {
	w, r := s.newWorker(), newResult(s.projection)
	most := batchRows
	if s.limit > 0 {
		most = int(min(s.limit, batchRows))
	}
	part, err := s.next(w)
	for ; part != nil && err == nil; part, err = s.next(w) {
		if first && s.wantsHelp() {
			s.getHelp()
		}
		if err = part.Source.Load(&w.Work, s.projection.Columns, &w.list); err != nil {
			break
		}
		rowSize := part.rowSize(len(r.Columns))
		for rest := w.list; rest.Len > 0 && !s.stopped.Load(); {
			rest.Cut(min(most-r.rows, batchBytes/rowSize+1), &w.head)
			if err = read(w, part, s.projection.Columns, &w.head, &r.Batch); err != nil {
				s.retire(w, err)
				return
			}
			if r.rows, r.size = r.rows+w.head.Len, r.size+w.head.Len*rowSize; r.rows == most || r.size >= batchBytes {
				if err = w.Pace(); err != nil {
					s.retire(w, err)
					return
				}
				s.emit(r, first)
				w.Restart()
				r = newResult(s.projection)
			}
		}
		if first && len(s.handed) > 0 {
			s.deliverHanded()
			w.Restart()
		}
	}
	s.retire(w, err)
	if r.rows > 0 && err == nil {
		s.emit(r, first)
	} else {
		results.Put(r)
	}
}

func read(w *worker, part *Part, columns []scan.Column, rows *scan.List, dst *table.Batch) error {
	for i, c := range columns {
		if err := part.Source.Read(&w.Work, c.ID, rows, &dst.Columns[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) getHelp() {
	s.handed = make(chan *result, 2*runtime.GOMAXPROCS(0))
	s.startHelpers(func() { s.produce(false) })
	go func() {
		s.helpers.Wait()
		close(s.handed)
	}()
}

func (s *stream) emit(r *result, first bool) {
	if !first {
		s.handed <- r
		return
	}
	s.deliver(r)
	s.deliverHanded()
}

func (s *stream) deliverHanded() {
	for range len(s.handed) {
		s.deliver(<-s.handed)
	}
}
