package eval

import (
	"slices"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// choiceNode gives each row the first result whose condition is true.
// A result without a condition is chosen where it is not null.
type choiceNode struct{ conditions, results []*Expr }

func (n *choiceNode) eval(st *State, e *Expr) *table.Column {
	out, outer := st.take(e.typ).allNull(st.n), st.skip
	settled, others := st.copyOfSkip(), st.copyOfSkip()
	mark := st.top
	for k := 0; k < len(n.results) && slices.Contains(settled, false); k++ {
		copy(others, settled)
		if k < len(n.conditions) {
			st.skip = settled
			c := n.conditions[k].eval(st)
			for i := range others {
				others[i] = bit(others[i])|bit(c.Ints[i] == 0)|bit(c.IsNull(i)) != 0
			}
		}
		st.skip = others
		result := n.results[k].eval(st)
		for i, other := range others {
			if !other && (k < len(n.conditions) || !result.IsNull(i)) {
				copyRow(out, result, i)
				settled[i] = true
			}
		}
		st.top = mark
	}
	st.skip = outer
	return tidy(out)
}

func copyRow(dst, src *table.Column, row int) {
	switch dst.Nulls[row] = src.IsNull(row); {
	case len(dst.Floats) > 0:
		dst.Floats[row] = src.Floats[row]
	case len(dst.Ints) > 0:
		dst.Ints[row] = src.Ints[row]
	default:
		dst.Texts[row] = src.Texts[row]
	}
}

// alternatives builds a node that picks among results, once they have one type.
func (s site) alternatives(n node, conditions, results []*Expr) *Expr {
	typ := s.unify(results)
	if typ == table.Untyped {
		return s.null(typ)
	}
	e := s.build(typ, n, slices.Concat(conditions, results)...)
	e.isSpan = slices.ContainsFunc(results, func(result *Expr) bool { return result.isSpan })
	return e
}

func (s site) choice(conditions, results []*Expr) *Expr {
	return s.alternatives(&choiceNode{conditions, results}, conditions, results)
}

func (s site) coalesce(args []*Expr) *Expr { return s.choice(nil, args) }

func (s site) nullIf(args []*Expr) *Expr {
	return share(args[0], func(x *Expr) *Expr {
		return s.choice([]*Expr{s.compare("=", x, args[1])}, []*Expr{s.null(table.Untyped), x})
	})
}

func (s site) caseOf(t *sql.Case) *Expr {
	build := func(subject *Expr) *Expr {
		var conditions, results []*Expr
		for _, when := range t.Whens {
			condition := s.compile(when.If)
			if subject != nil {
				condition = s.of(condition).compare("=", subject, condition)
			}
			conditions, results = append(conditions, s.coerce(condition, table.Bool)), append(results, s.compile(when.Then))
		}
		if t.Else != nil {
			results = append(results, s.compile(t.Else))
		}
		return s.choice(conditions, results)
	}
	if t.Subject == nil {
		return build(nil)
	}
	return share(s.compile(t.Subject), build)
}

// extremeNode is least or greatest, which pass over nulls.
type extremeNode struct {
	args []*Expr
	wins int64 // -1 or 1
}

func (n *extremeNode) eval(st *State, e *Expr) *table.Column {
	out, mark := st.take(e.typ).allNull(st.n), st.top
	for _, arg := range n.args {
		c, orders := arg.eval(st), &st.take(table.Int).Column
		addNulls(orders, c.Nulls)
		addNulls(orders, out.Nulls)
		order(orders, c, out)
		for i, order := range orders.Ints {
			if !c.IsNull(i) && (out.Nulls[i] || order == n.wins) {
				copyRow(out, c, i)
			}
		}
		st.top = mark
	}
	return tidy(out)
}

func extreme(wins int64) builder {
	return func(s site, args []*Expr) *Expr { return s.alternatives(&extremeNode{args, wins}, nil, args) }
}
