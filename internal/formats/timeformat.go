package formats

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"github.com/pyro/pyro/fault"
)

// TimeFormat is a way of writing times that the user has named.
type TimeFormat struct {
	pattern  string
	form     TimeForm
	mismatch error
}

const serialFormat = "excel"

// ParseTimeFormat takes a pattern as for strptime, or "excel" for a spreadsheet's day numbers.
// A pattern that ends in Z is taken at its word, as is one that ends in UTC unless the user has named a zone.
func ParseTimeFormat(pattern string, hasZone bool) (*TimeFormat, error) {
	f := &TimeFormat{pattern, Formatted | HasClock | Local, fmt.Errorf("is not a time in the format %q", pattern)}
	if f.isSerial() {
		return f, nil
	}
	if strings.Contains(pattern, "%Z") {
		return nil, fault.Invalid.Errorf("the time format has %%Z, but a zone's abbreviation can mean several offsets: write it out as text, and give --tz")
	}
	probe := time.Date(2013, 11, 22, 15, 0, 0, 0, time.FixedZone("", 3600))
	back, err := strftime.Parse(pattern, strftime.Format(pattern, probe))
	switch {
	case err != nil:
		return nil, fault.Invalid.Errorf("the time format %q cannot be read: %w", pattern, err)
	case back.Year() != probe.Year() || back.Month() != probe.Month():
		return nil, fault.Invalid.Errorf("the time format %q has no year and month: write it like '%%d/%%m/%%Y %%H:%%M:%%S'", pattern)
	case back.Hour() == probe.Hour()-12:
		return nil, fault.Invalid.Errorf("the time format %q has hours up to 12, but no %%p for AM and PM", pattern)
	case back.Location() != time.UTC, strings.HasSuffix(pattern, "Z"), !hasZone && strings.HasSuffix(pattern, "UTC"):
		f.form &^= Local
	}
	return f, nil
}

func (f *TimeFormat) String() string { return f.pattern }

// ClockDigits returns how many digits the pattern's end has if it is a time of day without separators, or else 0.
func (f *TimeFormat) ClockDigits() int {
	for _, clock := range []string{" %H%M", " %H%M%S"} {
		if strings.HasSuffix(f.pattern, clock) {
			return len(clock) - 1
		}
	}
	return 0
}

func (f *TimeFormat) isSerial() bool { return strings.EqualFold(f.pattern, serialFormat) }

func (f *TimeFormat) parse(text []byte, p *TimeParser) (micros int64, form TimeForm, err error) {
	if f.isSerial() {
		// Spreadsheets keep milliseconds. Their first days count a 29 February 1900, and are not taken.
		const daysBefore1970, firstDay, lastDay = 25_569, 61, 2_958_466
		days, ok := ParseFloat(text, '.')
		if !ok {
			days, ok = ParseFloat(text, ',')
		}
		if !ok || days < firstDay || days >= lastDay {
			return 0, 0, f.mismatch
		}
		micros = 1000 * int64(math.Round((days-daysBefore1970)*secondsPerDay*1000))
	} else if t, err := strftime.Parse(f.pattern, string(text)); err == nil {
		micros = t.UnixMicro()
	} else {
		return 0, 0, f.mismatch
	}
	if f.form&Local != 0 {
		micros = p.Instant(micros)
	}
	return inRange(micros, f.form)
}
