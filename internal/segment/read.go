package segment

import (
	"slices"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Columns lists the stored columns.
func (r *Reader) Columns(w *scan.Work) ([]scan.Column, error) {
	d, err := r.directory(w)
	if err != nil {
		return nil, err
	}
	columns := make([]scan.Column, len(d.columns))
	for i := range columns {
		columns[i] = d.columns[i].Column
	}
	return columns, nil
}

// Load fetches the pages that hold these columns of these rows.
func (r *Reader) Load(w *scan.Work, columns []scan.Column, rows *scan.List) error {
	d, err := r.directory(w)
	if err != nil {
		return err
	}
	var buffer [8]int32
	groups := buffer[:0]
	for _, wanted := range columns {
		if c := d.column(wanted.ID); c != nil && !slices.Contains(groups, c.pages) {
			groups = append(groups, c.pages)
			w.Pages += int64(len(rows.Spans))
			for _, span := range rows.Spans {
				d.want(w, c.pages+int32(span.Block))
			}
		}
	}
	if _, err = r.fetch(w, d); err == nil && rows.Len <= fewRowsPerSpan*len(rows.Spans) {
		d.prefetch(groups, rows)
	}
	return err
}

// fewRowsPerSpan is the most rows per block at which waiting for memory takes longer than decoding.
const fewRowsPerSpan = 32

// prefetch brings the listed rows of some groups of columns into the processor's cache.
func (d *directory) prefetch(groups []int32, rows *scan.List) {
	for _, group := range groups {
		chunks := int(d.kinds[group].chunks)
		for _, span := range rows.Spans {
			if page := d.numbers[group+int32(span.Block)].Get(); page != nil {
				pack.PrefetchHeaders(page, chunks)
			}
		}
	}
	for _, group := range groups {
		chunks := int(d.kinds[group].chunks)
		for _, span := range rows.Spans {
			if page := d.numbers[group+int32(span.Block)].Get(); page != nil {
				which := rows.Rows(span)
				for i := 0; i < int(span.Len); i += 1 + int(span.Len)/4 {
					pack.PrefetchRow(page, chunks, which.At(i))
				}
			}
		}
	}
}

func (d *directory) column(id scan.ColumnID) *column {
	// Until a table drops a column or leaves one empty, number and place agree.
	if int(id) < len(d.columns) && d.columns[id].ID == id {
		return &d.columns[id]
	}
	return d.byColumn[id]
}

// Read decodes one column of the listed rows.
func (r *Reader) Read(w *scan.Work, id scan.ColumnID, rows *scan.List, dst *table.Column) error {
	d, err := r.directory(w)
	if err != nil {
		return err
	}
	c := d.column(id)
	start := dst.Len()
	switch {
	case c == nil:
		dst.AppendNulls(rows.Len)
		return nil
	case c.Type != dst.Type && (c.Type != table.Int || dst.Type != table.Float):
		return r.damaged("its column %d is %s, but the table's is %s", id, c.Type, dst.Type)
	case c.encoding == plainText:
		err = r.readPlain(w, d, c, rows, dst, start)
	case c.encoding == dictionaryText:
		err = r.readWords(w, d, c, rows, dst, start)
	case dst.Type == table.Float:
		floats := extend(&dst.Floats, rows.Len)
		err = r.readPacked(w, d, c, rows, floats, dst, start)
		if c.Type == table.Int {
			for i, v := range pack.AsInts(floats) {
				floats[i] = float64(v)
			}
		}
	default:
		err = r.readPacked(w, d, c, rows, pack.AsFloats(extend(&dst.Ints, rows.Len)), dst, start)
	}
	if len(dst.Nulls) > 0 {
		dst.PadNulls(dst.Len())
	}
	return err
}

// extend lengthens a slice by n, and returns the new part without clearing it.
func extend[T any](values *[]T, n int) []T {
	start := len(*values)
	*values = slices.Grow(*values, n)[:start+n]
	return (*values)[start:]
}

func setNull(dst *table.Column, row int) {
	dst.PadNulls(row + 1)
	dst.Nulls[row] = true
}

// readPacked decodes floats, or integers into the floats' memory. Null rows get zero,
// and are flagged in dst, where the first row is at.
func (r *Reader) readPacked(w *scan.Work, d *directory, c *column, rows *scan.List, out []float64, dst *table.Column, at int) error {
	for _, span := range rows.Spans {
		page := d.numbers[c.pages+int32(span.Block)].Get()
		if page == nil {
			loaded, err := r.fetchOne(w, d, c.pages+int32(span.Block))
			if page = loaded.numbers; err != nil {
				return err
			}
		}
		chunk := pack.Open(page, c.chunk, int(d.blocks[span.Block].rows))
		which, values := rows.Rows(span), out[:span.Len]
		if c.Type == table.Float {
			chunk.Floats(values, which)
		} else {
			chunk.Ints(pack.AsInts(values), which)
		}
		if chunk.HasNulls() {
			dst.PadNulls(at + len(values))
			for i := range values {
				if chunk.IsNull(which.At(i)) {
					values[i], dst.Nulls[at+i] = 0, true
				}
			}
		}
		out, at = out[len(values):], at+len(values)
	}
	return nil
}

func (r *Reader) readWords(w *scan.Work, d *directory, c *column, rows *scan.List, dst *table.Column, start int) error {
	w.Codes = w.Codes[:0]
	codes, out := extend(&w.Codes, rows.Len), extend(&dst.Texts, rows.Len)
	if err := r.readPacked(w, d, c, rows, pack.AsFloats(codes), dst, start); err != nil {
		return err
	}
	w.Words = w.Words[:0]
	pages := extend(&w.Words, len(c.words.firsts))
	defer clear(pages)
	shift, mask := uint(c.words.shift)&63, int64(1)<<c.words.shift-1
	for i, code := range codes {
		if uint64(code) >= uint64(c.words.size) {
			return r.damaged("its column %d has a code that is not in the dictionary", c.ID)
		}
		words := pages[code>>shift]
		if words == nil {
			var err error
			if words, err = r.dictionaryPage(w, d, c, codes[i:]); err != nil {
				return err
			}
			pages[code>>shift] = words
		}
		out[i] = words[code&mask]
	}
	for i, null := range dst.Nulls[min(start, len(dst.Nulls)):] {
		if null {
			out[i] = ""
		}
	}
	return nil
}

// dictionaryPage returns the page of the first code. If that takes a read, it fetches the pages of the next ones too.
func (r *Reader) dictionaryPage(w *scan.Work, d *directory, c *column, codes []int64) ([]string, error) {
	const lookAhead = 64
	page := c.words.pages + int32(codes[0]>>c.words.shift)
	if w.Pages++; !d.cached(page) {
		for _, code := range codes[:min(len(codes), lookAhead)] {
			if index := code >> c.words.shift; uint64(code) < uint64(c.words.size) && w.Words[index] == nil {
				d.want(w, c.words.pages+int32(index))
			}
		}
		if _, err := r.fetch(w, d); err != nil {
			return nil, err
		}
	}
	return r.textPage(w, d, page)
}

func (r *Reader) readPlain(w *scan.Work, d *directory, c *column, rows *scan.List, dst *table.Column, at int) error {
	extend(&dst.Texts, rows.Len)
	for _, span := range rows.Spans {
		texts, err := r.textPage(w, d, c.pages+int32(span.Block))
		if err != nil {
			return err
		}
		which := rows.Rows(span)
		for i := range int(span.Len) {
			text := texts[which.At(i)]
			if text == nullText {
				text = ""
				setNull(dst, at)
			}
			dst.Texts[at] = text
			at++
		}
	}
	return nil
}
