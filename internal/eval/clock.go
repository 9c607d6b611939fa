package eval

import (
	"bytes"
	"math"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

func (s site) inZone(name *Expr, body sql.Expr) *Expr {
	text, ok := name.constantText()
	if !ok {
		return s.of(name).failf("expected the name of a time zone")
	}
	zone, err := table.Schema{Zone: text}.Location()
	if err != nil {
		return s.of(name).fail(err)
	}
	defer func(outer *time.Location) { s.scope.Zone = outer }(s.scope.Zone)
	s.scope.Zone = zone
	return s.compile(body)
}

func offsetAt(micros int64, zone *time.Location) int64 {
	_, offset := time.UnixMicro(micros).In(zone).Zone()
	return int64(offset) * microsPerSecond
}

// toClock returns the time at which a clock in UTC shows what the zone's does.
func toClock(micros int64, zone *time.Location) int64 { return micros + offsetAt(micros, zone) }

// FromClock returns the time at which a zone's clock shows what one in UTC does at the given time.
// As in PostgreSQL, a repeated time means its second occurrence, and a skipped one is read by the old offset.
func FromClock(clock int64, zone *time.Location) int64 {
	const day = secondsPerDay * microsPerSecond
	before, after := offsetAt(clock-day, zone), offsetAt(clock+day, zone)
	if offsetAt(clock-after, zone) == after {
		return clock - after
	}
	return clock - before
}

func clockShift(shift func(int64, *time.Location) int64) builder {
	return func(s site, args []*Expr) *Expr {
		zone := s.scope.zone()
		return typed(table.Timestamp, func(in operands, i int) (int64, error) { return shift(in.x.Ints[i], zone), nil }, table.Timestamp)(s, args)
	}
}

func (s site) dateBin(args []*Expr) *Expr {
	stride, ok := s.castTo("interval", args[0]).interval()
	if args[0].isNull() {
		return s.null(table.Timestamp)
	}
	micros := int64(stride.inSeconds()*microsPerSecond + 0.5)
	if !ok || stride.months != 0 || micros <= 0 {
		return s.of(args[0]).failf("date_bin takes a constant interval above zero, without months or years")
	}
	return typed(table.Timestamp, func(in operands, i int) (int64, error) {
		return in.x.Ints[i] - ((in.x.Ints[i]-in.y.Ints[i])%micros+micros)%micros, nil
	}, table.Timestamp, table.Timestamp)(s, args[1:])
}

// addIntervals adds a multiple of a constant interval by the calendar, which a product that is not constant has lost.
func (s site) addIntervals(args []*Expr) *Expr {
	unit, ok := s.castTo("interval", args[1]).interval()
	if !ok {
		return s.of(args[1]).failf("expected a constant interval")
	}
	zone := s.scope.zone()
	return typed(table.Timestamp, func(in operands, i int) (int64, error) {
		v := unit.times(in.y.Floats[i])
		if !(math.Abs(v.months)+math.Abs(v.days) < 1e7) {
			return 0, errTimeRange
		}
		return v.addTo(in.x.Ints[i], zone)
	}, table.Timestamp, table.Float)(s, []*Expr{args[0], args[2]})
}

// patterns pairs those of to_char with Go's layouts. Longer ones come before their prefixes.
var patterns = [][2]string{
	{"YYYY", "2006"}, {"YY", "06"}, {"FMMonth", "January"}, {"Mon", "Jan"}, {"MM", "01"}, {"DDD", "002"}, {"DD", "02"}, {"FMDay", "Monday"}, {"Dy", "Mon"},
	{"HH24", "15"}, {"HH12", "03"}, {"HH", "03"}, {"MI", "04"}, {"SS", "05"}, {".MS", ".000"}, {".US", ".000000"}, {".FMUS", ".999999"},
	{"AM", "PM"}, {"PM", "PM"}, {"TZ", "MST"}, {"OF", "-07:00"},
}

// patternAt returns the pattern that a text starts with, if any. Those for numbers may be in lower case.
func patternAt(text string) (pattern, layout string) {
	if strings.HasPrefix(text, "Month") { // it is padded, and not "Mon"
		return "", ""
	}
	for _, p := range patterns {
		if strings.HasPrefix(text, p[0]) || p[1][0] <= '9' && strings.HasPrefix(text, strings.ToLower(p[0])) {
			return p[0], p[1]
		}
	}
	return "", ""
}

func (s site) toChar(args []*Expr) *Expr {
	rest, ok := args[1].constantText()
	if !ok {
		return s.of(args[1]).failf("to_char takes a constant pattern")
	}
	var parts []func([]byte, time.Time) []byte
	for rest != "" {
		if pattern, layout := patternAt(rest); pattern != "" {
			rest = rest[len(pattern):]
			parts = append(parts, func(dst []byte, t time.Time) []byte { return AppendTime(dst, t, layout) })
			continue
		}
		literal := rest[:1]
		if rest = rest[1:]; literal == `"` {
			literal, rest, _ = strings.Cut(rest, `"`)
		} else if literal[0]|0x20-'a' < 26 && literal != "T" {
			return s.of(args[1]).failf("to_char does not support the pattern at %.20q", literal+rest)
		}
		parts = append(parts, func(dst []byte, _ time.Time) []byte { return append(dst, literal...) })
	}
	zone := s.scope.zone()
	return typed(table.Text, func(in operands, i int) (string, error) {
		text, t := make([]byte, 0, 40), time.UnixMicro(in.x.Ints[i]).In(zone)
		for _, part := range parts {
			text = part(text, t)
		}
		return string(text), nil
	}, table.Timestamp)(s, args[:1])
}

// AppendTime formats a time. If the layout ends in an offset, that is as long as it needs to be, as in PostgreSQL.
func AppendTime(dst []byte, t time.Time, layout string) []byte {
	layout, hasOffset := strings.CutSuffix(layout, "-07:00")
	_, offset := t.Zone()
	if layout == time.DateTime+".999999" {
		wall := t.Add(time.Duration(offset) * time.Second).UTC()
		dst = wall.AppendFormat(dst, time.RFC3339Nano) // for which the library has a quick way
		dst[bytes.LastIndexByte(dst, 'T')] = ' '
		dst = dst[:len(dst)-len("Z")]
	} else {
		dst = t.AppendFormat(dst, layout)
	}
	if !hasOffset {
		return dst
	}
	dst, offset = append(dst, "+-"[bit(offset < 0)]), max(offset, -offset)
	for unit := 3600; ; unit /= 60 {
		dst = append(dst, '0'+byte(offset/unit/10), '0'+byte(offset/unit%10))
		if offset %= unit; offset == 0 {
			return dst
		}
		dst = append(dst, ':')
	}
}
