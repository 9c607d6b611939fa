package columnar

import (
	"math"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal256"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

// maxScale is the number of digits in the widest decimal.
const maxScale = 76

// decimals spells numbers exactly, so that the importer can choose a type that keeps them.
func (f *filler) decimals(values arrow.Array, rows []int, unscaled func(row int) decimal256.Num) {
	scale := 0
	if t, ok := values.DataType().(arrow.DecimalType); ok {
		scale = int(t.GetScale())
	}
	if scale < -maxScale || scale > maxScale {
		panic(fault.Limit.Errorf("a decimal's scale, %d, is beyond the limit, %d", scale, maxScale))
	}
	f.spell(rows, formats.Bare, func(dst []byte, row int) []byte { return appendDecimal(dst, unscaled(row), scale) })
}

func appendDecimal(dst []byte, n decimal256.Num, scale int) []byte {
	digits := len(dst) + int(oneIf(n.Sign() < 0))
	if small := int64(n.LowBits()); decimal256.FromI64(small) == n {
		dst = strconv.AppendInt(dst, small, 10)
	} else {
		dst = n.BigInt().Append(dst, 10)
	}
	for ; scale < 0 && n.Sign() != 0; scale++ {
		dst = append(dst, '0')
	}
	if scale <= 0 {
		return dst
	}
	for len(dst)-digits <= scale {
		dst = slices.Insert(dst, digits, '0')
	}
	return slices.Insert(dst, len(dst)-scale, '.')
}

// widenHalf returns the value of a 16-bit float.
func widenHalf(bits uint16) float64 {
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&31), float64(bits&1023)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 31:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return math.Inf(int(sign))
	}
	return math.NaN()
}
