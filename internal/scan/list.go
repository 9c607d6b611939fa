package scan

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/pyro/pyro/internal/pack"
)

// Address is the place of a row in its source.
type Address uint32

// At returns the address of a block's row.
func At(block uint32, row int) Address { return Address(block*BlockRows + uint32(row)) }

// Block returns the block's number.
func (a Address) Block() uint32 { return uint32(a / BlockRows) }

// Row returns the row's number within its block.
func (a Address) Row() int { return int(a % BlockRows) }

// Candidate returns the candidate that stands for this row alone.
func (a Address) Candidate(inside bool) Candidate {
	return Candidate{Block: a.Block(), Row: int16(a.Row()), Inside: inside}
}

// List is some rows of one source, block by block.
type List struct {
	Spans []Span
	Len   int
	// CountOnly makes the list keep nothing but Len.
	CountOnly bool
	index     []uint16
}

// Span is some rows of one block.
type Span struct {
	Block  uint32
	start  uint32 // the first row, or if sparse the first entry of the list's index
	Len    uint16
	sparse bool
}

// Rows returns the rows of one of the list's spans.
func (l *List) Rows(s Span) pack.Rows {
	if s.sparse {
		return pack.Rows{Index: l.index[s.start : s.start+uint32(s.Len)]}
	}
	return pack.Rows{First: int(s.start)}
}

// Reset empties the list and keeps its memory.
func (l *List) Reset() { l.Spans, l.index, l.Len = l.Spans[:0], l.index[:0], 0 }

// AddRange adds a block's rows from up to to.
func (l *List) AddRange(block uint32, from, to int) {
	if l.Len += to - from; !l.CountOnly && to > from {
		l.Spans = append(l.Spans, Span{Block: block, start: uint32(from), Len: uint16(to - from)})
	}
}

// AddRow adds one row.
func (l *List) AddRow(row Address) { l.AddRange(row.Block(), row.Row(), row.Row()+1) }

// Add adds a set of a block's rows.
func (l *List) Add(block uint32, rows *pack.Mask) {
	n := rows.Count()
	if l.CountOnly || n == 0 {
		l.Len += n
		return
	}
	if first, last := ends(rows); last-first+1 == n {
		l.AddRange(block, first, last+1)
		return
	}
	start := len(l.index)
	l.index = slices.Grow(l.index, BlockRows)[:start+n]
	rows.List((*[BlockRows]uint16)(l.index[start : start+BlockRows]))
	l.Spans = append(l.Spans, Span{block, uint32(start), uint16(n), true})
	l.Len += n
}

func ends(rows *pack.Mask) (first, last int) {
	low, high := 0, len(rows)-1
	for rows[low] == 0 {
		low++
	}
	for rows[high] == 0 {
		high--
	}
	return low<<6 + bits.TrailingZeros64(rows[low]), high<<6 + bits.Len64(rows[high]) - 1
}

// Cut moves the first n rows, or all if there are fewer, into head. head is valid until l is reset.
// Since l loses its first spans, cut a copy of a list whose memory is to be used again.
func (l *List) Cut(n int, head *List) {
	head.Spans, head.index, head.Len = head.Spans[:0], l.index, min(n, l.Len)
	l.Len -= head.Len
	for need := head.Len; need > 0; {
		span := l.Spans[0]
		if int(span.Len) > need {
			span.Len = uint16(need)
			l.Spans[0].start += uint32(need)
			l.Spans[0].Len -= span.Len
		} else {
			l.Spans = l.Spans[1:]
		}
		head.Spans = append(head.Spans, span)
		need -= int(span.Len)
	}
}

// AddPicked adds some rows of src, which are given by their places in it, in rising order.
func (l *List) AddPicked(src *List, places []uint32) {
	first := uint32(0)
	for _, span := range src.Spans {
		rows, start, end := src.Rows(span), len(l.index), first+uint32(span.Len)
		for ; len(places) > 0 && places[0] < end; places = places[1:] {
			l.index = append(l.index, uint16(rows.At(int(places[0]-first))))
		}
		if n := len(l.index) - start; n > 0 {
			l.Spans, l.Len = append(l.Spans, Span{span.Block, uint32(start), uint16(n), true}), l.Len+n
		}
		first = end
	}
}

// Addresses yields each row's place in the list and its address.
func (l *List) Addresses() iter.Seq2[int, Address] {
	return func(yield func(int, Address) bool) {
		n := 0
		for _, span := range l.Spans {
			rows := l.Rows(span)
			for i := range int(span.Len) {
				if !yield(n, At(span.Block, rows.At(i))) {
					return
				}
				n++
			}
		}
	}
}
