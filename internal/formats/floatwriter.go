package formats

import (
	"math"
	"strconv"
)

// AppendFloat appends the shortest decimal that reads back as value. Large values take an
// exponent, since their digits written out would read back as another whole number.
func AppendFloat(dst []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case size < 1e9 && size > 0 && float64(int64(size*1e6+0.5))/1e6 == size:
		return appendMillionths(dst, value < 0, uint64(size*1e6+0.5))
	case size < 1e15 && (size >= 1e-6 || size == 0):
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	case math.IsInf(value, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(value, -1):
		return append(dst, "-Infinity"...)
	}
	return strconv.AppendFloat(dst, value, 'e', -1, 64)
}

// appendMillionths is a short cut for most stored numbers. A decimal of up to fifteen digits
// that reads back as a float is the shortest that does.
func appendMillionths(dst []byte, negative bool, millionths uint64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	dst = strconv.AppendUint(dst, millionths/1e6, 10)
	rest := uint32(millionths % 1e6)
	if rest == 0 {
		return dst
	}
	a, b, c := byte(rest/10000), byte(rest/100%100), byte(rest%100)
	dst = append(dst, '.', '0'+a/10, '0'+a%10, '0'+b/10, '0'+b%10, '0'+c/10, '0'+c%10)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}
