package statement

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// value is an expression with its SQL type, in the language of a query's expressions.
type value struct {
	typ sqltype.Type
	// text is empty for a constant, which is in constant.
	text     string
	constant any
	varies   bool // from row to row
	// param is the number of a parameter that has no type yet.
	param int
	// column is the name of a stored column, if that is all the value is.
	column string
	geo    *geometry
	span

	// These are quicker ways to the same result. narrow makes a condition part of a selection, if it can.
	narrow  func(*query.Query) bool
	key     string
	nearest *query.Nearest
}

func (v value) isConstant() bool { return v.text == "" && v.geo == nil }
func (v value) isNull() bool     { return v.isConstant() && v.constant == nil }

func constant(t sqltype.Type, v any) value {
	if f, ok := v.(float64); ok && math.IsNaN(f) {
		v = nil
	}
	return value{typ: t, constant: v}
}

// binder gives one statement its meaning. It keeps its first error and goes on with null, so that callers need no checks.
type binder struct {
	*Session
	prepared *Prepared
	// args is nil while a statement is only described, and its parameters are then null.
	args   []any
	from   *sql.Source
	fields []table.Field
	stored bool
	at     sql.Expr
	err    error
	now    time.Time
	// reader has the statement's time zone.
	reader sqltype.Reader

	spent   int
	params  []any
	numbers map[any]string
	grouping
}

func (b *binder) fail(kind fault.Kind, format string, args ...any) value {
	return b.check(kind.Errorf(format, args...))
}

func (b *binder) check(err error) value {
	if b.err == nil && err != nil {
		b.err = sql.Locate(b.prepared.text, b.at, err)
	}
	return value{}
}

func (b *binder) refuse(feature string) value {
	return b.fail(sql.Unsupported, "%s is not supported", feature)
}

// bind makes a value one of the query's parameters, so that it is never read as an expression.
func (b *binder) bind(v any) string {
	// Equal expressions must have equal texts, to be matched with the keys of groups.
	key := v
	switch v := v.(type) {
	case nil:
		return "null"
	case jsontext.Value:
		key = [2]string{"json", string(v)}
	case []any:
		key = [2]string{"list", fmt.Sprintf("%#v", v)}
	case geom.Shape:
		if key = new(v); b.clause != "WHERE" { // a large one takes time to spell out
			data, _ := v.AppendBinary(nil) // all that are made here have such a form
			key = [2]string{"shape", string(data)}
		}
	}
	if b.numbers == nil {
		b.numbers = map[any]string{}
	}
	if b.numbers[key] == "" {
		b.params = append(b.params, v)
		b.numbers[key] = "$" + strconv.Itoa(len(b.params))
	}
	return b.numbers[key]
}

func (b *binder) text(v value) string {
	if v.geo != nil {
		v = b.spell(v, "ewkb", constant(sqltype.Int, int64(0)))
	}
	if v.isConstant() {
		return b.bind(v.constant)
	}
	return v.text
}

// emit puts operands into a format, and works the result out now if they are constants.
func (b *binder) emit(t sqltype.Type, format string, operands ...value) value {
	v, texts, size := value{typ: t}, make([]any, len(operands)), 0
	for i, operand := range operands {
		text := b.text(operand)
		texts[i], size, v.varies = text, size+len(text), v.varies || operand.varies
		if t == sqltype.Interval {
			v.hasDays, v.hasMonths = v.hasDays || operand.hasDays, v.hasMonths || operand.hasMonths
		}
	}
	if !b.spend(size) {
		return value{}
	}
	v.text = fmt.Sprintf(format, texts...)
	// An interval's months and days would be lost. A failure is left for later, since a guard may keep every row from it.
	if !v.varies && t != sqltype.Interval && b.err == nil {
		if folded, err := b.evaluate(v); err == nil {
			text, _ := folded.(string)
			b.spend(len(text))
			return constant(t, folded)
		}
	}
	return v
}

