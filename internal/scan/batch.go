package scan

import (
	"slices"
	"strings"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// ColumnID is the number by which storage knows a column. A table never reuses one.
type ColumnID uint32

// The key columns, which are also the first four of a [Batch].
const (
	Time ColumnID = iota
	Lon
	Lat
	ID
	FirstAttr
)

// Column is a stored column.
type Column struct {
	ID   ColumnID
	Type table.Type
}

// KeyColumns returns the four keys.
func KeyColumns() []Column {
	return []Column{{Time, table.Timestamp}, {Lon, table.Float}, {Lat, table.Float}, {ID, table.Text}}
}

// Batch is a normalized batch whose columns have their numbers.
type Batch struct {
	table.Batch
	IDs []ColumnID
}

// NewBatch returns an empty batch of these columns.
func NewBatch(columns []Column) *Batch {
	b := &Batch{}
	for _, c := range columns {
		b.Columns, b.IDs = append(b.Columns, table.Column{Type: c.Type}), append(b.IDs, c.ID)
	}
	return b
}

// Times returns the rows' times.
func (b *Batch) Times() []int64 { return b.Columns[Time].Ints }

// Point returns a row's position.
func (b *Batch) Point(row int) geom.Point {
	return geom.Point{Lon: b.Columns[Lon].Floats[row], Lat: b.Columns[Lat].Floats[row]}
}

// RowID returns a row's id, which is empty if it has none.
func (b *Batch) RowID(row int) string { return b.Columns[ID].Texts[row] }

// Pick returns a copy of the listed rows.
func (b *Batch) Pick(rows []uint32) *Batch {
	out := &Batch{IDs: b.IDs}
	out.Columns = make([]table.Column, len(b.Columns))
	for i := range b.Columns {
		out.Columns[i].Type = b.Columns[i].Type
		out.Columns[i].AppendRows(&b.Columns[i], rows)
	}
	return out
}

// Key is what makes two rows the same for a Put.
type Key struct {
	Time int64
	geom.Point
	ID string
}

// Key returns a row's key.
func (b *Batch) Key(row int) Key { return Key{b.Times()[row], b.Point(row), b.RowID(row)} }

// SummaryOf describes the rows from up to to, but for their size.
func (b *Batch) SummaryOf(from, to int) Summary {
	if from == to {
		return Summary{}
	}
	times, lons, lats := b.Times()[from:to], b.Columns[Lon].Floats[from:to], b.Columns[Lat].Floats[from:to]
	return Summary{
		Rows: to - from, First: slices.Min(times), Last: slices.Max(times),
		Bounds: geom.Rect{West: slices.Min(lons), South: slices.Min(lats), East: slices.Max(lons), North: slices.Max(lats)},
	}
}

// Detach moves texts into one new allocation, since they may be slices of far larger ones.
// It returns their size.
func Detach(texts []string) int {
	all := strings.Join(texts, "")
	if len(texts) == 1 {
		all = strings.Clone(all)
	}
	size := len(all)
	for i, text := range texts {
		texts[i], all = all[:len(text)], all[len(text):]
	}
	return size
}

// Reserve makes a column that keeps growing hold so many rows. It at least doubles it, since append
// alone grows by quarters, and copies each row five times.
func Reserve(c *table.Column, rows int) {
	if max(cap(c.Ints), cap(c.Floats), cap(c.Texts)) < rows {
		c.Grow(rows)
	}
}
