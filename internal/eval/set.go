package eval

import (
	"math"
	"slices"

	"github.com/pyro/pyro/table"
)

// edges is a set of values, given as the rising values at which membership flips:
// a value is in the set if an odd number of edges are at or below it.
type edges[T value] []T

// domain is the order of one type's values.
type domain[T value] struct {
	least T
	next  func(T) (T, bool)
}

var (
	intDomain   = domain[int64]{math.MinInt64, func(v int64) (int64, bool) { return v + 1, v < math.MaxInt64 }}
	floatDomain = domain[float64]{math.Inf(-1), func(v float64) (float64, bool) { return nextFloat(v), !math.IsInf(v, 1) }}
	textDomain  = domain[string]{"", func(v string) (string, bool) { return v + "\x00", true }}
)

func nextFloat(v float64) float64 { return math.Nextafter(v, math.Inf(1)) }

func (d domain[T]) complement(set edges[T]) edges[T] {
	if len(set) > 0 && set[0] == d.least {
		return set[1:]
	}
	return append(append(make(edges[T], 0, len(set)+1), d.least), set...)
}

// ceiling returns the least T at or above a row of c, and whether it is equal. It is not ok if there is none.
type ceiling[T value] func(c table.Column, row int) (v T, equal, ok bool)

// satisfying returns the values v for which "v op c" holds. Only for "=" may c have more than one row.
func (d domain[T]) satisfying(op string, c *table.Column, ceiling ceiling[T]) (set edges[T]) {
	if op == "=" || op == "<>" {
		points := make([]T, 0, c.Len())
		for row := range c.Len() {
			if v, equal, _ := ceiling(*c, row); equal {
				points = append(points, v)
			}
		}
		set = d.points(points)
	} else {
		v, equal, ok := ceiling(*c, 0)
		if equal && (op == ">" || op == "<=") {
			v, ok = d.next(v)
		}
		if ok {
			set = edges[T]{v}
		}
	}
	if op[0] == '<' {
		return d.complement(set)
	}
	return set
}

func (d domain[T]) points(points []T) edges[T] {
	slices.Sort(points)
	points = slices.Compact(points)
	set := make(edges[T], 0, 2*len(points))
	for _, v := range points {
		if last := len(set) - 1; last >= 0 && set[last] == v {
			set = set[:last]
		} else {
			set = append(set, v)
		}
		if next, ok := d.next(v); ok {
			set = append(set, next)
		}
	}
	return set
}

func intCeiling(c table.Column, row int) (v int64, equal, ok bool) {
	if c.Type != table.Float {
		return c.Ints[row], true, true
	}
	up := max(math.Ceil(c.Floats[row]), -1<<63)
	return int64(up), up == c.Floats[row] && up < 1<<63, up < 1<<63
}

func floatCeiling(c table.Column, row int) (v float64, equal, ok bool) {
	if c.Type == table.Float {
		return c.Floats[row], true, true
	}
	v = float64(c.Ints[row])
	order := compareIntFloat(c.Ints[row], v)
	if order > 0 {
		v = nextFloat(v)
	}
	return v, order == 0, true
}

func textCeiling(c table.Column, row int) (v string, equal, ok bool) {
	return c.Texts[row], true, true
}

// merge returns the union of a and b, or else their intersection.
func (a edges[T]) merge(b edges[T], union bool) edges[T] {
	out := make(edges[T], 0, len(a)+len(b))
	for inA, inB := false, false; len(a)+len(b) > 0; {
		var v T
		if len(b) == 0 || len(a) > 0 && a[0] <= b[0] {
			v, a, inA = a[0], a[1:], !inA
		} else {
			v = b[0]
		}
		if len(b) > 0 && b[0] == v {
			b, inB = b[1:], !inB
		}
		if inside := inA && inB || union && (inA || inB); inside != (len(out)%2 == 1) {
			out = append(out, v)
		}
	}
	return out
}

// valueSet is a set of the values of one type, in the field that the type uses.
type valueSet struct {
	ints   edges[int64]
	floats edges[float64]
	texts  edges[string]
}

// setWhere returns the values v of a type for which "v op c" holds. Ints and floats mix exactly.
func setWhere(typ table.Type, op string, c *table.Column) valueSet {
	switch {
	case typ.InInts():
		return valueSet{ints: intDomain.satisfying(op, c, intCeiling)}
	case typ == table.Float:
		return valueSet{floats: floatDomain.satisfying(op, c, floatCeiling)}
	}
	return valueSet{texts: textDomain.satisfying(op, c, textCeiling)}
}

func (s valueSet) complement(typ table.Type) valueSet {
	switch {
	case typ.InInts():
		return valueSet{ints: intDomain.complement(s.ints)}
	case typ == table.Float:
		return valueSet{floats: floatDomain.complement(s.floats)}
	}
	return valueSet{texts: textDomain.complement(s.texts)}
}

// mergeSets merges by halves, so that a long list of sets does not take quadratic time.
func mergeSets(sets []valueSet, union bool) valueSet {
	if len(sets) == 1 {
		return sets[0]
	}
	a, b := mergeSets(sets[:len(sets)/2], union), mergeSets(sets[len(sets)/2:], union)
	return valueSet{a.ints.merge(b.ints, union), a.floats.merge(b.floats, union), a.texts.merge(b.texts, union)}
}
