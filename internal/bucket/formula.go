package bucket

import (
	"math"

	"github.com/pyro/pyro/internal/pack"
)

// Formula numbers strips as an expression does: floor(degrees * Times / Over + Plus), in just that float arithmetic.
// Times and Over are positive, so the number rises with the degrees.
type Formula struct {
	Times, Over, Plus float64
	// Rounds takes the nearest whole number, or of two the even one, in place of the floor.
	Rounds bool
	// Value gives what the expression makes of a number. It must rise strictly.
	Value func(number float64) float64
}

// Grid returns the formula's grid, or nil if its numbers are too large to be exact.
func (f *Formula) Grid() *Grid {
	if max(math.Abs(f.whole(-180)), math.Abs(f.whole(180))) > 1<<40 {
		return nil
	}
	return &Grid{formula: f}
}

func (f *Formula) whole(degrees float64) float64 {
	cells := float64(degrees*f.Times/f.Over) + f.Plus // the conversion forbids a fused operation
	if f.Rounds {
		return math.RoundToEven(cells)
	}
	return math.Floor(cells)
}

// edge returns the least degrees that have a number or a higher one. It searches outward from where exact arithmetic would put them.
func (f *Formula) edge(number int64) float64 {
	wanted := float64(number)
	cells := wanted - f.Plus
	if f.Rounds {
		cells -= 0.5
	}
	reaches := func(rank int64) bool { return f.whole(pack.Unordered(rank)) >= wanted }
	high, farthest := pack.Ordered(cells*f.Over/f.Times), pack.Ordered(math.MaxFloat64)
	low := high - 1
	for step := int64(1); !reaches(high); step = min(2*step, 1<<60) {
		low, high = high, min(high, farthest-step)+step
	}
	for step := int64(1); reaches(low); step = min(2*step, 1<<60) {
		low, high = max(low, step-farthest)-step, low
	}
	for low+1 < high {
		if middle := low + (high-low)/2; reaches(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return pack.Unordered(high)
}
