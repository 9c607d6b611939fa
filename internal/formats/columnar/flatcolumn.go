package columnar

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// columnReader returns up to so many further rows of a column in a row group.
type columnReader func(rows int) (arrow.Array, error)

// anyColumn reads through pqarrow, which knows every type.
func anyColumn(from *pqarrow.ColumnReader, memory *budget) columnReader {
	return func(rows int) (arrow.Array, error) {
		parts, err := from.NextBatch(int64(rows))
		switch {
		case err != nil:
			return nil, err
		case parts.Len() == 0:
			return array.NewNull(0), nil
		case len(parts.Chunks()) == 1:
			return parts.Chunk(0), nil
		}
		return array.Concatenate(parts.Chunks(), memory)
	}
}

// isFlat reports whether a field is one of the usual kinds, which flatColumn reads in half of pqarrow's time.
func isFlat(field pqarrow.SchemaField) bool {
	return field.IsLeaf() && slices.Contains([]arrow.Type{arrow.INT64, arrow.TIMESTAMP, arrow.FLOAT64, arrow.STRING, arrow.BINARY}, field.Field.Type.ID())
}

func flatColumn(from pqfile.ColumnChunkReader, t arrow.DataType, memory *budget) columnReader {
	c := &flat{from: from, kind: t, memory: memory}
	switch from := from.(type) {
	case *pqfile.Int64ColumnChunkReader:
		return func(rows int) (arrow.Array, error) { return c.numbers(rows, from.ReadBatchInPage) }
	case *pqfile.Float64ColumnChunkReader:
		return func(rows int) (arrow.Array, error) { return c.numbers(rows, from.ReadBatchInPage) }
	}
	return c.texts
}

type flat struct {
	from    pqfile.ColumnChunkReader
	kind    arrow.DataType
	memory  *budget
	defined []int16 // for each row so far, 1 if it has a value
	present int     // such rows
	inPage  []parquet.ByteArray
}

// read calls readPage until it has enough rows. That gets a place for their levels, and returns its rows and values.
func (c *flat) read(rows int, readPage func(levels []int16) (int64, int, error)) error {
	c.defined, c.present = slices.Grow(c.defined[:0], rows), 0
	for len(c.defined) < rows && c.from.HasNext() {
		levels := c.defined[len(c.defined):rows]
		n, values, err := readPage(levels)
		if err != nil {
			return err
		}
		defined := 0
		if c.from.Descriptor().MaxDefinitionLevel() == 0 {
			for i := range levels[:n] {
				levels[i] = 1
			}
		}
		for _, level := range levels[:n] {
			defined += int(oneIf(level != 0))
		}
		if n == 0 || values != defined {
			return errors.New("a page has fewer values than its header says")
		}
		c.defined, c.present = c.defined[:len(c.defined)+int(n)], c.present+values
	}
	return c.from.Err()
}

func (c *flat) numbers[T int64 | float64](rows int, readPage func(int64, []T, []int16, []int16) (int64, int, error)) (arrow.Array, error) {
	values := arrow.GetData[T](c.memory.Allocate(8 * rows))
	err := c.read(rows, func(levels []int16) (int64, int, error) {
		return readPage(int64(len(levels)), values[c.present:], levels, nil)
	})
	spread(values, c.defined, c.present)
	return c.array(arrow.GetBytes(values)), err
}

func (c *flat) texts(rows int) (arrow.Array, error) {
	offsets, data := make([]int32, rows+1), []byte(nil)
	c.inPage = slices.Grow(c.inPage[:0], rows)[:rows]
	err := c.read(rows, func(levels []int16) (int64, int, error) {
		n, values, err := c.from.(*pqfile.ByteArrayColumnChunkReader).ReadBatchInPage(int64(len(levels)), c.inPage, levels, nil)
		size := 0
		for _, text := range c.inPage[:values] {
			size += len(text)
		}
		c.memory.take(size)
		data = slices.Grow(data, size)
		for i, text := range c.inPage[:values] {
			data = append(data, text...)
			offsets[c.present+i+1] = int32(len(data))
		}
		return n, values, err
	})
	spread(offsets[:rows], c.defined, c.present)
	offsets[len(c.defined)] = int32(len(data))
	return c.array(arrow.GetBytes(offsets), data), err
}

// spread moves the first values to the rows that have one. A null row gets the value
// after it, which among offsets makes it empty.
func spread[T any](values []T, defined []int16, present int) {
	for row := len(defined) - 1; row >= present; row-- {
		present -= int(oneIf(defined[row] != 0))
		values[row] = values[present]
	}
}

func (c *flat) array(parts ...[]byte) arrow.Array {
	var valid []byte
	if c.present < len(c.defined) {
		valid, _ = packBits(c.defined, func(level int16) bool { return level != 0 })
	}
	return newArray(c.kind, len(c.defined), len(c.defined)-c.present, append([][]byte{valid}, parts...))
}

func newArray(t arrow.DataType, rows, nulls int, parts [][]byte) arrow.Array {
	buffers := make([]*memory.Buffer, len(parts))
	for i, part := range parts {
		buffers[i] = memory.NewBufferBytes(part)
	}
	return array.MakeFromData(array.NewData(t, rows, buffers, nil, nulls, 0))
}
