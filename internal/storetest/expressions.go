package storetest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/table"
)

// expr is an expression twice over: as SQL that is safe to nest, and as Go.
type expr struct {
	sql  string
	eval func(record) any
}

func column(name string) expr {
	e := expr{name, func(r record) any { return r[name] }}
	if strings.Contains(name, " ") {
		e.sql = strconv.Quote(name)
	}
	return e
}

// lenient returns an expression whose operands fill format, and whose value f computes from theirs.
func lenient(format string, f func(v []any) any, operands ...expr) expr {
	texts := make([]any, len(operands))
	for i, operand := range operands {
		texts[i] = operand.sql
	}
	return expr{fmt.Sprintf(format, texts...), func(r record) any {
		values := make([]any, len(operands))
		for i, operand := range operands {
			values[i] = operand.eval(r)
		}
		return f(values)
	}}
}

// strict is lenient, but null if an operand is.
func strict(format string, f func(v []any) any, operands ...expr) expr {
	return lenient(format, func(v []any) any {
		for _, value := range v {
			if value == nil {
				return nil
			}
		}
		return f(v)
	}, operands...)
}

// unary is strict for one operand of a known type.
func unary[In, Out any](format string, f func(In) Out, operand expr) expr {
	return strict(format, func(v []any) any { return f(v[0].(In)) }, operand)
}

// binary is strict for two operands of a known type.
func binary[In, Out any](format string, f func(a, b In) Out, a, b expr) expr {
	return strict(format, func(v []any) any { return f(v[0].(In), v[1].(In)) }, a, b)
}

func (a *asker) param(value any) expr {
	a.params = append(a.params, value)
	return expr{fmt.Sprint("$", len(a.params)), func(record) any { return value }}
}

// constant writes a value as a literal or a parameter.
func (a *asker) constant(value any) expr {
	text := fmt.Sprint(value)
	switch v := value.(type) {
	case nil:
		text = "null"
	case string:
		text = "'" + v + "'"
	case time.Time:
		text = "'" + v.Format(time.RFC3339Nano) + "'"
	case float64:
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
	}
	if a.IntN(3) == 0 || strings.Contains(text, "\x00") || strings.Contains(text, "Inf") {
		return a.param(value)
	}
	return expr{text, func(record) any { return value }}
}

// sample returns a value that the column is likely to hold.
func (a *asker) sample(name string) any {
	for range 5 {
		if value := a.OneOf(a.records...)[name]; value != nil {
			return value
		}
	}
	return nil
}

// column returns one of the named columns that the table has by now. The first must exist.
func (a *asker) column(names ...string) string {
	if name := a.OneOf(names...); a.types[name] != table.Untyped {
		return name
	}
	return names[0]
}

// anyColumn returns a column that can be compared.
func (a *asker) anyColumn() string {
	return a.column("fare", "fare", "seats", "n", "wild", "mixed", "kind", "kind", "note", "ok", "seen", lateColumn, "to_lon", "time", "lon", "lat", "id")
}
