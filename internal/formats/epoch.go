package formats

import (
	"bytes"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
)

// A number shows its unit if that puts it in these years. The span is narrow enough to leave
// out a spreadsheet's day numbers and dates like 20240213, which only look like epoch times.
const (
	micros1980 = 315_532_800 * microsPerSecond
	micros2100 = 4_102_444_800 * microsPerSecond
)

var epochUnits = [...]struct {
	form         TimeForm
	power        int // of ten, from the unit to microseconds
	symbol, name string
}{
	{Seconds, 6, "s", "seconds"},
	{Milliseconds, 3, "ms", "milliseconds"},
	{Microseconds, 0, "us", "microseconds"},
	{Nanoseconds, -3, "ns", "nanoseconds"},
}

// ParseEpochUnit reads the symbol or name of a unit.
func ParseEpochUnit(text string) (TimeForm, error) {
	for _, unit := range epochUnits {
		if strings.EqualFold(text, unit.symbol) || strings.EqualFold(text, unit.name) {
			return unit.form, nil
		}
	}
	return 0, fault.Invalid.Errorf("unknown epoch unit %q: use s, ms, us or ns", text)
}

// UnitNames returns the names of the epoch units in the set.
func (f TimeForm) UnitNames() (names []string) {
	for _, unit := range epochUnits {
		if f&unit.form != 0 {
			names = append(names, unit.name)
		}
	}
	return names
}

// IsHourStamp reports whether text could be YYYYMMDDHH, which also reads as epoch seconds from 2030 on.
func IsHourStamp(text []byte) bool {
	const layout = "2006010215"
	if len(text) != len(layout) {
		return false
	}
	t, err := time.Parse(layout, string(text))
	return err == nil && 1900 <= t.Year() && t.Year() < 2100
}

// parseEpoch works on the decimal digits, since a float64 cannot hold every microsecond.
func parseEpoch(text []byte, unit TimeForm) (int64, TimeForm, error) {
	mark := byte('.')
	d := scanDecimal(text, mark)
	if d.digits == 0 {
		mark = ','
		d = scanDecimal(text, mark)
	}
	if extra := d.digits - maxDigits; extra > 0 && extra <= -d.exponent && !bytes.ContainsAny(text, "eE") {
		d = scanDecimal(text[:len(text)-extra], mark)
	}
	if d.digits == 0 || d.digits > maxDigits {
		return 0, 0, ErrNotTime
	}
	if d.mantissa == 0 {
		return 0, 0, nil // the same in every unit, and evidence of none
	}
	form := UnknownUnit
	for _, u := range epochUnits {
		if micros := d.scaled(u.power); micros1980 <= micros && micros < micros2100 {
			form = u.form
			break
		}
	}
	for _, u := range epochUnits {
		if u.form == unit || unit == 0 && u.form == form {
			return inRange(d.scaled(u.power), form)
		}
	}
	return 0, form, errEpochUnit
}

// scaled returns d × 10^power rounded down, or the largest int64 if that is too large either way.
func (d decimal) scaled(power int) int64 {
	size, exact := d.mantissa, true
	switch power += d.exponent; {
	case power > maxDigits:
		return math.MaxInt64
	case power >= 0:
		var overflow uint64
		if overflow, size = bits.Mul64(size, uint64(powersOfTen[power])); overflow != 0 || size > math.MaxInt64 {
			return math.MaxInt64
		}
	case power < -maxDigits:
		size, exact = 0, false
	default:
		divisor := uint64(powersOfTen[-power])
		size, exact = size/divisor, size%divisor == 0
	}
	switch {
	case d.flags&negative == 0:
		return int64(size)
	case exact:
		return -int64(size)
	}
	return -int64(size) - 1
}
