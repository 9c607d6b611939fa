// Package statement runs SQL statements on a store, with PostgreSQL's types and PostGIS's functions.
//
// It has no engine of its own. A SELECT becomes a [query.Query], in which every constant is a parameter.
// A statement is bound again each time that it runs, so shapes and time ranges come from its arguments.
// docs/sql.md says what is supported.
package statement

import (
	"cmp"
	"context"
	"io"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/pgcopy"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const mostParams = 65535

// Env is what a session works on.
type Env struct {
	Store          query.Store
	User, Database string
	// Schema, if set, is quicker than the store's Table.
	Schema func(ctx context.Context, name string) (table.Schema, error)
	// System has the tables of the schema sys.
	System map[string]func(context.Context) (*table.Batch, error)
	// MayWrite, if set, lets a COPY be refused before its rows are sent.
	MayWrite func(name string) error
	// RoomForCopy, if set, waits until a COPY may hold so many bytes.
	RoomForCopy func(ctx context.Context, bytes int64) (release func(), err error)
}

// Session is one client's settings. It runs one statement at a time.
type Session struct {
	Env
	settings        map[string]string
	zone, tableZone *time.Location
	timeout         time.Duration
	geometries      map[string]value
	geometryBytes   int
	transaction
}

// NewSession returns a session. Until it sets a time zone, each statement has that of its table.
func NewSession(env Env) *Session {
	if env.Schema == nil {
		env.Schema = func(ctx context.Context, name string) (table.Schema, error) {
			info, err := env.Store.Table(ctx, name)
			return info.Schema, err
		}
	}
	return &Session{Env: env, settings: maps.Clone(defaults), zone: time.UTC, geometries: map[string]value{}}
}

// LastZone returns the session's time zone or, if it has set none, that of the last table from which it has read.
func (s *Session) LastZone() *time.Location { return cmp.Or(s.tableZone, s.zone) }

// Timeout returns how long a statement may take, or 0.
func (s *Session) Timeout() time.Duration { return s.timeout }

// Prepared is a parsed statement.
type Prepared struct {
	text string
	tree sql.Statement
	// Params and Columns are set by Describe. The caller may give some of Params first.
	Params    []sqltype.Type
	Columns   []sqltype.Column
	described bool
}

// Parse reads statements with semicolons between them.
func Parse(text string) ([]*Prepared, error) {
	if known := recognize(text); known != nil {
		return []*Prepared{{text: text, tree: known}}, nil
	}
	trees, err := sql.ParseStatements(text)
	if err != nil {
		return nil, asSyntaxError(err)
	}
	all := make([]*Prepared, len(trees))
	for i, tree := range trees {
		all[i] = &Prepared{text: text, tree: tree}
	}
	return all, nil
}

// Result is a statement's outcome, or what is still to be done for it.
type Result struct {
	// Tag is PostgreSQL's, such as "INSERT 0 2". If there are Rows or Take, their count is still to be added.
	Tag     string
	Columns []sqltype.Column
	// Rows yields no empty batch, and may yield none.
	Rows iter.Seq2[*table.Batch, error]
	// Zone is the one in which to show times.
	Zone *time.Location
	// Copy is the format of a COPY. It has Rows, or else Take, which stores what the client sends.
	Copy *pgcopy.Format
	Take func(io.Reader) (int64, error)
	// Forget names a prepared statement that the client is done with, or is "all".
	Forget string
}

func (s *Session) binder(p *Prepared, args []any) *binder {
	return &binder{Session: s, prepared: p, args: args, now: time.Now(), reader: sqltype.Reader{Zone: s.zone}}
}

// Describe works out the types of a statement's parameters and result.
func (s *Session) Describe(ctx context.Context, p *Prepared) (err error) {
	b := s.binder(p, nil)
	switch t := p.tree.(type) {
	case *sql.Select:
		p.Columns = b.bindSelect(ctx, t).columns
	case *sql.Explain:
		b.bindSelect(ctx, t.Select)
		p.Columns = planColumns
	case *sql.Insert:
		b.insertedRows(ctx, t)
	case *sql.Delete:
		b.deletion(ctx, t)
	case *recognized:
		p.Columns = t.columns
		for number := 1; number <= t.params; number++ {
			b.parameter(number)
		}
	case *sql.Command:
		if t.Verb == "SHOW" {
			p.Columns = []sqltype.Column{{Name: t.Name, Type: sqltype.Text}}
		}
	}
	for i, t := range p.Params {
		if t == sqltype.Unknown {
			p.Params[i] = sqltype.Text
		}
	}
	p.described = true
	return b.err
}

// Run starts a statement, with arguments as [sqltype.Decode] gives them. One that has parameters must have been described.
func (s *Session) Run(ctx context.Context, p *Prepared, args []any) (*Result, error) {
	if args == nil {
		args = []any{}
	}
	b := s.binder(p, args)
	result, err := b.run(ctx)
	if err != nil {
		return nil, err
	}
	if result.Zone = b.reader.Zone; b.stored && result.Rows != nil {
		s.tableZone = result.Zone
	}
	if p.described && result.Copy == nil && !slices.Equal(result.Columns, p.Columns) {
		return nil, sql.Unsupported.Errorf("cached plan must not change result type") // drivers look for these words
	}
	return result, nil
}

func (b *binder) run(ctx context.Context) (*Result, error) {
	switch t := b.prepared.tree.(type) {
	case *sql.Select:
		sel := b.bindSelect(ctx, t)
		return &Result{Tag: "SELECT", Columns: sel.columns, Rows: b.rows(ctx, sel)}, b.err
	case *sql.Explain:
		return b.explain(ctx, t)
	case *sql.Copy:
		return b.copyRows(ctx, t)
	case *sql.Insert:
		return b.insert(ctx, t)
	case *sql.Delete:
		return b.delete(ctx, t)
	case *sql.Define:
		return b.define(ctx, t)
	case *sql.Drop:
		return b.drop(ctx, t)
	case *recognized:
		return t.answer(ctx, b.Session)
	case *sql.Command:
		return b.command(t)
	}
	return nil, fault.Invalid.Errorf("the statement is empty")
}

// listed returns a result of rows that are at hand.
func listed(tag string, columns []sqltype.Column, rows ...[]any) (*Result, error) {
	names := make([]table.Field, len(columns))
	for i, c := range columns {
		names[i] = table.Field{Name: c.Name, Type: c.Type.Stored()}
	}
	batch, err := formats.Tabulate(names, rows)
	return &Result{Tag: tag, Columns: columns, Rows: func(yield func(*table.Batch, error) bool) {
		_ = len(rows) > 0 && yield(batch, nil)
	}}, err
}
