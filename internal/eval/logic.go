package eval

import "github.com/pyro/pyro/table"

// logicNode is "and" or "or". Each operand is evaluated for the rows that those before it left undecided.
type logicNode struct {
	operands []*Expr
	isOr     bool
	// nullIsFalse makes an "and" answer only true or false, which lets a null decide a row too.
	nullIsFalse bool
}

func (l *logicNode) eval(st *State, _ *Expr) *table.Column {
	out := &st.take(table.Bool).Column
	decided, isOr := l.decide(st, out), l.isOr
	for i, ints := 0, out.Ints[:len(decided)]; i < len(ints); i++ {
		ints[i] = bit(decided[i] == isOr)
	}
	for i, nulls := 0, out.Nulls; i < len(nulls); i++ {
		nulls[i] = bit(nulls[i])&^bit(decided[i]) != 0
	}
	return tidy(out)
}

// decide returns the rows for which some operand settles the answer.
// Unless nullIsFalse, it makes null the rows of out for which some operand is.
func (l *logicNode) decide(st *State, out *table.Column) []bool {
	outer, decided := st.skip, st.copyOfSkip()
	undecisive, mark := bit(!l.isOr), st.top
	for _, operand := range l.operands {
		c := operand.eval(st)
		var nulls []bool
		if !l.nullIsFalse {
			nulls = c.Nulls
			addNulls(out, nulls)
		}
		all := int64(1)
		for i, v := range c.Ints[:len(decided)] {
			// A null row holds zero, so it looks false.
			now := v ^ undecisive
			if i < len(nulls) {
				now &^= bit(nulls[i])
			}
			now |= bit(decided[i])
			decided[i], all = now != 0, all&now
		}
		if st.skip, st.top = decided, mark; all == 1 {
			break
		}
	}
	st.skip = outer
	return decided
}

// condition makes e a bool. A bare column becomes a test of its value, which can merge with others.
func (s site) condition(e *Expr) *Expr {
	e = s.coerce(e, table.Bool)
	if _, bare := e.Slot(); bare {
		return s.member(e, valueSet{ints: edges[int64]{1}})
	}
	return e
}

func (s site) and(a, b *Expr) *Expr { return s.logic(false, []*Expr{a, b}) }
func (s site) or(a, b *Expr) *Expr  { return s.logic(true, []*Expr{a, b}) }

// logic builds an "and" or an "or". It reuses the memory of operands.
func (s site) logic(isOr bool, operands []*Expr) *Expr {
	open, hasNull, isDecided := operands[:0], false, false
	for _, e := range operands {
		e = s.condition(e)
		if c, ok := e.Constant(); !ok {
			open = append(open, e)
		} else if c.IsNull(0) {
			hasNull = true
		} else if c.Ints[0] == bit(isOr) {
			isDecided = true
		}
	}
	if open = s.mergeMembers(open, isOr); hasNull {
		open = append(open, s.null(table.Bool))
	}
	switch {
	case isDecided || len(open) == 0:
		return s.truth(isDecided == isOr)
	case len(open) == 1:
		return open[0]
	}
	return s.expr(table.Bool, &logicNode{operands: open, isOr: isOr})
}

// mergeMembers makes one test of tests that are all about the same value.
func (s site) mergeMembers(tests []*Expr, union bool) []*Expr {
	if len(tests) < 2 {
		return tests
	}
	var x *Expr
	sets := make([]valueSet, 0, 4)
	for _, test := range tests {
		m, ok := test.node.(*memberNode)
		if !ok || x != nil && x.node != m.x.node {
			return tests
		}
		x, sets = m.x, append(sets, m.set)
	}
	return append(tests[:0], s.member(x, mergeSets(sets, union)))
}

type notNode struct{ x *Expr }

func (n notNode) eval(st *State, _ *Expr) *table.Column {
	x := n.x.eval(st)
	out := &st.take(table.Bool).Column
	for i := range out.Ints {
		out.Ints[i] = x.Ints[i] ^ 1
	}
	addNulls(out, x.Nulls)
	return tidy(out)
}

func (s site) not(x *Expr) *Expr {
	x = s.condition(x)
	switch n := x.node.(type) {
	case *memberNode:
		return s.member(n.x, n.set.complement(n.x.typ))
	case notNode:
		return n.x
	}
	return s.build(table.Bool, notNode{x}, x)
}

type isNullNode struct{ x *Expr }

func (n isNullNode) eval(st *State, _ *Expr) *table.Column {
	x := n.x.eval(st)
	out := &st.take(table.Bool).Column
	for i, null := range x.Nulls {
		out.Ints[i] = bit(null)
	}
	return out
}

func (s site) isNull(x *Expr) *Expr {
	if x.isNull() || x.isConstant() {
		return s.truth(x.isNull())
	}
	return s.expr(table.Bool, isNullNode{x})
}

func (s site) isTrue(x *Expr) *Expr {
	x = s.condition(x)
	return s.build(table.Bool, &logicNode{operands: []*Expr{x}, nullIsFalse: true}, x)
}
