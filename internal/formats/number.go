package formats

import (
	"bytes"
	"math"
	"strconv"

	"github.com/pyro/pyro/table"
)

// NumberForm says how a number is written.
type NumberForm uint8

// The forms of number. Each has one of the first three, and may be Padded as well.
const (
	Integer NumberForm = 1 << iota // a whole number that both int64 and float64 hold
	// LargeInteger is a whole number that an int64 holds, but a float64 would change.
	LargeInteger
	Fraction // a number with a decimal mark or an exponent, or an infinity
	// Padded is a number with zeros or a plus sign in front, like 007 or +4930: likely a code.
	Padded

	NotNumber NumberForm = 0 // anything else, including a whole number beyond int64 and a code like 12E3
)

const (
	maxDigits      = 19 // that a uint64 always holds
	maxExactDigits = 15 // that a float64 always holds
)

var powersOfTen = [...]float64{
	1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

// decimal is ±mantissa × 10^exponent. It has few enough fields to live in registers.
type decimal struct {
	mantissa uint64 // meaningless beyond maxDigits
	digits   int    // 0 if the text is no number
	exponent int
	flags    uint8
}

const (
	negative = 1 << iota
	hasMark
	hasExponent
)

func isDigit(c byte) bool { return c-'0' <= 9 }

func scanDecimal(text []byte, mark byte) (d decimal) {
	i := 0
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if i++; text[0] == '-' {
			d.flags = negative
		}
	}
	start := i
	for ; i < len(text) && isDigit(text[i]); i++ {
		d.mantissa = d.mantissa*10 + uint64(text[i]-'0')
	}
	d.digits = i - start
	if i < len(text) && text[i] == mark {
		i++
		for start = i; i < len(text) && isDigit(text[i]); i++ {
			d.mantissa = d.mantissa*10 + uint64(text[i]-'0')
		}
		d.digits, d.exponent, d.flags = d.digits+i-start, start-i, d.flags|hasMark
	}
	if i == len(text) {
		return d
	}
	if d.digits == 0 || text[i]|0x20 != 'e' || len(text)-i > len("e-0000") {
		return decimal{}
	}
	power, err := strconv.Atoi(string(text[i+1:]))
	if err != nil {
		return decimal{}
	}
	d.exponent, d.flags = d.exponent+power, d.flags|hasExponent
	return d
}

func (d decimal) isWhole() bool { return d.digits > 0 && d.flags&(hasMark|hasExponent) == 0 }

// ParseInt reads a whole number.
func ParseInt(text []byte) (value int64, ok bool) {
	if isShort(text) {
		if word := loadShort(text); word.others() == 0 {
			return word.value(), true
		}
	}
	d := scanDecimal(text, '.')
	switch {
	case !d.isWhole():
		return 0, false
	case d.digits >= maxDigits:
		value, err := strconv.ParseInt(string(text), 10, 64)
		return value, err == nil
	case d.flags&negative != 0:
		return -int64(d.mantissa), true
	}
	return int64(d.mantissa), true
}

// ParseFloat reads a number whose decimal mark is mark, rounding as strconv does.
// It refuses a whole number that a float would change, and any number too large for one.
func ParseFloat(text []byte, mark byte) (value float64, ok bool) {
	if len(text) == 0 {
		return 0, false
	}
	// A coordinate has too many characters for a word, but its fraction has not.
	digits, sign, whole := text, 1.0, int64(0)
	if text[0] == '-' {
		digits, sign = text[1:], -1
	}
	for len(digits) > 8 && len(text) <= maxExactDigits && isDigit(digits[0]) {
		digits, whole = digits[1:], whole*10+int64(digits[0]-'0')
	}
	if isShort(digits) {
		word := loadShort(digits)
		if others := word.others(); word.hasOnly(others, mark) {
			if others != 0 {
				whole *= 1e7
			} else {
				whole *= 1e8
			}
			// Both operands are exact, so the one rounding of the division is the right one.
			return float64(whole+word.without(others).value()) / (sign * powersOfTen[digitsAfter(others)]), len(digits) > 1 || others == 0
		}
	}
	return parseAnyFloat(text, mark)
}

func parseAnyFloat(text []byte, mark byte) (value float64, ok bool) {
	d := scanDecimal(text, mark)
	switch {
	case d.digits == 0:
		return parseInfinity(text)
	case d.digits <= maxDigits && d.mantissa < 1<<53 && uint(-d.exponent) < uint(len(powersOfTen)):
		if value = float64(d.mantissa) / powersOfTen[-d.exponent]; d.flags&negative != 0 {
			value = -value
		}
		return value, true
	case d.isWhole():
		whole, ok := ParseInt(text)
		if whole == 0 && d.flags&negative != 0 {
			return math.Copysign(0, -1), ok
		}
		return float64(whole), ok && table.FitsFloat(whole)
	}
	if i := bytes.IndexByte(text, mark); mark != '.' && i >= 0 {
		var room [32]byte
		text = append(room[:0], text...)
		text[i] = '.'
	}
	value, err := strconv.ParseFloat(string(text), 64)
	return value, err == nil
}

func parseInfinity(text []byte) (value float64, ok bool) {
	sign := 1
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	if isWord(text, "inf") || isWord(text, "infinity") {
		return math.Inf(sign), true
	}
	return 0, false
}

// FormOfNumber says which of [ParseInt] and [ParseFloat] would read text, mostly without their work.
// A code like 12E3 is NotNumber, though ParseFloat reads it.
func FormOfNumber(text []byte, mark byte) NumberForm {
	if isShort(text) {
		word := loadShort(text)
		if others := word.others(); word.hasOnly(others, mark) && startsPlainly(text) {
			form := Integer
			if others != 0 {
				form = Fraction
			}
			return form
		}
	}
	return formOfAnyNumber(text, mark)
}

func formOfAnyNumber(text []byte, mark byte) NumberForm {
	d := scanDecimal(text, mark)
	form := Fraction
	switch {
	case d.isWhole() && d.digits <= maxExactDigits:
		form = Integer
	case d.isWhole():
		whole, ok := ParseInt(text)
		if !ok {
			return NotNumber
		}
		if form = Integer; !table.FitsFloat(whole) {
			form = LargeInteger
		}
	case d.flags == hasExponent && text[d.digits] == 'E' && isDigit(text[d.digits+1]):
		return NotNumber // programs write a point or a sign, so this is likelier a code
	case d.digits == 0 || d.digits+d.exponent > 300:
		if _, ok := ParseFloat(text, mark); !ok {
			return NotNumber
		}
	}
	if text[0] == '+' && form != Fraction || text[0] == '0' && d.digits+d.exponent > 1 && isDigit(text[1]) {
		form |= Padded
	}
	return form
}

// IsPaddedWhole reports whether text is a whole number that is [Padded], and so would not come back as it was.
func IsPaddedWhole(text []byte) bool {
	return len(text) > 1 && (text[0] == '+' || text[0] == '0' && isDigit(text[1])) && scanDecimal(text, '.').isWhole()
}

// ParseBool reads true or false, in any letter case.
func ParseBool(text []byte) (value, ok bool) {
	value = isWord(text, "true")
	return value, value || isWord(text, "false")
}

// isWord reports whether text is a lower-case ASCII word, in any letter case.
func isWord(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c|0x20 != word[i] {
			return false
		}
	}
	return true
}
