package segment

import (
	"math"
	"math/bits"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/table"
)

// The chunks of a column's page of statistics, which has a row for each block.
// They describe the values that are not null; for floats, the integers are the floats' bits.
const (
	statNulls = iota
	statMin
	statMax
	statSum     // of integers, the low 64 bits
	statSumHigh // of integers, the high 64 bits
	statsChunks
)

type blockStats [statsChunks]int64

func statsOf(c *table.Column) blockStats {
	switch {
	case c.Type == table.Float:
		return floatStats(c.Floats, c.Nulls)
	case c.Type.InInts():
		return intStats(c.Ints, c.Nulls)
	}
	return nullStats(c.Nulls)
}

func nullStats(nulls []bool) (s blockStats) {
	for _, null := range nulls {
		if null {
			s[statNulls]++
		}
	}
	return s
}

func intStats(values []int64, nulls []bool) blockStats {
	s := nullStats(nulls)
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	var sum, carry uint64
	for i, v := range values {
		if len(nulls) == 0 || !nulls[i] {
			low, high = min(low, v), max(high, v)
			sum, carry = bits.Add64(sum, uint64(v), 0)
			s[statSumHigh] += v>>63 + int64(carry)
		}
	}
	if low <= high {
		s[statMin], s[statMax], s[statSum] = low, high, int64(sum)
	}
	return s
}

func floatStats(values []float64, nulls []bool) blockStats {
	s := nullStats(nulls)
	low, high, sum := math.Inf(1), math.Inf(-1), 0.0
	for i, v := range values {
		if len(nulls) == 0 || !nulls[i] {
			// Unlike min and max, these pay nothing for NaN, which is never stored.
			if v < low {
				low = v
			}
			if v > high {
				high = v
			}
			sum += v
		}
	}
	if math.IsNaN(sum) {
		sum = math.NaN() // processors differ in the NaN that opposite infinities make
	}
	if low <= high {
		copy(s[statMin:], pack.AsInts([]float64{low, high, sum}))
	}
	return s
}

func appendStatsPage(dst []byte, stats []blockStats) []byte {
	var encoder pack.Encoder
	var chunks [statsChunks][]byte
	values := make([]int64, len(stats))
	for stat := range chunks {
		for b := range stats {
			values[b] = stats[b][stat]
		}
		chunks[stat] = encoder.AppendInts(nil, values, nil)
	}
	return pack.AppendPage(dst, chunks[:]...)
}
