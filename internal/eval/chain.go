package eval

import "github.com/pyro/pyro/internal/sql"

func (s site) chain(t *sql.Chain) *Expr {
	const mostDepth = 8 // a longer chain is cut into the steps of a sequence
	e := s.compile(t.First)
	if op := t.Links[0].Op; op == "and" || op == "or" {
		operands, _ := s.run(e, t.Links)
		return s.logic(op == "or", operands)
	}
	steps := new(sequenceNode)
	for links, depth := t.Links, 1; len(links) > 0; depth++ {
		if depth%mostDepth == 0 && !e.isConstant() {
			e = steps.add(e)
		}
		switch link, at := links[0], (site{s.compiler, links[0].Position}); link.Op {
		case "||":
			var parts []*Expr
			parts, links = s.run(e, links)
			e = at.concat(parts, false)
		case "->", "->>":
			e, links = at.arrow(e, s.compile(link.X), link.Op == "->>"), links[1:]
		default:
			e, links = at.arithmetic(link.Op, e, s.compile(link.X)), links[1:]
		}
	}
	return steps.end(e)
}

// run compiles the operands of the leading links that have one operator.
func (s site) run(first *Expr, links []sql.Link) (operands []*Expr, rest []sql.Link) {
	operands = append(make([]*Expr, 0, 4), first)
	for rest = links; len(rest) > 0 && rest[0].Op == links[0].Op; rest = rest[1:] {
		operands = append(operands, s.compile(rest[0].X))
	}
	return operands, rest
}
