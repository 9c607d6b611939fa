package eval

import (
	"errors"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// operands are a kernel's inputs, as many as it has.
type operands struct{ x, y, z, w *table.Column }

// kernel fills out, whose Nulls already list the rows that are skipped or have a null operand.
// It may write to those rows, but must not fail for them.
type kernel func(st *State, out *table.Column, in operands) error

// kernelNode is an operation that is null when any operand is.
type kernelNode struct {
	args   [4]*Expr
	kernel kernel
}

func (k *kernelNode) eval(st *State, e *Expr) *table.Column {
	var in [len(k.args)]*table.Column
	for i, arg := range k.args {
		if arg != nil {
			in[i] = arg.eval(st)
		}
	}
	out := &st.take(e.typ).Column
	addNulls(out, st.skip)
	for _, c := range in {
		if c != nil {
			addNulls(out, c.Nulls)
		}
	}
	st.fail(e, k.kernel(st, out, operands{in[0], in[1], in[2], in[3]}))
	return tidy(out)
}

func (st *State) fail(e *Expr, err error) {
	if err != nil && st.err == nil {
		st.err = sql.Locate(e.source, e.at, err)
	}
}

func (s site) apply(typ table.Type, k kernel, args ...*Expr) *Expr {
	for _, arg := range args {
		if arg.isNull() {
			return s.null(typ)
		}
	}
	n := &kernelNode{kernel: k}
	copy(n.args[:], args)
	return s.build(typ, n, args...)
}

// mostTextBytes bounds the text that one operation makes for one batch.
const mostTextBytes = 4 * table.MaxBatchBytes

var (
	errNull     = errors.New("null") // not a failure: the row's value is null
	errLongText = fault.Limit.Errorf("this makes too much text; the limit for one value is 4 MiB, and for a batch 256 MiB")
)

// rowwise returns a kernel that calls f for each row that needs a value.
func rowwise[T value](f func(in operands, row int) (T, error)) kernel {
	return func(_ *State, out *table.Column, in operands) error { return eachRow(out, in, f) }
}

func eachRow[T value](out *table.Column, in operands, f func(in operands, row int) (T, error)) error {
	results, textBytes := values[T](out), 0
	for i := range results {
		if out.IsNull(i) {
			continue
		}
		var err error
		if results[i], err = f(in, i); err == errNull { //nolint:errorlint // it is never wrapped
			setNull(out, i)
		} else if err != nil {
			return err
		}
		if i < len(out.Texts) {
			if textBytes += len(out.Texts[i]); textBytes > mostTextBytes {
				return errLongText
			}
		}
	}
	return nil
}

// sequenceNode evaluates steps in turn, each of which may use the one before through a previousNode.
type sequenceNode struct{ steps []*Expr }

type previousNode struct{ of *sequenceNode }

type binding struct {
	of    *sequenceNode
	value *table.Column
}

func (q *sequenceNode) eval(st *State, _ *Expr) (out *table.Column) {
	mark, mine := st.top, len(st.bindings)
	for _, step := range q.steps {
		st.bindings = append(st.bindings[:mine], binding{q, out})
		out = st.keepOnly(mark, step.eval(st))
	}
	st.bindings[mine], st.bindings = binding{}, st.bindings[:mine]
	return out
}

func (p previousNode) eval(st *State, _ *Expr) *table.Column {
	for i := len(st.bindings) - 1; ; i-- {
		if st.bindings[i].of == p.of {
			return st.bindings[i].value
		}
	}
}

// add appends a step, and returns what stands for its value in the next one.
func (q *sequenceNode) add(step *Expr) *Expr {
	q.steps = append(q.steps, step)
	return step.withNode(previousNode{q})
}

func (q *sequenceNode) end(last *Expr) *Expr {
	if len(q.steps) == 0 || last.isConstant() {
		return last
	}
	q.steps = append(q.steps, last)
	return last.withNode(q)
}

func (e *Expr) withNode(n node) *Expr {
	other := *e
	other.node = n
	return &other
}

// share lets body use x many times, while x is evaluated once.
func share(x *Expr, body func(x *Expr) *Expr) *Expr {
	if _, bare := x.Slot(); bare || x.isConstant() {
		return body(x)
	}
	q := new(sequenceNode)
	return q.end(body(q.add(x)))
}
