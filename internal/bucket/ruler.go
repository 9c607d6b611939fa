package bucket

import (
	"math/bits"

	"github.com/pyro/pyro/table"
)

// firstMonday, 2000-01-03, begins a bucket of every fixed length.
const firstMonday = 10_959 * day

// ruler cuts wall time into equal lengths, numbered from zero. It divides by multiplying.
type ruler struct {
	length     int64
	origin     int64 // before every wall time
	reciprocal uint64
	shift      int
}

func newRuler(length int64) ruler {
	shift := bits.Len64(uint64(length - 1))
	// 2^(63+shift) / length, rounded up, gives exact quotients for dividends below 2^63.
	reciprocal, _ := bits.Div64(1<<shift>>1, 1<<63<<shift, uint64(length))
	const earliest = table.MinTime - week
	origin := firstMonday - ((firstMonday-earliest)/length+1)*length
	return ruler{length, origin, reciprocal + 1, shift}
}

func (r ruler) number(wall int64) int64 {
	high, _ := bits.Mul64(uint64(wall-r.origin)<<1, r.reciprocal)
	return int64(high >> (r.shift & 63))
}

func (r ruler) start(number int64) int64 { return r.origin + number*r.length }

// numbers sets dst to the numbers of times at one offset, plus extra.
func (r ruler) numbers(dst, times []int64, offset, extra int64) {
	dst = dst[:len(times)]
	for i, t := range times {
		dst[i] = r.number(t+offset) + extra
	}
}
