package columnar

import (
	"bufio"
	"io"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/pyro/pyro/table"
)

// WriteArrow writes batches that have the same columns in Arrow's IPC file format, and returns the number of rows.
func WriteArrow(w io.Writer, zone *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return write(w, zone, batches, &arrowEncoder{}, arrowRows)
}

// WriteArrowStream is [WriteArrow] for the IPC stream format.
func WriteArrowStream(w io.Writer, zone *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	e := &arrowEncoder{stream: true}
	if rows, err = write(w, zone, batches, e, arrowRows); err != nil && e.out != nil {
		// Most readers accept a stream without its end mark, but none that stops within a message.
		_, _ = e.out.WriteString(messageMark + "\x08\x00\x00\x00")
		_ = e.out.Flush()
	}
	return rows, err
}

type arrowEncoder struct {
	stream bool
	out    *bufio.Writer
	schema *arrow.Schema
	writer interface {
		Write(arrow.RecordBatch) error
		Close() error
	}
	texts []textBuffers // by column
}

type textBuffers struct {
	offsets []int32
	data    []byte
}

func (e *arrowEncoder) begin(w *bufio.Writer, fields []arrow.Field) (err error) {
	e.out, e.schema, e.texts = w, arrow.NewSchema(fields, nil), make([]textBuffers, len(fields))
	if e.stream {
		e.writer = ipc.NewWriter(w, ipc.WithSchema(e.schema))
	} else {
		e.writer, err = ipc.NewFileWriter(w, ipc.WithSchema(e.schema))
	}
	return err
}

func (e *arrowEncoder) group(rows *table.Batch) error {
	arrays := make([]arrow.Array, len(rows.Columns))
	for i := range arrays {
		arrays[i] = e.array(i, &rows.Columns[i])
	}
	return e.writer.Write(array.NewRecordBatch(e.schema, arrays, int64(rows.Len())))
}

// array shares a column's memory where Arrow has the same layout.
func (e *arrowEncoder) array(i int, c *table.Column) arrow.Array {
	valid, set := packBits(c.Nulls, func(isNull bool) bool { return !isNull })
	parts := [][]byte{valid, nil}
	switch c.Type {
	case table.Untyped:
		return array.NewNull(c.Len())
	case table.Bool:
		parts[1], _ = packBits(c.Ints, func(v int64) bool { return v != 0 })
	case table.Int, table.Timestamp:
		parts[1] = arrow.GetBytes(c.Ints)
	case table.Float:
		parts[1] = arrow.GetBytes(c.Floats)
	default:
		offsets, data := append(e.texts[i].offsets[:0], 0), e.texts[i].data[:0]
		for _, text := range c.Texts {
			data = append(data, text...)
			offsets = append(offsets, int32(len(data)))
		}
		e.texts[i], parts = textBuffers{offsets, data}, [][]byte{valid, arrow.GetBytes(offsets), data}
	}
	return newArray(e.schema.Field(i).Type, c.Len(), len(c.Nulls)-set, parts)
}

func packBits[T any](values []T, isSet func(T) bool) (bits []byte, set int) {
	bits = make([]byte, bitutil.BytesForBits(int64(len(values))))
	for i, value := range values {
		if isSet(value) {
			bitutil.SetBit(bits, i)
			set++
		}
	}
	return bits, set
}

func (e *arrowEncoder) end() error { return e.writer.Close() }
