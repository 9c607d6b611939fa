package statement

import (
	"encoding/hex"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
)

// coerce gives a value a type where PostgreSQL needs no cast for that.
func (b *binder) coerce(v value, to sqltype.Type) value {
	switch from := v.typ; {
	case from == to || to == sqltype.Unknown:
		return v
	case from == sqltype.Unknown, v.isNull() && b.err != nil:
		return b.read(v, to)
	case from.IsNumber() && to.IsNumber() && (from < to || to == sqltype.Small && from == sqltype.Int),
		from.IsTime() && to.IsTime() && from < to,
		to.IsSpatial() && (from == sqltype.Text || from == sqltype.Bytes), to == sqltype.Geography && from == sqltype.Geometry:
		return b.cast(v, to)
	}
	return b.fail(typeMismatch, "expected %s, but this is %s; a cast is written value::type", to, v.typ)
}

// read gives a type to a text or a parameter that has none.
func (b *binder) read(v value, to sqltype.Type) value {
	if v.param > 0 {
		b.prepared.Params[v.param-1] = to
	}
	text, ok := v.constant.(string)
	switch v.typ, v.param = to, 0; {
	case !ok:
		return v
	case to.IsSpatial():
		return b.readGeometry(text, to)
	case to == sqltype.Interval:
		return b.readInterval(text)
	case to == sqltype.Bytes:
		text = strings.TrimPrefix(text, `\x`)
		if _, err := hex.DecodeString(text); err != nil {
			return b.fail(sqltype.Malformed, `bytea is written as \x and hexadecimal`)
		}
		return constant(to, `\x`+text)
	case to.IsTime() && strings.EqualFold(text, "now"):
		return b.cast(constant(sqltype.Instant, b.now), to)
	}
	parsed, err := b.reader.Parse(to, text)
	b.check(err)
	return constant(to, parsed)
}

// common returns the type that some values can all have.
func (b *binder) common(all ...value) (t sqltype.Type) {
	for _, v := range all {
		switch {
		case v.typ == sqltype.Unknown || v.typ == t:
		case t == sqltype.Unknown, t.IsNumber() && v.typ.IsNumber(), t.IsTime() && v.typ.IsTime():
			t = max(t, v.typ)
		default:
			b.fail(typeMismatch, "%s and %s do not go together; a cast is written value::type", t, v.typ)
		}
	}
	if t.IsSpatial() || t&sqltype.List != 0 {
		b.refuse("this use of " + t.String())
		return sqltype.Text
	} else if t == sqltype.Unknown {
		return sqltype.Text
	}
	return t
}

// unify coerces values to their common type, in place.
func (b *binder) unify(all []value) sqltype.Type {
	t := b.common(all...)
	for i, v := range all {
		all[i] = b.coerce(v, t)
	}
	return t
}

// comparable is unify that leaves numbers as they are: any two compare exactly, and a bare column keeps its index.
func (b *binder) comparable(all ...value) []value {
	t := b.common(all...)
	for i, v := range all {
		if !v.typ.IsNumber() {
			all[i] = b.coerce(v, t)
		}
	}
	return all
}

func (b *binder) castNode(t *sql.Cast) value {
	to, ok := sqltype.Named[t.Type]
	if t.Array {
		return b.refuse("the type " + t.Type + "[] outside ANY")
	} else if !ok {
		return b.refuse("the type " + t.Type)
	}
	v := b.cast(b.expr(t.X), to)
	if len(t.Modifiers) == 0 || to.IsSpatial() {
		return v
	}
	modifier := t.Modifiers[len(t.Modifiers)-1]
	if to == sqltype.Numeric && len(t.Modifiers) == 1 {
		modifier = "0" // decimals
	}
	n, err := strconv.ParseInt(modifier, 10, 32)
	if err == nil && to == sqltype.Numeric {
		return b.call(to, "round", v, constant(sqltype.Int, n))
	} else if err == nil && to == sqltype.Text {
		return b.call(to, "left", v, constant(sqltype.Int, n))
	}
	return b.refuse("this precision of " + to.String())
}

