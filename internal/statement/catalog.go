package statement

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const publicSchema, owner = "public", "pyro"

// Fields reads a list like "name:text rows:int".
func Fields(list string) (fields []table.Field) {
	for entry := range strings.FieldsSeq(list) {
		name, typ, _ := strings.Cut(entry, ":")
		f := table.Field{Name: name, Type: table.Text}
		if typ != "" {
			_ = f.Type.UnmarshalText([]byte(typ)) // the lists are constants
		}
		fields = append(fields, f)
	}
	return fields
}

// open makes a source's columns those of the statement. It returns the rows of one that is not stored.
func (b *binder) open(ctx context.Context, from *sql.Source, q *query.Query) *table.Batch {
	if q.TimeZone = b.reader.Zone.String(); from == nil {
		return &table.Batch{Columns: []table.Column{{Name: "one", Type: table.Int, Ints: []int64{1}}}}
	}
	b.from, b.at, q.Table, q.Latest = from, from, from.Name, from.Latest
	if b.stored = from.Schema == publicSchema || from.Schema == "" && !strings.EqualFold(from.Name, "pg_tables"); b.stored {
		schema, err := b.Schema(ctx, from.Name)
		if b.fields = schema.Fields(); err == nil && b.settings["timezone"] == "" {
			q.TimeZone = schema.Zone
			b.reader.Zone, err = schema.Location()
			b.reader.Zone = cmp.Or(b.reader.Zone, time.UTC)
		}
		b.check(err)
		return nil
	}
	rows, err := b.catalog(ctx, cmp.Or(from.Schema, "pg_catalog")+"."+strings.ToLower(from.Name))
	if b.check(err); err != nil {
		return nil
	} else if from.Latest {
		b.refuse("latest of a catalog")
	}
	for _, c := range rows.Columns {
		b.fields = append(b.fields, table.Field{Name: c.Name, Type: c.Type})
	}
	return rows
}

// openStored is open for a statement that changes a table.
func (b *binder) openStored(ctx context.Context, from *sql.Source, q *query.Query) {
	if b.open(ctx, from, q); !b.stored || from.Latest {
		b.refuse("a change to a catalog or to latest")
	}
}

// described is a column as the catalogs show it.
type described struct {
	name     string
	typ      sqltype.Type
	nullable bool
}

func describe(schema table.Schema) (all []described) {
	hasGeom := false
	for i, f := range schema.Fields() {
		t := sqltype.Of(f.Type)
		if t == sqltype.Unknown {
			t = sqltype.Text
		}
		all, hasGeom = append(all, described{f.Name, t, i > 2}), hasGeom || table.SameName(f.Name, geomColumn)
	}
	if hasGeom {
		return all
	}
	return append(all, described{geomColumn, sqltype.Geometry, false})
}

var shortNames = map[sqltype.Type]string{sqltype.Int: "int8", sqltype.Float: "float8", sqltype.Instant: "timestamptz", sqltype.Bool: "bool"}

var catalogs = map[string]struct {
	fields string
	rows   func(database string, t query.TableInfo) [][]any
}{
	"information_schema.tables": {"table_catalog table_schema table_name table_type", func(database string, t query.TableInfo) [][]any {
		return [][]any{{database, publicSchema, t.Name, "BASE TABLE"}}
	}},
	"information_schema.columns": {
		"table_catalog table_schema table_name column_name ordinal_position:int column_default is_nullable data_type udt_name",
		func(database string, t query.TableInfo) (rows [][]any) {
			for i, c := range describe(t.Schema) {
				short, ok := shortNames[c.typ]
				if !ok {
					short = c.typ.String()
				}
				nullable := "NO"
				if c.nullable {
					nullable = "YES"
				}
				rows = append(rows, []any{database, publicSchema, t.Name, c.name, i + 1, nil, nullable, c.typ.String(), short})
			}
			return rows
		},
	},
	"pg_catalog.pg_tables": {"schemaname tablename tableowner", func(_ string, t query.TableInfo) [][]any { return [][]any{{publicSchema, t.Name, owner}} }},
	"sys.tables": {"name zone rows:int segments:int bytes:int", func(_ string, t query.TableInfo) [][]any {
		return [][]any{{t.Name, t.Zone, t.Rows, t.Segments, t.Bytes}}
	}},
}

func (s *Session) catalog(ctx context.Context, name string) (*table.Batch, error) {
	if system := s.System[name]; system != nil {
		return system(ctx)
	}
	c, ok := catalogs[name]
	if !ok {
		return nil, fault.NotFound.Errorf("there is no table %.80q; the catalogs are information_schema.tables and .columns, pg_tables, sys.tables and, "+
			"on a server's port, sys.servers, .shards, .segments and .queries", name)
	}
	tables, err := s.Store.Tables(ctx)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	for _, t := range tables {
		rows = append(rows, c.rows(s.Database, t)...)
	}
	return formats.Tabulate(Fields(c.fields), rows)
}
