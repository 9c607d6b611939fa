package statement

import (
	"math"
	"strings"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/table"
)

// function takes from least to most arguments.
type function struct {
	least, most int
	build       func(b *binder, name string, args []value) value
}

// plain is a function that queries have under the same name. Arguments after the first least may be left out.
func plain(result sqltype.Type, least int, types ...sqltype.Type) function {
	return function{least, len(types), func(b *binder, name string, args []value) value {
		for i, arg := range args {
			args[i] = b.coerce(arg, types[i])
		}
		return b.call(result, name, args...)
	}}
}

func fixed(get func(b *binder) value) function {
	return function{0, 0, func(b *binder, _ string, _ []value) value { return get(b) }}
}

func fixedText(text string) function {
	return fixed(func(*binder) value { return constant(sqltype.Text, text) })
}

var functions = map[string]function{}

func define(names string, f function) {
	for name := range strings.FieldsSeq(names) {
		functions[name] = f
	}
}

func init() {
	const text, small, float = sqltype.Text, sqltype.Small, sqltype.Float
	define("sqrt cbrt exp ln log log10 degrees radians sin cos tan asin acos atan", plain(float, 1, float))
	define("atan2 power pow", plain(float, 2, float, float))
	define("pi", plain(float, 0))
	define("abs sign floor ceil ceiling round trunc", function{1, 2, (*binder).rounding})
	define("mod", function{2, 2, func(b *binder, _ string, args []value) value { return b.arithmetic("%", args[0], args[1]) }})
	define("lower upper", plain(text, 1, text))
	define("length char_length", plain(small, 1, text))
	define("trim btrim ltrim rtrim", plain(text, 1, text, text))
	define("substr", plain(text, 2, text, small, small))
	define("substring", function{2, 3, func(b *binder, name string, args []value) value {
		if _, isPattern := args[1].constant.(string); isPattern || args[1].typ == text {
			return b.refuse("substring with a pattern")
		}
		return functions["substr"].build(b, name, args)
	}})
	define("left right", plain(text, 2, text, small))
	define("replace", plain(text, 3, text, text, text))
	define("split_part", plain(text, 3, text, text, small))
	define("strpos", plain(small, 2, text, text))
	define("starts_with regexp_like", plain(sqltype.Bool, 2, text, text))
	define("concat", function{1, math.MaxInt, (*binder).concat})
	define("coalesce least greatest nullif", function{1, math.MaxInt, func(b *binder, name string, args []value) value {
		return b.call(b.unify(args), name, args...)
	}})

	define("date", function{1, 1, func(b *binder, _ string, args []value) value { return b.cast(args[0], sqltype.Date) }})
	define("to_timestamp", plain(sqltype.Instant, 1, float))
	define("date_part", function{2, 2, (*binder).datePart})
	define("date_trunc", function{2, 3, (*binder).dateTrunc})
	define("date_bin", function{3, 3, func(b *binder, name string, args []value) value {
		b.unify(args[1:])
		return b.call(b.anyTime(args[1]).typ, name, b.coerce(args[0], sqltype.Interval), b.anyTime(args[1]), b.anyTime(args[2]))
	}})
	define("to_char", function{2, 2, func(b *binder, _ string, args []value) value {
		if args[1] = b.coerce(args[1], text); args[1].isNull() {
			return args[1]
		}
		return b.onClock(text, "to_char(%s, %s)", b.anyTime(args[0]), args[1])
	}})
	define("timezone", function{2, 2, func(b *binder, _ string, args []value) value {
		if x := b.anyTime(args[1]); x.typ == sqltype.Instant {
			return b.inZone(args[0], sqltype.Clock, "to_clock(%s)", x)
		}
		return b.inZone(args[0], sqltype.Instant, "from_clock(%s)", args[1])
	}})
	now := func(t sqltype.Type) function {
		return fixed(func(b *binder) value { return b.cast(constant(sqltype.Instant, b.now), t) })
	}
	define("now statement_timestamp", now(sqltype.Instant))
	define("localtimestamp", now(sqltype.Clock))
	define("current_date", now(sqltype.Date))

	define("version", fixedText("PostgreSQL "+serverVersion))
	define("current_schema", fixedText(publicSchema))
	define("current_database current_catalog", fixed(func(b *binder) value { return constant(text, b.Database) }))
	define("current_user session_user", fixed(func(b *binder) value { return constant(text, b.User) }))
	define("current_setting", function{1, 1, func(b *binder, _ string, args []value) value {
		name, ok := b.known(args[0], text, "a setting's name").(string)
		if !ok {
			return constant(text, nil)
		}
		setting, err := b.show(strings.ToLower(name))
		b.check(err)
		return constant(text, setting)
	}})
}

