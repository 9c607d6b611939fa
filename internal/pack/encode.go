package pack

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Encoder encodes chunks, and keeps its memory between them. The zero value is ready to use.
type Encoder struct {
	scaled, corrections []int64
}

// AppendInts appends a chunk of one or more values, its header and then its data, for
// [AppendPage]. nulls is empty or as long as values; null rows of values are overwritten.
func (e *Encoder) AppendInts(dst []byte, values []int64, nulls []bool) []byte {
	fillNulls(values, nulls)
	return appendChunk(dst, values, 0, nil, nulls)
}

// AppendFloats is AppendInts for floats, none of which is NaN.
func (e *Encoder) AppendFloats(dst []byte, values []float64, nulls []bool) []byte {
	fillNulls(values, nulls)
	e.scaled = slices.Grow(e.scaled[:0], len(values))[:len(values)]
	e.corrections = slices.Grow(e.corrections[:0], len(values))[:len(values)]
	exponent := 0
	for exponent < len(powers) && !e.scale(values, powers[exponent]) {
		exponent++
	}
	if exponent == len(powers) {
		exponent = asBits
		for i, v := range values {
			e.scaled[i] = Ordered(v)
			e.corrections[i] = correction(v, Unordered(e.scaled[i])) // only -0 needs one
		}
	}
	corrections := e.corrections
	if !slices.ContainsFunc(corrections, func(by int64) bool { return by != 0 }) {
		corrections = nil
	}
	return appendChunk(dst, e.scaled, byte(exponent), corrections, nulls)
}

// scale tries the values as decimals. Arithmetic in other programs leaves many a few last places off.
func (e *Encoder) scale(values []float64, power float64) bool {
	const tolerance = 4
	scaled, corrections := e.scaled[:len(values)], e.corrections[:len(values)]
	for i, v := range values {
		rounded := math.RoundToEven(v * power)
		if math.Abs(rounded) > maxScaled {
			return false
		}
		scaled[i] = int64(rounded)
		corrections[i] = correction(v, float64(scaled[i])/power)
		if uint64(corrections[i]+tolerance) > 2*tolerance && v != 0 {
			return false
		}
	}
	return true
}

// fillNulls gives null rows a value that does not widen the chunk.
func fillNulls[T any](values []T, nulls []bool) {
	if first := slices.Index(nulls, false); first >= 0 {
		for i, null := range nulls {
			if null {
				values[i] = values[first]
			}
		}
	}
}

func appendChunk(dst []byte, values []int64, exponent byte, corrections []int64, nulls []bool) []byte {
	start := len(dst)
	base, step, width := frame(values)
	dst = binary.LittleEndian.AppendUint64(dst, base)
	dst = binary.LittleEndian.AppendUint64(dst, step)
	dst = append(dst, 0, 0, 0, 0, width, exponent, 0, 0)
	dst = appendPacked(dst, values, base, step, width)
	if corrections != nil {
		base, step, width = frame(corrections)
		dst[start+atFlags] |= hasCorrections
		dst[start+atCorrectionWidth] = width
		dst = binary.LittleEndian.AppendUint64(dst, base)
		dst = binary.LittleEndian.AppendUint64(dst, step)
		dst = appendPacked(dst, corrections, base, step, width)
	}
	if slices.Contains(nulls, true) {
		dst[start+atFlags] |= hasNulls
		bitmap := len(dst)
		dst = append(dst, make([]byte, packedSize(len(nulls), 1))...)
		for i, null := range nulls {
			if null {
				dst[bitmap+i>>3] |= 1 << (i & 7)
			}
		}
	}
	return dst
}

// frame finds the base, step and width that hold the values.
func frame(values []int64) (base, step uint64, width byte) {
	low, high := values[0], values[0]
	for _, v := range values {
		low, high = min(low, v), max(high, v)
	}
	if low == high {
		return uint64(low), 1, 0
	}
	step = uint64(high - low)
	for _, v := range values {
		for rest := uint64(v-low) % step; rest != 0; {
			step, rest = rest, step%rest
		}
		if step == 1 {
			break
		}
	}
	if width = byte(bits.Len64(uint64(high-low) / step)); width > maxLoadWidth {
		width = 64
	}
	return uint64(low), step, width
}

func appendPacked(dst []byte, values []int64, base, step uint64, width byte) []byte {
	if width == 0 {
		return dst
	}
	end := len(dst) + packedSize(len(values), width)
	shift, inverse := exactDivisor(step)
	var word uint64
	var used uint
	for _, v := range values {
		raw := (uint64(v) - base) >> shift * inverse
		word |= raw << (used & 63)
		if used += uint(width); used >= 64 {
			dst = binary.LittleEndian.AppendUint64(dst, word)
			used -= 64
			word = raw >> (uint(width) - used)
		}
	}
	return binary.LittleEndian.AppendUint64(dst, word)[:end]
}

// exactDivisor turns the division of step's multiples into a shift and a multiplication,
// by Newton's iteration for the inverse of step's odd part modulo 2⁶⁴.
func exactDivisor(step uint64) (shift uint, inverse uint64) {
	shift = uint(bits.TrailingZeros64(step)) & 63
	odd := step >> shift
	inverse = odd
	for range 5 {
		inverse *= 2 - odd*inverse
	}
	return shift, inverse
}

// AppendPage joins encoded chunks of the same rows into a page.
func AppendPage(dst []byte, chunks ...[]byte) []byte {
	offset := len(chunks) * HeaderSize
	for i, chunk := range chunks {
		dst = append(dst, chunk[:HeaderSize]...)
		binary.LittleEndian.PutUint32(dst[len(dst)-HeaderSize+atOffset:], uint32(offset-i*HeaderSize))
		offset += len(chunk) - HeaderSize
	}
	for _, chunk := range chunks {
		dst = append(dst, chunk[HeaderSize:]...)
	}
	return dst
}
