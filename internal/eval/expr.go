// Package eval compiles parsed expressions, and evaluates them a column at a time.
// docs/expressions.md says what they mean.
package eval

import (
	"math"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// Expr is a compiled expression. It is immutable and safe for concurrent use.
type Expr struct {
	node   node
	source string
	at     sql.Position
	typ    table.Type
	// isSpan marks a float that is a length of time, in seconds.
	isSpan bool
}

// node computes a column, with zeros under its nulls. It may leave anything in the rows that st.skip lists, and never fails for them.
type node interface {
	eval(st *State, e *Expr) *table.Column
}

// Type returns the type of the values. An Untyped expression is always null.
func (e *Expr) Type() table.Type { return e.typ }

// Slot returns the place in [Scope.Used] of an expression that is a bare column.
func (e *Expr) Slot() (int, bool) {
	slot, ok := e.node.(columnNode)
	return int(slot), ok
}

// Constant returns the one row of an expression that is the same for all rows. It must not be changed.
func (e *Expr) Constant() (*table.Column, bool) {
	if c, ok := e.node.(*constantNode); ok {
		return &c.Column, true
	}
	return nil, false
}

// Eval returns the values for n rows, which have the columns of [Scope.Used].
// The result is valid until st is reset, may be one of those columns, and must not be changed.
func (e *Expr) Eval(st *State, rows *table.Batch, n int) (*table.Column, error) {
	st.rows, st.n, st.err = rows, n, nil
	out := e.eval(st)
	if st.rows = nil; st.err != nil {
		return nil, st.err
	}
	return out, nil
}

func (e *Expr) eval(st *State) *table.Column {
	if st.err != nil {
		return st.take(e.typ).allNull(st.n)
	}
	mark := st.top
	return st.keepOnly(mark, e.node.eval(st, e))
}

func (e *Expr) isConstant() bool {
	_, ok := e.Constant()
	return ok
}

// isNull reports whether e is known to be null in every row.
func (e *Expr) isNull() bool {
	c, ok := e.Constant()
	return e.typ == table.Untyped || ok && c.IsNull(0)
}

// constantText returns a text that is known now. Such a text takes the type that its place calls for.
func (e *Expr) constantText() (string, bool) {
	if c, ok := e.Constant(); ok && e.typ == table.Text && !c.IsNull(0) {
		return c.Texts[0], true
	}
	return "", false
}

type columnNode int

func (slot columnNode) eval(st *State, e *Expr) *table.Column {
	if c := &st.rows.Columns[slot]; c.Type == e.typ && c.Type != table.Untyped {
		return c
	}
	return st.take(e.typ).allNull(st.n)
}

// constantNode holds its column's memory, so that a constant costs one allocation.
type constantNode struct {
	table.Column
	expr     Expr
	interval *interval // set for an interval literal
	ints     [1]int64
	floats   [1]float64
	texts    [1]string
	nulls    [1]bool
}

func (c *constantNode) eval(st *State, e *Expr) *table.Column {
	out := st.take(e.typ)
	if c.IsNull(0) {
		return out.allNull(st.n)
	}
	fill(out.Ints, c.ints[0])
	fill(out.Floats, c.floats[0])
	fill(out.Texts, c.texts[0])
	return &out.Column
}

func (s site) newConstant(typ table.Type) *constantNode {
	c := &constantNode{}
	c.expr = Expr{node: c, source: s.source, at: s.at, typ: typ}
	switch c.Type = typ; {
	case typ.InInts():
		c.Ints = c.ints[:]
	case typ.InTexts():
		c.Texts = c.texts[:]
	case typ == table.Float:
		c.Floats = c.floats[:]
	}
	return c
}

func (s site) null(typ table.Type) *Expr {
	c := s.newConstant(typ)
	c.nulls[0], c.Nulls = true, c.nulls[:]
	return &c.expr
}

func (s site) constant[T value](typ table.Type, v T) *Expr {
	c := s.newConstant(typ)
	values[T](&c.Column)[0] = v
	return &c.expr
}

func (s site) truth(v bool) *Expr { return s.constant(table.Bool, bit(v)) }

// constantAt makes a constant of one row of a column.
func (s site) constantAt(c *table.Column, row int) *Expr {
	switch {
	case isNullAt(c, row):
		return s.null(c.Type)
	case c.Type.InInts():
		return s.constant(c.Type, c.Ints[row])
	case c.Type.InTexts():
		return s.constant(c.Type, c.Texts[row])
	}
	return s.constant(c.Type, c.Floats[row])
}

func isNullAt(c *table.Column, row int) bool {
	return c.IsNull(row) || c.Type == table.Float && math.IsNaN(c.Floats[row])
}
