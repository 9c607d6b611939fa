package formats

import (
	"bytes"

	"github.com/mattn/go-runewidth"

	"github.com/pyro/pyro/table"
)

const (
	measuredRows = 1000    // are held back to find the columns' widths
	measuredText = 1 << 20 // unless they have more text than this
	maxPadding   = 60      // so that one long text does not spread out every row
)

// tableEncoder aligns columns. After the first rows it streams, and a column grows if it must.
type tableEncoder struct {
	*output
	widths    []int
	numeric   []bool
	held      [][]string
	heldText  int
	streaming bool
}

func (e *tableEncoder) Begin(dst []byte, columns []table.Column) ([]byte, error) {
	e.widths, e.numeric = make([]int, len(columns)), make([]bool, len(columns))
	names := make([]string, len(columns))
	for i := range columns {
		names[i], e.numeric[i] = columns[i].Name, columns[i].Type == table.Int || columns[i].Type == table.Float
	}
	return e.add(dst, names), nil
}

func (e *tableEncoder) Row(dst []byte, columns []table.Column, row int) ([]byte, error) {
	cells := make([]string, len(columns))
	var room [64]byte
	for i := range columns {
		if !columns[i].IsNull(row) {
			cells[i] = string(e.appendValue(room[:0], &columns[i], row))
		}
	}
	return e.add(dst, cells), nil
}

func (e *tableEncoder) add(dst []byte, cells []string) []byte {
	for i := range cells {
		cells[i] = Printable(cells[i])
		e.widths[i] = max(e.widths[i], min(runewidth.StringWidth(cells[i]), maxPadding))
		e.heldText += len(cells[i])
	}
	e.held = append(e.held, cells)
	if e.streaming = e.streaming || len(e.held) > measuredRows || e.heldText > measuredText; e.streaming {
		return e.End(dst)
	}
	return dst
}

func (e *tableEncoder) End(line []byte) []byte {
	for _, cells := range e.held {
		for i, text := range cells {
			spare := e.widths[i] - runewidth.StringWidth(text)
			if e.numeric[i] {
				line, spare = appendSpaces(line, spare), 0
			}
			line = appendSpaces(append(line, text...), max(spare, 0)+2)
		}
		line = append(bytes.TrimRight(line, " "), '\n')
	}
	e.held = e.held[:0]
	return line
}

func appendSpaces(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, ' ')
	}
	return dst
}
