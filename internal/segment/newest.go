package segment

import (
	"github.com/pyro/pyro/internal/scan"
)

// IDCursor steps through a segment's ids in rising order, and finds the newest rows of each.
type IDCursor struct {
	// ID is the one that the cursor is at.
	ID string

	r         *Reader
	w         *scan.Work
	d         *directory
	code, end int
	words     []string // those after ID on its page
}

// IDs returns a cursor that stands before the first id. Unless only is empty, it stops at no other.
func (r *Reader) IDs(w *scan.Work, only string) (*IDCursor, error) {
	d, err := r.directory(w)
	if err != nil {
		return nil, err
	}
	w.Segments++
	c := &IDCursor{r: r, w: w, d: d, code: -1}
	if only != "" {
		code, err := r.findID(w, d, only)
		if code >= 0 {
			c.code, c.end, c.words = code-1, code+1, []string{only}
		}
		return c, err
	}
	if ids := d.column(scan.ID); ids != nil {
		c.end = ids.words.size
	}
	return c, nil
}

// Next moves to the next id, and reports whether there is one.
func (c *IDCursor) Next() (_ bool, err error) {
	if c.code++; c.code >= c.end {
		return false, nil
	}
	if len(c.words) == 0 {
		words := &c.d.column(scan.ID).words
		c.w.Pages++
		if c.words, err = c.r.textPage(c.w, c.d, words.pages+int32(c.code>>words.shift)); err != nil {
			return false, err
		}
	}
	c.ID, c.words = c.words[0], c.words[1:]
	return true, nil
}

// Newest appends the id's unmarked rows that have the greatest time in a half-open range, and returns
// that time. Unless exact, it may return an earlier one, which spares an id with one row a read.
func (c *IDCursor) Newest(from, to int64, marks *scan.Marks, exact bool, dst []scan.Address) ([]scan.Address, int64, error) {
	low, high, err := c.postingsBefore(to)
	if err != nil {
		return dst, 0, err
	}
	for i := high - 1; i >= low; i-- {
		row, err := c.r.posting(c.w, c.d, i)
		if err != nil {
			return dst, 0, err
		}
		b := &c.d.blocks[row.Block()]
		switch c.w.RowsTested++; {
		case b.last < from:
			return dst, from, nil
		case marks.Has(row):
			continue
		case !exact && high-low == 1 && b.first >= from:
			return append(dst, row), b.first, nil
		}
		times, err := c.r.chunk(c.w, c.d, &c.d.columns[scan.Time], row.Block())
		if err != nil || times.Int(row.Row()) < from {
			return dst, from, err
		}
		dst, from = append(dst, row), times.Int(row.Row())
	}
	return dst, from, nil
}

func (c *IDCursor) postingsBefore(to int64) (low, high int, err error) {
	if low, err = c.r.element(c.w, c.d, c.d.starts, c.code); err == nil {
		high, err = c.r.element(c.w, c.d, c.d.starts, c.code+1)
	}
	if to <= c.r.Last && err == nil {
		high, err = c.r.searchPostings(c.w, c.d, low, high, to)
	}
	return low, high, err
}
