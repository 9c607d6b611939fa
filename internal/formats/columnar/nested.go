package columnar

import (
	"encoding/json/jsontext"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// nested makes JSON of lists, maps, structs and unions, or WKB if they are GeoArrow shapes.
// Their parts are converted as columns of their own, and then joined.
func (f *filler) nested(values arrow.Array, m meaning, rows []int) {
	if name, ok := strings.CutPrefix(m.name, geoArrow); ok {
		if kind := shapeNamed(name); kind != 0 {
			f.spell(rows, formats.Binary, func(dst []byte, row int) []byte { return appendNative(dst, kind, values, row) })
			return
		}
	}
	switch a := values.(type) {
	case *array.Struct:
		f.structs(a, m, rows)
	case *array.Map:
		entries := itemRows(a, rows)
		keys, items := convertPart(a.Keys(), m.part(0).part(0), entries), convertPart(a.Items(), m.part(0).part(1), entries)
		f.join(a, rows, "{}", func(dst []byte, i int) []byte {
			key, quoting := keys.Cell(i)
			return appendJSON(append(appendString(dst, formats.AppendText(nil, key, quoting)), ':'), items, i)
		})
	case array.ListLike:
		items := convertPart(a.ListValues(), m.part(0), itemRows(a, rows))
		f.join(a, rows, "[]", func(dst []byte, i int) []byte { return appendJSON(dst, items, i) })
	case array.Union:
		for i, row := range rows {
			if row == null {
				continue
			}
			value := convertPart(a.Field(a.ChildID(row)), m.part(a.ChildID(row)), []int{unionRow(a, row)})
			if !isNull(value, 0) {
				f.set(i, appendJSON(nil, value, 0), formats.Nested)
			}
		}
	}
}

func (f *filler) structs(a *array.Struct, m meaning, rows []int) {
	present := slices.DeleteFunc(slices.Clone(rows), func(row int) bool { return row == null })
	if len(present) == 0 {
		return
	}
	fields := a.DataType().(*arrow.StructType).Fields()
	parts := make([]*formats.Cells, len(fields))
	for i := range fields {
		parts[i] = convertPart(a.Field(i), m.part(i), present)
	}
	next := 0
	f.spell(rows, formats.Nested, func(dst []byte, _ int) []byte {
		dst = append(dst, '{')
		for i, part := range parts {
			dst = appendJSON(append(appendString(appendComma(dst, i), bytesOf(fields[i].Name)), ':'), part, next)
		}
		next++
		return append(dst, '}')
	})
}

// itemRows lists the items of the lists in rows.
func itemRows(lists array.ListLike, rows []int) (items []int) {
	for _, row := range rows {
		if row != null {
			for item, end := lists.ValueOffsets(row); item < end; item++ {
				items = append(items, int(item))
			}
		}
	}
	return items
}

// join puts each list's items between brackets. They are numbered as by itemRows.
func (f *filler) join(lists array.ListLike, rows []int, brackets string, appendItem func(dst []byte, i int) []byte) {
	next := 0
	f.spell(rows, formats.Nested, func(dst []byte, row int) []byte {
		dst = append(dst, brackets[0])
		start, end := lists.ValueOffsets(row)
		for i := range int(end - start) {
			dst = appendItem(appendComma(dst, i), next)
			next++
		}
		return append(dst, brackets[1])
	})
}

func unionRow(union array.Union, row int) int {
	if dense, ok := union.(*array.DenseUnion); ok {
		return int(dense.ValueOffset(row))
	}
	return row
}

func convertPart(values arrow.Array, m meaning, rows []int) *formats.Cells {
	part := filler{Cells: new(formats.Cells)}
	part.fill(values, m, rows)
	part.Spell()
	return part.Cells
}

// isNull reports whether a spelled cell has no value, or is NaN.
func isNull(c *formats.Cells, row int) bool {
	text, quoting := c.Cell(row)
	return len(text) == 0 && quoting == formats.Bare
}

// appendJSON appends a spelled cell. JSON has no infinite number, so that is a string, as in Pyro's own output.
func appendJSON(dst []byte, c *formats.Cells, row int) []byte {
	text, quoting := c.Cell(row)
	switch values := &c.Values; {
	case isNull(c, row):
		return append(dst, "null"...)
	case values.Type == table.Timestamp && (values.Ints[row] < table.MinTime || values.Ints[row] > table.MaxTime):
		return appendString(dst, time.UnixMicro(values.Ints[row]).UTC().AppendFormat(nil, time.RFC3339Nano))
	case values.Type == table.Timestamp, values.Type == table.Float && math.IsInf(values.Floats[row], 0), quoting == formats.Literal:
		return appendString(dst, text)
	case quoting == formats.Binary:
		return appendString(dst, formats.AppendText(nil, text, quoting))
	}
	return append(dst, text...)
}

func appendString(dst, text []byte) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // it replaces invalid UTF-8, which only a field's name can have
	return dst
}

// appendComma appends what goes before item i.
func appendComma(dst []byte, i int) []byte {
	if i > 0 {
		return append(dst, ',')
	}
	return dst
}
