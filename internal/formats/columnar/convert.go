package columnar

import (
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

const (
	// null stands in a list of rows for one that has no value.
	null = -1
	// longestValue is no less than the bytes that [formats.Cells.Spell] gives a number or a time.
	longestValue = 64
)

// filler fills the cells of one column from an array. It panics on damage, as arrays do.
type filler struct {
	*formats.Cells
	longest int
}

// fill converts the listed rows. As it takes a list, a dictionary is only another list of rows.
func (f *filler) fill(values arrow.Array, m meaning, rows []int) {
	if values.NullN() > 0 {
		rows = mapRows(rows, func(row int) int {
			if values.IsNull(row) {
				return null
			}
			return row
		})
	}
	switch a := values.(type) {
	case *array.Null:
	case array.ExtensionArray:
		f.fill(a.Storage(), m, rows)
	case *array.Dictionary:
		f.fill(a.Dictionary(), m, mapRows(rows, a.GetValueIndex))
	case *array.RunEndEncoded:
		f.fill(a.Values(), m, mapRows(rows, a.GetPhysicalIndex))

	case *array.Boolean:
		f.ints(table.Bool, rows, func(row int) int64 { return oneIf(a.Value(row)) })
	case *array.Int8:
		if m.name == meansBool {
			f.ints(table.Bool, rows, func(row int) int64 { return oneIf(a.Value(row) != 0) })
		} else {
			f.copyInts(a.Values(), rows)
		}
	case *array.Int16:
		f.copyInts(a.Values(), rows)
	case *array.Int32:
		f.copyInts(a.Values(), rows)
	case *array.Int64:
		if m.name == meansDuration {
			f.durations(a.Values(), m.unit, rows)
		} else {
			f.copyInts(a.Values(), rows)
		}
	case *array.Uint8:
		f.copyInts(a.Values(), rows)
	case *array.Uint16:
		f.copyInts(a.Values(), rows)
	case *array.Uint32:
		f.copyInts(a.Values(), rows)
	case *array.Uint64:
		if slices.ContainsFunc(rows, func(row int) bool { return row != null && a.Value(row) > math.MaxInt64 }) {
			f.decimals(a, rows, func(row int) decimal256.Num { return decimal256.FromU64(a.Value(row)) })
		} else {
			f.copyInts(a.Values(), rows)
		}
	case *array.Float16:
		f.floats(rows, func(row int) float64 { return widenHalf(a.Value(row).Uint16()) })
	case *array.Float32:
		f.copyFloats(a.Values(), rows)
	case *array.Float64:
		f.copyFloats(a.Values(), rows)
	case *array.Decimal32:
		f.decimals(a, rows, func(row int) decimal256.Num { return decimal256.FromI64(int64(a.Value(row))) })
	case *array.Decimal64:
		f.decimals(a, rows, func(row int) decimal256.Num { return decimal256.FromI64(int64(a.Value(row))) })
	case *array.Decimal128:
		f.decimals(a, rows, func(row int) decimal256.Num { return decimal256.FromDecimal128(a.Value(row)) })
	case *array.Decimal256:
		f.decimals(a, rows, a.Value)

	case *array.Timestamp:
		f.timestamps(a, rows)
	case *array.Date32:
		f.copyInts(a.Values(), rows)
		f.scaleTimes(microsPerDay, formats.Local)
	case *array.Date64:
		f.dates64(a.Values(), rows)
	case *array.Time32:
		f.clocks(a.Values(), a.DataType().(*arrow.Time32Type).Unit, rows)
	case *array.Time64:
		f.clocks(a.Values(), a.DataType().(*arrow.Time64Type).Unit, rows)
	case *array.Duration:
		f.durations(a.Values(), a.DataType().(*arrow.DurationType).Unit, rows)
	case *array.MonthInterval:
		f.intervals(rows, func(row int) interval { return interval{Months: int32(a.Value(row))} })
	case *array.DayTimeInterval:
		f.intervals(rows, func(row int) interval {
			return interval{Days: a.Value(row).Days, Nanoseconds: int64(a.Value(row).Milliseconds) * 1e6}
		})
	case *array.MonthDayNanoInterval:
		f.intervals(rows, a.Value)

	case *array.String:
		if m.name == meansJSON || !f.copyASCII(a, rows) {
			f.texts(m, rows, a.Value)
		}
	case interface{ Value(int) string }:
		f.texts(m, rows, a.Value)
	case interface{ Value(int) []byte }:
		f.binaries(m, rows, a.Value)
	case *array.Struct, array.ListLike, array.Union:
		f.nested(a, m, rows)
	default:
		panic(fault.Invalid.Errorf("the Arrow type %s is not supported", values.DataType()))
	}
}

func mapRows(rows []int, to func(row int) int) []int {
	mapped := slices.Clone(rows)
	for i, row := range rows {
		if row != null {
			mapped[i] = to(row)
		}
	}
	return mapped
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

type integer interface {
	~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// gather is the loop over the values of most columns, so it makes no call for each.
func gather[To int64 | float64, From integer | ~float32 | ~float64](into *table.Column, to []To, from []From, rows []int) []To {
	to = slices.Grow(to[:0], len(rows))[:len(rows)]
	for i, row := range rows {
		if row != null {
			to[i] = To(from[row])
			continue
		}
		if len(into.Nulls) == 0 {
			into.PadNulls(len(rows))
		}
		to[i], into.Nulls[i] = 0, true
	}
	return to
}

// compute is gather for values that take a call.
func compute[To int64 | float64](into *table.Column, to []To, rows []int, value func(row int) To) []To {
	if slices.Contains(rows, null) {
		into.PadNulls(len(rows))
	}
	for i, row := range rows {
		if row != null {
			to = append(to, value(row))
		} else {
			to, into.Nulls[i] = append(to, 0), true
		}
	}
	return to
}

func (f *filler) copyInts[T integer](values []T, rows []int) {
	f.Values.Type, f.Values.Ints = table.Int, gather(&f.Values, f.Values.Ints, values, rows)
}

func (f *filler) copyFloats[T float32 | float64](values []T, rows []int) {
	f.Values.Type, f.Values.Floats = table.Float, gather(&f.Values, f.Values.Floats, values, rows)
}

func (f *filler) ints(t table.Type, rows []int, value func(row int) int64) {
	f.Values.Type, f.Values.Ints = t, compute(&f.Values, f.Values.Ints, rows, value)
}

func (f *filler) floats(rows []int, value func(row int) float64) {
	f.Values.Type, f.Values.Floats = table.Float, compute(&f.Values, f.Values.Floats, rows, value)
}

func (f *filler) set(i int, text []byte, quoting formats.Quoting) {
	f.Set(i, text, quoting)
	f.longest = max(f.longest, len(text))
}

// spell sets the cells that a function appends.
func (f *filler) spell(rows []int, quoting formats.Quoting, appendCell func(dst []byte, row int) []byte) {
	var cell []byte
	for i, row := range rows {
		if row != null {
			cell = appendCell(cell[:0], row)
			f.set(i, cell, quoting)
		}
	}
}
