package importer

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/pyro/pyro/internal/formats"
)

// The digits of a time of day without colons, as in 0830 and 083000. Zeros in front may be missing.
const hourDigits, minuteDigits, secondDigits = 2, 4, 6

var digitClock = regexp.MustCompile(`^\d{1,6}([.,]\d+)?$`)

func isDigitClock(text []byte) bool { return digitClock.Match(text) }

// cutMidnight returns a date without a time of day that is midnight.
func cutMidnight(text []byte) []byte {
	colon := bytes.IndexByte(text, ':')
	if colon < 0 {
		return text
	}
	start := bytes.LastIndexAny(text[:colon], " T")
	hour, rest := string(text[start+1:colon]), bytes.TrimLeft(text[colon:], ":.0 ")
	if start > 0 && ((hour == "00" || hour == "0") && (len(rest) == 0 || bytes.ContainsAny(rest[:1], "ZU+-")) || hour == "12" && bytes.EqualFold(rest, []byte("am"))) {
		return text[:start]
	}
	return text
}

// cutDayZero returns a time of day without the date that Access, Excel or pandas pads it with.
func cutDayZero(text []byte) []byte {
	const length = len("1899-12-30 ")
	if len(text) > length && slices.Contains([]string{"1899-12-30", "1899-12-31", "1900-01-01"}, string(text[:length-1])) {
		return text[length:]
	}
	return text
}

// timeCells returns the key's times, joined into one text if the file splits them.
func (c *converter) timeCells() *formats.Cells {
	t := &c.plan.time
	if len(t.date)+len(t.clock)+len(t.suffix) == 1 {
		return c.cells(&c.plan.fields[t.date[0]])
	}
	var sources []*formats.Cells
	for _, i := range t.all() {
		sources = append(sources, c.texts(&c.plan.fields[i]))
	}
	joined, parts := c.newCells(), make([][]byte, len(sources))
	for row := range c.records.Rows {
		whole := true
		for i, source := range sources {
			parts[i], _ = source.Cell(row)
			whole = whole && formats.Nullness(parts[i], formats.Bare) == formats.NotNull
		}
		if whole {
			main := len(parts) - len(t.suffix)
			c.joined = c.appendTime(c.joined[:0], parts[:main])
			for _, suffix := range parts[main:] {
				c.joined = append(append(c.joined, ' '), suffix...)
			}
			joined.Set(row, c.joined, formats.Bare)
		}
	}
	return joined
}

func (c *converter) appendTime(dst []byte, parts [][]byte) []byte {
	if c.plan.format != nil {
		for _, part := range parts[:len(parts)-1] {
			dst = append(append(dst, part...), ' ')
		}
		return appendPadded(dst, parts[len(parts)-1], c.plan.format.ClockDigits())
	}
	t := &c.plan.time
	date, clock := parts[:len(t.date)], parts[len(t.date):]
	if len(date) == dateParts {
		if year := wholeOf(date[0]); len(year) == 2 {
			return append(append(dst, "a year of two digits: "...), year...)
		}
		dst = append(append(append(append(append(dst, wholeOf(date[0])...), '-'), wholeOf(date[1])...), '-'), wholeOf(date[2])...)
	} else if dst = append(dst, cutMidnight(date[0])...); bytes.IndexByte(dst, ':') >= 0 {
		return dst // it has its own time of day
	}
	if len(clock) == 0 {
		return dst
	}
	switch dst = append(dst, ' '); {
	case bytes.IndexByte(clock[0], ':') >= 0:
		return append(dst, cutDayZero(clock[0])...)
	case t.inHours:
		hour, half, _ := bytes.Cut(wholeOf(clock[0]), []byte(" ")) // 8 PM
		dst = append(dst, hour...)
		for i := 1; i < 3; i++ {
			var part []byte
			if i < len(clock) {
				part = wholeOf(clock[i])
			}
			dst = appendPadded(append(dst, ':'), part, hourDigits)
		}
		return append(dst, half...)
	}
	return c.appendDigitClock(dst, wholeOf(clock[0]))
}

func (c *converter) appendDigitClock(dst, text []byte) []byte {
	var room [32]byte
	switch n := wholeDigits(text); {
	case n <= hourDigits:
		c.evidence.clocks[0]++
	case n <= minuteDigits:
		c.evidence.clocks[1]++
	case n <= secondDigits && text[n-2] < '6' && text[n-4] < '6':
		c.evidence.clocks[2]++
	}
	padded := appendPadded(room[:0], text, c.plan.clockDigits)
	if wholeDigits(padded) != c.plan.clockDigits {
		return append(dst, text...)
	}
	for i := hourDigits; i < c.plan.clockDigits; i += 2 {
		dst, padded = append(dst, padded[0], padded[1], ':'), padded[2:]
	}
	return append(dst, padded...)
}

// wholeOf drops the fraction that a whole number gets in a column of floats.
func wholeOf(number []byte) []byte { return bytes.TrimSuffix(number, []byte(".0")) }

func wholeDigits(number []byte) int { return len(number) - len(bytes.TrimLeft(number, "0123456789")) }

func appendPadded(dst, number []byte, digits int) []byte {
	for range digits - wholeDigits(number) {
		dst = append(dst, '0')
	}
	return append(dst, number...)
}
