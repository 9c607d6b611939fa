package statement

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func (b *binder) expr(tree sql.Expr) value {
	if b.err != nil {
		return value{}
	}
	defer func(outer sql.Expr) { b.at = outer }(b.at)
	if b.at = tree; b.grouped {
		if v, ok := b.ofGroup(tree); ok {
			return v
		}
	}
	switch t := tree.(type) {
	case *sql.Column:
		return b.column(t.Name)
	case *sql.Path:
		return b.qualified(t)
	case *sql.Literal:
		return b.literal(t)
	case *sql.Param:
		return b.parameter(t.Number)
	case *sql.Unary:
		return b.unary(t.Op, b.expr(t.X))
	case *sql.Comparison:
		return b.compare(t.Op, b.expr(t.Left), b.expr(t.Right))
	case *sql.Between:
		x := b.expr(t.X)
		return b.logic("and", []value{b.compare(">=", x, b.expr(t.Low)), b.compare("<=", x, b.expr(t.High))})
	case *sql.Chain:
		return b.chain(t)
	case *sql.In:
		return b.in(t)
	case *sql.Like:
		return b.like(t)
	case *sql.Case:
		return b.choice(t)
	case *sql.Cast:
		return b.castNode(t)
	}
	return b.function(tree.(*sql.Call))
}

func (b *binder) typed(tree sql.Expr, t sqltype.Type) value {
	defer func(outer sql.Expr) { b.at = outer }(b.at)
	b.at = tree
	return b.coerce(b.expr(tree), t)
}

func (b *binder) exprs(trees []sql.Expr) []value {
	all := make([]value, len(trees))
	for i, tree := range trees {
		all[i] = b.expr(tree)
	}
	return all
}

func (b *binder) literal(t *sql.Literal) value {
	switch t.Kind {
	case sql.Null:
		return value{}
	case sql.String:
		return constant(sqltype.Unknown, t.Text)
	case sql.Number:
		if n, err := strconv.ParseInt(t.Text, 10, 64); err != nil {
			return b.read(constant(sqltype.Unknown, t.Text), sqltype.Numeric)
		} else if n != int64(int32(n)) {
			return constant(sqltype.Int, n)
		} else {
			return constant(sqltype.Small, n)
		}
	}
	return constant(sqltype.Bool, t.Kind == sql.True)
}

func (b *binder) unary(op string, x value) value {
	switch op {
	case "is null":
		if x.geo != nil && x.geo.fixed == nil {
			x = b.emit(sqltype.Float, "(%s + %s)", x.geo.x, x.geo.y)
		}
		return b.emit(sqltype.Bool, "(%s is null)", x)
	case "not":
		return b.emit(sqltype.Bool, "(not %s)", b.coerce(x, sqltype.Bool))
	case "-", "+":
		return b.arithmetic("*", x, constant(sqltype.Small, map[string]int64{"-": -1, "+": 1}[op]))
	}
	return b.emit(sqltype.Bool, "(%s "+op+")", b.coerce(x, sqltype.Bool))
}

func (b *binder) compare(op string, x, y value) value {
	pair := b.comparable(x, y)
	v := b.emit(sqltype.Bool, "(%s "+op+" %s)", pair...)
	switch bound := pair[1].constant; {
	case !b.stored || bound == nil || b.err != nil:
	case pair[0].column == table.ID && op == "=" && bound != "" && table.CheckText(bound.(string), true) == nil:
		v.narrow = func(q *query.Query) bool {
			if q.ID == "" {
				q.ID = bound.(string)
			}
			return q.ID == bound
		}
	case pair[0].column == table.Time && (op[0] == '<' || op[0] == '>') && op != "<>":
		v.narrow = func(q *query.Query) bool {
			return !q.Latest && narrowTime(&q.During, op, table.Micros(bound.(time.Time)))
		}
	}
	return v
}

func narrowTime(during *query.TimeRange, op string, micros int64) bool {
	if op == ">" || op == "<=" {
		micros++
	}
	from, to := during.Micros()
	if op[0] == '>' {
		from = max(from, micros)
	} else {
		to = min(to, micros)
	}
	if from <= to {
		*during = query.Between(time.UnixMicro(from), time.UnixMicro(to))
	}
	return from <= to
}

