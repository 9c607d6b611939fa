package plan

import (
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// output is the columns that the caller gets.
type output struct {
	read *scan.Projection
	// If there are values, they are worked out from what is read, and have these names.
	values []*eval.Expr
	names  []string
}

// item compiles an entry of a list: a whole column name, or else "expression [as name]".
func item(scope *eval.Scope, text string) (e *eval.Expr, name string, err error) {
	if i := find(scope.From, text); i >= 0 {
		return scope.Use(i), scope.From.Names[i], nil
	}
	tree, name, err := sql.ParseItem(text)
	if err != nil {
		return nil, "", orUnknownColumn(scope, text, err)
	}
	if err := scope.CheckQuotes(tree); err != nil && name == "" {
		return nil, "", sql.Locate(text, tree, err)
	}
	if e, err = scope.Compile(text, tree); err != nil || name != "" {
		return e, name, err
	}
	if slot, ok := e.Slot(); ok {
		return e, scope.Used.Names[slot], nil
	}
	return e, strings.TrimSpace(text), nil
}

// orUnknownColumn takes mere words that do not parse for a misspelt name with spaces.
func orUnknownColumn(scope *eval.Scope, text string, err error) error {
	if strings.ContainsAny(text, `()'"+-*/%<>=|:$,`) || strings.TrimSpace(text) == "" {
		return err
	}
	return scope.UnknownColumn(text)
}

func find(columns *scan.Projection, name string) int {
	if i := slices.Index(columns.Names, name); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(columns.Names, func(have string) bool { return table.SameName(have, name) }); i >= 0 || !strings.EqualFold(name, "count(*)") {
		return i
	}
	return slices.Index(columns.Names, "count")
}

// add names another column of a result.
func add(columns *scan.Projection, name string, c scan.Column) error {
	if slices.ContainsFunc(columns.Names, func(have string) bool { return table.SameName(have, name) }) {
		return fault.Invalid.Errorf("column %.80q is selected twice", name)
	}
	columns.Names, columns.Columns = append(columns.Names, name), append(columns.Columns, c)
	return nil
}

func (p *Plan) compileOutput(title string, from *scan.Projection) error {
	wanted := p.query.Columns
	if p.output.read = from; len(wanted) == 0 {
		return nil
	}
	if p.query.Outlines && grouped(&p.query) && find(from, outlineName) >= 0 && !slices.Contains(wanted, outlineName) {
		wanted = append(slices.Clip(wanted), outlineName)
	}
	result := &scan.Projection{Names: make([]string, 0, len(wanted)), Columns: make([]scan.Column, 0, len(wanted))}
	for _, name := range wanted {
		i := find(from, name)
		if i < 0 {
			return p.compileValues(p.scope(title, from), wanted)
		}
		if err := add(result, from.Names[i], from.Columns[i]); err != nil {
			return err
		}
	}
	p.output.read = result
	return nil
}

func (p *Plan) compileValues(scope *eval.Scope, wanted []string) error {
	scope.Use(0) // a batch without columns would have no length
	var result scan.Projection
	for _, text := range wanted {
		e, name, err := item(scope, text)
		if err == nil {
			err = add(&result, name, scan.Column{})
		}
		if err != nil {
			return err
		}
		p.output.values = append(p.output.values, e)
	}
	p.output.read, p.output.names = &scope.Used, result.Names
	return nil
}

// evaluating returns a yield that takes what is read, and gives the output to another.
func (o *output) evaluating(yield func(*table.Batch, error) bool) func(*table.Batch, error) bool {
	var state eval.State
	out := &table.Batch{Columns: make([]table.Column, len(o.values))}
	return func(rows *table.Batch, err error) bool {
		state.Reset()
		for i := 0; i < len(o.values) && err == nil; i++ {
			var values *table.Column
			if values, err = o.values[i].Eval(&state, rows, rows.Len()); err == nil {
				out.Columns[i] = *values
				out.Columns[i].Name = o.names[i]
			}
		}
		if err != nil {
			yield(nil, err)
			return false
		}
		return yield(out, nil)
	}
}

// Rows runs the query. It yields at least one batch or an error, and an error comes last.
func (p *Plan) Rows(yield func(*table.Batch, error) bool) {
	if p.output.values != nil {
		yield = p.output.evaluating(yield)
	}
	if p.ordered == nil {
		exec.Rows(p.ctx, p.Parts, &p.Filter, p.output.read, p.query.Limit, p.query.Stats, yield)
		return
	}
	out := &pager{names: p.output.read.Names, skip: p.query.Offset, left: p.end() - p.query.Offset, yield: yield}
	err := p.ordered.feed(p.output.read.Columns, func() exec.Sink { return out })
	if p.query.Stats != nil {
		p.query.Stats.RowsReturned = out.returned
	}
	if err != nil && !errors.Is(err, errEnough) {
		yield(nil, err)
	} else if out.returned == 0 {
		none := scan.NewBatch(p.output.read.Columns)
		for i, name := range out.names {
			none.Columns[i].Name = name
		}
		yield(&none.Batch, nil)
	}
}

// end returns the number of rows up to the last one wanted.
func (p *Plan) end() int64 {
	if q := &p.query; q.Limit > 0 && q.Limit < math.MaxInt64-q.Offset {
		return q.Offset + q.Limit
	}
	return math.MaxInt64
}

var errEnough = errors.New("no more rows are wanted")

// pager yields the rows between an offset and a limit. It names the columns of the batch that it is given.
type pager struct {
	skip, left, returned int64
	names                []string
	yield                func(*table.Batch, error) bool
}

func (g *pager) Add(rows *table.Batch, n int) error {
	from := min(g.skip, int64(n))
	taken := min(g.left, int64(n)-from)
	if g.skip -= from; taken == 0 {
		return nil
	}
	if taken < int64(n) {
		rows = rows.Slice(int(from), int(from+taken))
	}
	for i, name := range g.names {
		rows.Columns[i].Name = name
	}
	if g.left, g.returned = g.left-taken, g.returned+taken; !g.yield(rows, nil) || g.left == 0 {
		return errEnough
	}
	return nil
}

// CountMatches counts the rows that match the filter, as far as the last page.
func (p *Plan) CountMatches() (int64, error) {
	return exec.Count(p.ctx, p.Parts, &p.Filter, p.end(), p.query.Stats)
}

// Names returns those of the result's columns.
func (p *Plan) Names() []string {
	if p.output.values != nil {
		return p.output.names
	}
	return p.output.read.Names
}

// Count returns the number of rows that Rows would yield.
func (p *Plan) Count() (n int64, err error) {
	switch {
	case p.result == nil && p.spread == nil:
		n, err = p.CountMatches()
	case p.result == nil:
		n, err = p.spread.CountMatches()
	default:
		var total atomic.Int64
		count := exec.SinkFunc(func(_ *table.Batch, n int) error {
			total.Add(int64(n))
			return nil
		})
		err = p.result.feed(nil, func() exec.Sink { return count })
		n = total.Load()
	}
	if err != nil {
		return 0, err
	}
	if n = max(0, min(n, p.end())-p.query.Offset); p.query.Stats != nil {
		p.query.Stats.RowsReturned = n
	}
	return n, nil
}

// Each is Rows for a caller that wants the error returned.
func (p *Plan) Each(yield func(*table.Batch) bool) (err error) {
	p.Rows(func(batch *table.Batch, failure error) bool {
		err = failure
		return failure == nil && yield(batch)
	})
	return err
}
