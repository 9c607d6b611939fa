package eval

import (
	"fmt"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// compiler compiles one text. It keeps its first error and goes on with null,
// which every operation accepts, so that builders need no checks.
type compiler struct {
	scope  *Scope
	source string
	err    error
	listed int // values taken from list parameters
}

// site builds the expressions that belong to one place in the text.
type site struct {
	*compiler
	at sql.Position
}

func (c *compiler) site(at sql.Expr) site { return site{c, sql.Position(at.Pos())} }

func (c *compiler) finish(e *Expr) (*Expr, error) {
	if c.err != nil {
		return nil, c.err
	}
	return e, nil
}

func (s site) fail(err error) *Expr {
	if s.err == nil {
		s.err = sql.Locate(s.source, s.at, err)
	}
	return s.null(table.Untyped)
}

func (s site) failf(format string, args ...any) *Expr {
	return s.fail(fault.Invalid.Errorf(format, args...))
}

func (s site) expr(typ table.Type, n node) *Expr {
	return &Expr{node: n, source: s.source, at: s.at, typ: typ}
}

// build makes an expression, and evaluates it now if all its operands are constants.
// One that fails is left for later, since a guard may keep every row from it.
func (s site) build(typ table.Type, n node, args ...*Expr) *Expr {
	e := s.expr(typ, n)
	for _, arg := range args {
		if !arg.isConstant() {
			return e
		}
	}
	if folded, err := s.fold(e); err == nil {
		return folded
	}
	return e
}

func (s site) fold(e *Expr) (*Expr, error) {
	st := states.Get().(*State)
	defer st.recycle()
	c, err := e.Eval(st, nil, 1)
	if err != nil {
		return nil, err
	}
	return s.constantAt(c, 0), nil
}

func (c *compiler) compile(tree sql.Expr) *Expr {
	s := c.site(tree)
	if c.err != nil {
		return s.null(table.Untyped)
	}
	switch t := tree.(type) {
	case *sql.Column:
		return s.column(t)
	case *sql.Literal:
		return s.literal(t)
	case *sql.Param:
		return s.scalarParam(t)
	case *sql.Path:
		return s.path(t)
	case *sql.Unary:
		return s.unary(t.Op, c.compile(t.X))
	case *sql.Chain:
		return s.chain(t)
	case *sql.Comparison:
		return s.compare(t.Op, c.compile(t.Left), c.compile(t.Right))
	case *sql.Between:
		return share(c.compile(t.X), func(x *Expr) *Expr {
			return s.and(s.compare(">=", x, c.compile(t.Low)), s.compare("<=", x, c.compile(t.High)))
		})
	case *sql.In:
		return share(c.compile(t.X), func(x *Expr) *Expr { return s.in(x, t.List) })
	case *sql.Like:
		return s.like(t)
	case *sql.Case:
		return s.caseOf(t)
	case *sql.Cast:
		return s.castTo(t.Type, c.compile(t.X))
	case *sql.Call:
		return s.call(t)
	}
	return s.failf("this is not a value")
}

func (s site) lookUp(name string) (*Expr, bool) {
	e, ok := s.scope.Column(name)
	if ok {
		e.source, e.at = s.source, s.at
	}
	return e, ok
}

func (s site) column(t *sql.Column) *Expr {
	if e, ok := s.lookUp(t.Name); ok {
		return e
	}
	err := s.scope.UnknownColumn(t.Name)
	if t.Quoted && closest(t.Name, s.scope.From.Names) == "" {
		err = fmt.Errorf("%w (text goes in 'single quotes')", err)
	}
	return s.fail(err)
}

func (s site) path(t *sql.Path) *Expr {
	if first, ok := t.Of.(*sql.Column); ok {
		if e, ok := s.site(first).lookUp(first.Name + "." + strings.Join(t.Names, ".")); ok {
			return e
		}
	}
	return s.fields(s.compile(t.Of), t.Names)
}

func (s site) literal(t *sql.Literal) *Expr {
	switch t.Kind {
	case sql.Number:
		return s.parseNumber(t.Text)
	case sql.String:
		return s.constant(table.Text, t.Text)
	case sql.True, sql.False:
		return s.truth(t.Kind == sql.True)
	default:
		return s.null(table.Untyped)
	}
}

func (s site) unary(op string, x *Expr) *Expr {
	switch op {
	case "not":
		return s.not(x)
	case "is null":
		return s.isNull(x)
	case "is true":
		return s.isTrue(x)
	case "is false":
		return s.isTrue(s.not(x))
	case "-":
		return s.arithmetic("*", x, s.constant(table.Int, int64(-1)))
	}
	return s.number(x)
}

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
