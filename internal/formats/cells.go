package formats

import (
	"bytes"
	"encoding/hex"
	"math"
	"unicode/utf8"

	"github.com/pyro/pyro/table"
)

// Quoting says how firmly a file marks a cell as text.
type Quoting uint8

// The kinds of quoting.
const (
	Bare    Quoting = iota // the cell is whatever it looks like, and null if it is empty
	Quoted                 // it may be a number or a time, but in a text column it is never null
	String                 // of JSON: it may be a time, but a number only among other numbers
	Literal                // it is text
	Nested                 // it is a JSON value
	Binary                 // it is bytes, such as WKB
)

// Cells is one column of a chunk. It has either Values or cells of text.
type Cells struct {
	Name string
	// Values has a row for each of the chunk's, if the file knows them as Int, Float, Bool or Timestamp.
	// A Float may be NaN, and a Timestamp out of range.
	Values table.Column
	// Form says whether timestamps have a time of day ([HasClock]), whether they are a wall
	// clock's and not UTC ([Local]), and whether digits were dropped ([TooFine]).
	Form TimeForm

	data  []byte
	cells []cell
	skip  int // other columns' cells between two of this one's
}

// cell packs a start, an end and a Quoting into a word, as the passes over cells are bound by memory.
type cell uint64

const (
	cellPlaceBits = 30
	cellPlaceMask = 1<<cellPlaceBits - 1
)

func newCell(start, end int, quoting Quoting) cell {
	return cell(start) | cell(end)<<cellPlaceBits | cell(quoting)<<(2*cellPlaceBits)
}

func (c cell) isEmpty() bool { return (c^c>>cellPlaceBits)&cellPlaceMask == 0 }

func (c cell) in(data []byte) ([]byte, Quoting) {
	return data[c&cellPlaceMask : c>>cellPlaceBits&cellPlaceMask], Quoting(c >> (2 * cellPlaceBits))
}

// Cell returns the content of a cell, without quotes and the spaces around them.
// One that was never set is empty and bare. If there are Values, [Cells.Spell] must come first.
func (c *Cells) Cell(row int) ([]byte, Quoting) {
	if i := row * (c.skip + 1); i < len(c.cells) {
		return c.cells[i].in(c.data)
	}
	return nil, Bare
}

// Len returns the number of rows up to the last that was set.
func (c *Cells) Len() int { return max(len(c.cells)/(c.skip+1), c.Values.Len()) }

// Set copies the content of a cell that comes after all those that were set.
// A column of a chunk holds less than 1 GiB.
func (c *Cells) Set(row int, text []byte, quoting Quoting) {
	start := len(c.data)
	c.data = append(c.data, text...)
	c.end(row, start, quoting)
}

// end makes a cell of the data from start on.
func (c *Cells) end(row, start int, quoting Quoting) {
	for len(c.cells) < row {
		c.cells = append(c.cells, 0)
	}
	c.cells = append(c.cells, newCell(start, len(c.data), quoting))
}

// Reset removes all rows and the type of Values, and keeps the memory.
func (c *Cells) Reset() {
	c.Values.Reset()
	c.data, c.cells, c.Values.Type, c.Form = c.data[:0], c.cells[:0], table.Untyped, 0
}

// Spell gives each of the Values a cell too. It is the slow way, for a column that is wanted as another type.
func (c *Cells) Spell() {
	if c.Values.Type == table.Untyped || len(c.cells) > 0 {
		return
	}
	for row := range c.Values.Len() {
		start := len(c.data)
		c.data = c.appendValue(c.data, row)
		c.end(row, start, Bare)
	}
}

func (c *Cells) appendValue(dst []byte, row int) []byte {
	values, utc := &c.Values, output{zone: newZone(nil)}
	if values.IsNull(row) || values.Type == table.Float && math.IsNaN(values.Floats[row]) {
		return dst
	}
	switch dst = utc.appendValue(dst, values, row); {
	case values.Type == table.Timestamp && c.Form&HasClock == 0:
		return bytes.TrimSuffix(dst, []byte("T00:00:00Z"))
	case values.Type == table.Timestamp && c.Form&Local != 0:
		return bytes.TrimSuffix(dst, []byte("Z"))
	}
	return dst
}

// Text returns one cell or value as a text column would store it.
func (c *Cells) Text(row int) ([]byte, Quoting) {
	if c.Values.Type != table.Untyped {
		return c.appendValue(nil, row), Bare
	}
	text, quoting := c.Cell(row)
	if quoting == Binary {
		text = AppendText(nil, text, quoting)
	}
	return text, quoting
}

// AppendText appends a cell as it is stored in a text column. Bytes that are not text are written in hexadecimal.
func AppendText(dst, text []byte, quoting Quoting) []byte {
	if quoting == Binary && (bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text)) {
		return hex.AppendEncode(append(dst, `\x`...), text)
	}
	return append(dst, text...)
}
