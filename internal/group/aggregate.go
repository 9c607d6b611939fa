package group

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"unsafe"

	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Function is a kind of aggregate.
type Function uint8

// The functions. Those up to Max can be worked out from digests.
const (
	Count Function = iota
	Sum
	Mean
	Min
	Max
	Deviation
	Distinct
	Percentile
)

// Aggregate is a figure about each group's values, leaving out nulls.
type Aggregate struct {
	Name     string
	Function Function
	Of       *eval.Expr // nil for a count of rows
	Fraction float64    // of a percentile
}

// Type returns the type of the figure.
func (a *Aggregate) Type() table.Type {
	switch a.Function {
	case Count, Distinct:
		return table.Int
	case Sum, Min, Max:
		return a.Of.Type()
	}
	return table.Float
}

// accumulator holds one aggregate's state for every group.
type accumulator interface {
	portable
	// grow makes room for so many groups, and returns the bytes held.
	grow(groups int) int
	// add takes a value, which is not null, for each of the groups listed.
	add(groups []uint32, values *table.Column)
	// merge takes in another of its kind, given the numbers that its groups and texts have here.
	merge(other accumulator, groups []uint32, texts []int64)
	// result appends each group's figure.
	result(dst *table.Column) error
}

// digester is an accumulator that can take a block's values without seeing them.
type digester interface {
	digest(group uint32, d *scan.Digest)
}

func (a *Aggregate) newAccumulator(texts *interner) accumulator {
	switch a.Function {
	case Count:
		return &counter{}
	case Distinct:
		return &distinct{texts: texts, interned: a.Of.Type().InTexts()}
	case Percentile:
		return &percentile{fraction: a.Fraction}
	case Deviation:
		return &deviation{}
	case Sum, Mean:
		if a.Of.Type() == table.Int {
			return &intSum{mean: a.Function == Mean}
		}
		return &floatSum{mean: a.Function == Mean}
	}
	switch t := a.Of.Type(); {
	case t == table.Float:
		return &extreme[float64]{greatest: a.Function == Max, values: func(c *table.Column) *[]float64 { return &c.Floats }}
	case t.InTexts():
		return &extreme[string]{greatest: a.Function == Max, values: func(c *table.Column) *[]string { return &c.Texts }}
	}
	return &extreme[int64]{greatest: a.Function == Max, values: func(c *table.Column) *[]int64 { return &c.Ints }}
}

// states is a state for each group.
type states[T any] struct{ of []T }

func (s *states[T]) grow(groups int) int {
	s.of = append(s.of, make([]T, groups-len(s.of))...)
	return cap(s.of) * int(unsafe.Sizeof(s.of[0]))
}

type counter struct{ states[int64] }

func (a *counter) add(groups []uint32, _ *table.Column) {
	counts := a.of
	if len(counts) == 1 {
		counts[0] += int64(len(groups))
		return
	}
	for _, group := range groups {
		counts[group]++
	}
}

func (a *counter) digest(group uint32, d *scan.Digest) { a.of[group] += d.Count }

func (a *counter) merge(other accumulator, groups []uint32, _ []int64) {
	for i, n := range other.(*counter).of {
		a.of[groups[i]] += n
	}
}

func (a *counter) result(dst *table.Column) error {
	dst.Ints = a.of
	return nil
}

var errNotFinite = errors.New("overflows a float, or takes in an infinity")

// appendFigure appends a float, or null unless there are rows enough for it.
func appendFigure(dst *table.Column, v float64, enough bool) error {
	if !enough {
		dst.AppendNulls(1)
		return nil
	}
	if dst.Floats = append(dst.Floats, v); math.IsInf(v, 0) || math.IsNaN(v) {
		return errNotFinite
	}
	return nil
}

// extreme keeps the least or the greatest value.
type extreme[T cmp.Ordered] struct {
	states[best[T]]
	greatest  bool
	values    func(*table.Column) *[]T
	textBytes int
}

type best[T any] struct {
	value T
	set   bool
}

func (a *extreme[T]) grow(groups int) int { return a.states.grow(groups) + a.textBytes }

func (a *extreme[T]) offer(group uint32, v T) {
	b := &a.of[group]
	if b.set && (a.greatest && v <= b.value || !a.greatest && v >= b.value) {
		return
	}
	if text, ok := any(&b.value).(*string); ok {
		a.textBytes -= len(*text)
		*b = best[T]{v, true}
		*text = strings.Clone(*text) // it may be a slice of a whole page
		a.textBytes += len(*text)
		return
	}
	*b = best[T]{v, true}
}

func (a *extreme[T]) add(groups []uint32, values *table.Column) {
	for i, v := range *a.values(values) {
		a.offer(groups[i], v)
	}
}

func (a *extreme[T]) digest(group uint32, d *scan.Digest) {
	switch a := any(a).(type) {
	case *extreme[int64]:
		a.offer(group, d.Ints.Low)
		a.offer(group, d.Ints.High)
	case *extreme[float64]:
		a.offer(group, d.Floats.Low)
		a.offer(group, d.Floats.High)
	}
}

func (a *extreme[T]) merge(other accumulator, groups []uint32, _ []int64) {
	for i, b := range other.(*extreme[T]).of {
		if b.set {
			a.offer(groups[i], b.value)
		}
	}
}

func (a *extreme[T]) result(dst *table.Column) error {
	values := a.values(dst)
	for _, b := range a.of {
		if b.set {
			*values = append(*values, b.value)
		} else {
			dst.AppendNulls(1)
		}
	}
	return nil
}
