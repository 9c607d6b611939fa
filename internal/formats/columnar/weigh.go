package columnar

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// cellBytes is what any value weighs, apart from its text.
const cellBytes = 8

// weighAll estimates the bytes that rows take as cells. That can be far more than their arrays
// take, which may hold a value once for many rows. It stops counting beyond limit.
func weighAll(arrays []arrow.Array, from, to, limit int) (bytes int) {
	for _, values := range arrays {
		bytes += weigh(values, from, to, limit-bytes)
	}
	return bytes
}

func weigh(values arrow.Array, from, to, limit int) int {
	switch {
	case from < 0 || to < from || to > values.Len():
		panic("an offset lies outside its array")
	case from == to:
		return 0
	case to-from > limit/cellBytes:
		return max(limit, 0) + 1
	}
	bytes := (to - from) * cellBytes
	each := func(row func(i int) int) int {
		for i := from; i < to && bytes <= limit; i++ {
			if values.IsValid(i) {
				bytes += row(i)
			}
		}
		return bytes
	}
	one := func(part arrow.Array, i int) int { return weigh(part, i, i+1, limit-bytes) }
	switch a := values.(type) {
	case array.ExtensionArray:
		return weigh(a.Storage(), from, to, limit)
	case *array.String:
		return bytes + span(a.ValueOffsets(), from, to)
	case *array.Binary:
		return bytes + span(a.ValueOffsets(), from, to)
	case *array.LargeString:
		return bytes + span(a.ValueOffsets(), from, to)
	case *array.LargeBinary:
		return bytes + span(a.ValueOffsets(), from, to)
	case *array.StringView:
		return each(func(i int) int { return len(a.Value(i)) })
	case *array.BinaryView:
		return each(func(i int) int { return len(a.Value(i)) })
	case *array.FixedSizeBinary:
		return bytes + (to-from)*len(a.Value(from))
	case *array.Dictionary:
		return each(func(i int) int { return one(a.Dictionary(), a.GetValueIndex(i)) })
	case *array.RunEndEncoded:
		return each(func(i int) int { return one(a.Values(), a.GetPhysicalIndex(i)) })
	case array.Union:
		return each(func(i int) int { return one(a.Field(a.ChildID(i)), unionRow(a, i)) })
	case array.ListLike:
		return each(func(i int) int {
			start, end := a.ValueOffsets(i)
			return weigh(a.ListValues(), int(start), int(end), limit-bytes)
		})
	case *array.Struct:
		for i := range a.NumField() {
			bytes += (to - from) * len(a.DataType().(*arrow.StructType).Field(i).Name)
			bytes += weigh(a.Field(i), from, to, limit-bytes)
		}
	}
	return bytes
}

// span returns the bytes of a run of texts. Offsets that go back would have texts overlap.
func span[T int32 | int64](offsets []T, from, to int) int {
	for i := from; i < to; i++ {
		if offsets[i] < 0 || offsets[i+1] < offsets[i] {
			panic("the offsets of texts are out of order")
		}
	}
	return int(min(int64(offsets[to]-offsets[from]), 2*maxRowBytes))
}
