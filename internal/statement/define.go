package statement

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func (b *binder) define(ctx context.Context, d *sql.Define) (*Result, error) {
	if b.at = d.Table; d.Alter {
		b.openStored(ctx, d.Table, &query.Query{})
	} else if d.Table.Schema != "" && d.Table.Schema != publicSchema {
		b.refuse("a schema other than public")
	}
	var attrs, earlier []table.Field
	for _, c := range d.Columns {
		f, isAttr := b.field(c, earlier)
		if earlier = append(earlier, f); (isAttr || d.Alter) && (!c.IfAbsent || b.find(c.Name) < 0) {
			attrs = append(attrs, f)
		}
	}
	if b.err != nil {
		return nil, b.err
	} else if d.Alter {
		return &Result{Tag: "ALTER TABLE"}, b.write(func() error { return b.Store.AlterTable(ctx, d.Table.Name, query.Alteration{Add: attrs}) })
	}
	err := b.write(func() error { return b.Store.CreateTable(ctx, table.Schema{Name: d.Table.Name, Attrs: attrs}) })
	if d.IfAbsent && errors.Is(err, fault.Exists) {
		err = nil
	}
	return &Result{Tag: "CREATE TABLE"}, err
}

// field checks a column's definition, and reports whether it is one that not every table has.
func (b *binder) field(c sql.Definition, earlier []table.Field) (f table.Field, isAttr bool) {
	b.at = c.Type
	t, known := sqltype.Named[c.Type.Type]
	f = table.Field{Name: c.Name, Type: t.Stored()}
	key := slices.IndexFunc(table.Keys(), func(key table.Field) bool { return table.SameName(key.Name, c.Name) })
	switch {
	case t.IsSpatial() && table.SameName(c.Name, geomColumn) && (c.Type.Modifiers == nil || strings.EqualFold(c.Type.Modifiers[0], "point")):
		return table.Field{Name: c.Name}, false
	case !known || c.Type.Array || t == sqltype.Interval || t >= sqltype.Geometry:
		b.refuse("a column of this type (a table's one geometry is the point geom)")
	case t == sqltype.Date:
		b.refuse("a date column (use timestamptz, or text)")
	case key >= 0 && f.Type != table.Keys()[key].Type:
		b.fail(typeMismatch, "every table's %s is %s", c.Name, sqltype.Of(table.Keys()[key].Type))
	case c.NotNull && (key < 0 || key > 2):
		b.refuse("NOT NULL, on any column but time, lon and lat,")
	case key >= 0:
		// The keys are stored first, so values without column names could be swapped unseen.
		for _, other := range earlier {
			if (other.Type == f.Type || other.Type == table.Int && f.Type == table.Float) && !table.SameName(other.Name, table.Lon) {
				b.fail(sql.Unsupported, "list %s before %s: a table's columns are time, lon, lat, id and then the others", c.Name, other.Name)
			}
		}
	}
	return f, key < 0
}

func (b *binder) drop(ctx context.Context, d *sql.Drop) (*Result, error) {
	var names []string
	for _, t := range d.Tables {
		if b.openStored(ctx, t, &query.Query{}); b.err == nil {
			names = append(names, t.Name)
		} else if !d.IfExists || !errors.Is(b.err, fault.NotFound) {
			return nil, b.err
		}
		b.err = nil
	}
	for _, name := range names {
		if err := b.write(func() error { return b.Store.DropTable(ctx, name) }); err != nil {
			return nil, err
		}
	}
	return &Result{Tag: "DROP TABLE"}, nil
}
