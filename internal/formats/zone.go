package formats

import (
	"time"

	"github.com/pyro/pyro/table"
)

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 86_400
)

// zone converts between instants and a location's wall clock, both in seconds since 1970.
// It remembers the offset of each day that is not near a change, as time.Location takes far
// longer to find one than a row may.
type zone struct {
	location *time.Location
	days     *[4096]steadyDay // nil for UTC
}

type steadyDay struct {
	day    int32 // since the year 0, so that the zero value matches no day
	offset int32
}

func newZone(location *time.Location) zone {
	if location == nil || location == time.UTC {
		return zone{location: time.UTC}
	}
	return zone{location, new([4096]steadyDay)}
}

func (z zone) lookUp(instant int64) int64 {
	_, offset := time.Unix(instant, 0).In(z.location).Zone()
	return int64(offset)
}

// around returns the offsets that hold a day before and a day after the day of seconds.
func (z zone) around(seconds int64) (before, after int64) {
	if z.days == nil {
		return 0, 0
	}
	const origin = table.MinTime/microsPerSecond - 366*secondsPerDay
	day := (seconds - origin) / secondsPerDay
	known := &z.days[uint64(day)%uint64(len(z.days))]
	if int64(known.day) == day {
		return int64(known.offset), int64(known.offset)
	}
	midnight := origin + day*secondsPerDay
	before, after = z.lookUp(midnight-secondsPerDay), z.lookUp(midnight+2*secondsPerDay)
	if before == after {
		*known = steadyDay{int32(day), int32(before)}
	}
	return before, after
}

// instant returns when the wall clock first shows wall. A skipped time is read by the old offset.
func (z zone) instant(wall int64) int64 {
	before, after := z.around(wall)
	if before != after && z.lookUp(wall-before) != before && z.lookUp(wall-after) == after {
		return wall - after
	}
	return wall - before
}

func (z zone) offset(instant int64) int64 {
	if before, after := z.around(instant); before == after {
		return before
	}
	return z.lookUp(instant)
}

// appendTime appends an RFC 3339 time. It falls back on UTC where that form has no
// way to give the local one: for an offset with seconds, or a year beyond four digits.
func (z zone) appendTime(dst []byte, micros int64) []byte {
	t := time.UnixMicro(micros)
	offset := z.offset(t.Unix())
	if wall := micros + offset*microsPerSecond; offset%60 != 0 || wall < table.MinTime || wall > table.MaxTime {
		offset = 0
	}
	dst = t.Add(time.Duration(offset)*time.Second).UTC().AppendFormat(dst, time.RFC3339Nano)
	if offset == 0 {
		return dst
	}
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	hours, minutes := byte(offset/3600), byte(offset/60%60)
	return append(dst[:len(dst)-len("Z")], sign, '0'+hours/10, '0'+hours%10, ':', '0'+minutes/10, '0'+minutes%10)
}

// FormatTime returns a time, in microseconds since 1970, as results show it.
func FormatTime(micros int64, location *time.Location) string {
	return string(newZone(location).appendTime(nil, micros))
}
