package segment

import (
	"slices"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

const fewPostings = 256

// findID returns an id's code, or -1 if no row has it.
func (r *Reader) findID(w *scan.Work, d *directory, id string) (int, error) {
	c := d.byColumn[scan.ID]
	if c == nil {
		return -1, nil
	}
	code, found, err := r.searchWords(w, d, c, id)
	if !found {
		return -1, err
	}
	return code, nil
}

// searchWords returns the first code of a dictionary whose text is this one or comes after it.
func (r *Reader) searchWords(w *scan.Work, d *directory, c *column, text string) (code int, found bool, err error) {
	page, found := slices.BinarySearch(c.words.firsts, text)
	if found || page == 0 {
		return page << c.words.shift, found, nil
	}
	words, err := r.textPage(w, d, c.words.pages+int32(page-1))
	i, found := slices.BinarySearch(words, text)
	return (page-1)<<c.words.shift + i, found, err
}

// arrayPage returns the page that has an array's i-th element.
func (r *Reader) arrayPage(w *scan.Work, d *directory, a array, i int) (pack.Chunk, error) {
	if i < 0 || i >= a.size {
		return pack.Chunk{}, r.damaged("its id index points outside itself")
	}
	number := a.pages + int32(i/arrayRows)
	page, err := r.numberPage(w, d, number)
	return pack.Open(page, 0, min(arrayRows, a.size-i/arrayRows*arrayRows)), err
}

func (r *Reader) element(w *scan.Work, d *directory, a array, i int) (int, error) {
	chunk, err := r.arrayPage(w, d, a, i)
	if err != nil {
		return 0, err
	}
	return int(chunk.Int(i % arrayRows)), nil
}

const strayPosting = "its id index names a row that it does not have"

func (d *directory) has(row scan.Address) bool {
	return int(row.Block()) < len(d.blocks) && row.Row() < int(d.blocks[row.Block()].rows)
}

func (r *Reader) posting(w *scan.Work, d *directory, i int) (scan.Address, error) {
	v, err := r.element(w, d, d.postings, i)
	if err == nil && !d.has(scan.Address(v)) {
		err = r.damaged(strayPosting)
	}
	return scan.Address(v), err
}

// postingsOf returns a part of the id index that lists all rows of the filter's id in its time range.
// A short list is returned whole: each step of a search would wait for memory, and a pass over it does not.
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
	if to-from <= fewPostings {
		return from, to, nil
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
	// Each step waits for memory. Most things report steadily, so a few guesses by time mostly find the place.
	const guesses = 5
	before, after := min(r.First, target-1), max(r.Last, target)
	for step := 0; low < high; step++ {
		middle := (low + high) >> 1
		if step < guesses {
			middle = min(high-1, low+int(float64(high-low)*float64(target-before)/float64(after-before)))
		}
		row, err := r.posting(w, d, middle)
		if err != nil {
			return 0, err
		}
		b := &d.blocks[row.Block()]
		time := max(b.first, min(b.last, target)) // on the right side of the target, unless the block spans it
		if b.first < target && target <= b.last {
			times, err := r.chunk(w, d, &d.columns[scan.Time], row.Block())
			if err != nil {
				return 0, err
			}
			time = times.Int(row.Row())
		}
		if time < target {
			low, before = middle+1, time
		} else {
			high, after = middle, time
		}
	}
	return low, nil
}

// planPostings appends a candidate for each listed row whose block reaches the time range.
func (r *Reader) planPostings(w *scan.Work, d *directory, f *scan.Filter, from, to int, dst []scan.Candidate) ([]scan.Candidate, error) {
	if from < 0 || to > d.postings.size {
		return dst, r.damaged("its id index points outside itself")
	}
	for i := from / arrayRows; from < to && i <= (to-1)/arrayRows; i++ {
		d.want(w, d.postings.pages+int32(i))
		w.Pages++
	}
	if _, err := r.fetch(w, d); err != nil {
		return dst, err
	}
	start := len(dst)
	for from < to {
		chunk, err := r.arrayPage(w, d, d.postings, from)
		if err != nil {
			return dst, err
		}
		w.Codes = w.Codes[:0]
		rows := extend(&w.Codes, min(to-from, arrayRows-from%arrayRows))
		chunk.Ints(rows, pack.Rows{First: from % arrayRows})
		for _, v := range rows {
			row := scan.Address(v)
			if !d.has(row) {
				return dst, r.damaged(strayPosting)
			}
			if b := &d.blocks[row.Block()]; b.last >= f.From && b.first < f.To {
				dst = append(dst, row.Candidate(f.Shape == nil))
			}
		}
		from += len(rows)
	}
	w.Blocks += int64(len(dst) - start)
	return dst, nil
}
