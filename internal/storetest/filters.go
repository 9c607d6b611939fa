package storetest

import (
	"encoding/json/jsontext"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// and, or and not are SQL's, in which nil is unknown.
func and(v ...any) any {
	if slices.Contains(v, false) {
		return false
	} else if slices.Contains(v, nil) {
		return nil
	}
	return true
}

func or(x, y any) any { return not(and(not(x), not(y))) }

func not(x any) any {
	if x == nil {
		return nil
	}
	return x == false
}

func holds(x any, operator string, y any) any {
	if x == nil || y == nil {
		return nil
	}
	// "<>" has the signs of less and greater, as "<=" has those of less and equal.
	return strings.Contains(operator, []string{"<", "=", ">"}[compare(x, y)+1])
}

// filter returns an expression that is true, false or null.
func (a *asker) filter(depth int) expr {
	if depth <= 0 {
		return a.OneOf(a.columnTest, a.columnTest, a.columnTest, a.listTest, a.patternTest, a.computedTest, a.placeTest, a.timeTest)()
	}
	x, other := a.filter(depth-1), func() expr { return a.filter(a.IntN(depth)) }
	switch a.IntN(7) {
	case 0, 1:
		return lenient("(%s and %s)", func(v []any) any { return and(v...) }, x, other())
	case 2, 3:
		return lenient("(%s or %s)", func(v []any) any { return or(v[0], v[1]) }, x, other())
	case 4:
		return lenient("(%s OR NOT %s AND %s)", func(v []any) any { return or(v[0], and(not(v[1]), v[2])) }, x, other(), other())
	case 5:
		return lenient("(%s is not true)", func(v []any) any { return v[0] != true }, x)
	}
	return lenient("(not %s)", func(v []any) any { return not(v[0]) }, x)
}

func (a *asker) comparison(x, y expr) expr {
	if a.IntN(4) == 0 {
		x, y = y, x
	}
	operator := a.OneOf("=", "<>", "<", "<=", ">", ">=")
	return lenient("(%s "+operator+" %s)", func(v []any) any { return holds(v[0], operator, v[1]) }, x, y)
}

// columnTest compares a column with constants, which is what statistics and packed values can answer.
func (a *asker) columnTest() expr {
	name := a.anyColumn()
	x, constant := column(name), func() expr { return a.constant(a.sample(name)) }
	switch kind := a.IntN(10); {
	case kind == 0:
		return lenient("(%s is null)", func(v []any) any { return v[0] == nil }, x)
	case kind == 1:
		return lenient("(%s is not null)", func(v []any) any { return v[0] != nil }, x)
	case kind == 2:
		return lenient("(%s is distinct from %s)", func(v []any) any { return compare(v[0], v[1]) != 0 }, x, constant())
	case kind == 3:
		return lenient("(%s between %s and %s)", func(v []any) any { return and(holds(v[0], ">=", v[1]), holds(v[0], "<=", v[2])) }, x, constant(), constant())
	case kind < 7 && (a.types[name] == table.Int || a.types[name] == table.Float):
		return a.comparison(x, a.constant(a.OneOf[any](int64(0), int64(3), int64(20), 2.5, 3.0, -0.001, 12.345, 1e19, -1e19)))
	case kind < 7 && a.types[name] == table.Bool:
		return x
	}
	return a.comparison(x, constant())
}

func (a *asker) listTest() expr {
	name := a.anyColumn()
	list := make([]any, a.OneOf(1, 2, 3, 40))
	for i := range list {
		list[i] = a.sample(name)
	}
	var texts []string
	if a.IntN(2) == 0 {
		texts = []string{a.param(list).sql}
	} else {
		for _, value := range list {
			texts = append(texts, a.constant(value).sql)
		}
	}
	x, negation := column(name), a.OneOf("", "", " not")
	return expr{"(" + x.sql + negation + " in (" + strings.Join(texts, ", ") + "))", func(r record) any {
		var found any = false
		for _, value := range list {
			found = or(found, holds(r[name], "=", value))
		}
		if negation != "" {
			return not(found)
		}
		return found
	}}
}

func (a *asker) patternTest() expr {
	pattern, operator := a.OneOf("ca%", "%a%", "van-_", "VAN%", "%-_1%", "%Ä%", "bus", "%", "", "1%"), a.OneOf("like", "not like", "ilike")
	flags := map[string]string{"ilike": "i"}[operator]
	matcher := regexp.MustCompile("(?s" + flags + ")^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$")
	return binary("(%s "+operator+" %s)", func(s, _ string) bool { return matcher.MatchString(s) != (operator == "not like") },
		a.OneOf(a.text, func(int) expr { return column(a.OneOf("note", "kind", "id")) })(a.IntN(2)), a.constant(pattern))
}

func (a *asker) computedTest() expr {
	switch a.IntN(5) {
	case 0:
		return a.comparison(a.integer(a.IntN(3)), a.float(a.IntN(2)))
	case 1:
		return a.comparison(a.text(a.IntN(2)), a.text(0))
	case 2:
		return unary("(%[1]s <> 0 and 12 / %[1]s > 2)", func(x int64) bool { return x != 0 && 12/x > 2 }, a.integer(a.IntN(2)))
	case 3:
		level := unary("%s.level", func(meta jsontext.Value) int64 { return readMeta(meta).Level }, column("meta"))
		if a.chance(2) {
			return a.comparison(level, a.constant(a.Int64N(5)))
		}
		return a.comparison(metaKind("%s.kind"), a.constant("cash"))
	}
	return a.comparison(a.float(a.IntN(3)), a.constant(a.sample("fare")))
}

func (a *asker) placeTest() expr {
	prefix, shape := a.OneOf("", "to_"), a.shape()
	return strict("within(%s, %s, %s)", func(v []any) any {
		p, ok := record{table.Lon: v[0], table.Lat: v[1]}.pointIn("")
		return ok && v[2].(geom.Shape).Contains(p)
	}, column(prefix+table.Lon), column(prefix+table.Lat), a.param(shape))
}

func (a *asker) timeTest() expr {
	x, zone := column(a.OneOf("time", "seen")), a.zone
	switch a.IntN(3) {
	case 0:
		hour := unary("extract(hour from %s)", func(t time.Time) int64 { return int64(t.In(zone).Hour()) }, x)
		return a.comparison(hour, a.constant(a.Int64N(8)))
	case 1:
		// Moving the table's first instant back would leave the range of times.
		floor := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
		recent := lenient("greatest(%s, '2000-01-01T00:00:00Z')", func(v []any) any {
			if holds(v[0], ">", floor) == true {
				return v[0]
			}
			return floor
		}, x)
		return a.comparison(unary("(%s - interval '90 minutes')", func(t time.Time) time.Time { return t.Add(-90 * time.Minute) }, recent), column("seen"))
	}
	year, month, day := a.OneOf(a.around...).Date()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, zone)
	return a.comparison(x, expr{midnight.Format("'2006-01-02'"), func(record) any { return midnight }})
}
