package columnar

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

const (
	microsPerDay = 86_400_000_000
	// farTime is where times stop, far beyond the year 9999 and short of an overflow.
	farTime = 1 << 62
)

func (f *filler) timestamps(a *array.Timestamp, rows []int) {
	t, form := a.DataType().(*arrow.TimestampType), formats.HasClock
	if t.TimeZone == "" {
		form |= formats.Local
	}
	f.copyInts(a.Values(), rows)
	if t.Unit == arrow.Nanosecond {
		for i, nanos := range f.Values.Ints {
			f.Values.Ints[i] = f.dropNanos(nanos)
		}
	}
	f.scaleTimes(max(t.Unit.Multiplier().Microseconds(), 1), form)
}

// dropNanos rounds down to microseconds.
func (f *filler) dropNanos(nanos int64) int64 {
	rest := nanos % 1000
	if rest != 0 {
		f.Form |= formats.TooFine
	}
	return nanos/1000 - oneIf(rest < 0)
}

// scaleTimes makes timestamps of ints that count units of so many microseconds.
func (f *filler) scaleTimes(unit int64, form formats.TimeForm) {
	f.Values.Type, f.Form = table.Timestamp, f.Form|form
	far := farTime / unit
	for i, count := range f.Values.Ints {
		f.Values.Ints[i] = min(max(count, -far), far) * unit
	}
}

// dates64 reads milliseconds. They should be whole days, but some writers keep a time of day in them.
func (f *filler) dates64(millis []arrow.Date64, rows []int) {
	f.copyInts(millis, rows)
	if slices.ContainsFunc(f.Values.Ints, func(t int64) bool { return t%(microsPerDay/1000) != 0 }) {
		f.Form = formats.HasClock
	}
	f.scaleTimes(1000, formats.Local)
}

// int96s reads the nanoseconds of a day and its Julian number, as Spark and Impala write them.
func (f *filler) int96s(rows []int, value func(row int) []byte) {
	const julian1970, farDay = 2_440_588, farTime / microsPerDay
	f.Form = formats.HasClock
	f.ints(table.Timestamp, rows, func(row int) int64 {
		raw := value(row)
		day := int64(int32(binary.LittleEndian.Uint32(raw[8:]))) - julian1970
		return min(max(day, -farDay), farDay)*microsPerDay + f.dropNanos(int64(binary.LittleEndian.Uint64(raw)))
	})
}

func (f *filler) clocks[T integer](values []T, unit arrow.TimeUnit, rows []int) {
	perSecond := 1e9 / int64(unit.Multiplier())
	f.spell(rows, formats.Literal, func(dst []byte, row int) []byte {
		seconds, rest := int64(values[row])/perSecond, int64(values[row])%perSecond
		dst = fmt.Appendf(dst, "%02d:%02d:%02d", seconds/3600, seconds/60%60, seconds%60)
		if micros := rest * 1e6 / perSecond; micros != 0 {
			dst = fmt.Appendf(dst, ".%06d", micros)
		}
		return dst
	})
}

func (f *filler) durations[T integer](values []T, unit arrow.TimeUnit, rows []int) {
	perSecond := 1e9 / float64(unit.Multiplier())
	f.floats(rows, func(row int) float64 { return float64(values[row]) / perSecond })
}

type interval = arrow.MonthDayNanoInterval

// intervals spells spans of the calendar as ISO 8601 does, since they have no length in seconds.
func (f *filler) intervals(rows []int, value func(row int) interval) {
	f.spell(rows, formats.Literal, func(dst []byte, row int) []byte {
		v := value(row)
		dst = fmt.Appendf(dst, "P%dM%dDT", v.Months, v.Days)
		return append(strconv.AppendFloat(dst, float64(v.Nanoseconds)/1e9, 'f', -1, 64), 'S')
	})
}

func parquetInterval(raw []byte) interval {
	word := func(i int) uint32 { return binary.LittleEndian.Uint32(raw[4*i:]) }
	return interval{Months: int32(word(0)), Days: int32(word(1)), Nanoseconds: int64(word(2)) * 1e6}
}
