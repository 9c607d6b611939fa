package formats

import (
	"errors"
	"time"

	"github.com/pyro/pyro/table"
)

// TimeForm is a set of facts about how times are written. The union over a column is
// the evidence for its day order and epoch unit.
type TimeForm uint16

// The facts about a time.
const (
	YearFirst   TimeForm = 1 << iota // 2024-02-13
	MonthName                        // 13 Feb 2024
	DayFirst                         // 13/02/2024 or 01.02.2024
	MonthFirst                       // 02/13/2024
	EitherOrder                      // 01/02/2024
	HasClock                         // it has a time of day
	Local                            // it has no offset
	TooFine                          // it has digits beyond the microsecond, which are dropped

	// An epoch time has the unit that puts it in the years 1980 to 2099, or else UnknownUnit.
	Seconds
	Milliseconds
	Microseconds
	Nanoseconds
	UnknownUnit

	Dates      = YearFirst | MonthName | DayOrders | EitherOrder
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
	zone zone
}

// NewTimeParser returns a parser that reads times without an offset in location.
// A repeated local hour means its first occurrence.
func NewTimeParser(location *time.Location) *TimeParser {
	return &TimeParser{zone: newZone(location)}
}

// Parse reads a date or an epoch time. The form does not depend on the parser's Order
// and Unit, and comes with an error too, if the text has the shape of a time.
func (p *TimeParser) Parse(text []byte) (micros int64, form TimeForm, err error) {
	if micros, form, err = p.ParseDate(text); form != 0 {
		return micros, form, err
	}
	return parseEpoch(text, p.Unit)
}

// ParseDate is Parse without epoch times.
func (p *TimeParser) ParseDate(text []byte) (micros int64, form TimeForm, err error) {
	s := timeScanner{text: text}
	year, month, day, form := s.date()
	if form == 0 {
		return 0, 0, ErrNotTime
	}
	clock, clockForm := s.clock()
	offset, hasOffset := int64(0), false
	if s.pos < len(text) && clockForm != 0 {
		offset, hasOffset = s.offset()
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
	if month < 1 || month > 12 || day < 1 || day > 28 && day > daysIn(month, year) {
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

func daysIn(month, year int) int {
	return int(daysSince1970(year+month/12, month%12+1, 1) - daysSince1970(year, month, 1))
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
