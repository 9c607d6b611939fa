package eval

import (
	"math"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/table"
)

var errTimeRange = fault.Invalid.Errorf("the time is outside the years 1 to 9999")

// timeArithmetic adds or subtracts when an operand is a timestamp.
func (s site) timeArithmetic(op string, a, b *Expr) *Expr {
	if op == "+" && a.typ != table.Timestamp {
		a, b = b, a
	}
	a = s.coerce(a, table.Timestamp)
	if text, ok := b.constantText(); ok {
		trial := site{&compiler{scope: s.scope, source: s.source}, b.at}
		if span := trial.parseInterval(text); trial.err == nil {
			b = span
		} else if op == "+" {
			return s.of(b).parseInterval(text)
		} else {
			b = s.coerce(b, table.Timestamp)
		}
	}
	if op == "-" && b.typ == table.Timestamp {
		e := s.apply(table.Float, secondsBetween, a, b)
		e.isSpan = true
		return e
	}
	sign := 1.0
	if op == "-" {
		sign = -1
	}
	if v, ok := b.interval(); ok && (v.months != 0 || v.days != 0) {
		v, zone := v.times(sign), s.scope.zone()
		return s.apply(table.Timestamp, rowwise(func(in operands, i int) (int64, error) {
			return v.addTo(in.x.Ints[i], zone)
		}), a)
	}
	return s.apply(table.Timestamp, rowwise(func(in operands, i int) (int64, error) {
		return addSeconds(in.x.Ints[i], sign*in.y.Floats[i])
	}), a, s.coerce(s.number(b), table.Float))
}

func secondsBetween(_ *State, out *table.Column, in operands) error {
	for i := range out.Floats {
		out.Floats[i] = float64(in.x.Ints[i]-in.y.Ints[i]) / microsPerSecond
	}
	return nil
}

// addTo adds months and days by the zone's calendar, and then the seconds.
func (v interval) addTo(micros int64, zone *time.Location) (int64, error) {
	if v.months != 0 || v.days != 0 {
		micros = addDate(micros, int(v.months), int(v.days), zone)
	}
	return addSeconds(micros, v.seconds)
}

func addSeconds(micros int64, seconds float64) (int64, error) {
	whole, part := math.Modf(seconds)
	micros += int64(whole)*microsPerSecond + int64(math.Round(part*microsPerSecond))
	if math.Abs(whole) > 1e12 || micros < table.MinTime || micros > table.MaxTime {
		return 0, errTimeRange
	}
	return micros, nil
}

// addDate keeps the time on the zone's clock, and stops at the end of a shorter month.
// As everywhere, a repeated time means its first occurrence, and a skipped one is read by the old offset.
func addDate(micros int64, months, days int, zone *time.Location) int64 {
	clock := time.UnixMicro(toClock(micros, zone)).UTC()
	moved := clock.AddDate(0, months, 0)
	if moved.Day() != clock.Day() {
		days -= moved.Day()
	}
	const day = secondsPerDay * microsPerSecond
	wall := moved.UnixMicro() + int64(days)*day
	before, after := offsetAt(wall-day, zone), offsetAt(wall+day, zone)
	if before != after && offsetAt(wall-before, zone) != before && offsetAt(wall-after, zone) == after {
		return wall - after
	}
	return wall - before
}

var timeFields = map[string]func(time.Time) int{
	"year":    time.Time.Year,
	"quarter": func(t time.Time) int { return (int(t.Month()) + 2) / 3 },
	"month":   func(t time.Time) int { return int(t.Month()) },
	"week":    func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"isoyear": func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	"day":     time.Time.Day,
	"doy":     time.Time.YearDay,
	"dow":     func(t time.Time) int { return int(t.Weekday()) },
	"isodow":  func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 },
	"hour":    time.Time.Hour,
	"minute":  time.Time.Minute,
}

func (s site) datePart(args []*Expr) *Expr {
	name, _ := args[0].constantText()
	name, zone := strings.ToLower(name), s.scope.zone()
	if name == "epoch" && args[1].typ == table.Float {
		return s.arithmetic("/", args[1], s.interval(interval{seconds: 1}))
	}
	x := s.coerce(args[1], table.Timestamp)
	switch field := timeFields[name]; {
	case name == "epoch":
		return s.apply(table.Float, secondsBetween, x, s.constant(table.Timestamp, int64(0)))
	case name == "second":
		return s.apply(table.Float, rowwise(func(in operands, i int) (float64, error) {
			t := time.UnixMicro(in.x.Ints[i]).In(zone)
			return float64(t.Second()*microsPerSecond+t.Nanosecond()/1000) / microsPerSecond, nil
		}), x)
	case field != nil:
		return s.apply(table.Int, rowwise(func(in operands, i int) (int64, error) {
			return int64(field(time.UnixMicro(in.x.Ints[i]).In(zone))), nil
		}), x)
	}
	return s.of(args[0]).failf("expected year, quarter, month, week, isoyear, day, doy, dow, isodow, hour, minute, second or epoch")
}

var periods = map[string]string{
	"second": "1s", "minute": "1m", "hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "quarter": "3mo", "year": "1y",
}

func (s site) dateTrunc(args []*Expr) *Expr {
	unit, _ := args[0].constantText()
	if unit = strings.ToLower(unit); periods[unit] == "" {
		return s.of(args[0]).failf("expected 'year', 'quarter', 'month', 'week', 'day', 'hour', 'minute' or 'second'")
	}
	return s.truncate(unit, s.coerce(args[1], table.Timestamp))
}

func (s site) truncate(unit string, x *Expr) *Expr {
	period, err := bucket.ParsePeriod(periods[unit], s.scope.zone())
	if err != nil {
		return s.fail(err)
	}
	return s.apply(table.Timestamp, func(_ *State, out *table.Column, in operands) error {
		period.Number(out.Ints, in.x.Ints)
		var number, start int64
		for i, next := range out.Ints {
			if i == 0 || next != number {
				number, start = next, period.Value(next)
			}
			out.Ints[i] = start
		}
		return nil
	}, x)
}

func (s site) toTimestamp(args []*Expr) *Expr {
	return s.timeArithmetic("+", s.constant(table.Timestamp, int64(0)), s.number(args[0]))
}
