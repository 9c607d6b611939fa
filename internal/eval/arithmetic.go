package eval

import (
	"math"
	"math/bits"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

var (
	errOverflow   = fault.Invalid.Errorf("integer overflow: the result does not fit 64 bits; cast to float, as in x::float")
	errDivideZero = fault.Invalid.Errorf("division by zero; x / nullif(y, 0) gives null instead")
)

func (s site) arithmetic(op string, a, b *Expr) *Expr {
	if a.typ == table.Untyped || b.typ == table.Untyped {
		return s.null(table.Untyped)
	}
	if op == "+" || op == "-" {
		if a.typ == table.Timestamp || b.typ == table.Timestamp {
			return s.timeArithmetic(op, a, b)
		} else if a.isSpan || b.isSpan {
			a, b = s.facing(a, b), s.facing(b, a)
		}
	}
	a, b = s.number(a), s.number(b)
	if v, ok := intervalArithmetic(op, a, b); ok {
		return s.interval(v)
	}
	if a.typ == table.Int && b.typ == table.Int && op != "^" {
		return s.apply(table.Int, intArithmetic(op[0]), a, b)
	}
	e := s.apply(table.Float, floatArithmetic(op[0]), s.coerce(a, table.Float), s.coerce(b, table.Float))
	e.isSpan = (a.isSpan || b.isSpan) && (op != "/" || !b.isSpan)
	return e
}

func intArithmetic(op byte) kernel {
	return func(_ *State, out *table.Column, in operands) error {
		xs, ys := in.x.Ints[:len(out.Ints)], in.y.Ints[:len(out.Ints)]
		for i := range out.Ints {
			var fits bool
			if out.Ints[i], fits = calculate(op, xs[i], ys[i]); fits || out.IsNull(i) {
				continue
			} else if ys[i] == 0 {
				return errDivideZero
			}
			return errOverflow
		}
		return nil
	}
}

func calculate(op byte, x, y int64) (v int64, fits bool) {
	switch {
	case op == '+':
		v = x + y
		return v, (x^v)&(y^v) >= 0
	case op == '-':
		v = x - y
		return v, (x^y)&(x^v) >= 0
	case op == '*':
		high, low := bits.Mul64(uint64(x), uint64(y))
		signedHigh := int64(high) - x>>63&y - y>>63&x
		return int64(low), signedHigh == int64(low)>>63
	case y == 0:
		return 0, false
	case op == '/':
		return x / y, x != math.MinInt64 || y != -1
	}
	return x % y, true
}

func floatArithmetic(op byte) kernel {
	return func(_ *State, out *table.Column, in operands) error {
		vs := out.Floats
		xs, ys := in.x.Floats[:len(vs)], in.y.Floats[:len(vs)]
		switch op {
		case '+':
			for i := range vs {
				vs[i] = xs[i] + ys[i]
			}
		case '-':
			for i := range vs {
				vs[i] = xs[i] - ys[i]
			}
		case '*':
			for i := range vs {
				vs[i] = xs[i] * ys[i]
			}
		case '^':
			for i := range vs {
				vs[i] = math.Pow(xs[i], ys[i])
			}
		default:
			for i := range vs {
				switch {
				case ys[i] == 0 && !out.IsNull(i):
					return errDivideZero
				case op == '/':
					vs[i] = xs[i] / ys[i]
				default:
					vs[i] = math.Mod(xs[i], ys[i])
				}
			}
		}
		return nil
	}
}
