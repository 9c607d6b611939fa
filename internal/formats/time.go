package formats

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/pyro/pyro/table"
)

// TimeForm is a set of facts about how times are written. The union over a column is
// the evidence for its day order and epoch unit.
type TimeForm uint32

// The facts about a time.
const (
	YearFirst   TimeForm = 1 << iota // 2024-02-13
	MonthName                        // 13 Feb 2024
	DayFirst                         // 13/02/2024 or 01.02.2024
	MonthFirst                       // 02/13/2024
	EitherOrder                      // 01/02/2024
	Formatted                        // as a [TimeFormat] says
	Typed                            // a timestamp of Parquet or Arrow
	ShortYear                        // 13.02.24
	Compact                          // 20240213, which may also be a mere number
	HasClock                         // it has a time of day
	Local                            // it has no offset
	TooFine                          // it has digits beyond the microsecond, which are dropped

	// An epoch time has the unit that puts it in the years 1980 to 2099, or else UnknownUnit.
	Seconds
	Milliseconds
	Microseconds
	Nanoseconds
	UnknownUnit

	Dates      = YearFirst | MonthName | DayOrders | EitherOrder | Formatted | Typed
	DayOrders  = DayFirst | MonthFirst
	EpochUnits = Seconds | Milliseconds | Microseconds | Nanoseconds
)

// Why a text is not read as a time. Each reads as the rest of a sentence about the text.
var (
	ErrNotTime   = errors.New("is not a time like 2024-02-13 08:00:00, 13/02/2024 8:00 or 1714564800")
	errNoSuchDay = errors.New("is not a day of the calendar")
	errTimeRange = errors.New("is outside the years 1 to 9999")
	errDayOrder  = errors.New("may be day-first or month-first")
	errEpochUnit = errors.New("is a number whose size does not tell its epoch unit")
)

// TimeParser reads times as microseconds since 1970. It is not safe for concurrent use.
type TimeParser struct {
	// Order is DayFirst or MonthFirst. If it is zero, a date must show its own.
	Order TimeForm
	// Unit is one of EpochUnits. If it is zero, a number must show its own.
	Unit TimeForm
	// Format, if set, is tried first by ParseDate, and is all that Parse takes.
	Format *TimeFormat
	zone   zone
}

// NewTimeParser returns a parser that reads times without an offset in location.
// A repeated local hour means its first occurrence.
func NewTimeParser(location *time.Location) *TimeParser {
	return &TimeParser{zone: newZone(location)}
}

// Parse reads a date or an epoch time. The form does not depend on the parser's Order,
// and comes with an error too, if the text has the shape of a time.
func (p *TimeParser) Parse(text []byte) (micros int64, form TimeForm, err error) {
	if p.Format != nil {
		return p.Format.parse(text, p)
	}
	if micros, form, err = p.ParseDate(text); form != 0 {
		return micros, form, err
	}
	if micros, form, err = parseEpoch(text, p.Unit); form == UnknownUnit && p.Unit == 0 {
		if compact, compactForm, ok := p.parseCompact(text); ok {
			return compact, compactForm, nil
		}
	}
	return micros, form, err
}

// parseCompact reads 20240213, 202402130800 or 20240213080000, none of which is a likely epoch time.
func (p *TimeParser) parseCompact(text []byte) (micros int64, form TimeForm, ok bool) {
	const layout, dateDigits = "20060102150405", len("20060102")
	if n := len(text); n != dateDigits && n != len(layout)-2 && n != len(layout) {
		return 0, 0, false
	} else if form = YearFirst | Compact | Local; n > dateDigits {
		form |= HasClock
	}
	t, err := time.Parse(layout[:len(text)], string(text))
	if err != nil || t.Year() < 1900 || t.Year() >= 2100 {
		return 0, 0, false
	}
	return p.Instant(t.UnixMicro()), form, true
}

// Instant returns when the parser's location first shows a wall-clock time. Both are in microseconds.
func (p *TimeParser) Instant(wall int64) int64 {
	seconds := wall / microsPerSecond
	if wall%microsPerSecond < 0 {
		seconds--
	}
	return wall + (p.zone.instant(seconds)-seconds)*microsPerSecond
}

