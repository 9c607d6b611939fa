package table

import (
	"encoding/json/jsontext"
	"slices"
	"time"
)

// Column holds one column's values, in the slice that its type uses.
// A null row has a placeholder there, which is zero in results.
type Column struct {
	Name   string
	Type   Type
	Ints   []int64   // Int; Bool as 0 or 1; Timestamp as microseconds since 1970 UTC
	Floats []float64 // Float
	Texts  []string  // Text and JSON
	// Nulls is empty if no row is null, and otherwise has an entry for each row.
	// An Untyped column has nothing else.
	Nulls []bool
}

// Len returns the number of rows.
func (c *Column) Len() int {
	switch {
	case c.Type.InInts():
		return len(c.Ints)
	case c.Type == Float:
		return len(c.Floats)
	case c.Type.InTexts():
		return len(c.Texts)
	}
	return len(c.Nulls)
}

// IsNull reports whether a row has no value.
func (c *Column) IsNull(row int) bool { return len(c.Nulls) > 0 && c.Nulls[row] }

// allNull reports whether no row has a value.
func (c *Column) allNull() bool { return len(c.Nulls) == c.Len() && !slices.Contains(c.Nulls, false) }

// Value returns a row's value: nil, or an int64, float64, string, bool, time.Time or jsontext.Value.
func (c *Column) Value(row int) any {
	if c.IsNull(row) {
		return nil
	}
	switch c.Type {
	case Int:
		return c.Ints[row]
	case Float:
		return c.Floats[row]
	case Text:
		return c.Texts[row]
	case Bool:
		return c.Ints[row] != 0
	case Timestamp:
		return time.UnixMicro(c.Ints[row]).UTC()
	case JSON:
		return jsontext.Value(c.Texts[row])
	default:
		return nil
	}
}

// Size returns the bytes that the column counts towards [MaxBatchBytes]:
// 8 for each row, and the length of each text.
func (c *Column) Size() int {
	size := 8 * c.Len()
	for _, text := range c.Texts {
		size += len(text)
	}
	return size
}

// Reset removes all rows and keeps the memory.
func (c *Column) Reset() {
	c.Ints, c.Floats, c.Texts, c.Nulls = c.Ints[:0], c.Floats[:0], c.Texts[:0], c.Nulls[:0]
}

// Grow makes room for n more rows.
func (c *Column) Grow(n int) {
	switch {
	case c.Type.InInts():
		c.Ints = slices.Grow(c.Ints, n)
	case c.Type == Float:
		c.Floats = slices.Grow(c.Floats, n)
	case c.Type.InTexts():
		c.Texts = slices.Grow(c.Texts, n)
	}
}

// Slice returns rows from to to, sharing their memory.
func (c *Column) Slice(from, to int) Column {
	return Column{
		Name: c.Name, Type: c.Type,
		Ints: window(c.Ints, from, to), Floats: window(c.Floats, from, to),
		Texts: window(c.Texts, from, to), Nulls: window(c.Nulls, from, to),
	}
}

func window[T any](values []T, from, to int) []T {
	if len(values) == 0 {
		return nil
	}
	return values[from:to:to]
}

// AppendNulls adds n null rows.
func (c *Column) AppendNulls(n int) {
	if n == 0 {
		return
	}
	start := c.Len()
	switch {
	case c.Type.InInts():
		c.Ints = append(c.Ints, make([]int64, n)...)
	case c.Type == Float:
		c.Floats = append(c.Floats, make([]float64, n)...)
	case c.Type.InTexts():
		c.Texts = append(c.Texts, make([]string, n)...)
	}
	c.PadNulls(start + n)
	for i := start; i < start+n; i++ {
		c.Nulls[i] = true
	}
}

// PadNulls extends Nulls to cover n rows, with rows that are not null.
func (c *Column) PadNulls(n int) {
	c.Nulls = append(c.Nulls, make([]bool, n-len(c.Nulls))...)
}

// Append adds the rows of src. The types must agree, except that either column may be
// Untyped and that Int and Float together make Float. Rows that c already had stay
// unchanged in the slices that held them, so earlier copies of c remain readable.
func (c *Column) Append(src *Column) {
	if src.Type == Untyped {
		c.AppendNulls(src.Len())
		return
	}
	c.Widen(src.Type)
	start := c.Len()
	if c.Type == Float {
		c.Floats = appendAsFloats(append(c.Floats, src.Floats...), src.Ints)
	} else {
		c.Ints, c.Texts = append(c.Ints, src.Ints...), append(c.Texts, src.Texts...)
	}
	if len(src.Nulls) > 0 {
		c.PadNulls(start)
		c.Nulls = append(c.Nulls, src.Nulls...)
	} else if len(c.Nulls) > 0 {
		c.PadNulls(c.Len())
	}
}

// AppendRows adds the listed rows of src, whose type must be c's or widen to it.
func (c *Column) AppendRows(src *Column, rows []uint32) {
	start := c.Len()
	switch {
	case src.Type == Untyped:
		c.AppendNulls(len(rows))
		return
	case src.Type == Int && c.Type == Float:
		for _, row := range rows {
			c.Floats = append(c.Floats, float64(src.Ints[row]))
		}
	case c.Type == Float:
		c.Floats = gather(c.Floats, src.Floats, rows)
	case c.Type.InInts():
		c.Ints = gather(c.Ints, src.Ints, rows)
	default:
		c.Texts = gather(c.Texts, src.Texts, rows)
	}
	if len(src.Nulls) > 0 {
		c.PadNulls(start)
		c.Nulls = gather(c.Nulls, src.Nulls, rows)
	} else if len(c.Nulls) > 0 {
		c.PadNulls(c.Len())
	}
}

func gather[T any](dst, src []T, rows []uint32) []T {
	start := len(dst)
	dst = slices.Grow(dst, len(rows))[:start+len(rows)]
	out := dst[start:]
	for i, row := range rows {
		out[i] = src[row]
	}
	return dst
}

// Widen gives an Untyped column the type to, and turns an Int column into a Float one
// if to is Float. It leaves any other column as it is.
func (c *Column) Widen(to Type) {
	switch {
	case c.Type == Untyped && to != Untyped:
		n := len(c.Nulls)
		*c = Column{Name: c.Name, Type: to}
		c.AppendNulls(n)
	case c.Type == Int && to == Float:
		c.Type, c.Floats, c.Ints = Float, appendAsFloats(nil, c.Ints), nil
	}
}

func appendAsFloats(dst []float64, ints []int64) []float64 {
	dst = slices.Grow(dst, len(ints))
	for _, v := range ints {
		dst = append(dst, float64(v))
	}
	return dst
}

// FitsFloat reports whether v is the same number as a float64.
func FitsFloat(v int64) bool {
	f := float64(v)
	return f < 1<<63 && int64(f) == v
}
