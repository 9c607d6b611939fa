package formats

import (
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// Records is a chunk of a file. All that it holds is valid until it is filled again.
type Records struct {
	// Rows are the records that can be read, and Columns their cells.
	Rows    []Row
	Columns []Cells
	// Malformed are the other records, apart from empty ones.
	Malformed []Malformed
	// RunOns are the lines of records with a quoted field that seems to have swallowed other records.
	RunOns []int64
	// Paused says that the input has nothing more for now.
	Paused bool
	// Longest is no less than the bytes of any cell.
	Longest int
	// Data is the chunk's text, if the format has any.
	Data []byte
	// Held is whatever else a [Reader] passes from Next to Split.
	Held any

	size int   // of the chunk; padding and unescaped cells may follow it in Data
	line int64 // on which the chunk starts

	cells []cell // of CSV, row by row

	named map[string]int // the place of each column that [Records.Column] has made
}

// Row is the place of a record in its file.
type Row struct {
	Line       int64  // on which it starts, or else its number, from 1
	Start, End uint32 // in Data
}

// Malformed is a record that cannot be cut into cells.
type Malformed struct {
	Row
	Reason error
}

// Reset removes all rows, and keeps the columns and their memory.
func (r *Records) Reset() {
	r.Rows, r.Malformed, r.RunOns, r.cells, r.Longest = r.Rows[:0], r.Malformed[:0], r.RunOns[:0], r.cells[:0], 0
	for i := range r.Columns {
		r.Columns[i].Reset()
	}
}

// Column returns the place of a column, which it adds if it is new. Columns outlast their chunk.
// It is quickest if the column is at the guessed place.
func (r *Records) Column(name []byte, guess int) (int, error) {
	if guess < len(r.Columns) && r.Columns[guess].Name == string(name) {
		return guess, nil
	} else if i, ok := r.named[string(name)]; ok {
		return i, nil
	} else if len(name) > table.MaxNameBytes {
		return 0, table.CheckName("column", string(name))
	} else if len(r.Columns) == table.MaxColumns {
		return 0, errManyColumns
	}
	if r.named == nil {
		r.named = map[string]int{}
	}
	r.Columns = append(r.Columns, Cells{Name: string(name)})
	r.named[string(name)] = len(r.Columns) - 1
	return len(r.Columns) - 1, nil
}

var errManyColumns = fault.Limit.Errorf("the file has more columns than the limit, %d", table.MaxColumns)

// Refuse lists as malformed the record that would have been the next row, and takes back its cells.
func (r *Records) Refuse(row Row, reason error) {
	r.Malformed = append(r.Malformed, Malformed{row, reason})
	for i := range r.Columns {
		c := &r.Columns[i]
		c.cells = c.cells[:min(len(c.cells), len(r.Rows))]
	}
}

// Raw returns a record as the file has it, or as CSV if the file is not text.
func (r *Records) Raw(row Row) []byte {
	if row.End > 0 {
		return r.Data[row.Start:row.End]
	}
	fields := make([]string, len(r.Columns))
	for i := range r.Columns {
		text, _ := r.Columns[i].Text(int(row.Line - r.Rows[0].Line))
		fields[i] = string(text)
	}
	line := AppendCSV(nil, fields...)
	return slices.Clip(line[:len(line)-1])
}