func (b *binder) logic(op string, operands []value) value {
	for i, v := range operands {
		operands[i] = b.coerce(v, sqltype.Bool)
	}
	return b.emit(sqltype.Bool, "(%s"+strings.Repeat(" "+op+" %s", len(operands)-1)+")", operands...)
}

func (b *binder) chain(t *sql.Chain) value {
	last := len(t.Links) - 1
	if op := t.Links[0].Op; op == "and" || op == "or" {
		operands := []value{b.expr(t.First)}
		for _, link := range t.Links {
			operands = append(operands, b.expr(link.X))
		}
		return b.logic(op, operands)
	} else if b.grouped && 0 < last && last < 16 { // its start may be a key
		return b.chain(&sql.Chain{First: &sql.Chain{Position: t.Position, First: t.First, Links: t.Links[:last]}, Links: t.Links[last:]})
	} else if last > table.MaxNesting/2 {
		return b.refuse("a chain of more than " + strconv.Itoa(table.MaxNesting/2) + " operators")
	}
	x := b.expr(t.First)
	for _, link := range t.Links {
		b.at = link.Position
		x = b.operator(link.Op, x, b.expr(link.X))
	}
	return x
}

func (b *binder) operator(op string, x, y value) value {
	switch op {
	case "+", "-", "*", "/", "%", "^":
		return b.arithmetic(op, x, y)
	case "||":
		if x.typ == sqltype.JSON || y.typ == sqltype.JSON {
			return b.refuse("|| on jsonb")
		}
		return b.emit(sqltype.Text, "(%s || %s)", b.cast(x, sqltype.Text), b.cast(y, sqltype.Text))
	case "->", "->>":
		if !y.typ.IsNumber() {
			y = b.coerce(y, sqltype.Text)
		}
		return b.emit(map[string]sqltype.Type{"->": sqltype.JSON, "->>": sqltype.Text}[op], "(%s "+op+" %s)", b.coerce(x, sqltype.JSON), y)
	case "#>", "#>>":
		return b.jsonPath(b.coerce(x, sqltype.JSON), b.elements(y, sqltype.Text), op == "#>>")
	case "?":
		x = b.coerce(x, sqltype.JSON)
		return b.emit(sqltype.Bool, "(case when %s is not null and %s is not null then %[1]s -> %[2]s is not null end)", x, b.coerce(y, sqltype.Text))
	case "~", "~*", "!~", "!~*":
		var flags, not string
		if strings.HasSuffix(op, "*") {
			flags = "(?i)"
		}
		if op[0] == '!' {
			not = "not "
		}
		return b.emit(sqltype.Bool, "("+not+"regexp_like(%s, %s || %s))", b.coerce(x, sqltype.Text), constant(sqltype.Text, flags), b.coerce(y, sqltype.Text))
	case "&&":
		return b.spatial(boxesOverlap, []value{x, y})
	case "<->":
		return b.spatial(distance, []value{x, y})
	}
	return b.refuse("the operator " + op)
}

func (b *binder) jsonPath(x value, path []value, asText bool) value {
	for _, step := range path {
		text, _ := step.constant.(string)
		if n, err := strconv.ParseInt(text, 10, 32); err == nil {
			x = b.emit(sqltype.JSON, "coalesce(%s -> %s, %[1]s -> %[3]s)", x, step, constant(sqltype.Int, n))
		} else {
			x = b.emit(sqltype.JSON, "(%s -> %s)", x, step)
		}
	}
	if asText {
		return b.emit(sqltype.Text, "%s::text", x)
	}
	return x
}

