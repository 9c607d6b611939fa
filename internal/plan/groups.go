package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

const outlineName = "geometry"

// grouper compiles keys and aggregates.
type grouper struct {
	group.Grouping
	plan    *Plan
	rows    *relation
	scope   *eval.Scope
	columns scan.Projection
}

// groups is the query's groups of some rows.
func (p *Plan) groups(rows *relation) (*relation, error) {
	q := &p.query
	g, err := p.newGrouper(rows, q.By, q.Aggregates)
	if err != nil {
		return nil, err
	}
	if q.Zones != nil && q.Visits == nil && !slices.ContainsFunc(g.Keys, func(k group.Key) bool { return k.Zones != nil }) {
		return nil, errIdleZones
	}
	ownZone := slices.ContainsFunc(g.Keys, func(k group.Key) bool { return k.Zones != nil && k.Own })
	if ownZone && q.Nearest == nil && p.Filter.Shape == nil {
		p.Filter.Shape = exec.Around{Shape: q.Zones.Union()}
	}
	if p.needed = g.Input; q.Nearest == nil && q.Visits == nil {
		p.grouper = g
	}
	if outline, ok := g.Outline(); ok && q.Outlines {
		err = add(&g.columns, outlineName, outline)
	}
	return g.relation(), err
}

func (p *Plan) newGrouper(rows *relation, by, aggregates []string) (*grouper, error) {
	g := &grouper{plan: p, rows: rows, scope: p.scope(rows.title, rows.columns)}
	g.scope.Advice = keyAdvice
	for len(by) > 0 {
		if len(by) > 1 {
			if paired, err := g.addFormulaGrid(by[0], by[1]); err != nil {
				return nil, err
			} else if paired {
				by = by[2:]
				continue
			}
		}
		if err := g.addKeys(by[0]); err != nil {
			return nil, err
		}
		by = by[1:]
	}
	if len(g.Keys) > group.MostKeys {
		return nil, fault.Limit.Errorf("the query groups by %d keys; the limit is %d", len(g.Keys), group.MostKeys)
	}
	if g.scope.Advice = nil; len(aggregates) == 0 {
		aggregates = []string{"count"}
	}
	for _, text := range aggregates {
		a, err := g.aggregate(text)
		if err == nil {
			g.Aggregates = append(g.Aggregates, a)
			err = g.addColumn(a.Name, a.Type())
		}
		if err != nil {
			return nil, err
		}
	}
	g.Input, g.Memory, g.Cancelled = g.scope.Used.Columns, p.memory, p.ctx.Err
	g.Read = func(open func() exec.Sink) error { return rows.feed(g.Input, open) }
	return g, nil
}

func (g *grouper) addColumn(name string, t table.Type) error {
	return add(&g.columns, name, scan.Column{ID: scan.ColumnID(len(g.columns.Columns)), Type: t})
}

func (g *grouper) relation() *relation {
	feed := func(columns []scan.Column, open func() exec.Sink) error { return g.Feed(columns, open()) }
	return &relation{title: "the grouped result", columns: &g.columns, ties: g.Order(), feed: feed}
}

var functions = map[string]group.Function{
	"count": group.Count, "sum": group.Sum, "avg": group.Mean, "min": group.Min, "max": group.Max,
	"stddev": group.Deviation, "median": group.Percentile, "percentile": group.Percentile,
}

const aggregateForms = "count, count(x), count(distinct x), sum(x), avg(x), min(x), max(x), stddev(x), median(x), p95(x) or percentile(x, 0.95)"

func (g *grouper) aggregate(text string) (a group.Aggregate, err error) {
	tree, name, err := sql.ParseItem(text)
	if a.Name = name; err != nil {
		return a, err
	} else if name == "" {
		a.Name = strings.TrimSpace(text)
	}
	if word, ok := tree.(*sql.Column); ok && strings.EqualFold(word.Name, "count") {
		return a, nil
	}
	call, ok := tree.(*sql.Call)
	if ok {
		a.Function, a.Fraction, ok = function(call.Name)
	}
	if !ok {
		return a, sql.Errorf(text, tree, "this is not an aggregate; use %s. To compute with aggregates, name them with \"as\" and select an expression of the names", aggregateForms)
	}
	arguments := 1
	if call.Name == "percentile" {
		arguments = 2
	}
	switch counts := a.Function == group.Count; {
	case counts && call.Star:
		return a, nil
	case len(call.Args) != arguments || call.Distinct && !counts:
		return a, sql.Errorf(text, call, "%s is not written like this; use %s", call.Name, aggregateForms)
	case call.Distinct:
		a.Function = group.Distinct
		fallthrough
	case counts || a.Function == group.Min || a.Function == group.Max:
		a.Of, err = g.scope.Compile(text, call.Args[0])
	default:
		a.Of, err = g.scope.CompileNumber(text, call.Args[0])
	}
	if err == nil && arguments == 2 {
		a.Fraction, err = g.fraction(text, call.Args[1])
	}
	return a, err
}

// function looks a name up. Names like p95 carry their fraction.
func function(name string) (f group.Function, fraction float64, ok bool) {
	if digits, ok := strings.CutPrefix(name, "p"); ok {
		if percent, err := strconv.ParseUint(digits, 10, 8); err == nil && percent <= 100 {
			return group.Percentile, float64(percent) / 100, true
		}
	}
	f, ok = functions[name]
	return f, 0.5, ok
}

func (g *grouper) fraction(text string, tree sql.Expr) (float64, error) {
	if _, err := g.scope.CompileNumber(text, tree); err != nil {
		return 0, err
	} else if fraction, ok := g.constant(text, tree); ok && fraction >= 0 && fraction <= 1 {
		return fraction, nil
	}
	return 0, sql.Errorf(text, tree, "a percentile's fraction is a constant from 0 to 1, such as 0.95")
}
