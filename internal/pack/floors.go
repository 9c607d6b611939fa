package pack

import "math"

// Floors sets dst[i] to the floor of values[i] * scale, as long as that product is within sure of the middle between
// two whole numbers, and returns how many it has set. The two may be the same memory. Products must be within ±2⁵¹.
func Floors(dst []int64, values []float64, scale, sure float64) int {
	done := floors(dst[:len(values)], values, scale, sure)
	return done + floorsPortable(dst[done:], values[done:], scale, sure)
}

func floorsPortable(dst []int64, values []float64, scale, sure float64) int {
	// Adding this rounds a float to a whole number in its low bits, which is quicker than Floor and a conversion.
	const rounder = 0x1.8p52
	dst = dst[:len(values)]
	for i, v := range values {
		lowered := float64(v*scale) - 0.5
		shifted := lowered + rounder
		if math.Abs(lowered-(shifted-rounder)) > sure {
			return i
		}
		dst[i] = int64(math.Float64bits(shifted) - math.Float64bits(rounder))
	}
	return len(values)
}
