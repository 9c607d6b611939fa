package segment

import (
	"math/bits"
	"slices"
)

// ByTime divides rows among segments, and returns each one's rows in time order.
// A few rows far from the others' times, late or from a wild clock, get a segment of their
// own, so that they do not make every query of those times look into the large one.
func ByTime(times []int64) [][]uint32 {
	const leastRows = 1000
	order := timeOrder(times)
	if len(order) < leastRows {
		return [][]uint32{order}
	}
	early, late := times[order[len(order)/10]], times[order[len(order)-1-len(order)/10]]
	const day = 24 * 3600e6
	reach := max(2*(late-early), day)
	search := func(target int64) int {
		i, _ := slices.BinarySearchFunc(order, target, func(row uint32, t int64) int {
			if times[row] < t {
				return -1
			}
			return 1
		})
		return i
	}
	from, to := search(early-reach), search(late+reach)
	if to-from == len(order) {
		return [][]uint32{order}
	}
	return [][]uint32{order[from:to], slices.Concat(order[:from], order[to:])}
}

// timeOrder is a stable radix sort of row numbers.
func timeOrder(times []int64) []uint32 {
	order := make([]uint32, len(times))
	for i := range order {
		order[i] = uint32(i)
	}
	if slices.IsSorted(times) {
		return order
	}
	const digitBits = 11
	first, varying := slices.Min(times), uint64(0)
	for _, t := range times {
		varying |= uint64(t - first)
	}
	spare := make([]uint32, len(order))
	for shift := bits.TrailingZeros64(varying); shift < bits.Len64(varying); shift += digitBits {
		digit := func(t int64) uint64 { return uint64(t-first) >> (shift & 63) & (1<<digitBits - 1) }
		var starts [1<<digitBits + 1]uint32
		for _, t := range times {
			starts[digit(t)+1]++
		}
		for i := range 1 << digitBits {
			starts[i+1] += starts[i]
		}
		for _, row := range order {
			next := &starts[digit(times[row])]
			spare[*next] = row
			*next++
		}
		order, spare = spare, order
	}
	return order
}
