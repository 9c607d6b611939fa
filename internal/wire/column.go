package wire

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pyro/pyro/table"
)

// AppendColumn appends a column's type, nulls and values, but not its name or length.
func AppendColumn(dst []byte, c *table.Column) []byte {
	dst = append(slices.Grow(dst, c.Size()+len(c.Nulls)+8), byte(c.Type))
	dst = AppendUints(dst, len(c.Nulls))
	for _, null := range c.Nulls {
		var flag byte
		if null {
			flag = 1
		}
		dst = append(dst, flag)
	}
	for _, v := range c.Ints {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(v))
	}
	for _, v := range c.Floats {
		dst = AppendFloat(dst, v)
	}
	if c.Type.InTexts() {
		total := 0
		for _, text := range c.Texts {
			total += len(text)
		}
		dst = AppendUints(dst, total)
		for _, text := range c.Texts {
			dst = append(dst, text...)
		}
		for _, text := range c.Texts {
			dst = binary.AppendUvarint(dst, uint64(len(text)))
		}
	}
	return dst
}

// Column reads what [AppendColumn] wrote for a column of n rows. The result shares no memory with the input.
func (r *Reader) Column(n int) table.Column {
	c := table.Column{Type: table.Type(r.Int(int(table.JSON)))}
	nulls := r.Bytes()
	if !r.Require(len(nulls) == n || len(nulls) == 0 && c.Type != table.Untyped) {
		return table.Column{}
	}
	if len(nulls) > 0 {
		c.Nulls = make([]bool, n)
		for i, flag := range nulls {
			c.Nulls[i] = flag != 0
		}
	}
	if c.Type == table.Untyped || !r.Require(n <= len(r.rest)) {
		return c
	}
	if c.Type.InTexts() {
		all := string(r.Bytes())
		c.Texts = make([]string, n)
		for i := range c.Texts {
			size := r.Int(len(all))
			c.Texts[i], all = all[:size], all[size:]
		}
		r.Require(all == "")
		return c
	}
	data := r.Take(8 * n)
	if c.Type == table.Float {
		c.Floats = make([]float64, len(data)/8)
		for i := range c.Floats {
			c.Floats[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:]))
		}
	} else {
		c.Ints = make([]int64, len(data)/8)
		for i := range c.Ints {
			c.Ints[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
		}
	}
	return c
}
