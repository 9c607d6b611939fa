package eval

import (
	"fmt"
	"slices"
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
	folded int // bytes of the constants that were computed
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

func (s site) build(typ table.Type, n node, args ...*Expr) *Expr {
	return s.simplify(s.expr(typ, n), args...)
}

// simplify evaluates e now if all its operands are constants.
// If that fails it is left for later, since a guard may keep every row from it.
func (s site) simplify(e *Expr, args ...*Expr) *Expr {
	for _, arg := range args {
		if !arg.isConstant() || s.folded > table.MaxBatchBytes {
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
	s.folded += c.Size()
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
		s.refuseQuotedName(t.X)
		return s.unary(t.Op, c.compile(t.X))
	case *sql.Chain:
		return s.chain(t)
	case *sql.Comparison:
		s.refuseQuotedName(t.Left, t.Right)
		return s.compare(t.Op, c.compile(t.Left), c.compile(t.Right))
	case *sql.Between:
		s.refuseQuotedName(t.X, t.Low, t.High)
		return share(c.compile(t.X), func(x *Expr) *Expr {
			return s.and(s.compare(">=", x, c.compile(t.Low)), s.compare("<=", x, c.compile(t.High)))
		})
	case *sql.In:
		s.refuseQuotedName(t.X, t.List...)
		return share(c.compile(t.X), func(x *Expr) *Expr { return s.in(x, t.List) })
	case *sql.Like:
		s.refuseQuotedName(t.X, t.Pattern)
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

// refuseQuotedName catches 'fare' > 20, which is valid but never meant.
func (s site) refuseQuotedName(subject sql.Expr, others ...sql.Expr) {
	if err := s.scope.CheckQuotes(subject); err != nil && !slices.ContainsFunc(others, mayVary) {
		s.site(subject).fail(err)
	}
}

func mayVary(tree sql.Expr) bool {
	switch t := tree.(type) {
	case *sql.Literal, *sql.Param:
		return false
	case *sql.Unary:
		return mayVary(t.X)
	case *sql.Cast:
		return mayVary(t.X)
	}
	return true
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
