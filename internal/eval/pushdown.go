package eval

import (
	"cmp"
	"math"
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// pushdown sorts the tests that a matching row must all pass into those that sources can make, and others.
type pushdown struct {
	exact, others []*Expr
	limits        []*memberNode // of bare columns
	matchesNone   bool
}

func (p *pushdown) add(e *Expr) {
	switch l, ok := e.node.(*logicNode); {
	case ok && !l.isOr:
		for _, operand := range l.operands {
			p.add(operand)
		}
	case ok && len(l.operands) == 2 && l.operands[1].isNull(): // as in "x in (1, null)"
		p.add(l.operands[0])
	case p.addLimits(e):
		p.exact = append(p.exact, e)
	default:
		p.others = append(p.others, e)
	}
}

// addLimits notes what e asks of columns, and reports whether that is all it asks.
func (p *pushdown) addLimits(e *Expr) bool {
	switch n := e.node.(type) {
	case *constantNode:
		p.matchesNone = p.matchesNone || n.ints[0] == 0
		return true
	case *memberNode:
		return p.limit(n)
	case notNode:
		test, ok := n.x.node.(isNullNode)
		return ok && p.limit(&memberNode{x: test.x, set: valueSet{}.complement(test.x.typ)})
	case *withinNode:
		bounds, exact := n.shape.Clip(globe)
		hasLon := p.limit(between(n.args[0], bounds.West, bounds.East))
		hasLat := p.limit(between(n.args[1], bounds.South, bounds.North))
		return exact && hasLon && hasLat
	}
	return false
}

func between(x *Expr, low, high float64) *memberNode {
	return &memberNode{x: x, set: valueSet{floats: edges[float64]{low, nextFloat(high)}}}
}

func (p *pushdown) limit(m *memberNode) bool {
	if _, bare := m.x.Slot(); !bare || m.x.typ == table.JSON {
		return false
	}
	p.limits = append(p.limits, m)
	return true
}

func (m *memberNode) slot() int {
	slot, _ := m.x.Slot()
	return slot
}

// conditions merges the limits of each column.
func (p *pushdown) conditions(scope *Scope) (conditions []scan.Condition, complete bool) {
	if p.matchesNone {
		for _, column := range scope.From.Columns {
			if column.Type != table.JSON && column.Type != table.Untyped {
				return []scan.Condition{{Column: column}}, true
			}
		}
		return nil, false
	}
	complete = len(p.others) == 0
	slices.SortFunc(p.limits, func(a, b *memberNode) int { return a.slot() - b.slot() })
	conditions, sets := make([]scan.Condition, 0, min(len(p.limits), len(scope.Used.Columns))), make([]valueSet, 0, 4)
	for i, l := range p.limits {
		if sets = append(sets, l.set); i+1 < len(p.limits) && p.limits[i+1].slot() == l.slot() {
			continue
		}
		condition, exact := mergeSets(sets, false).condition(scope.Used.Columns[l.slot()])
		conditions, complete, sets = append(conditions, condition), complete && exact, sets[:0]
	}
	return conditions, complete
}

func (s valueSet) condition(column scan.Column) (c scan.Condition, exact bool) {
	ints, floats := s.ints.widened(scan.MostRanges, numberGap), s.floats.widened(scan.MostRanges, numberGap)
	texts := s.texts.widened(scan.MostTextRanges, textGap)
	c = scan.Condition{
		Column: column,
		Ints:   ints.ranges(math.MaxInt64, func(edge int64) int64 { return edge - 1 }),
		Floats: floats.ranges(math.Inf(1), func(edge float64) float64 { return math.Nextafter(edge, math.Inf(-1)) }),
		Texts:  texts.ranges(scan.AfterAllTexts, func(edge string) string { return edge }),
	}
	// A range with zero at an end holds both zeros, also for a source that goes by their bits.
	for i := range c.Floats {
		if r := &c.Floats[i]; r.Low == 0 {
			r.Low = math.Copysign(0, -1)
		}
		if r := &c.Floats[i]; r.High == 0 {
			r.High = 0
		}
	}
	return c, len(ints)+len(floats)+len(texts) == len(s.ints)+len(s.floats)+len(s.texts)
}

// ranges lists the set's ranges. One ends at high of its closing edge, or at top if it has none.
func (a edges[T]) ranges(top T, high func(edge T) T) (ranges []scan.Range[T]) {
	for i := 0; i < len(a); i += 2 {
		if i+1 < len(a) {
			ranges = append(ranges, scan.Range[T]{Low: a[i], High: high(a[i+1])})
		} else {
			ranges = append(ranges, scan.Range[T]{Low: a[i], High: top})
		}
	}
	return ranges
}

// widened fills the narrowest gaps of a set until it has at most so many ranges.
func (a edges[T]) widened(most int, width func(from, to T) float64) edges[T] {
	if len(a) <= 2*most {
		return a
	}
	type gap struct {
		start int
		width float64
	}
	wider := func(a, b gap) int { return cmp.Or(cmp.Compare(b.width, a.width), a.start-b.start) }
	widest := make([]gap, 0, most)
	for i := 1; i+1 < len(a); i += 2 {
		next := gap{i, width(a[i], a[i+1])}
		at, _ := slices.BinarySearchFunc(widest, next, wider)
		widest = slices.Insert(widest, at, next)
		widest = widest[:min(len(widest), most-1)]
	}
	out := edges[T]{a[0]}
	for _, g := range widest {
		out = append(out, a[g.start], a[g.start+1])
	}
	if len(a)%2 == 0 {
		out = append(out, a[len(a)-1])
	}
	slices.Sort(out)
	return out
}

func numberGap[T int64 | float64](from, to T) float64 { return float64(to) - float64(from) }

// textGap takes texts to be further apart the sooner they differ.
func textGap(from, to string) float64 {
	same := 0
	for same < min(len(from), len(to)) && from[same] == to[same] {
		same++
	}
	return -float64(same)
}
