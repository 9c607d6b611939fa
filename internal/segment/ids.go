package segment

import (
	"slices"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// findID returns an id's code, or -1 if no row has it.
func (r *Reader) findID(w *scan.Work, d *directory, id string) (int, error) {
	c := d.byColumn[scan.ID]
	if c == nil {
		return -1, nil
	}
	page, found := slices.BinarySearch(c.words.firsts, id)
	if found {
		return page << c.words.shift, nil
	} else if page--; page < 0 {
		return -1, nil
	}
	words, err := r.textPage(w, d, c.words.pages+int32(page))
	if i, found := slices.BinarySearch(words, id); found {
		return page<<c.words.shift + i, nil
	}
	return -1, err
}

func (r *Reader) element(w *scan.Work, d *directory, a array, i int) (int, error) {
	if i < 0 || i >= a.size {
		return 0, r.damaged("its id index points outside itself")
	}
	number := a.pages + int32(i/arrayRows)
	page, err := r.numberPage(w, d, number)
	if err != nil {
		return 0, err
	}
	return int(pack.Open(page, 0, int(d.kinds[number].rows)).Int(i % arrayRows)), nil
}

func (r *Reader) posting(w *scan.Work, d *directory, i int) (scan.Address, error) {
	v, err := r.element(w, d, d.postings, i)
	row := scan.Address(v)
	if err == nil && (int(row.Block()) >= len(d.blocks) || row.Row() >= int(d.blocks[row.Block()].rows)) {
		err = r.damaged("its id index names a row that it does not have")
	}
	return row, err
}

// postingsOf returns the part of the id index that lists the filter's id in its time range.
func (r *Reader) postingsOf(w *scan.Work, d *directory, f *scan.Filter) (from, to int, err error) {
	code, err := r.findID(w, d, f.ID)
	if code < 0 {
		return 0, 0, err
	}
	if from, err = r.element(w, d, d.starts, code); err != nil {
		return 0, 0, err
	}
	if to, err = r.element(w, d, d.starts, code+1); err != nil {
		return 0, 0, err
	}
	if f.From > r.First {
		from, err = r.searchPostings(w, d, from, to, f.From)
	}
	if f.To <= r.Last && err == nil {
		to, err = r.searchPostings(w, d, from, to, f.To)
	}
	return from, to, err
}

// searchPostings finds the first of one id's postings whose row is at the target time or later.
func (r *Reader) searchPostings(w *scan.Work, d *directory, low, high int, target int64) (int, error) {
	for low < high {
		middle := (low + high) >> 1
		row, err := r.posting(w, d, middle)
		if err != nil {
			return 0, err
		}
		b := &d.blocks[row.Block()]
		earlier := b.last < target
		if !earlier && b.first < target {
			times, err := r.chunk(w, d, &d.columns[scan.Time], row.Block())
			if err != nil {
				return 0, err
			}
			earlier = times.Int(row.Row()) < target
		}
		if earlier {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, nil
}

// planPostings appends a candidate for each listed row.
func (r *Reader) planPostings(w *scan.Work, d *directory, f *scan.Filter, from, to int, dst []scan.Candidate) ([]scan.Candidate, error) {
	for i := from / arrayRows; from < to && i <= min(to-1, d.postings.size-1)/arrayRows; i++ {
		d.want(w, d.postings.pages+int32(i))
		w.Pages++
	}
	if _, err := r.fetch(w, d); err != nil {
		return dst, err
	}
	for i := from; i < to; i++ {
		row, err := r.posting(w, d, i)
		if err != nil {
			return dst, err
		}
		dst = append(dst, row.Candidate(f.Shape == nil))
	}
	w.Blocks += int64(to - from)
	return dst, nil
}