// spend charges the bytes of expressions and constants. A short statement can ask for many, by repeating operands level by level.
func (b *binder) spend(bytes int) bool {
	if b.spent += bytes; b.spent > 16<<20+32*len(b.prepared.text) {
		b.fail(fault.Limit, "the statement's expressions are too large")
	}
	return b.err == nil
}

func (b *binder) call(t sqltype.Type, name string, args ...value) value {
	return b.emit(t, name+"("+strings.TrimSuffix(strings.Repeat("%s, ", len(args)), ", ")+")", args...)
}

func (b *binder) evaluate(v value) (any, error) {
	tree, err := sql.ParseExpr(v.text)
	if err != nil {
		return nil, err
	}
	scope := eval.Scope{From: &scan.Projection{}, Params: b.params, Zone: b.reader.Zone}
	e, err := scope.Compile(v.text, tree)
	if err != nil {
		return nil, err
	}
	c, ok := e.Constant()
	if !ok {
		if c, err = e.Eval(new(eval.State), nil, 1); err != nil {
			return nil, err
		}
	}
	return c.Value(0), nil
}

// known returns the value of what must be a constant. It is nil for null.
func (b *binder) known(v value, t sqltype.Type, what string) any {
	if v = b.coerce(v, t); v.varies {
		b.refuse(what + " that differs from row to row")
		return nil
	} else if v.isConstant() {
		return v.constant
	}
	folded, err := b.evaluate(value{text: b.text(v)})
	b.check(withoutPlace(err))
	return folded
}

func (b *binder) parameter(number int) value {
	p := b.prepared
	if b.args == nil && number <= mostParams {
		p.Params = append(p.Params, make([]sqltype.Type, max(0, number-len(p.Params)))...)
		return value{typ: p.Params[number-1], param: number}
	} else if number > len(b.args) {
		return b.fail(undefinedParameter, "there is no parameter $%d", number)
	}
	return b.argument(b.args[number-1], p.Params[number-1])
}

func (b *binder) argument(arg any, t sqltype.Type) value {
	if text, ok := arg.(string); ok {
		return b.coerce(constant(sqltype.Unknown, text), t)
	}
	return constant(t, arg)
}

func (b *binder) find(name string) int {
	return slices.IndexFunc(b.fields, func(f table.Field) bool { return table.SameName(f.Name, name) })
}

func (b *binder) column(name string) value {
	i := b.find(name)
	switch {
	case i < 0 && b.stored && table.SameName(name, geomColumn):
		return b.point(sqltype.Geometry, b.column(table.Lon), b.column(table.Lat), wgs84)
	case i < 0:
		scope := eval.Scope{Table: "a statement without FROM", From: &scan.Projection{}}
		for _, f := range b.fields {
			scope.From.Names = append(scope.From.Names, f.Name)
		}
		if b.from == nil {
			return b.fail(undefinedColumn, "there is no column %.80q, and no FROM", name)
		}
		scope.Table = fmt.Sprintf("table %q", b.from.Name)
		return b.fail(undefinedColumn, "%s", scope.UnknownColumn(name).Error())
	case b.grouped:
		return b.fail(groupingError, "column %q must appear in GROUP BY or be used in an aggregate", name)
	}
	f := b.fields[i]
	return value{typ: sqltype.Of(f.Type), text: sql.Quote(f.Name), varies: true, column: f.Name}
}

func (b *binder) qualified(t *sql.Path) value {
	first, ok := t.Of.(*sql.Column)
	if !ok || b.from == nil {
		return b.refuse("a field after a dot (use ->)")
	}
	names := append([]string{first.Name}, t.Names...)
	if owner := names[len(names)-2]; len(names) > 3 || !table.SameName(owner, b.from.Alias) && !table.SameName(owner, b.from.Name) {
		return b.fail(fault.NotFound, "FROM has no table %.80q; a field of JSON is written column->'field'", owner)
	}
	return b.column(names[len(names)-1])
}
