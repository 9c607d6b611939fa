package pack

import (
	"math"
	"unsafe"
)

// maxScaled bounds a decimal's integer, so that neighbouring integers are distinct floats
// even after a correction.
const maxScaled = 1 << 48

var powers = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// Ordered maps floats to integers of the same order. It keeps their trailing zero bits.
func Ordered(v float64) int64 {
	bits := int64(math.Float64bits(v))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

// Unordered undoes Ordered, but for the sign of zero.
func Unordered(v int64) float64 {
	sign := v >> 63
	return math.Float64frombits(uint64((v^sign)-sign) | uint64(sign)<<63)
}

// correction returns what must be added to the bits of near to give v.
func correction(v, near float64) int64 { return int64(math.Float64bits(v) - math.Float64bits(near)) }

func correct(near float64, by int64) float64 {
	return math.Float64frombits(math.Float64bits(near) + uint64(by))
}

// AsInts returns the memory of floats as integers, so that they can be decoded in place.
func AsInts(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}

// AsFloats is the reverse of AsInts.
func AsFloats(ints []int64) []float64 {
	return unsafe.Slice((*float64)(unsafe.Pointer(unsafe.SliceData(ints))), len(ints))
}
