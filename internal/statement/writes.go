package statement

import (
	"context"
	"fmt"
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// targets returns the columns that a write names, or else all that are stored.
func (b *binder) targets(ctx context.Context, into *sql.Source, names []string) (targets []sqltype.Column) {
	if b.openStored(ctx, into, &query.Query{}); len(names) == 0 {
		for _, f := range b.fields {
			names = append(names, f.Name)
		}
	}
	for _, name := range names {
		v := b.column(name)
		c := sqltype.Column{Name: v.column, Type: v.typ}
		if slices.Contains(targets, c) {
			b.fail(syntaxError, "column %.80q is named twice", name)
		}
		targets = append(targets, c)
	}
	return targets
}

// newRows returns an empty batch for some targets. Geom is two columns in it.
func newRows(targets []sqltype.Column) *table.Batch {
	rows := &table.Batch{}
	for _, c := range targets {
		if c.Type == sqltype.Geometry {
			rows.Columns = append(rows.Columns, table.Column{Name: table.Lon, Type: table.Float}, table.Column{Name: table.Lat, Type: table.Float})
		} else {
			rows.Columns = append(rows.Columns, table.Column{Name: c.Name, Type: c.Type.Stored()})
		}
	}
	return rows
}

// assigned returns what a column stores of a value: one thing, or for geom two.
func (b *binder) assigned(v value, to sqltype.Type) []any {
	switch {
	case to == sqltype.Geometry:
		p := b.onlyPoint(b.cast(v, to))
		return []any{b.known(p.x, sqltype.Float, ""), b.known(p.y, sqltype.Float, "")}
	case to == sqltype.Unknown: // the column takes its type from its first value
		if to = b.common(v); to.IsTime() {
			to = sqltype.Instant
		}
	case v.typ.IsNumber() && to.IsNumber(), v.typ == sqltype.Text && to == sqltype.JSON:
		v = b.cast(v, to)
	}
	return []any{b.known(v, to, "")}
}

func (b *binder) insertedRows(ctx context.Context, s *sql.Insert) *table.Batch {
	targets := b.targets(ctx, s.Into, s.Columns)
	rows := newRows(targets)
	b.from, b.fields, b.stored, b.clause = nil, nil, false, "VALUES"
	for number, row := range s.Rows {
		if len(row) != len(targets) {
			b.fail(syntaxError, "row %d has %d values for %d columns; name the columns, as in INSERT INTO t (time, lon, lat)", number+1, len(row), len(targets))
		}
		columns := rows.Columns
		for i := 0; i < len(row) && b.err == nil; i++ {
			var v value
			if row[i] != nil {
				b.at, v = row[i], b.expr(row[i])
			}
			for _, stored := range b.assigned(v, targets[i].Type) {
				b.check(columns[0].AppendValue(stored))
				columns = columns[1:]
			}
		}
	}
	return rows
}

func (b *binder) insert(ctx context.Context, s *sql.Insert) (*Result, error) {
	rows := b.insertedRows(ctx, s)
	if b.err != nil {
		return nil, b.err
	}
	return &Result{Tag: fmt.Sprint("INSERT 0 ", rows.Len())}, b.write(func() error { return b.Store.Append(ctx, s.Into.Name, rows) })
}

func (b *binder) deletion(ctx context.Context, s *sql.Delete) query.Selection {
	var q query.Query
	b.openStored(ctx, s.From, &q)
	if !b.where(s.Where, &q) { // the store is still asked, for the caller's right
		return query.Selection{During: query.Between(b.now, b.now)}
	} else if q.Where != "" { // a selection is read in its table's zone
		q.Where = "in_zone(" + b.text(b.zoneName()) + ", " + q.Where + ")"
	}
	if q.Params = b.params; q.Shape == nil && q.ID == "" {
		q.Shape = geom.World
	}
	return q.Selection
}

func (b *binder) delete(ctx context.Context, s *sql.Delete) (*Result, error) {
	rows := b.deletion(ctx, s)
	if b.err != nil {
		return nil, b.err
	}
	result := &Result{}
	return result, b.write(func() error {
		n, err := b.Store.Delete(ctx, s.From.Name, rows)
		result.Tag = fmt.Sprint("DELETE ", n)
		return err
	})
}
