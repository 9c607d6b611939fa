package exec

import "github.com/pyro/pyro/internal/scan"

// decidedBy reports whether a part's Select leaves nothing of the filter to test.
func (s *search) decidedBy(w *worker, part *Part) (bool, error) {
	if s.filter.Where == nil {
		return true, nil
	}
	if source, ok := part.Source.(scan.Decider); ok && s.complete {
		return source.Decides(&w.Work, s.filter.Conditions)
	}
	return false, nil
}

// keepMatching narrows w.list to the rows that pass the filter's condition.
func (s *search) keepMatching(w *worker, part *Part) error {
	where := s.filter.Where
	columns := where.Columns()
	w.kept.Reset()
	err := w.readEach(part, columns, &w.tested, func() (err error) {
		w.passed, err = where.Keep(&w.tested.Batch, w.head.Len, w.passed[:0])
		if err == nil {
			w.kept.AddPicked(&w.head, w.passed)
			err = s.ctx.Err()
		}
		return err
	})
	w.list, w.kept = w.kept, w.list
	return err
}

// readEach reads columns of w.list into dst, a batch at a time, whose rows w.head lists.
func (w *worker) readEach(part *Part, columns []scan.Column, dst *result, use func() error) error {
	if w.list.Len == 0 {
		return nil
	}
	err := part.Source.Load(&w.Work, columns, &w.list)
	most := min(batchRows, batchBytes/part.rowSize(len(columns))+1)
	for rest := w.list; rest.Len > 0 && err == nil; {
		rest.Cut(most, &w.head)
		dst.reset(columns)
		if err = read(w, part, columns, &w.head, &dst.Batch); err == nil {
			err = use()
		}
	}
	return err
}
