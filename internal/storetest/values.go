package storetest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/table"
)

// either returns one of two expressions of one type, by a rule that SQL has.
func (a *asker) either(x, y expr, depth int) expr {
	pick := func(first bool, v []any) any {
		if first {
			return v[0]
		}
		return v[1]
	}
	switch a.IntN(4) {
	case 0:
		return lenient("coalesce(%s, %s)", func(v []any) any { return pick(v[0] != nil, v) }, x, y)
	case 1:
		return lenient("least(%s, %s)", func(v []any) any { return pick(compare(v[0], v[1]) <= 0, v) }, x, y)
	case 2:
		return lenient("nullif(%s, %s)", func(v []any) any { return pick(compare(v[0], v[1]) != 0, []any{v[0], nil}) }, x, y)
	}
	return lenient("case when %[3]s then %[1]s else %[2]s end", func(v []any) any { return pick(v[2] == true, v) }, x, y, a.filter(depth))
}

// integer returns an expression whose values are too small to overflow.
func (a *asker) integer(depth int) expr {
	if depth <= 0 {
		return column("seats")
	}
	x, small := a.integer(depth-a.OneOf(1, 2)), func() expr { return a.constant(a.OneOf[int64](-3, 2, 5)) }
	switch a.IntN(9) {
	case 0:
		return strict("(%s - %s * %s)", func(v []any) any { return v[0].(int64) - v[1].(int64)*v[2].(int64) }, x, a.integer(depth-1), small())
	case 1:
		return binary("(%s / %s)", func(x, y int64) int64 { return x / y }, x, small())
	case 2:
		return binary("(%s + %s %% 7)", func(x, y int64) int64 { return x + y%7 }, x, column("n"))
	case 3:
		return unary("abs(%s)", func(x int64) int64 { return max(x, -x) }, x)
	case 4:
		return binary("(%s + %s)", func(x, y int64) int64 { return x + y }, x,
			unary("length(%s)", func(s string) int64 { return int64(utf8.RuneCountInString(s)) }, a.text(depth-1)))
	case 5:
		return a.either(x, unary("(%s ->> 'level')::int", func(meta jsontext.Value) int64 { return readMeta(meta).Level }, column("meta")), depth-1)
	}
	return a.either(x, small(), depth-1)
}

// float returns an expression whose values are finite.
func (a *asker) float(depth int) expr {
	if depth <= 0 {
		name := a.column("fare", "fare", "mixed", lateColumn, "lat")
		if a.types[name] == table.Int {
			return unary("cast(%s as float)", func(x int64) float64 { return float64(x) }, column(name))
		}
		return column(name)
	}
	x := a.float(depth - a.OneOf(1, 2))
	switch a.IntN(6) {
	case 0:
		return binary("(%s - %s)", func(x, y float64) float64 { return x - y }, x, a.float(depth-1))
	case 1:
		return strict("(%s * %s)", func(v []any) any { return number(v[0]) * number(v[1]) }, x, a.integer(depth-1))
	case 2:
		return binary("(%s / %s)", func(x, y float64) float64 { return x / y }, x, a.constant(a.OneOf(0.3, -4)))
	case 3:
		return unary("floor(%s)", math.Floor, x)
	case 4:
		return unary("sqrt(abs(%s))", func(x float64) float64 { return math.Sqrt(math.Abs(x)) }, x)
	}
	return a.either(x, a.float(depth-1), depth-1)
}

func (a *asker) text(depth int) expr {
	if depth <= 0 {
		if a.IntN(4) > 0 {
			return column(a.OneOf("kind", "id"))
		}
		return metaKind("(%s ->> 'kind')")
	}
	x := a.text(depth - a.OneOf(1, 2))
	switch a.IntN(4) {
	case 0:
		return unary("upper(%s)", strings.ToUpper, x)
	case 1:
		return binary("(%s || %s)", func(x, y string) string { return x + y }, x, a.text(depth-1))
	case 2:
		return unary("substr(%s, 1, 3)", func(s string) string { return fmt.Sprintf("%.3s", s) }, x)
	}
	return a.either(x, a.constant("cash"), depth-1)
}

// value returns an expression of any type that can be compared.
func (a *asker) value() expr {
	if a.IntN(2) == 0 {
		return column(a.anyColumn())
	}
	return a.OneOf(a.integer, a.float, a.text, a.filter)(a.IntN(3))
}

// meta is what the JSON column of that name holds.
type meta struct {
	Kind  string `json:"kind,omitempty"`
	Level int64  `json:"level"`
}

func readMeta(text jsontext.Value) (m meta) {
	if err := json.Unmarshal(text, &m); err != nil {
		panic(err)
	}
	return m
}

func metaKind(format string) expr {
	return unary(format, func(meta jsontext.Value) any {
		if kind := readMeta(meta).Kind; kind != "" {
			return kind
		}
		return nil
	}, column("meta"))
}