// ParseDate is Parse without times that are a mere number.
func (p *TimeParser) ParseDate(text []byte) (micros int64, form TimeForm, err error) {
	if p.Format != nil && !p.Format.isSerial() {
		if micros, form, err = p.Format.parse(text, p); form != 0 {
			return micros, form, err
		}
	}
	if wall, ok := plainISO(text); ok {
		switch string(text[len(isoLayout):]) {
		case "":
			return inRange(p.zone.instant(wall)*microsPerSecond, YearFirst|HasClock|Local)
		case "Z", " UTC":
			return inRange(wall*microsPerSecond, YearFirst|HasClock)
		}
	}
	return p.parseAnyDate(text)
}

const isoLayout = "2024-02-13T08:00:00"

// plainISO reads the wall clock of a text that starts like isoLayout, two words at a time.
// It leaves all that is unusual or wrong to the general parser.
func plainISO(text []byte) (seconds int64, ok bool) {
	if len(text) < len(isoLayout) || text[10] != 'T' && text[10] != ' ' {
		return 0, false
	}
	// These leave each digit as its value and each right separator as zero.
	const dateZeros, dateSeparators = 0x2d30302d30303030, 0xff0000ff00000000   // 0000-00-
	const clockZeros, clockSeparators = 0x30303a30303a3030, 0x0000ff0000ff0000 // 00:00:00
	date := short(binary.LittleEndian.Uint64(text)) ^ dateZeros
	clock := short(binary.LittleEndian.Uint64(text[11:])) ^ clockZeros
	if date.others()|clock.others()|date&dateSeparators|clock&clockSeparators != 0 {
		return 0, false
	}
	date, clock = date*10+date>>8, clock*10+clock>>8 // each byte now holds a pair of digits
	year, month, day := int(byte(date))*100+int(byte(date>>16)), int(byte(date>>40)), twoDigits(text, 8)
	hour, minute, second := int64(byte(clock)), int64(byte(clock>>24)), int64(byte(clock>>48))
	if !isDay(year, month, day) || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	return daysSince1970(year, month, day)*secondsPerDay + hour*3600 + minute*60 + second, true
}

func (p *TimeParser) parseAnyDate(text []byte) (micros int64, form TimeForm, err error) {
	s := timeScanner{text: text}
	year, month, day, form := s.date()
	if form == 0 {
		return 0, 0, ErrNotTime
	}
	clock, clockForm := s.clock()
	offset, hasOffset := int64(0), false
	if s.pos < len(text) && clockForm != 0 {
		offset, hasOffset = s.offset()
		s.skipZoneName(hasOffset)
	}
	if s.failed || s.pos < len(text) {
		return 0, 0, ErrNotTime
	}
	if form |= clockForm; !hasOffset {
		form |= Local
	}
	if form&(DayOrders|EitherOrder) != 0 {
		order := p.Order
		if order == 0 {
			order = form & DayOrders
		}
		if order == 0 && day != month {
			return 0, form, errDayOrder
		} else if order == MonthFirst {
			day, month = month, day
		}
	}
	if !isDay(year, month, day) {
		return 0, form, errNoSuchDay
	}
	seconds := daysSince1970(year, month, day)*secondsPerDay + clock/microsPerSecond
	if !hasOffset {
		seconds = p.zone.instant(seconds)
	}
	return inRange((seconds-offset)*microsPerSecond+clock%microsPerSecond, form)
}

func inRange(micros int64, form TimeForm) (int64, TimeForm, error) {
	if micros < table.MinTime || micros > table.MaxTime {
		return 0, form, errTimeRange
	}
	return micros, form, nil
}

var monthLengths = [...]int{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func isDay(year, month, day int) bool {
	return uint(month) <= 12 && uint(day-1) < uint(monthLengths[month]) &&
		(day != 29 || month != 2 || year%4 == 0 && (year%100 != 0 || year%400 == 0))
}

// daysSince1970 counts in years that start in March, which puts the leap day last.
func daysSince1970(year, month, day int) int64 {
	const daysIn400Years, daysBefore1970 = 146_097, 719_468
	y, m := uint32(year)+400, uint32(month)-3 // a cycle is added to keep the year 0 positive
	if month < 3 {
		y, m = y-1, m+12
	}
	return int64(365*y+y/4-y/100+y/400+(153*m+2)/5) + int64(day) - 1 - daysIn400Years - daysBefore1970
}
