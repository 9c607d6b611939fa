package group

import (
	"cmp"
	"math"
	"slices"

	"github.com/pyro/pyro/table"
)

// pairs is an index of tuples of a group and a word.
type pairs = index

// distinct counts values exactly.
type distinct struct {
	counter
	pairs    pairs
	texts    *interner
	interned bool
	words    []int64
}

func (a *distinct) grow(groups int) int { return a.counter.grow(groups) + a.pairs.size() }

func (a *distinct) see(group uint32, word int64) {
	before := a.pairs.len
	a.pairs.number([]int64{int64(group), word})
	a.of[group] += int64(a.pairs.len - before)
}

func (a *distinct) add(groups []uint32, values *table.Column) {
	setWords(resize(&a.words, len(groups)), values, a.texts.numberAll)
	for i, word := range a.words {
		a.see(groups[i], word)
	}
}

func (a *distinct) merge(other accumulator, groups []uint32, texts []int64) {
	for pair := range slices.Chunk(other.(*distinct).pairs.tuples, 2) {
		word := pair[1]
		if a.interned {
			word = texts[word]
		}
		a.see(groups[pair[0]], word)
	}
}

// mostExactValues is the most distinct values of a group whose percentiles are exact.
const mostExactValues = 8192

// percentile counts how often each group has each value. Once a group has too many,
// its values are rounded, which bounds its memory and its error.
type percentile struct {
	states[int] // distinct values
	fraction    float64
	pairs       pairs
	counts      []int64 // of each pair
	floats      []float64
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

func (a *percentile) see(group int64, v float64, count int64) {
	number := a.pairs.number([]int64{group, int64(math.Float64bits(a.counted(group, v)))})
	if int(number) == len(a.counts) {
		a.counts = append(a.counts, 0)
		a.of[group]++
	}
	a.counts[number] += count
}

func (a *percentile) add(groups []uint32, values *table.Column) {
	for i, v := range asFloats(&a.floats, values) {
		a.see(int64(groups[i]), v, 1)
	}
}

func (a *percentile) tally(number int) tally {
	pair := a.pairs.at(number)
	return tally{pair[0], a.counts[number], math.Float64frombits(uint64(pair[1]))}
}

func (a *percentile) merge(other accumulator, groups []uint32, _ []int64) {
	from := other.(*percentile)
	for number := range from.counts {
		t := from.tally(number)
		a.see(int64(groups[t.group]), t.value, t.count)
	}
}

func (a *percentile) result(dst *table.Column) error {
	tallies := make([]tally, len(a.counts))
	for number := range tallies {
		// Rounding the first values too makes the result the same in whatever order rows come.
		t := a.tally(number)
		tallies[number] = tally{t.group, t.count, a.counted(t.group, t.value)}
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
