package statement

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// selection is a SELECT as a query, and what is left to do with its rows.
type selection struct {
	query query.Query
	// given is the rows to query, for a table that is not stored.
	given   *table.Batch
	columns []sqltype.Column
	// places says which of the query's columns each of the result is, and having which must be true, or is -1.
	places      []int
	having      int
	skip, limit int64
}

func (b *binder) bindSelect(ctx context.Context, s *sql.Select) *selection {
	out := &selection{having: -1}
	q := &out.query
	out.given = b.open(ctx, s.From, q)
	b.where(s.Where, q)
	items := b.expand(s.Items)
	values, order := b.outputs(s, items)
	if grouped := b.seen > 0 || s.GroupBy != nil || s.Having != nil; grouped && s.Distinct {
		b.refuse("DISTINCT together with aggregates or GROUP BY")
	} else if grouped || s.Distinct {
		b.group(s, items, values)
		values, order = b.outputs(s, items)
	}
	show := b.text
	if s.Having != nil {
		// A group that is left out must not fail the statement, as by a division by zero.
		having := b.text(b.typed(s.Having, sqltype.Bool))
		show = func(v value) string { return "(case when " + having + " then " + b.text(v) + " end)" }
		q.Columns, out.having = []string{having}, 0
	}
	if b.grouped {
		if q.By = b.byKeys(); len(b.keys) == 0 && (s.GroupBy != nil || s.Distinct) {
			q.By = []string{"1 as k0"} // no rows make no group
		}
		if len(b.aggregates) == 0 {
			b.reduce(sqltype.Int, countRows)
		}
		for i, text := range b.aggregates {
			q.Aggregates = append(q.Aggregates, text+" as a"+strconv.Itoa(i))
		}
	}
	b.project(out, items, values, show)
	b.page(s, out, order, show)
	q.Params = b.params
	return out
}

// where makes conditions part of the selection where it can, since that is what routes and prunes best.
// It reports false for one that no row can meet.
func (b *binder) where(tree sql.Expr, q *query.Query) bool {
	var rest []value
	var add func(tree sql.Expr)
	add = func(tree sql.Expr) {
		if and, ok := tree.(*sql.Chain); ok && and.Links[0].Op == "and" {
			add(and.First)
			for _, link := range and.Links {
				add(link.X)
			}
		} else if v := b.typed(tree, sqltype.Bool); v.constant != true && (v.narrow == nil || !v.narrow(q)) {
			rest = append(rest, v)
		}
	}
	if b.clause = "WHERE"; tree != nil {
		add(tree)
	}
	if q.Where != "" { // what a shape has left to test
		rest = append(rest, value{typ: sqltype.Bool, text: q.Where, varies: true})
	}
	if b.clause = ""; len(rest) > 0 {
		q.Where = b.text(b.logic("and", rest))
	}
	return !slices.ContainsFunc(rest, value.isConstant)
}

// expand replaces * by the stored columns, and names every item.
func (b *binder) expand(items []sql.Item) (all []sql.Item) {
	for _, item := range items {
		if item.Expr != nil {
			all = append(all, sql.Item{Expr: item.Expr, Alias: cmp.Or(item.Alias, b.title(item.Expr))})
			continue
		} else if b.from == nil {
			b.fail(syntaxError, "SELECT * needs a table")
		}
		for _, f := range b.fields {
			all = append(all, sql.Item{Expr: &sql.Column{Name: f.Name}, Alias: f.Name})
		}
		if len(all) > table.MaxColumns {
			break
		}
	}
	if len(all) > table.MaxColumns {
		b.fail(fault.Limit, "the statement selects more than %d columns, which is the limit", table.MaxColumns)
	}
	return all
}

// title names an item as PostgreSQL does: by its column or function, and else by its outermost cast.
func (b *binder) title(tree sql.Expr) string {
	name := ""
	switch t := tree.(type) {
	case *sql.Cast:
		name = cmp.Or(castTitles[t.Type], t.Type)
	case *sql.Case:
		name = "case"
	}
	return cmp.Or(b.nameIn(tree), name, "?column?")
}

var castTitles = map[string]string{
	"smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8", "float": "float8", "double": "float8", "real": "float4", "decimal": "numeric", "boolean": "bool",
}

func (b *binder) nameIn(tree sql.Expr) string {
	switch t := tree.(type) {
	case *sql.Column:
		if i := b.find(t.Name); i >= 0 {
			return b.fields[i].Name
		}
		return table.Fold(t.Name)
	case *sql.Path:
		return b.nameIn(&sql.Column{Name: t.Names[len(t.Names)-1]})
	case *sql.Call:
		if isExtract(t) {
			return "extract"
		}
		return cmp.Or(map[string]string{"trim": "btrim"}[t.Name], t.Name)
	case *sql.Cast:
		return b.nameIn(t.X)
	case *sql.Case:
		return b.nameIn(t.Else)
	}
	return ""
}

