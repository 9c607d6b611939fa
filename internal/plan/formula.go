package plan

import (
	"math"
	"slices"

	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// SQL has no key "grid", and spells one out, like floor(lon / 0.01), floor(lat / 0.01).
// Known for a grid, such a pair is counted from the blocks' bounds and packed positions.

// operation is arithmetic with a constant on its right.
type operation struct {
	operator string
	by       float64
}

func (o operation) scales() bool {
	return (o.operator == "*" || o.operator == "/") && o.by >= 1e-12 && o.by <= 1e12
}

// stepped is an expression outer(function(inner(column))).
type stepped struct {
	function     string
	inner, outer []operation
}

// addFormulaGrid adds two keys as a grid, and reports whether they are one.
func (g *grouper) addFormulaGrid(across, up string) (bool, error) {
	lon, lonTree := g.stepped(across)
	if lonTree == nil || g.plan.query.Outlines {
		return false, nil
	}
	key := group.Key{Own: true}
	lat, latTree := g.stepped(up)
	if latTree == nil || lon.function != lat.function || !slices.Equal(lon.inner, lat.inner) || !slices.Equal(lon.outer, lat.outer) {
		return false, nil
	}
	_, lonName, err := item(g.scope, across)
	if err != nil {
		return false, err
	}
	_, latName, err := item(g.scope, up)
	if err != nil {
		return false, err
	}
	key.Lon, _ = g.scope.Compile(across, lonTree) // it is a part of what has just been compiled
	key.Lat, _ = g.scope.Compile(up, latTree)
	if key.Grid = lon.grid(); key.Grid == nil || !g.is(key.Lon, scan.Lon) || !g.is(key.Lat, scan.Lat) {
		return false, nil
	}
	return true, g.addGridKeys(key, lonName, latName)
}

// stepped takes a key apart. It returns what should be the column, or nil if the key has another form.
func (g *grouper) stepped(text string) (s stepped, column sql.Expr) {
	tree, _, err := sql.ParseItem(text)
	if err != nil || find(g.scope.From, text) >= 0 {
		return s, nil
	}
	tree, s.outer = g.operations(text, tree)
	if call, ok := tree.(*sql.Call); ok && len(call.Args) == 1 && (call.Name == "floor" || call.Name == "round") {
		column, s.inner = g.operations(text, call.Args[0])
		s.function = call.Name
	}
	return s, column
}

// operations returns what some operations are applied to, and those in order; or nil if one has no constant.
func (g *grouper) operations(text string, tree sql.Expr) (sql.Expr, []operation) {
	chain, ok := tree.(*sql.Chain)
	if !ok {
		return tree, nil
	}
	first, all := g.operations(text, chain.First)
	for _, link := range chain.Links {
		by, ok := g.constant(text, link.X)
		if !ok {
			return nil, nil
		}
		all = append(all, operation{link.Op, by})
	}
	return first, all
}

// constant returns the value of an expression that is the same number for all rows.
func (g *grouper) constant(text string, tree sql.Expr) (float64, bool) {
	if e, err := g.scope.CompileNumber(text, tree); err == nil {
		if constant, ok := e.Constant(); ok && !constant.IsNull(0) {
			number := table.Column{Type: table.Float}
			number.Append(constant)
			return number.Floats[0], true
		}
	}
	return 0, false
}

func (s stepped) grid() *bucket.Grid {
	f, inner := &bucket.Formula{Times: 1, Over: 1, Rounds: s.function == "round"}, s.inner
	if len(inner) > 0 && inner[0].scales() {
		if f.Times = inner[0].by; inner[0].operator == "/" {
			f.Times, f.Over = 1, inner[0].by
		}
		inner = inner[1:]
	}
	if len(inner) > 0 && inner[0].operator == "+" && math.Abs(inner[0].by) <= 1e12 {
		f.Plus, inner = inner[0].by, inner[1:]
	}
	outer := slices.DeleteFunc(slices.Clone(s.outer), func(o operation) bool { return o == operation{"+", 0} })
	switch {
	case len(inner) > 0 || len(outer) > 1 || len(outer) == 1 && !outer[0].scales():
		return nil
	case len(outer) == 0:
		f.Value = func(number float64) float64 { return number }
	case outer[0].operator == "*":
		f.Value = func(number float64) float64 { return number * outer[0].by }
	default:
		f.Value = func(number float64) float64 { return number / outer[0].by }
	}
	return f.Grid()
}
