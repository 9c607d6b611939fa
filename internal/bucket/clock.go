package bucket

import (
	"math"
	"sync"
	"time"

	"github.com/pyro/pyro/table"
)

// Lengths in microseconds.
const (
	second = 1_000_000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
	week   = 7 * day
)

const (
	slotBits   = 44 // a slot of a clock's index covers about 200 days
	keptClocks = 32 // each takes up to 300 KB
)

// clock is a time zone as a list of spans, each with one offset. A wall time is
// an instant plus its offset: what the zone's clocks show, counted as if it were UTC.
type clock struct {
	starts  []int64 // of each span, and then the end of time
	offsets []int64
	index   []uint16 // the span in which each slot begins
}

// clocks holds zones by name, as listing ten thousand years of changes takes milliseconds.
var clocks struct {
	sync.Mutex
	byName map[string]*clock
}

func clockOf(zone *time.Location) *clock {
	if zone == nil {
		zone = time.UTC
	}
	if _, end := time.UnixMicro(table.MinTime).In(zone).ZoneBounds(); end.IsZero() {
		return newClock(zone) // cheap, and the name of a fixed zone says nothing about its offset
	}
	clocks.Lock()
	defer clocks.Unlock()
	c := clocks.byName[zone.String()]
	if c == nil {
		if len(clocks.byName)%keptClocks == 0 {
			clocks.byName = map[string]*clock{}
		}
		c = newClock(zone)
		clocks.byName[zone.String()] = c
	}
	return c
}

func newClock(zone *time.Location) *clock {
	c := &clock{}
	for t := time.UnixMicro(table.MinTime).In(zone); t.UnixMicro() <= table.MaxTime; {
		_, seconds := t.Zone()
		if offset, n := int64(seconds)*second, len(c.offsets); n == 0 || offset != c.offsets[n-1] {
			c.starts, c.offsets = append(c.starts, t.UnixMicro()), append(c.offsets, offset)
		}
		_, end := t.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(t) {
			end = t.Add(24 * time.Hour) // ZoneBounds ends a future leap year a day early
		}
		t = end
	}
	lastChange := c.starts[len(c.starts)-1]
	c.starts = append(c.starts, math.MaxInt64)
	for slot, span := table.MinTime, 0; slot <= lastChange; slot += 1 << slotBits {
		for c.starts[span+1] <= slot {
			span++
		}
		c.index = append(c.index, uint16(span))
	}
	return c
}

// span returns the number of the span that holds t.
func (c *clock) span(t int64) int {
	span := int(c.index[min(uint64(t-table.MinTime)>>slotBits, uint64(len(c.index)-1))])
	for c.starts[span+1] <= t {
		span++
	}
	return span
}

// run returns the span of times[0], and how many times in a row are in it.
func (c *clock) run(times []int64) (span, n int) {
	if len(c.offsets) == 1 {
		return 0, len(times)
	}
	span = c.span(times[0])
	start, length := c.starts[span], uint64(c.starts[span+1]-c.starts[span])
	for n = 1; n < len(times) && uint64(times[n]-start) < length; {
		n++
	}
	return span, n
}

// wallRange returns the least and the greatest wall time from first to last.
func (c *clock) wallRange(first, last int64) (least, greatest int64) {
	span := c.span(first)
	least, greatest = first+c.offsets[span], math.MinInt64
	for ; c.starts[span+1] <= last; span++ {
		change := c.starts[span+1]
		least, greatest = min(least, change+c.offsets[span+1]), max(greatest, change-1+c.offsets[span])
	}
	return least, max(greatest, last+c.offsets[span])
}

// reaches returns the first instant at which the clock shows wall or later.
func (c *clock) reaches(wall int64) int64 {
	span := c.span(max(wall-2*day, table.MinTime)) // no offset is as much as two days
	for wall-c.offsets[span] >= c.starts[span+1] {
		span++
	}
	return max(wall-c.offsets[span], c.starts[span])
}
