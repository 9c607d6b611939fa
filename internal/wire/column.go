package wire

import (
	"encoding/binary"
	"math"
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

// AppendBuffers appends a column's nulls, values and lengths, with nothing between them.
func AppendBuffers(dst []byte, c *table.Column) []byte {
	for _, null := range c.Nulls {
		var flag byte
		if null {
			flag = 1
		}
		dst = append(dst, flag)
	}
	dst, out := extend(dst, 8*(len(c.Ints)+len(c.Floats)))
	for i, v := range c.Ints {
		binary.LittleEndian.PutUint64(out[8*i:8*i+8], uint64(v))
	}
	for i, v := range c.Floats {
		binary.LittleEndian.PutUint64(out[8*i:8*i+8], math.Float64bits(v))
	}
	for _, text := range c.Texts {
		dst = append(dst, text...)
	}
	dst, out = extend(dst, 4*len(c.Texts))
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
		for i := range c.Floats {
			c.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(values[8*i : 8*i+8]))
		}
	case c.Type.InInts():
		c.Ints, _ = extend(c.Ints, n)
		for i := range c.Ints {
			c.Ints[i] = int64(binary.LittleEndian.Uint64(values[8*i : 8*i+8]))
		}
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
	return AppendBuffers(slices.Grow(dst, nulls+values+lengths), c)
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