// itemFor returns the item that a number or an item's name stands for, or else -1.
func (b *binder) itemFor(tree sql.Expr, items []sql.Item) int {
	if name, ok := tree.(*sql.Column); ok {
		return slices.IndexFunc(items, func(item sql.Item) bool { return table.SameName(item.Alias, name.Name) })
	} else if number, ok := tree.(*sql.Literal); ok {
		if n, err := strconv.Atoi(number.Text); number.Kind == sql.Number && err == nil && 1 <= n && n <= len(items) {
			return n - 1
		}
		b.at = tree
		b.fail(undefinedColumn, "%.20q is not a position in the select list", number.Text)
	}
	return -1
}

func (b *binder) outputs(s *sql.Select, items []sql.Item) (values, order []value) {
	for _, item := range items {
		v := b.expr(item.Expr)
		if v.typ == sqltype.Unknown {
			v = b.coerce(v, sqltype.Text)
		} else if v.typ&sqltype.List != 0 {
			v = b.refuse("an array in a result")
		}
		values = append(values, v)
	}
	for _, o := range s.OrderBy {
		if i := b.itemFor(o.Expr, items); i >= 0 {
			order = append(order, values[i])
			for j := i + 1; j < len(items); j++ {
				if _, byName := o.Expr.(*sql.Column); byName && table.SameName(items[j].Alias, items[i].Alias) && b.text(values[j]) != b.text(values[i]) {
					b.at = o.Expr
					b.fail(ambiguousColumn, "ORDER BY %q is ambiguous: two items have that name", items[i].Alias)
				}
			}
		} else {
			order = append(order, b.expr(o.Expr))
		}
	}
	return values, order
}

func (b *binder) group(s *sql.Select, items []sql.Item, values []value) {
	b.clause = "GROUP BY"
	for _, tree := range s.GroupBy {
		// Here a column of the table comes before an item of the same name.
		if name, ok := tree.(*sql.Column); !ok || b.find(name.Name) < 0 && !table.SameName(name.Name, geomColumn) {
			if i := b.itemFor(tree, items); i >= 0 {
				tree = items[i].Expr
			}
		}
		b.addKey(b.expr(tree))
	}
	for i := 0; i < len(values) && s.Distinct; i++ {
		b.addKey(values[i])
	}
	b.clause, b.grouped = "", true
}

func (b *binder) project(out *selection, items []sql.Item, values []value, show func(value) string) {
	q := &out.query
	bare := out.having < 0 && !slices.ContainsFunc(values, func(v value) bool { return v.column == "" })
	for i, v := range values {
		text := v.column
		if !bare {
			text = show(v)
		}
		place := slices.Index(q.Columns, text)
		if place < 0 {
			place, q.Columns = len(q.Columns), append(q.Columns, text)
		}
		out.places, out.columns = append(out.places, place), append(out.columns, sqltype.Column{Name: items[i].Alias, Type: v.typ})
	}
	for i := 0; i < len(q.Columns) && !bare; i++ {
		q.Columns[i] += " as c" + strconv.Itoa(i)
	}
}

func (b *binder) count(tree sql.Expr, what string, otherwise int64) int64 {
	if tree == nil {
		return otherwise
	}
	b.at, b.clause = tree, what
	n, ok := b.known(b.cast(b.expr(tree), sqltype.Int), sqltype.Int, what).(int64)
	if !ok {
		return otherwise
	} else if n < 0 {
		b.fail(fault.Invalid, "%s must not be negative", what)
	}
	return n
}

func (b *binder) page(s *sql.Select, out *selection, order []value, show func(value) string) {
	q := &out.query
	out.skip, out.limit = b.count(s.Offset, "OFFSET", 0), b.count(s.Limit, "LIMIT", math.MaxInt64)
	end := out.skip + min(out.limit, math.MaxInt64-out.skip)
	// Nearest breaks ties by time.
	if len(order) > 0 && order[0].nearest != nil && !b.grouped && !s.OrderBy[0].Descending && 0 < end && end <= query.MaxNearest &&
		(len(order) == 1 || len(order) == 2 && order[1].column == table.Time && !s.OrderBy[1].Descending) {
		q.Nearest = new(*order[0].nearest)
		q.Nearest.K = int(end)
		return
	}
	for i, v := range order {
		if v.typ.IsSpatial() {
			b.refuse("ORDER BY a geometry")
		} else if o := s.OrderBy[i]; v.varies {
			key := show(v)
			if o.Descending {
				key += " desc"
			}
			if o.NullsFirst {
				key += " nulls first"
			}
			q.OrderBy = append(q.OrderBy, key)
		}
	}
	if out.having < 0 && end < math.MaxInt64 {
		q.Limit = max(1, end)
	}
}
