package group

import (
	"cmp"
	"math"
	"slices"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/table"
)

// pairs numbers each group's values.
type pairs struct {
	index
	groups, words []int64
	numbers       []uint32
}

// see numbers the pairs of groups and words, and counts the new ones for their groups.
func (p *pairs) see(groups []uint32, counts []int64) {
	resize(&p.groups, len(groups))
	for i, group := range groups {
		p.groups[i] = int64(group)
	}
	known := p.len
	p.width = 2
	p.numberAll(resize(&p.numbers, len(groups)), [][]int64{p.groups, p.words})
	for ; known < p.len; known++ {
		counts[p.at(known)[0]]++
	}
}

// each passes on all pairs in batches, with their groups renumbered, and the number of each batch's first.
func (p *pairs) each(renumbered []uint32, use func(first int, groups []uint32, words []int64)) {
	const batch = 2048
	for first := 0; first < p.len; first += batch {
		n := min(batch, p.len-first)
		groups, words := resize(&p.numbers, n), resize(&p.words, n)
		for i := range n {
			pair := p.at(first + i)
			groups[i], words[i] = renumbered[pair[0]], pair[1]
		}
		use(first, groups, words)
	}
}

// distinct counts values exactly.
type distinct struct {
	counter
	pairs    pairs
	texts    *interner
	interned bool
}

func (a *distinct) grow(groups int) int { return a.counter.grow(groups) + a.pairs.size() }

func (a *distinct) add(groups []uint32, values *table.Column) {
	setWords(resize(&a.pairs.words, len(groups)), values, a.texts.numberAll)
	a.pairs.see(groups, a.of)
}

func (a *distinct) merge(other accumulator, groups []uint32, texts []int64) {
	other.(*distinct).pairs.each(groups, func(_ int, groups []uint32, words []int64) {
		for i := 0; i < len(words) && a.interned; i++ {
			words[i] = texts[words[i]]
		}
		a.pairs.words = words
		a.pairs.see(groups, a.of)
	})
}

// mostExactValues is the most distinct values of a group whose percentiles are exact.
const mostExactValues = 8192

// percentile counts how often each group has each value. Once a group has too many,
// its values are rounded, which bounds its memory and its error.
type percentile struct {
	states[int64] // distinct values
	fraction      float64
	pairs         pairs
	counts        []int64 // of each pair
	floats        []float64
}

type tally struct {
	group, count int64
	value        float64
}

func (a *percentile) grow(groups int) int {
	const tallyBytes = 24
	return a.states.grow(groups) + a.pairs.size() + 8*cap(a.counts) + tallyBytes*a.pairs.len
}

// counted returns the value under which a group counts v. Rounding to 11 bits changes it by 0.05% at most.
func (a *percentile) counted(group int64, v float64) float64 {
	const dropped = 52 - 10
	if a.of[group] <= mostExactValues || math.Abs(v) > math.MaxFloat64/2 {
		return v
	}
	return math.Float64frombits((math.Float64bits(v) + 1<<(dropped-1)) >> dropped << dropped)
}

// see numbers the values of some groups.
func (a *percentile) see(groups []uint32, values []float64) []uint32 {
	words := resize(&a.pairs.words, len(groups))
	for i, v := range values {
		words[i] = int64(math.Float64bits(a.counted(int64(groups[i]), v)))
	}
	a.pairs.see(groups, a.of)
	a.counts = append(a.counts, make([]int64, a.pairs.len-len(a.counts))...)
	return a.pairs.numbers
}

func (a *percentile) add(groups []uint32, values *table.Column) {
	for _, number := range a.see(groups, asFloats(&a.floats, values)) {
		a.counts[number]++
	}
}

func (a *percentile) merge(other accumulator, groups []uint32, _ []int64) {
	from := other.(*percentile)
	from.pairs.each(groups, func(first int, groups []uint32, words []int64) {
		for i, number := range a.see(groups, pack.AsFloats(words)) {
			a.counts[number] += from.counts[first+i]
		}
	})
}

func (a *percentile) result(dst *table.Column) error {
	tallies := make([]tally, len(a.counts))
	for number := range tallies {
		// Rounding the first values too makes the result the same in whatever order rows come.
		pair := a.pairs.at(number)
		tallies[number] = tally{pair[0], a.counts[number], a.counted(pair[0], math.Float64frombits(uint64(pair[1])))}
	}
	slices.SortFunc(tallies, func(a, b tally) int { return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.value, b.value)) })
	for _, n := range a.of {
		if figure := interpolate(tallies[:n], a.fraction); math.IsNaN(figure) {
			dst.AppendNulls(1)
		} else {
			dst.Floats = append(dst.Floats, figure)
		}
		tallies = tallies[n:]
	}
	return nil
}

// interpolate returns the value at a fraction of the way through sorted tallies, or NaN.
func interpolate(tallies []tally, fraction float64) float64 {
	total := int64(0)
	for _, t := range tallies {
		total += t.count
	}
	whole, part := math.Modf(fraction * float64(total-1))
	rank := int64(whole)
	for i, t := range tallies {
		if rank -= t.count; rank < -1 || rank == -1 && (part == 0 || tallies[i+1].value == t.value) {
			return t.value
		} else if rank == -1 {
			return t.value*(1-part) + tallies[i+1].value*part
		}
	}
	return math.NaN()
}