func (b *binder) function(t *sql.Call) value {
	if _, ok := aggregates[t.Name]; ok {
		return b.aggregate(t)
	}
	f, ok := functions[t.Name]
	switch n := len(t.Args); {
	case !ok:
		return b.fail(undefinedFunction, "the function %.60s is not supported", t.Name)
	case t.Star || t.Distinct || t.Filter != nil || t.Within != nil:
		return b.fail(undefinedFunction, "%s is not an aggregate", t.Name)
	case n < f.least || n > f.most:
		return b.fail(undefinedFunction, "%s with %d arguments is not supported", t.Name, n)
	}
	v := f.build(b, t.Name, b.exprs(t.Args))
	if isExtract(t) {
		v.typ = sqltype.Numeric
	}
	return v
}

func (b *binder) rounding(name string, args []value) value {
	x := args[0]
	switch {
	case len(args) == 2 && x.typ.IsNumber():
		return b.call(sqltype.Numeric, name, x, b.coerce(args[1], sqltype.Small))
	case len(args) == 2:
		return b.call(sqltype.Numeric, name, b.coerce(x, sqltype.Numeric), b.coerce(args[1], sqltype.Small))
	case x.typ == sqltype.Numeric && name == "round":
		return b.emit(x.typ, "round(%s, 0)", x) // halves go away from zero
	case x.typ == sqltype.Numeric, x.typ.IsNumber() && name == "abs":
		return b.call(x.typ, name, x)
	}
	return b.call(sqltype.Float, name, b.coerce(x, sqltype.Float))
}

func (b *binder) concat(name string, args []value) value {
	for i, arg := range args {
		if args[i] = b.cast(arg, sqltype.Text); arg.typ == sqltype.Bool {
			args[i] = b.emit(sqltype.Text, "left(%s, 1)", args[i])
		}
	}
	return b.call(sqltype.Text, name, args...)
}

// anyTime leaves a timestamp as it is, and makes anything else one with a zone.
func (b *binder) anyTime(x value) value {
	if x.typ == sqltype.Clock {
		return x
	}
	return b.coerce(x, sqltype.Instant)
}

func (b *binder) datePart(_ string, args []value) value {
	field, ok := b.known(args[0], sqltype.Text, "a field of time").(string)
	x := args[1]
	switch field = strings.ToLower(field); {
	case x.typ == sqltype.Interval && field != "epoch" && ok:
		return b.refuse("a field of an interval, other than epoch,")
	case x.typ == sqltype.Interval:
		return b.emit(sqltype.Float, "date_part('epoch', %s)", x)
	case !x.typ.IsTime():
		x = b.anyTime(x)
	}
	if !ok {
		return constant(sqltype.Float, nil)
	}
	v := b.onClock(sqltype.Float, "date_part(%[2]s, %[1]s)", x, constant(sqltype.Text, field))
	if field == "hour" && b.stored && x.column == table.Time {
		v.key = "hour:time"
	}
	return v
}

var periods = map[string]string{"minute": "1m", "hour": "1h", "day": "1d", "week": "1w", "month": "1mo", "year": "1y"}

func (b *binder) dateTrunc(_ string, args []value) value {
	unit, ok := b.known(args[0], sqltype.Text, "a unit of time").(string)
	const format = "date_trunc(%[2]s, %[1]s)"
	x := b.anyTime(args[1])
	if !ok {
		return constant(x.typ, nil)
	} else if len(args) == 3 {
		return b.inZone(args[2], sqltype.Instant, format, b.coerce(x, sqltype.Instant), constant(sqltype.Text, unit))
	}
	v := b.onClock(x.typ, format, x, constant(sqltype.Text, unit))
	if period := periods[strings.ToLower(unit)]; period != "" && b.stored && x.column == table.Time {
		v.key = "time:" + period
	}
	return v
}

// isExtract tells extract, which gives a numeric, from date_part.
func isExtract(t *sql.Call) bool { return t.Name == "date_part" && t.Source[0]|0x20 == 'e' }
