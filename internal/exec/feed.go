package exec

import (
	"context"
	"slices"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Sink takes the rows of one goroutine.
type Sink interface {
	// Add takes n rows, which may have no columns. They are valid only during the call.
	Add(rows *table.Batch, n int) error
}

// SinkFunc is a function as a [Sink].
type SinkFunc func(rows *table.Batch, n int) error

// Add calls f.
func (f SinkFunc) Add(rows *table.Batch, n int) error { return f(rows, n) }

// Settler is a [Sink] that can take some rows by what is known of their block.
type Settler interface {
	// Settle reports whether it took the span's rows, which are then not read.
	Settle(w *scan.Work, source scan.Digester, span scan.Span) (bool, error)
}

// Tallier is a [Settler] that can take more rows by their packed positions.
type Tallier interface {
	// Tally reports whether it took these rows of the span's block, which are then not decoded.
	Tally(w *scan.Work, source scan.Digester, span scan.Span, rows pack.Rows) (bool, error)
}

// Bounded is a [Sink] that wants ever fewer rows, as one that keeps the best few does.
type Bounded interface {
	// Bound returns a condition that every row passes which any sink of the feed still wants, or nil.
	Bound() *scan.Condition
}

// firstBoundedRun is the length of the first run where what it holds may make later ones needless.
const firstBoundedRun = 4

// Feed gives some columns of the rows that match to sinks. It opens one for each goroutine, from the caller's.
func Feed(ctx context.Context, parts []Part, filter *scan.Filter, columns []scan.Column, stats *query.Stats, open func() Sink) error {
	s, sink := newSearch(ctx, parts, filter), open()
	if _, ok := sink.(Bounded); ok {
		s.longestRun = firstBoundedRun
	}
	s.feed(columns, sink, open)
	s.helpers.Wait()
	return s.finish(stats)
}

// feed serves one sink. Only the first goroutine has open.
func (s *search) feed(columns []scan.Column, sink Sink, open func() Sink) {
	w, r := s.newWorker(), results.Get().(*result)
	defer results.Put(r)
	settler, _ := sink.(Settler)
	bounded, _ := sink.(Bounded)
	part, err := s.next(w)
	for ; part != nil && err == nil; part, err = s.next(w) {
		if open != nil && s.wantsHelp() {
			for range helperCount() {
				other := open()
				s.startHelper(func() { s.feed(columns, other, nil) })
			}
		}
		if source, ok := part.Source.(scan.Digester); ok && settler != nil {
			err = w.settle(part, source, settler)
		}
		if err == nil {
			err = w.readEach(part, columns, r, func() error { return sink.Add(&r.Batch, w.head.Len) })
		}
		if err != nil {
			break
		}
		if bounded != nil {
			s.tighten(w, bounded.Bound())
		}
	}
	s.retire(w, err)
}

// settle removes from w.list the spans that the settler takes.
func (w *worker) settle(part *Part, source scan.Digester, settler Settler) error {
	err := w.removeSpans(func(span scan.Span) (bool, error) { return settler.Settle(&w.Work, source, span) })
	tallier, ok := settler.(Tallier)
	if !ok || err != nil || w.list.Len == 0 {
		return err
	}
	if err := part.Source.Load(&w.Work, positionColumns, &w.list); err != nil {
		return err
	}
	return w.removeSpans(func(span scan.Span) (bool, error) { return tallier.Tally(&w.Work, source, span, w.list.Rows(span)) })
}

func (w *worker) removeSpans(take func(scan.Span) (bool, error)) error {
	left := w.list.Spans[:0]
	for _, span := range w.list.Spans {
		switch taken, err := take(span); {
		case err != nil:
			return err
		case taken:
			w.list.Len -= int(span.Len)
		default:
			left = append(left, span)
		}
	}
	w.list.Spans = left
	return nil
}

func (s *search) tighten(w *worker, bound *scan.Condition) {
	if bound == nil {
		return
	}
	if bound.Column.ID == scan.Time {
		w.filter.Narrow(bound)
	} else {
		w.filter.Conditions = append(slices.Clip(s.filter.Conditions), *bound)
	}
}
