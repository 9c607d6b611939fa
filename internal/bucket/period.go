package bucket

import (
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// Period numbers times, which are microseconds since 1970 in the years 1 to 9999.
type Period interface {
	// Number sets dst[i] to the number of times[i]. The two may be the same slice.
	Number(dst, times []int64)
	// Steady returns the number that all times from first to last inclusive share, if they do.
	Steady(first, last int64) (number int64, ok bool)
	// Value returns the bucket's first instant, or the hour or weekday.
	Value(number int64) int64
	// Type is the type of what Value returns.
	Type() table.Type
}

var (
	unitMicros = map[string]int64{"us": 1, "ms": 1000, "s": second, "m": minute, "min": minute, "h": hour, "d": day, "w": week}
	unitMonths = map[string]int64{"mo": 1, "y": 12}
)

// ParsePeriod reads a length such as "15m", "1d" or "3mo", and returns buckets of that length
// on the zone's clock. They are counted from Monday 2000-01-03, and months from January 2000.
// A change of offset ends a bucket of an hour or less, so a repeated hour is kept apart.
// Longer buckets go by what the clock shows, so a day may have 23 or 25 hours.
func ParsePeriod(text string, zone *time.Location) (Period, error) {
	const mostYears = 10_000
	trimmed := strings.TrimSpace(text)
	unit := strings.TrimLeft(trimmed, "0123456789")
	count, err := strconv.ParseInt(strings.TrimSuffix(trimmed, unit), 10, 64)
	unit = strings.TrimSpace(unit)
	if unit != "M" { // which some read as minutes, and some as months
		unit = strings.ToLower(unit)
	}
	micros, months := unitMicros[unit], unitMonths[unit]
	switch {
	case err != nil || count == 0 || micros == 0 && months == 0:
		return nil, fault.Invalid.Errorf("%q is not a length of time: use a whole number above zero and one of "+
			"us, ms, s, m (minutes), h, d, w, mo (months) and y, such as 15m or 1d", text)
	case months > 0 && count <= mostYears*12/months:
		return monthly{clockOf(zone), count * months}, nil
	case months > 0 || count > mostYears*366*day/micros:
		return nil, fault.Invalid.Errorf("the length %q is too long: use at most %dy", text, mostYears)
	case count*micros <= hour:
		return &short{clockOf(zone), newRuler(count * micros)}, nil
	}
	return &long{clockOf(zone), newRuler(count * micros)}, nil
}

// long is a fixed length of wall time.
type long struct {
	clock *clock
	ruler ruler
}

func (*long) Type() table.Type { return table.Timestamp }

func (p *long) Number(dst, times []int64) {
	for len(times) > 0 {
		span, n := p.clock.run(times)
		p.ruler.numbers(dst, times[:n], p.clock.offsets[span], 0)
		dst, times = dst[n:], times[n:]
	}
}

func (p *long) Steady(first, last int64) (int64, bool) {
	least, greatest := p.clock.wallRange(first, last)
	number := p.ruler.number(least)
	return number, greatest < p.ruler.start(number+1)
}

func (p *long) Value(number int64) int64 { return p.clock.reaches(p.ruler.start(number)) }

// short is a fixed length of wall time within one span of the clock.
type short struct {
	clock *clock
	ruler ruler
}

func (*short) Type() table.Type { return table.Timestamp }

// extra is added to the ruler's numbers in a span. It takes out the offset's whole buckets, so that
// a change of offset moves the number by one at most, and adds two a span, so that it always rises.
func (p *short) extra(span int) int64 {
	return 2*int64(span) - p.ruler.number(p.clock.offsets[span]+firstMonday)
}

func (p *short) numberIn(span int, t int64) int64 {
	return p.ruler.number(t+p.clock.offsets[span]) + p.extra(span)
}

func (p *short) Number(dst, times []int64) {
	for len(times) > 0 {
		span, n := p.clock.run(times)
		p.ruler.numbers(dst, times[:n], p.clock.offsets[span], p.extra(span))
		dst, times = dst[n:], times[n:]
	}
}

func (p *short) Steady(first, last int64) (int64, bool) {
	span := p.clock.span(first)
	number := p.numberIn(span, first)
	return number, last < p.clock.starts[span+1] && p.numberIn(span, last) == number
}

func (p *short) Value(number int64) int64 {
	starts := p.clock.starts
	span := sort.Search(len(p.clock.offsets)-1, func(i int) bool { return p.numberIn(i+1, starts[i+1]) > number })
	return max(p.ruler.start(number-p.extra(span))-p.clock.offsets[span], starts[span])
}