var timePatterns = map[sqltype.Type]string{
	sqltype.Date: "YYYY-MM-DD", sqltype.Clock: "YYYY-MM-DD HH24:MI:SS.FMUS", sqltype.Instant: "YYYY-MM-DD HH24:MI:SS.FMUSOF",
}

func (b *binder) cast(v value, to sqltype.Type) value {
	whole := func(t sqltype.Type) bool { return t == sqltype.Small || t == sqltype.Int }
	switch from := v.typ; {
	case from == to:
		return v
	case from == sqltype.Unknown, v.isNull(), v.isConstant() && (from == sqltype.Text || from == sqltype.Bytes):
		if from != sqltype.Unknown {
			v.param = 0
		}
		return b.read(v, to)
	case from.IsSpatial() && to.IsSpatial():
		v.typ = to
		return v
	case from.IsSpatial() && to == sqltype.Text:
		return b.spell(v, "ewkb", constant(sqltype.Int, int64(0)))
	case whole(from) && (whole(to) || to == sqltype.Numeric), from == sqltype.Float && to == sqltype.Numeric:
		v.typ = to
		return v
	case from.IsNumber() && to == sqltype.Float && v.isConstant():
		if n, ok := v.constant.(int64); ok {
			return number(float64(n))
		}
		return constant(to, v.constant)
	case from == sqltype.Numeric && whole(to):
		return b.emit(to, "round(%s, 0)::int", v)
	case from.IsTime() && to.IsTime():
		return b.castTime(v, to)
	case from.IsTime() && to == sqltype.Text:
		return b.onClock(to, "to_char(%s, %s)", v, constant(sqltype.Text, timePatterns[from]))
	case from == sqltype.Text && to.IsTime() && to != sqltype.Instant:
		return b.castTime(b.emit(sqltype.Clock, "in_zone('UTC', in_zone(%s, %s)::timestamp)", b.zoneName(), b.withoutOffset(v)), to)
	case from == sqltype.JSON && to == sqltype.Text:
		return b.refuse("a cast of jsonb to text (use ->>)")
	case from == sqltype.Interval, to == sqltype.Interval, from.IsSpatial(), to.IsSpatial(), to == sqltype.Bytes, from&sqltype.List != 0,
		from != sqltype.Text && (from.IsTime() || to.IsTime()):
		return b.refuse("a cast of " + from.String() + " to " + to.String())
	}
	return b.emit(to, "(%s)::"+to.Stored().String(), v)
}

// withoutOffset cuts a time's text where an offset starts, after the date.
func (b *binder) withoutOffset(text value) value {
	return b.emit(sqltype.Text, "(left(%s, 10) || split_part(split_part(rtrim(substr(%[1]s, 11), 'Z'), '+', 1), '-', 1))", text)
}

func (b *binder) castTime(v value, to sqltype.Type) value {
	if v.typ == sqltype.Instant {
		v = b.call(sqltype.Clock, "to_clock", v)
	}
	if to == sqltype.Instant {
		return b.call(to, "from_clock", v)
	} else if to == sqltype.Date && v.typ != to {
		return b.onClock(to, "date_trunc('day', %s)", v)
	}
	v.typ = to
	return v
}

func (b *binder) zoneName() value { return constant(sqltype.Text, b.reader.Zone.String()) }

// onClock is emit for an operation that reads its first operand's clock, which for a time without a zone is that of UTC.
func (b *binder) onClock(t sqltype.Type, format string, operands ...value) value {
	if operands[0].typ == sqltype.Instant || b.reader.Zone == time.UTC {
		return b.emit(t, format, operands...)
	}
	return b.inZone(constant(sqltype.Text, "UTC"), t, format, operands...)
}

// inZone is emit in another time zone. The operands stay in the session's.
func (b *binder) inZone(zone value, t sqltype.Type, format string, operands ...value) value {
	for i, v := range operands {
		if !v.isConstant() {
			operands[i].text = "in_zone(" + b.text(b.zoneName()) + ", " + v.text + ")"
		}
	}
	if zone = b.coerce(zone, sqltype.Text); zone.isNull() {
		return constant(t, nil)
	}
	return b.emit(t, "in_zone("+b.bind(b.known(zone, sqltype.Text, "a time zone"))+", "+format+")", operands...)
}
