package pack

import (
	"math"
	"math/bits"
)

// above returns the least bits that stand for v or more.
func (p packed) above(v int64) uint64 {
	if v <= int64(p.base) {
		return 0
	}
	if p.step == 1 {
		return uint64(v) - p.base
	}
	return (uint64(v)-p.base-1)/p.step + 1
}

// Search returns the first row, from start on, whose value is target or more,
// in a chunk of integers in rising order. It returns the number of rows if there is none.
func (c Chunk) Search(start int, target int64) int {
	p := c.values()
	want, last := p.above(target), p.raw(c.rows-1)
	if want > last {
		return c.rows
	} else if want == 0 {
		return start
	}
	// Times are near evenly spread, so a guess and a gallop touch fewer cache lines than halving.
	low, high := start, c.rows-1
	guess := max(low, min(high, int(float64(want)/float64(last)*float64(high))))
	if p.raw(guess) < want {
		low = guess + 1
		for stride := 4; low+stride < high; stride *= 2 {
			if p.raw(low+stride) >= want {
				high = low + stride
				break
			}
			low += stride + 1
		}
	} else {
		high = guess
		for stride := 4; high-stride > low; stride *= 2 {
			if p.raw(high-stride) < want {
				low = high - stride + 1
				break
			}
			high -= stride
		}
	}
	for low < high {
		if middle := (low + high) >> 1; p.raw(middle) < want {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// KeepInts removes from m the rows that are null or whose value is not from low to high inclusive.
func (c Chunk) KeepInts(m *Mask, low, high int64) {
	p := c.values()
	if high < low || high < int64(p.base) {
		*m = Mask{}
		return
	}
	least, most := p.above(low), uint64(high)-p.base
	if p.step != 1 {
		most /= p.step
	}
	if most = min(most, p.mask()); least > most {
		*m = Mask{}
	} else if least > 0 || most < p.mask() {
		keep(m, p, c.rows, least, most-least)
	}
	if c.HasNulls() {
		nulls := c.nullsOffset()
		for i := range (c.rows + 63) >> 6 {
			m[i] &^= load(c.at(nulls + 8*i))
		}
	}
}

// keepPortable keeps the rows whose bits are from least to least+span.
func keepPortable(m *Mask, p packed, least, span uint64) {
	mask := p.mask()
	for i, word := range m {
		for rest := word; rest != 0; rest &= rest - 1 {
			bit := uint(bits.TrailingZeros64(rest))
			_, outside := bits.Sub64(span, bitsAt(p.data, (uint(i)<<6+bit)*p.width)&mask-least, 0)
			word &^= outside << (bit & 63)
		}
		m[i] = word
	}
}

// KeepFloats is KeepInts for a chunk of floats.
func (c Chunk) KeepFloats(m *Mask, low, high float64) {
	exponent := c.header[atExponent]
	if exponent == asBits {
		c.KeepInts(m, Ordered(low), Ordered(high))
		return
	}
	least, most := leastScaled(low, powers[exponent]), -leastScaled(-high, powers[exponent])
	if !c.corrected() {
		c.KeepInts(m, least, most)
		return
	}
	// A correction can move a value across a bound, but never as far as the next integer.
	c.KeepInts(m, least-1, most+1)
	sure, doubtful := *m, *m
	c.KeepInts(&sure, least+1, most-1)
	doubtful.Remove(&sure)
	for row := range doubtful.All() {
		if v := c.Float(row); v < low || v > high {
			m.Unset(row)
		}
	}
}

// leastScaled returns the least integer whose decimal is bound or more.
func leastScaled(bound, power float64) int64 {
	product := bound * power
	if math.Abs(product) > 2*maxScaled {
		return int64(math.Copysign(2*maxScaled, product))
	}
	nearest := math.RoundToEven(product)
	if nearest/power < bound {
		return int64(nearest) + 1
	}
	return int64(nearest)
}

// Cut shares rows out among strips, by a chunk of floats without nulls. Strip i+1 begins at edges[i].
func (c Chunk) Cut(strips []Mask, rows Mask, edges []float64) {
	// From a few edges on, it pays to unpack the values once.
	if exponent := c.header[atExponent]; len(edges) < 2 || exponent == asBits || c.corrected() || !cut(strips, rows, c, edges) {
		cutByKeeping(strips, rows, c, edges)
	}
}

func cutByKeeping(strips []Mask, rows Mask, c Chunk, edges []float64) {
	for i, edge := range edges {
		strips[i] = rows
		c.KeepFloats(&rows, edge, math.Inf(1))
		strips[i].Remove(&rows)
	}
	strips[len(edges)] = rows
}
