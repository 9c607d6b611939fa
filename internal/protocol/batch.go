package protocol

import (
	"iter"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/table"
)

// The field numbers of api.Batch and api.Column.
const (
	batchRows    = 1
	batchColumns = 2

	columnName    = 1
	columnType    = 2
	columnNulls   = 3
	columnValues  = 4
	columnLengths = 5
)

// fieldSize is that of a field of n bytes whose number is below 16.
func fieldSize(n int) int { return 1 + protowire.SizeBytes(n) }

func appendHeader(dst []byte, field protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.BytesType), uint64(size))
}

func appendNumber(dst []byte, field protowire.Number, v int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), uint64(v))
}

// appendPath opens the nested fields around a batch of this size.
func appendPath(dst []byte, path Path, size int) []byte {
	for i, field := range path {
		inner := size
		for range path[i+1:] {
			inner = fieldSize(inner)
		}
		dst = appendHeader(dst, field, inner)
	}
	return dst
}

// batchLayout is the sizes that must be written ahead of a batch's bytes.
type batchLayout struct {
	size    int
	columns []columnLayout
}

type columnLayout struct{ size, nulls, values, lengths int }

func layOut(batch *table.Batch, scratch []columnLayout) batchLayout {
	layout := batchLayout{size: 1 + protowire.SizeVarint(uint64(batch.Len())), columns: slices.Grow(scratch, len(batch.Columns))[:len(batch.Columns)]}
	for i := range layout.columns {
		c, l := &batch.Columns[i], &layout.columns[i]
		l.nulls, l.values, l.lengths = wire.BufferSizes(c)
		l.size = fieldSize(len(c.Name)) + 2 + fieldSize(l.nulls) + fieldSize(l.values) + fieldSize(l.lengths)
		layout.size += fieldSize(l.size)
	}
	return layout
}

func (layout batchLayout) appendTo(dst []byte, batch *table.Batch) []byte {
	dst = appendNumber(dst, batchRows, batch.Len())
	for i, l := range layout.columns {
		c := &batch.Columns[i]
		dst = append(appendHeader(appendHeader(dst, batchColumns, l.size), columnName, len(c.Name)), c.Name...)
		dst = appendNumber(dst, columnType, int(c.Type))
		dst = wire.AppendNulls(appendHeader(dst, columnNulls, l.nulls), c)
		dst = wire.AppendValues(appendHeader(dst, columnValues, l.values), c)
		dst = wire.AppendLengths(appendHeader(dst, columnLengths, l.lengths), c)
	}
	return dst
}

// field is one field of an encoded message.
type field struct {
	number protowire.Number
	whole  []byte
	bytes  []byte // not nil if the field has a length
	varint uint64
}

// fields yields a message's fields, and sets err if it is malformed.
func fields(data []byte, err *error) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(data) > 0 {
			number, kind, tag := protowire.ConsumeTag(data)
			f, size := field{number: number}, tag
			switch {
			case tag < 0:
			case kind == protowire.BytesType:
				f.bytes, size = protowire.ConsumeBytes(data[tag:])
			case kind == protowire.VarintType:
				f.varint, size = protowire.ConsumeVarint(data[tag:])
			default:
				size = protowire.ConsumeFieldValue(number, kind, data[tag:])
			}
			if size < 0 {
				*err = fault.Invalid.Errorf("the message is malformed: %w", protowire.ParseError(size))
				return
			}
			if f.whole, data = data[:tag+size], data[tag+size:]; !yield(f) {
				return
			}
		}
	}
}

// peel appends a message to rest without the field at a path, whose bytes it puts in found.
func peel(rest, message []byte, path Path, found *[]byte) (_ []byte, err error) {
	for f := range fields(message, &err) {
		switch {
		case f.number != path[0] || f.bytes == nil:
			rest = append(rest, f.whole...)
		case len(path) > 1:
			start := len(rest)
			if rest, err = peel(rest, f.bytes, path[1:], found); err != nil {
				return nil, err
			}
			if len(rest) > start || *found == nil { // a message that held only the batch needs no decoding
				var header [16]byte
				rest = slices.Insert(rest, start, appendHeader(header[:0], f.number, len(rest)-start)...)
			}
		case *found != nil:
			return nil, fault.Invalid.Errorf("the message has two batches")
		default:
			*found = f.bytes
		}
	}
	return rest, err
}

func decodeBatch(data []byte, batch *table.Batch) (err error) {
	rows, columns := uint64(0), 0
	for f := range fields(data, &err) {
		switch f.number {
		case batchRows:
			rows = f.varint
		case batchColumns:
			columns++
		}
	}
	if columns > table.MaxColumns {
		return fault.Limit.Errorf("the batch has %d columns; the limit is %d", columns, table.MaxColumns)
	} else if rows > 0 && columns == 0 {
		return fault.Invalid.Errorf("the batch has %d rows and no columns", rows)
	}
	batch.Columns = slices.Grow(batch.Columns[:0], columns)
	for f := range fields(data, &err) {
		if f.number == batchColumns {
			batch.Columns = batch.Columns[:len(batch.Columns)+1]
			if err := decodeColumn(f.bytes, int(min(rows, math.MaxInt32)), &batch.Columns[len(batch.Columns)-1]); err != nil {
				return err
			}
		}
	}
	return err
}

func decodeColumn(data []byte, rows int, c *table.Column) (err error) {
	var parts [columnLengths + 1][]byte
	var kind uint64
	for f := range fields(data, &err) {
		if f.number == columnType {
			kind = f.varint
		} else if f.number <= columnLengths {
			parts[f.number] = f.bytes
		}
	}
	if c.Name != string(parts[columnName]) {
		c.Name = string(parts[columnName])
	}
	if err != nil {
		return err
	}
	return fillColumn(c, kind, rows, parts[columnNulls], parts[columnValues], parts[columnLengths])
}

func fillColumn(c *table.Column, kind uint64, rows int, nulls, values, lengths []byte) error {
	switch c.Type = table.Type(kind); {
	case kind > uint64(table.JSON):
		return fault.Invalid.Errorf("column %.80q has the unknown type %d", c.Name, kind)
	case !wire.DecodeBuffers(c, rows, nulls, values, lengths):
		return fault.Invalid.Errorf("the buffers of column %.80q do not hold %d rows of type %s: nulls has %d bytes, values %d and lengths %d",
			c.Name, rows, c.Type, len(nulls), len(values), len(lengths))
	}
	return nil
}
