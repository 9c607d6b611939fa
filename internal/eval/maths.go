package eval

import (
	"math"

	"github.com/pyro/pyro/table"
)

func ofFloat(f func(float64) float64) builder {
	k := func(_ *State, out *table.Column, in operands) error {
		for i := range out.Floats {
			out.Floats[i] = f(in.x.Floats[i])
		}
		return nil
	}
	return func(s site, args []*Expr) *Expr {
		return s.apply(table.Float, k, s.coerce(s.number(args[0]), table.Float))
	}
}

// keepingInts builds a function that gives an int for an int. A nil ofInt leaves ints as they are.
func keepingInts(f func(float64) float64, ofInt func(int64) (int64, error)) builder {
	float := ofFloat(f)
	return func(s site, args []*Expr) *Expr {
		switch args[0] = s.number(args[0]); {
		case args[0].typ == table.Float:
			e := float(s, args)
			e.isSpan = args[0].isSpan
			return e
		case ofInt == nil:
			return args[0]
		}
		return s.apply(table.Int, rowwise(func(in operands, i int) (int64, error) { return ofInt(in.x.Ints[i]) }), args[0])
	}
}

func absInt(v int64) (int64, error) {
	if v == math.MinInt64 {
		return 0, errOverflow
	}
	return max(v, -v), nil
}

func sign[T int64 | float64](v T) T { return T(bit(v > 0) - bit(v < 0)) }

// rounding builds a function that rounds to a whole number, or to as many digits as its second argument says.
func rounding(toWhole, toDigits func(float64) float64) builder {
	whole := keepingInts(toWhole, nil)
	digits := typed(table.Float, func(in operands, i int) (float64, error) {
		return roundDigits(in.x.Floats[i], int(min(max(in.y.Ints[i], -308), 308)), toDigits), nil
	}, table.Float, table.Int)
	return func(s site, args []*Expr) *Expr {
		if len(args) == 1 {
			return whole(s, args)
		}
		return digits(s, args)
	}
}

func roundDigits(v float64, digits int, round func(float64) float64) float64 {
	// A decimal like 1.005 is stored just below itself, but should round as it is written.
	const nudge = 1 + 0x1p-51
	scale := math.Pow10(max(digits, -digits))
	scaled := v * scale
	if digits < 0 {
		scaled = v / scale
	}
	if math.Abs(scaled) < 1e14 {
		scaled *= nudge
	}
	switch {
	case math.Abs(scaled) >= 1<<52:
		return v
	case digits < 0:
		return round(scaled) * scale
	}
	return round(scaled) / scale
}

func logarithm(log func(float64) float64) builder {
	return ofFloat(func(v float64) float64 {
		if v <= 0 {
			return math.NaN()
		}
		return log(v)
	})
}

// log10 is exact for powers of ten, which math.Log10 is not.
func log10(v float64) float64 {
	log := math.Log10(v)
	if whole := math.Round(log); math.Abs(whole) <= 308 && math.Pow10(int(whole)) == v {
		return whole
	}
	return log
}

func atan2(in operands, i int) (float64, error) {
	return math.Atan2(in.x.Floats[i], in.y.Floats[i]), nil
}
