package statement

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
)

// grouping is a statement's keys and aggregates. In the query they are named k0, k1, … and a0, a1, ….
type grouping struct {
	// grouped says that expressions are of groups, not of rows.
	grouped bool
	// clause names the place that is being bound, if it takes no aggregates.
	clause     string
	keys       []value
	aggregates []string
	seen       int // calls of aggregates
}

func (b *binder) addKey(v value) {
	if v.geo != nil && v.varies {
		b.addKey(v.geo.x)
		b.addKey(v.geo.y)
	} else if _, ok := b.keyOf(v); !ok {
		b.keys = append(b.keys, v)
	}
}

// keyOf returns a value of rows as one of groups, if all rows of a group agree on it.
func (b *binder) keyOf(v value) (value, bool) {
	if !v.varies {
		return v, true
	} else if v.geo != nil {
		x, hasX := b.keyOf(v.geo.x)
		y, hasY := b.keyOf(v.geo.y)
		return b.point(v.typ, x, y, v.geo.srid), hasX && hasY
	}
	i := slices.IndexFunc(b.keys, func(key value) bool { return key.text == v.text })
	return named(v.typ, "k", i), i >= 0
}

func named(t sqltype.Type, prefix string, i int) value {
	name := prefix + strconv.Itoa(i)
	return value{typ: t, text: name, varies: true, column: name}
}

func (b *binder) ofGroup(tree sql.Expr) (value, bool) {
	seen := b.seen
	b.grouped = false
	v := b.expr(tree)
	if b.grouped = true; b.seen > seen {
		call, ok := tree.(*sql.Call)
		return v, ok && aggregates[call.Name] != nil
	}
	return b.keyOf(v)
}

func (b *binder) byKeys() []string {
	by := make([]string, len(b.keys))
	for i, key := range b.keys {
		by[i] = cmp.Or(key.key, key.text) + " as k" + strconv.Itoa(i)
	}
	return by
}

// reduce adds an aggregate to the query.
func (b *binder) reduce(t sqltype.Type, text string) value {
	i := slices.Index(b.aggregates, text)
	if i < 0 {
		i, b.aggregates = len(b.aggregates), append(b.aggregates, text)
	}
	return named(t, "a", i)
}

type aggregator func(b *binder, x value) value

// summing aggregates numbers or intervals, and gives at least a numeric.
func summing(name string) aggregator {
	return func(b *binder, x value) value {
		t := x.typ
		switch {
		case t == sqltype.Small && name == "sum":
			t = sqltype.Int
		case t.IsNumber():
			t = max(t, sqltype.Numeric)
		case t != sqltype.Interval:
			t, x = sqltype.Float, b.coerce(x, sqltype.Float)
		}
		return b.reduce(t, name+"("+b.text(x)+")")
	}
}

func extreme(name string) aggregator {
	return func(b *binder, x value) value {
		t := b.common(x)
		return b.reduce(t, name+"("+b.text(b.coerce(x, t))+")")
	}
}

func ofTruths(name string) aggregator {
	return func(b *binder, x value) value {
		return b.emit(sqltype.Bool, "(%s = 1)", b.reduce(sqltype.Int, name+"("+b.text(b.coerce(x, sqltype.Bool))+"::int)"))
	}
}

func variance(b *binder, x value) value {
	deviation := summing("stddev")(b, x)
	return b.emit(deviation.typ, "(%s ^ 2)", deviation)
}

var aggregates map[string]aggregator

func init() {
	aggregates = map[string]aggregator{
		"count": func(b *binder, x value) value { return b.reduce(sqltype.Int, "count("+b.text(x)+")") },
		"sum":   summing("sum"), "avg": summing("avg"), "min": extreme("min"), "max": extreme("max"),
		"stddev": summing("stddev"), "stddev_samp": summing("stddev"), "variance": variance, "var_samp": variance,
		"bool_and": ofTruths("min"), "every": ofTruths("min"), "bool_or": ofTruths("max"),
		"median": summing("median"), "percentile_cont": summing("median"),
	}
}

const countRows = "count(*)"

func (b *binder) aggregate(t *sql.Call) value {
	percentile := t.Name == "percentile_cont"
	switch {
	case b.clause != "":
		return b.fail(groupingError, "an aggregate is not allowed in %s", b.clause)
	case t.Distinct && t.Name != "count":
		return b.refuse("DISTINCT in an aggregate other than count")
	case len(t.Args) != 1 && (!t.Star || t.Name != "count"), percentile != (t.Within != nil):
		return b.fail(undefinedFunction, "%s is not written like this", t.Name)
	}
	if b.seen++; t.Star && t.Filter == nil {
		return b.reduce(sqltype.Int, countRows)
	}
	b.clause = "another aggregate"
	defer func() { b.clause = "" }()
	x := constant(sqltype.Small, int64(1))
	if percentile {
		x = b.expr(t.Within)
	} else if !t.Star {
		x = b.expr(t.Args[0])
	}
	if x.geo != nil {
		x = value{typ: x.typ, text: b.text(x), varies: true}
	}
	if t.Filter != nil {
		x = b.emit(x.typ, "(case when %s then %s end)", b.typed(t.Filter, sqltype.Bool), x)
	}
	if t.Distinct {
		return b.reduce(sqltype.Int, "count(distinct "+b.text(x)+")")
	} else if !percentile {
		return aggregates[t.Name](b, x)
	}
	if x.typ != sqltype.Interval {
		x = b.coerce(x, sqltype.Float)
	}
	return b.reduce(x.typ, "percentile("+b.text(x)+", "+b.bind(b.known(b.expr(t.Args[0]), sqltype.Float, "a fraction"))+")")
}
