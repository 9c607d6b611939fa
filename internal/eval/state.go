package eval

import (
	"slices"
	"sync"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// State is one goroutine's memory for evaluating. Its zero value is ready to use.
type State struct {
	// A node's operands are freed once it has its result, so memory follows depth and not length.
	stack []*buffer
	top   int

	rows *table.Batch
	n    int
	// skip is nil, or lists the rows whose value no longer matters, like those that a guard has turned away.
	skip     []bool
	bindings []binding
	err      error

	offsets   []uint16
	times     *formats.TimeParser
	timesZone *time.Location
}

// Reset frees all results for reuse.
func (st *State) Reset() { st.top = 0 }

var states = sync.Pool{New: func() any { return new(State) }}

func (st *State) recycle() {
	for _, b := range st.stack {
		clear(b.Texts) // they may hold on to cached pages
	}
	st.Reset()
	states.Put(st)
}

type buffer struct{ table.Column }

func (b *buffer) allNull(n int) *table.Column {
	b.Nulls = zeros(b.Nulls, n)
	fill(b.Nulls, true)
	return &b.Column
}

// take returns a column of zeros without nulls.
func (st *State) take(typ table.Type) *buffer {
	if st.top == len(st.stack) {
		st.stack = append(st.stack, new(buffer))
	}
	b := st.stack[st.top]
	st.top++
	b.Reset()
	switch b.Type = typ; {
	case typ.InInts():
		b.Ints = zeros(b.Ints, st.n)
	case typ.InTexts():
		b.Texts = zeros(b.Texts, st.n)
	case typ == table.Float:
		b.Floats = zeros(b.Floats, st.n)
	}
	return b
}

// copyOfSkip returns st.skip with an entry for each row.
func (st *State) copyOfSkip() []bool {
	b := st.take(table.Untyped)
	b.Nulls = zeros(b.Nulls, st.n)
	copy(b.Nulls, st.skip)
	return b.Nulls
}

// keepOnly frees what was taken since the top was at mark, except for c.
func (st *State) keepOnly(mark int, c *table.Column) *table.Column {
	for i := mark; i < st.top; i++ {
		if &st.stack[i].Column == c {
			st.stack[mark], st.stack[i] = st.stack[i], st.stack[mark]
			mark++
			break
		}
	}
	st.top = mark
	return c
}

// timeParser keeps its last parser, because one for a zone is costly to make.
func (st *State) timeParser(zone *time.Location) *formats.TimeParser {
	if st.times == nil || st.timesZone != zone {
		st.times, st.timesZone = formats.NewTimeParser(zone), zone
	}
	return st.times
}

type value interface{ int64 | float64 | string }

// values returns the slice of c that holds Ts.
func values[T value](c *table.Column) (slice []T) {
	switch p := any(&slice).(type) {
	case *[]int64:
		*p = c.Ints
	case *[]float64:
		*p = c.Floats
	case *[]string:
		*p = c.Texts
	}
	return slice
}

func zeros[T any](slice []T, n int) []T {
	slice = slices.Grow(slice[:0], n)[:n]
	clear(slice)
	return slice
}

func fill[T any](slice []T, v T) {
	for i := range slice {
		slice[i] = v
	}
}

// bit compiles to a flag instruction, so that tests can be combined without branches.
func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// addNulls makes null the listed rows of c.
func addNulls(c *table.Column, nulls []bool) {
	if len(c.Nulls) == 0 {
		c.Nulls = append(c.Nulls, nulls...)
		return
	}
	all := c.Nulls[:len(nulls)]
	for i, null := range nulls {
		all[i] = bit(all[i])|bit(null) != 0
	}
}

func setNull(c *table.Column, row int) {
	c.PadNulls(c.Len())
	c.Nulls[row] = true
}

// tidy gives a computed column one spelling of null.
func tidy(c *table.Column) *table.Column {
	for i, v := range c.Floats {
		if v != v {
			setNull(c, i)
		}
	}
	if !slices.Contains(c.Nulls, true) {
		c.Nulls = c.Nulls[:0]
		return c
	}
	for i, ints, nulls := 0, c.Ints, c.Nulls[:len(c.Ints)]; i < len(ints); i++ {
		ints[i] &= bit(nulls[i]) - 1
	}
	zeroNulls(c.Floats, c.Nulls)
	zeroNulls(c.Texts, c.Nulls)
	return c
}

func zeroNulls[T value](slice []T, nulls []bool) {
	var zero T
	for i := range slice {
		if nulls[i] {
			slice[i] = zero
		}
	}
}