func (b *binder) arithmetic(op string, x, y value) value {
	if x.typ.IsTime() || y.typ.IsTime() || x.typ == sqltype.Interval || y.typ == sqltype.Interval {
		return b.timeArithmetic(op, x, y)
	}
	t := b.common(x, y)
	if x.typ == sqltype.Unknown && y.typ == sqltype.Unknown || op == "^" && t < sqltype.Numeric {
		t = sqltype.Float
	} else if !t.IsNumber() {
		return b.fail(undefinedFunction, "there is no operator %s for %s", op, t)
	}
	if x, y = b.coerce(x, t), b.coerce(y, t); t >= sqltype.Numeric && (op == "/" || op == "*") {
		return b.emit(t, "(%s::float "+op+" %s)", x, y) // such a value may be held as an int
	}
	return b.emit(t, "(%s "+strings.ReplaceAll(op, "%", "%%")+" %s)", x, y)
}

// elements returns those of an array: a parameter, or a text like '{a,b}'.
func (b *binder) elements(array value, t sqltype.Type) (all []value) {
	if text, ok := array.constant.(string); ok && array.typ == sqltype.Unknown {
		list, err := sqltype.Decode((t | sqltype.List).OID(), false, []byte(text))
		b.check(err)
		array.constant = list
	}
	if array.typ == sqltype.Unknown && array.isConstant() {
		array = b.read(array, t|sqltype.List)
	} else if array.typ&sqltype.List == 0 {
		b.fail(typeMismatch, "expected an array, but this is %s", array.typ)
	}
	list, ok := array.constant.([]any)
	for _, element := range list {
		all = append(all, b.argument(element, array.typ&^sqltype.List))
	}
	if !ok {
		return []value{{}}
	}
	return all
}

func (b *binder) in(t *sql.In) value {
	x, list := b.expr(t.X), t.List
	elementType := b.common(x)
	cast, isCast := list[0].(*sql.Cast)
	if isCast = isCast && t.Any && cast.Array; isCast {
		list, elementType = []sql.Expr{cast.X}, sqltype.Named[cast.Type]
	}
	var items []value
	if array, ok := list[0].(*sql.Call); ok && t.Any && array.Name == "array" {
		items = b.exprs(array.Args)
	} else if t.Any {
		items = b.elements(b.expr(list[0]), elementType)
	} else {
		items = b.exprs(list)
	}
	for i := 0; i < len(items) && isCast; i++ {
		items[i] = b.cast(items[i], elementType)
	}
	if len(items) == 0 {
		return constant(sqltype.Bool, false)
	}
	all := b.comparable(append(items, x)...)
	x, items = all[len(items)], all[:len(items)]
	if len(items) < 100 || slices.ContainsFunc(items, func(v value) bool { return !v.isConstant() }) {
		return b.emit(sqltype.Bool, "(%s in (%s"+strings.Repeat(", %s", len(items)-1)+"))", append([]value{x}, items...)...)
	}
	constants := make([]any, len(items))
	for i, item := range items {
		constants[i] = item.constant
	}
	return b.emit(sqltype.Bool, "(%s in %s)", x, constant(x.typ|sqltype.List, constants))
}

func (b *binder) like(t *sql.Like) value {
	format, operands := "(%s like %s", []value{b.typed(t.X, sqltype.Text), b.typed(t.Pattern, sqltype.Text)}
	if t.AnyCase {
		format = "(%s ilike %s"
	}
	if t.Escape != nil {
		format, operands = format+" escape %s", append(operands, b.typed(t.Escape, sqltype.Text))
	}
	return b.emit(sqltype.Bool, format+")", operands...)
}

func (b *binder) choice(t *sql.Case) value {
	var conditions, results, operands []value
	var subject, otherwise value
	if t.Subject != nil {
		subject = b.expr(t.Subject)
	}
	for _, when := range t.Whens {
		condition := b.expr(when.If)
		if t.Subject != nil {
			condition = b.compare("=", subject, condition)
		}
		conditions, results = append(conditions, b.coerce(condition, sqltype.Bool)), append(results, b.expr(when.Then))
	}
	if t.Else != nil {
		otherwise = b.expr(t.Else)
	}
	results = append(results, otherwise)
	typ := b.unify(results)
	for i, condition := range conditions {
		operands = append(operands, condition, results[i])
	}
	return b.emit(typ, "(case"+strings.Repeat(" when %s then %s", len(conditions))+" else %s end)", append(operands, results[len(conditions)])...)
}
