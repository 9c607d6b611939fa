package formats

import (
	"encoding/binary"
	"math/bits"
)

// short is a text of up to eight bytes as one word, with the last byte highest, zeros before
// the first, and each digit as its value. The length of a number is hard to predict, so working
// on the word is much faster than a loop over the bytes.
type short uint64

// isShort reports whether text can be loaded. A cell always has the spare capacity.
func isShort(text []byte) bool { return uint(len(text)-1) < 8 && cap(text) >= 8 }

func loadShort(text []byte) short {
	return short(binary.LittleEndian.Uint64(text[:8])^eachByte*'0') << ((64 - 8*uint(len(text))) & 63)
}

// others returns a word with a 1 in each byte that is not a digit.
func (s short) others() short { return (s + eachByte*(0x80-10) | s) & highBits >> 7 }

// hasOnly reports whether there is nothing but digits and at most one mark.
func (s short) hasOnly(others short, mark byte) bool {
	return others&(others-1)|(s&(others*0xff)^others*short(mark^'0')) == 0
}

// without closes the gap of the one other byte, if there is one.
func (s short) without(other short) short {
	before := other - min(other, 1)
	return s&^(before|other*0xff) | s&before<<8
}

func digitsAfter(other short) int { return ^bits.TrailingZeros64(uint64(other)|1<<56) >> 3 & 7 }

// value joins the digits into pairs, then fours, then one number.
func (s short) value() int64 {
	s = s * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	s = s * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(s * (10000<<32 + 1) >> 32)
}

// startsPlainly reports whether a short text starts with a digit that is not padding.
func startsPlainly(text []byte) bool {
	first, second := uint(text[0]-'0'), uint(text[:2][1]-'0')
	// In one comparison, as zeros come at random: a first digit above 0, or no second one.
	return first <= 9 && first|(second+246)>>8|uint(len(text)-2)>>8 != 0
}
