package eval

import (
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

type predicate struct {
	scope Scope
	// tests must all be true. Those that sources can make come first, so that
	// the others meet the same rows, and fail or not, wherever the rows are kept.
	tests      []*Expr
	conditions []scan.Condition
	complete   bool

	// The slices of a small filter start here, which saves allocations on every query.
	room struct {
		names   [usualTests]string
		columns [usualTests]scan.Column
		tests   [usualTests]*Expr
	}
}

const usualTests = 4

// Where parses and compiles a filter. It reads its own columns, and leaves s.Used alone.
func (s Scope) Where(text string) (scan.Predicate, error) {
	tree, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	p := &predicate{scope: s}
	p.scope.Used = scan.Projection{Names: p.room.names[:0], Columns: p.room.columns[:0]}
	c := compiler{scope: &p.scope, source: text}
	e, err := c.finish(c.site(tree).condition(c.compile(tree)))
	if err != nil {
		return nil, err
	}
	push := pushdown{exact: p.room.tests[:0]}
	push.add(e)
	p.tests = append(push.exact, push.others...)
	p.conditions, p.complete = push.conditions(&p.scope)
	p.scope.Params = nil
	return p, nil
}

func (p *predicate) Conditions() ([]scan.Condition, bool) { return p.conditions, p.complete }

func (p *predicate) Columns() []scan.Column { return p.scope.Used.Columns }

func (p *predicate) Keep(rows *table.Batch, n int, dst []uint32) ([]uint32, error) {
	st := states.Get().(*State)
	defer st.recycle()
	st.rows, st.n, st.err = rows, n, nil
	all := logicNode{operands: p.tests, nullIsFalse: true}
	rejected := all.decide(st, nil)
	if st.rows = nil; st.err != nil {
		return dst, st.err
	}
	end := len(dst)
	dst = slices.Grow(dst, n)[:end+n]
	for i, isRejected := range rejected {
		dst[end] = uint32(i)
		end += int(bit(!isRejected))
	}
	return dst[:end], nil
}
