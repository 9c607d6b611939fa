package statement

import (
	"regexp"
	"time"

	"github.com/pyro/pyro/internal/sqltype"
)

// span is what is known of an interval. A query keeps the days and months only of a literal, and otherwise has seconds.
type span struct {
	hasDays, hasMonths, literal bool
	// scaled is a literal and its factor, if the interval is their product.
	scaled []value
}

var someDays, someMonths = regexp.MustCompile(`(?i)[1-9][\d.]*\s*[dw]`), regexp.MustCompile(`(?i)[1-9][\d.]*\s*(mo|y)`)

func (b *binder) readInterval(text string) value {
	v := b.emit(sqltype.Interval, "%s::interval", constant(sqltype.Text, text))
	b.known(v, sqltype.Interval, "")
	v.span = span{hasDays: someDays.MatchString(text), hasMonths: someMonths.MatchString(text), literal: true}
	return v
}

func (b *binder) timeArithmetic(op string, x, y value) value {
	if op == "+" && !x.typ.IsTime() && y.typ.IsTime() || op == "*" && y.typ == sqltype.Interval {
		x, y = y, x
	}
	switch format := "(%s " + op + " %s)"; {
	case (op == "*" || op == "/") && x.typ == sqltype.Interval:
		y = b.coerce(y, sqltype.Float)
		v := b.emit(sqltype.Interval, format, x, y)
		if v.literal = x.literal && y.isConstant(); x.literal && op == "*" {
			v.scaled = []value{x, y}
		}
		return v
	case op != "+" && op != "-":
		return b.fail(undefinedFunction, "there is no operator %s for %s and %s", op, x.typ, y.typ)
	case x.typ == sqltype.Date && (y.typ == sqltype.Small || y.typ == sqltype.Int):
		return b.emit(sqltype.Date, "(%s "+op+" %s * 86400)", x, y)
	case op == "-" && (y.typ.IsTime() || x.typ.IsTime() && y.typ == sqltype.Unknown):
		pair := []value{x, y}
		if b.unify(pair) == sqltype.Date {
			return b.emit(sqltype.Small, "((%s - %s) / 86400)::int", pair...)
		}
		return b.emit(sqltype.Interval, format, pair...)
	case x.typ == sqltype.Interval:
		y = b.coerce(y, sqltype.Interval)
		v := b.emit(sqltype.Interval, format, x, y)
		v.literal = x.literal && y.literal
		return v
	case x.typ == sqltype.Unknown:
		x = b.coerce(x, sqltype.Instant)
		fallthrough
	default:
		return b.shift(op, b.coerce(x, max(x.typ, sqltype.Clock)), b.coerce(y, sqltype.Interval))
	}
}

// shift adds an interval to a time, or takes it away.
func (b *binder) shift(op string, x, by value) value {
	switch {
	case by.literal || !by.hasMonths && (!by.hasDays || x.typ == sqltype.Clock || b.reader.Zone == time.UTC):
		return b.onClock(x.typ, "(%s "+op+" %s)", x, by)
	case by.scaled != nil:
		return b.onClock(x.typ, "add_intervals(%s, %s, "+op+"(%s))", x, by.scaled[0], by.scaled[1])
	}
	return b.refuse("adding days or months, other than as a constant interval or a number times one,")
}
