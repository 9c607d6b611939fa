package eval

import (
	"slices"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// memberNode tests a value against a set. Every comparison with constants becomes one,
// so the conditions given to sources are the very sets that rows are tested by.
type memberNode struct {
	x    *Expr
	set  valueSet
	expr Expr // here to save an allocation
}

func (s site) member(x *Expr, set valueSet) *Expr {
	if x.isNull() {
		return s.null(table.Bool)
	}
	m := &memberNode{x: x, set: set}
	m.expr = Expr{node: m, source: s.source, at: s.at, typ: table.Bool}
	return s.simplify(&m.expr, x)
}

func (m *memberNode) eval(st *State, _ *Expr) *table.Column {
	x := m.x.eval(st)
	out := &st.take(table.Bool).Column
	switch texts := m.set.texts; {
	case x.Type.InInts():
		markNumbers(out.Ints, x.Ints, m.set.ints, st.skip)
	case x.Type == table.Float:
		markNumbers(out.Ints, x.Floats, m.set.floats, st.skip)
	case len(texts) == 2 && isOneText(texts[0], texts[1]):
		for i := range out.Ints {
			out.Ints[i] = bit(x.Texts[i] == texts[0])
		}
	default:
		markBySearch(out.Ints, x.Texts, texts, st.skip)
	}
	addNulls(out, x.Nulls)
	return tidy(out)
}

func isOneText(low, high string) bool {
	return len(high) == len(low)+1 && high[len(low)] == 0 && high[:len(low)] == low
}

func markNumbers[T int64 | float64](marks []int64, xs []T, set edges[T], skip []bool) {
	const mostPasses = 16
	if len(set) > mostPasses {
		markBySearch(marks, xs, set, skip)
		return
	}
	for _, edge := range set {
		for i, x := range xs[:len(marks)] {
			marks[i] ^= bit(x >= edge)
		}
	}
}

func markBySearch[T value](marks []int64, xs []T, set edges[T], skip []bool) {
	for i := range marks {
		if skip == nil || !skip[i] {
			below, isEdge := slices.BinarySearch(set, xs[i])
			marks[i] = (int64(below) + bit(isEdge)) & 1
		}
	}
}

// compareToConstants builds "x op c". For "=", c may have many rows, and x must equal one.
func (s site) compareToConstants(op string, x *Expr, c *table.Column) *Expr {
	test := func(x *Expr) *Expr {
		if !s.canCompare(x.typ, c.Type) {
			return s.null(table.Bool)
		}
		return s.member(x, setWhere(x.typ, op, c))
	}
	if x.typ == table.JSON && c.Type == table.Int && slices.ContainsFunc(c.Ints, func(v int64) bool { return v <= -1<<53 || v >= 1<<53 }) {
		// As floats, large ids would equal their neighbours.
		return share(x, func(x *Expr) *Expr {
			return s.coalesce([]*Expr{test(s.apply(table.Int, rowwise(wholeJSON), x)), test(s.coerce(x, table.Float))})
		})
	}
	return test(s.fromJSON(x, c.Type))
}

// inList sorts the items of an "in" into constants, by type, and tests for the others.
type inList struct {
	x         *Expr
	constants [table.JSON]table.Column
	tests     []*Expr
	hasNull   bool
}

func (s site) in(x *Expr, items []sql.Expr) *Expr {
	list := inList{x: x}
	for _, item := range items {
		at := s.site(item)
		if param, ok := item.(*sql.Param); !ok {
			list.add(at, s.compile(item))
		} else if p := s.param(param); p.List {
			list.addAll(at, &p.Values)
		} else {
			list.add(at, at.scalar(param, p))
		}
	}
	for i := range list.constants {
		if c := &list.constants[i]; c.Type != table.Untyped {
			list.tests = append(list.tests, s.compareToConstants("=", x, c))
		}
	}
	if list.hasNull {
		list.tests = append(list.tests, s.null(table.Bool))
	}
	return s.logic(true, list.tests)
}

func (l *inList) add(s site, item *Expr) {
	item = s.facing(item, l.x)
	switch c, isConstant := item.Constant(); {
	case item.isNull() || l.x.isNull():
		l.hasNull = true
	case !isConstant || item.typ == table.JSON || l.x.isConstant():
		l.tests = append(l.tests, s.compare("=", l.x, item))
	default:
		l.constants[c.Type].Append(c)
	}
}

func (l *inList) addAll(s site, c *table.Column) {
	isPlain := c.Type == l.x.typ && c.Type != table.JSON || isNumber(c.Type) && isNumber(l.x.typ)
	if isPlain && c.Len() > 0 && len(c.Nulls) == 0 && !slices.ContainsFunc(c.Floats, func(v float64) bool { return v != v }) {
		l.constants[c.Type].Append(c)
		return
	}
	for row := 0; row < c.Len() && s.err == nil; row++ {
		l.add(s, s.constantAt(c, row))
	}
}
