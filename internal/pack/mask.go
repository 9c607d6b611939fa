package pack

import (
	"iter"
	"math/bits"
)

// MaskRows is the most rows that a chunk may have to be searched.
const MaskRows = 512

// Mask is a set of a chunk's rows.
type Mask [MaskRows / 64]uint64

// Has reports whether a row is in the set.
func (m *Mask) Has(row int) bool { return m[row>>6]>>(row&63)&1 != 0 }

// Set adds a row.
func (m *Mask) Set(row int) { m[row>>6] |= 1 << (row & 63) }

// Unset removes a row.
func (m *Mask) Unset(row int) { m[row>>6] &^= 1 << (row & 63) }

// SetRange adds the rows from up to to.
func (m *Mask) SetRange(from, to int) {
	for from < to {
		end := min(to, from|63+1)
		m[from>>6] |= ^uint64(0) >> (64 - (end - from)) << (from & 63)
		from = end
	}
}

// SetOnly makes the set exactly these rows.
func (m *Mask) SetOnly(rows []uint16) {
	*m = Mask{}
	for _, row := range rows {
		m.Set(int(row))
	}
}

// Remove removes the rows of o, which may be nil.
func (m *Mask) Remove(o *Mask) {
	if o != nil {
		for i := range m {
			m[i] &^= o[i]
		}
	}
}

// Add adds the rows of o.
func (m *Mask) Add(o *Mask) {
	for i := range m {
		m[i] |= o[i]
	}
}

// Count returns the number of rows.
func (m *Mask) Count() int {
	n := 0
	for _, word := range m {
		n += bits.OnesCount64(word)
	}
	return n
}

// CountShared returns the number of rows that o has too.
func (m *Mask) CountShared(o *Mask) int {
	n := 0
	for i, word := range m {
		n += bits.OnesCount64(word & o[i])
	}
	return n
}

// Empty reports whether the set has no row.
func (m *Mask) Empty() bool { return m[0]|m[1]|m[2]|m[3]|m[4]|m[5]|m[6]|m[7] == 0 }

// All yields the rows in order. The loop may remove the row that it is at.
func (m *Mask) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range m {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// List writes the rows to dst in order, and returns those written.
func (m *Mask) List(dst *[MaskRows]uint16) []uint16 {
	n := 0
	for row := range m.All() {
		dst[n&(MaskRows-1)] = uint16(row)
		n++
	}
	return dst[:n]
}
