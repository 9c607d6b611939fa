package eval

import (
	"math"
	"strconv"
	"strings"

	"github.com/pyro/pyro/table"
)

const (
	microsPerSecond = 1_000_000
	secondsPerDay   = 86_400
	daysPerMonth    = 30
)

// interval is a length of time whose months and days go by the calendar.
type interval struct{ months, days, seconds float64 }

func (v interval) plus(o interval) interval {
	return interval{v.months + o.months, v.days + o.days, v.seconds + o.seconds}
}

// times scales v, and passes the fractions of months and days down.
func (v interval) times(factor float64) interval {
	months, partMonth := math.Modf(v.months * factor)
	days, partDay := math.Modf(v.days*factor + partMonth*daysPerMonth)
	return interval{months, days, v.seconds*factor + partDay*secondsPerDay}
}

func (v interval) inSeconds() float64 {
	return (v.months*daysPerMonth+v.days)*secondsPerDay + v.seconds
}

func (s site) interval(v interval) *Expr {
	const most = 10_000 * 366 * secondsPerDay
	if size := (interval{math.Abs(v.months), math.Abs(v.days), math.Abs(v.seconds)}); !(size.inSeconds() <= most) {
		return s.failf("the interval is longer than 10,000 years")
	}
	c := s.newConstant(table.Float)
	c.floats[0], c.interval, c.expr.isSpan = v.inSeconds(), &v, true
	return &c.expr
}

func (e *Expr) interval() (interval, bool) {
	if c, ok := e.node.(*constantNode); ok && c.interval != nil {
		return *c.interval, true
	}
	return interval{}, false
}

// intervalArithmetic adds or scales interval literals, so that they keep their calendar parts.
func intervalArithmetic(op string, a, b *Expr) (interval, bool) {
	if op == "*" && b.isSpan {
		a, b = b, a
	}
	x, isInterval := a.interval()
	c, isConstant := b.Constant()
	if !isInterval || !isConstant || b.isNull() {
		return x, false
	}
	if y, ok := b.interval(); ok && op == "-" {
		return x.plus(y.times(-1)), true
	} else if ok || b.isSpan {
		return x.plus(y), ok && op == "+"
	}
	factor, _, _ := floatCeiling(*c, 0)
	if op == "/" {
		return x.times(1 / factor), factor != 0
	}
	return x.times(factor), op == "*"
}

func intervalUnit(name string) (interval, bool) {
	if len(name) > 2 {
		name = strings.TrimSuffix(name, "s")
	}
	switch name {
	case "us", "microsecond":
		return interval{seconds: 1e-6}, true
	case "ms", "millisecond":
		return interval{seconds: 1e-3}, true
	case "s", "sec", "second":
		return interval{seconds: 1}, true
	case "m", "min", "minute":
		return interval{seconds: 60}, true
	case "h", "hr", "hour":
		return interval{seconds: 3600}, true
	case "d", "day":
		return interval{days: 1}, true
	case "w", "week":
		return interval{days: 7}, true
	case "mo", "mon", "month":
		return interval{months: 1}, true
	case "y", "yr", "year":
		return interval{months: 12}, true
	}
	return interval{}, false
}

func (s site) parseInterval(text string) *Expr {
	var sum interval
	rest, ago := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), " ago")
	for first := true; first || rest != ""; first = false {
		var number, name string
		number, rest = cutWhile(rest, "+-0123456789.:")
		name, rest = cutWhile(rest, "abcdefghijklmnopqrstuvwxyz")
		amount, ok := parseAmount(number)
		unit, known := intervalUnit(name)
		if name == "" && rest == "" {
			unit, known = interval{seconds: 1}, true
		}
		if !ok || !known || name != "" && strings.Contains(number, ":") {
			return s.failf("%.40q is not an interval like '10 min', '1 day 2 hours' or '01:30:00'", text)
		}
		sum = sum.plus(unit.times(amount))
	}
	if ago {
		sum = sum.times(-1)
	}
	return s.interval(sum)
}

// cutWhile cuts the leading characters that are in set from text, and drops the blanks after them.
func cutWhile(text, set string) (head, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], strings.TrimLeft(rest, " \t,")
}

// parseAmount reads a number, or hours:minutes[:seconds] as seconds.
func parseAmount(text string) (amount float64, ok bool) {
	if !strings.Contains(text, ":") {
		amount, err := strconv.ParseFloat(text, 64)
		return amount, err == nil
	}
	clock, negative := strings.CutPrefix(text, "-")
	weight := 3600.0
	for part := range strings.SplitSeq(clock, ":") {
		v, err := strconv.ParseFloat(part, 64)
		if err != nil || v < 0 || weight < 1 {
			return 0, false
		}
		amount, weight = amount+v*weight, weight/60
	}
	if negative {
		amount = -amount
	}
	return amount, true
}
