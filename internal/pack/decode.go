package pack

// Rows names rows of a chunk: those listed in Index or, if that is nil, a run that starts at First.
type Rows struct {
	First int
	Index []uint16
}

// At returns the i-th row named.
func (r Rows) At(i int) int {
	if r.Index == nil {
		return r.First + i
	}
	return int(r.Index[i])
}

// fewRows are quicker to decode in line than by a call to a vector kernel.
const fewRows = 16

// Int returns one row of a chunk of integers.
func (c Chunk) Int(row int) int64 { return c.values().get(row) }

// Ints fills dst with rows of a chunk of integers.
func (c Chunk) Ints(dst []int64, rows Rows) {
	p := c.values()
	switch {
	case rows.Index != nil:
		take(dst, p, rows.Index)
	case len(dst) < fewRows:
		unpackPortable(dst, p, rows.First)
	default:
		unpack(dst, p, rows.First)
	}
}

func unpackPortable(dst []int64, p packed, first int) {
	mask, bit := p.mask(), uint(first)*p.width
	for i := range dst {
		dst[i] = int64(p.base + p.step*(bitsAt(p.data, bit)&mask))
		bit += p.width
	}
}

func take(dst []int64, p packed, index []uint16) {
	mask := p.mask()
	for i, row := range index[:len(dst)] {
		dst[i] = int64(p.base + p.step*(bitsAt(p.data, uint(row)*p.width)&mask))
	}
}

// Float returns one row of a chunk of floats.
func (c Chunk) Float(row int) float64 {
	var one [1]float64
	c.Floats(one[:], Rows{First: row})
	return one[0]
}

// Floats fills dst with rows of a chunk of floats.
func (c Chunk) Floats(dst []float64, rows Rows) {
	ints := AsInts(dst)
	c.Ints(ints, rows)
	if exponent := c.header[atExponent]; exponent == asBits {
		for i, v := range ints {
			dst[i] = Unordered(v)
		}
	} else if len(dst) < fewRows {
		unscalePortable(dst, powers[exponent])
	} else {
		unscale(dst, powers[exponent])
	}
	if c.corrected() {
		corrections := c.corrections()
		for i, near := range dst {
			dst[i] = correct(near, corrections.get(rows.At(i)))
		}
	}
}

// unscalePortable turns the integers in values' memory into decimals.
func unscalePortable(values []float64, power float64) {
	for i, v := range AsInts(values) {
		values[i] = float64(v) / power
	}
}
