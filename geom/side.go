package geom

import (
	"math"
	"math/bits"
	"slices"
)

// roughSide returns 1 if p is surely left of the line from a to b, -1 if it is surely
// right of it, and 0 if floating point cannot tell.
func roughSide(a, b, p Point) int {
	// The conversions keep a compiler from fusing a product with the subtraction.
	left, right := float64((b.Lon-a.Lon)*(p.Lat-a.Lat)), float64((b.Lat-a.Lat)*(p.Lon-a.Lon))
	doubt := (math.Abs(left)+math.Abs(right))*0x1p-50 + 0x1p-1000 // rounding, and underflow
	return bit(left-right > doubt) - bit(right-left > doubt)
}

// probe is a point moved east by whole turns of the globe.
// The two are kept apart because their sum may not be a float64.
type probe struct {
	Point
	shift float64
}

// side returns 1 if p is left of the line from a to b, -1 if it is right, and 0 if it is on it.
func (p *probe) side(a, b Point) int {
	var sum productSum
	sum.add(a.Lon, b.Lat)
	sum.add(-a.Lat, b.Lon)
	sum.add(b.Lon, p.Lat)
	sum.add(-a.Lon, p.Lat)
	for _, lon := range [2]float64{p.Lon, p.shift} {
		sum.add(a.Lat, lon)
		sum.add(-b.Lat, lon)
	}
	return sum.sign()
}

// between reports whether p lies on or between two meridians.
func (p *probe) between(lon1, lon2 float64) bool {
	return p.side(Point{lon1, 0}, Point{lon1, 1})*p.side(Point{lon2, 0}, Point{lon2, 1}) <= 0
}

// productSum adds products of coordinates without rounding or allocating. It holds the
// positive and the negative ones as two wide integers, most significant word first,
// whose unit is the square of the smallest float64. Factors must be below 2048.
type productSum [2][sumWords]uint64

const sumWords = 35

func (s *productSum) add(a, b float64) {
	wholeA, shiftA := decompose(a)
	wholeB, shiftB := decompose(b)
	high, low := bits.Mul64(wholeA, wholeB)
	total := &s[bit(math.Signbit(a) != math.Signbit(b))]
	word, shift := sumWords-1-(shiftA+shiftB)/64, (shiftA+shiftB)%64
	var carry uint64
	for _, part := range [3]uint64{low << shift, high<<shift | low>>(64-shift), high >> (64 - shift)} {
		total[word], carry = bits.Add64(total[word], part, carry)
		word--
	}
	for ; carry != 0; word-- {
		total[word], carry = bits.Add64(total[word], 0, carry)
	}
}

func (s *productSum) sign() int { return slices.Compare(s[0][:], s[1][:]) }

// decompose returns |v| as whole<<shift, in units of the smallest float64.
func decompose(v float64) (whole uint64, shift uint) {
	raw := math.Float64bits(v)
	whole, exponent := raw&(1<<52-1), uint(raw>>52&0x7ff)
	if exponent == 0 {
		return whole, 0
	}
	return whole | 1<<52, exponent - 1
}
