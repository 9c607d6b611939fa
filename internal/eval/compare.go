package eval

import (
	"cmp"

	"github.com/pyro/pyro/table"
)

// mirror returns the operator that gives the same answer with its operands swapped.
func mirror(op string) string {
	switch op {
	case "<":
		return ">"
	case "<=":
		return ">="
	case ">":
		return "<"
	case ">=":
		return "<="
	}
	return op
}

func (s site) compare(op string, a, b *Expr) *Expr {
	if op == "is distinct from" {
		return s.distinct(a, b)
	}
	a = s.facing(a, b)
	b = s.facing(b, a)
	if a.isConstant() && !b.isConstant() {
		a, b, op = b, a, mirror(op)
	}
	if b = s.fromJSON(b, a.typ); a.isNull() || b.isNull() {
		return s.null(table.Bool)
	}
	if c, ok := b.Constant(); ok && b.typ != table.JSON {
		return s.compareToConstants(op, a, c)
	}
	if a = s.fromJSON(a, b.typ); !s.canCompare(a.typ, b.typ) {
		return s.null(table.Bool)
	}
	if a.typ == table.Float && b.typ == table.Int {
		a, b, op = b, a, mirror(op)
	}
	return s.apply(table.Bool, comparison(op), a, b)
}

// canCompare fails if it returns false.
func (s site) canCompare(a, b table.Type) bool {
	if a == b || isNumber(a) && isNumber(b) {
		return true
	}
	advice := ""
	if a == table.Text || b == table.Text {
		advice = "; put a value in 'single quotes', or cast, as in x::float"
	} else if a == table.Timestamp || b == table.Timestamp {
		advice = "; a time goes in quotes, like '2024-02-13 08:00'"
	}
	s.failf("%s cannot be compared with %s%s", a, b, advice)
	return false
}

func comparison(op string) kernel {
	// The answers when the left operand is less, equal and greater.
	answers := [4]int64{bit(op[0] == '<'), bit(op[len(op)-1] == '='), bit(op[0] == '>' || op == "<>")}
	return func(_ *State, out *table.Column, in operands) error {
		order(out, in.x, in.y)
		for i, order := range out.Ints {
			out.Ints[i] = answers[(order+1)&3]
		}
		return nil
	}
}

// order sets out's rows to -1, 0 or 1 as x is less than, equal to or greater than y.
func order(out, x, y *table.Column) {
	switch {
	case x.Type != y.Type:
		for i := range out.Ints {
			out.Ints[i] = int64(compareIntFloat(x.Ints[i], y.Floats[i]))
		}
	case x.Type.InInts():
		orderNumbers(out.Ints, x.Ints, y.Ints)
	case x.Type == table.Float:
		orderNumbers(out.Ints, x.Floats, y.Floats)
	default:
		compare := cmp.Compare[string]
		if x.Type == table.JSON {
			compare = compareJSON
		}
		for i := range out.Ints {
			if !out.IsNull(i) {
				out.Ints[i] = int64(compare(x.Texts[i], y.Texts[i]))
			}
		}
	}
}

func orderNumbers[T int64 | float64](out []int64, xs, ys []T) {
	for i := range out {
		out[i] = bit(xs[i] > ys[i]) - bit(xs[i] < ys[i])
	}
}

// compareIntFloat is exact, also where a float cannot hold i.
func compareIntFloat(i int64, f float64) int {
	switch rounded := float64(i); {
	case rounded != f:
		return cmp.Compare(rounded, f)
	case f >= 1<<63:
		return -1
	}
	return cmp.Compare(i, int64(f))
}

func (s site) distinct(a, b *Expr) *Expr {
	if b.isNull() {
		return s.not(s.isNull(a))
	}
	return share(a, func(a *Expr) *Expr {
		return share(b, func(b *Expr) *Expr {
			return s.not(s.or(s.isTrue(s.compare("=", a, b)), s.and(s.isNull(a), s.isNull(b))))
		})
	})
}
