package bucket

import (
	"time"

	"github.com/pyro/pyro/table"
)

// Hour returns the hours of the zone's clock, 0 to 23. Each is its own number.
func Hour(zone *time.Location) Period { return newCycle(zone, hour, 24, 0) }

// Weekday returns the zone's days of the week, from 1 for Monday to 7. Each is its own number.
func Weekday(zone *time.Location) Period { return newCycle(zone, day, 7, 1) }

// cycle numbers the equal parts of a day or a week.
type cycle struct {
	clock       *clock
	part, whole ruler
	count       int64
	base        int64
}

func newCycle(zone *time.Location, length, count, first int64) *cycle {
	part, whole := newRuler(length), newRuler(length*count)
	return &cycle{clockOf(zone), part, whole, count, first - (whole.origin-part.origin)/length}
}

func (*cycle) Type() table.Type         { return table.Int }
func (*cycle) Value(number int64) int64 { return number }

func (p *cycle) number(wall int64) int64 {
	return p.part.number(wall) - p.whole.number(wall)*p.count + p.base
}

func (p *cycle) Number(dst, times []int64) {
	for len(times) > 0 {
		span, n := p.clock.run(times)
		offset := p.clock.offsets[span]
		for i, t := range times[:n] {
			dst[i] = p.number(t + offset)
		}
		dst, times = dst[n:], times[n:]
	}
}

func (p *cycle) Steady(first, last int64) (int64, bool) {
	least, greatest := p.clock.wallRange(first, last)
	return p.number(least), p.part.number(least) == p.part.number(greatest)
}

// monthly is a number of calendar months.
type monthly struct {
	clock  *clock
	months int64
}

func (monthly) Type() table.Type { return table.Timestamp }

func (p monthly) number(wall int64) int64 {
	year, month, _ := time.UnixMicro(wall).UTC().Date()
	months := int64(year-2000)*12 + int64(month-1)
	if months < 0 {
		months -= p.months - 1 // to round down
	}
	return months / p.months
}

func (p monthly) start(number int64) int64 {
	return time.Date(2000, time.January+time.Month(number*p.months), 1, 0, 0, 0, 0, time.UTC).UnixMicro()
}

func (p monthly) Number(dst, times []int64) {
	var number, start, end int64 // the bucket last seen, which the next time is likely to share
	for len(times) > 0 {
		span, n := p.clock.run(times)
		offset := p.clock.offsets[span]
		for i, t := range times[:n] {
			if wall := t + offset; wall < start || wall >= end {
				number = p.number(wall)
				start, end = p.start(number), p.start(number+1)
			}
			dst[i] = number
		}
		dst, times = dst[n:], times[n:]
	}
}

func (p monthly) Steady(first, last int64) (int64, bool) {
	least, greatest := p.clock.wallRange(first, last)
	number := p.number(least)
	return number, number == p.number(greatest)
}

func (p monthly) Value(number int64) int64 { return p.clock.reaches(p.start(number)) }
