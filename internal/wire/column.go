package wire

import (
	"encoding/binary"
	"slices"

	"github.com/pyro/pyro/table"
)

// A column of n rows is three runs of bytes, in the log, in pages of text and on the network:
//
//   - nulls: none, or a byte for each row, 1 for null;
//   - values: 8 bytes for each number, or all texts end to end;
//   - lengths: 4 bytes for each text.

// BufferSizes returns the sizes of a column's nulls, values and lengths.
func BufferSizes(c *table.Column) (nulls, values, lengths int) {
	if c.Type.InTexts() {
		return len(c.Nulls), c.Size() - 8*len(c.Texts), 4 * len(c.Texts)
	}
	return len(c.Nulls), 8 * (len(c.Ints) + len(c.Floats)), 0
}

// AppendNulls appends a column's nulls.
func AppendNulls(dst []byte, c *table.Column) []byte {
	dst, out := extend(dst, len(c.Nulls))
	for i, null := range c.Nulls {
		if out[i] = 0; null {
			out[i] = 1
		}
	}
	return dst
}

// AppendValues appends a column's values.
func AppendValues(dst []byte, c *table.Column) []byte {
	for _, text := range c.Texts {
		dst = append(dst, text...)
	}
	return append(append(dst, bytesOf(c.Ints)...), bytesOf(c.Floats)...)
}

// AppendLengths appends the lengths of a column's texts.
func AppendLengths(dst []byte, c *table.Column) []byte {
	dst, out := extend(dst, 4*len(c.Texts))
	for i, text := range c.Texts {
		binary.LittleEndian.PutUint32(out[4*i:4*i+4], uint32(len(text)))
	}
	return dst
}

// extend lengthens values by n, and also returns the new part, which is not cleared.
func extend[T any](values []T, n int) (all, added []T) {
	all = slices.Grow(values, n)[:len(values)+n]
	return all, all[len(values):]
}

// DecodeBuffers sets the rows of c, whose type is set, and reuses its slices. It reports
// whether the buffers hold n rows of that type. c shares no memory with them.
func DecodeBuffers(c *table.Column, n int, nulls, values, lengths []byte) bool {
	c.Reset()
	wantValues, wantLengths := 8*n, 0
	if c.Type.InTexts() {
		wantValues, wantLengths = len(values), 4*n
	} else if c.Type == table.Untyped {
		wantValues = 0
	}
	if len(values) != wantValues || len(lengths) != wantLengths || len(nulls) != n && (len(nulls) > 0 || c.Type == table.Untyped) {
		return false
	}
	c.Nulls, _ = extend(c.Nulls, len(nulls))
	for i, flag := range nulls {
		c.Nulls[i] = flag != 0
	}
	switch {
	case c.Type == table.Float:
		c.Floats, _ = extend(c.Floats, n)
		copy(bytesOf(c.Floats), values)
	case c.Type.InInts():
		c.Ints, _ = extend(c.Ints, n)
		copy(bytesOf(c.Ints), values)
	case c.Type.InTexts():
		c.Texts, _ = extend(c.Texts, n)
		all := string(values)
		for i := range c.Texts {
			size := uint(binary.LittleEndian.Uint32(lengths[4*i : 4*i+4]))
			if size > uint(len(all)) {
				return false
			}
			c.Texts[i], all = all[:size], all[size:]
		}
		return all == ""
	}
	return true
}

// AppendColumn appends a column's type, the sizes of its buffers, and the buffers.
func AppendColumn(dst []byte, c *table.Column) []byte {
	nulls, values, lengths := BufferSizes(c)
	dst = AppendUints(dst, int(c.Type), nulls, values, lengths)
	return AppendLengths(AppendValues(AppendNulls(slices.Grow(dst, nulls+values+lengths), c), c), c)
}

// Column reads what [AppendColumn] wrote for a column of n rows.
func (r *Reader) Column(n int) table.Column {
	c := table.Column{Type: table.Type(r.Int(int(table.JSON)))}
	nulls, values, lengths := r.Count(), r.Count(), r.Count()
	if !r.Require(DecodeBuffers(&c, n, r.Take(nulls), r.Take(values), r.Take(lengths))) {
		return table.Column{}
	}
	return c
}
