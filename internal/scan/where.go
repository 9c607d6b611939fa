package scan

import "github.com/pyro/pyro/table"

// Projection is some columns and their names.
type Projection struct {
	Names   []string
	Columns []Column
}

// Predicate is a test of rows by their values. It is safe for concurrent use.
type Predicate interface {
	// Conditions returns tests that every matching row passes. If complete, every row that passes them matches.
	Conditions() (conditions []Condition, complete bool)
	// Columns lists what Keep needs, in order. It may be empty.
	Columns() []Column
	// Keep appends the numbers of the matching rows, of n, in rising order.
	Keep(rows *table.Batch, n int, dst []uint32) ([]uint32, error)
}

// Decider is a [Source] whose Select tests conditions.
type Decider interface {
	// Decides reports whether Select keeps only rows that pass all of these.
	Decides(w *Work, conditions []Condition) (bool, error)
}

// Condition is a test that a source can make on packed values and statistics. It passes the rows
// whose value is not null and lies in one of the ranges, which are sorted and disjoint.
// Only the ranges for the column's type are set; without any, no row passes.
type Condition struct {
	Column Column
	Ints   []Range[int64]   // closed
	Floats []Range[float64] // closed
	Texts  []Range[string]  // without High; AfterAllTexts is an open end
}

// Range is the values from Low to High.
type Range[T any] struct{ Low, High T }

const (
	// MostRanges is the most ranges of numbers in a condition, each of which costs a pass over a block.
	MostRanges = 8
	// MostTextRanges is the most ranges of texts, each of which costs two searches of a dictionary.
	MostTextRanges = 32
	// AfterAllTexts is greater than any UTF-8.
	AfterAllTexts = "\xff"
)

// Narrow moves what a condition says of time or id into the filter, where indexes use it.
func (f *Filter) Narrow(c *Condition) {
	switch {
	case c.Column.ID == Time && len(c.Ints) > 0:
		f.From = max(f.From, c.Ints[0].Low)
		f.To = min(f.To, min(c.Ints[len(c.Ints)-1].High, table.MaxTime)+1)
	case c.Column.ID == ID && f.ID == "" && len(c.Texts) == 1 && c.Texts[0].High == c.Texts[0].Low+"\x00":
		f.ID = c.Texts[0].Low
	}
}
