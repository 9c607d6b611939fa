package eval

import (
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// Scope is what the names and parameters in some expressions refer to.
type Scope struct {
	// Table names the columns' owner in messages: `table "trips"`, or "the result".
	Table  string
	From   *scan.Projection
	Params []any
	// Zone is where days begin and times without an offset are read. Nil means UTC.
	Zone *time.Location
	// Now is the value of now(), in microseconds since 1970.
	Now int64
	// Advice is what to say of some lower-case words, if they are used as columns and are none.
	Advice map[string]string
	// Used is the distinct columns that the expressions compiled so far read, in the order of their slots.
	Used scan.Projection
}

// Compile compiles e, which was parsed from text.
func (s *Scope) Compile(text string, e sql.Expr) (*Expr, error) {
	c := compiler{scope: s, source: text}
	return c.finish(c.compile(e))
}

// CompileNumber is Compile for an expression whose type must be Int or Float. JSON and null become Float.
func (s *Scope) CompileNumber(text string, e sql.Expr) (*Expr, error) {
	c := compiler{scope: s, source: text}
	return c.finish(c.site(e).number(c.compile(e)))
}

// Column returns the column of this name, in any letter case.
func (s *Scope) Column(name string) (*Expr, bool) {
	i := slices.Index(s.From.Names, name)
	if i < 0 {
		i = slices.IndexFunc(s.From.Names, func(other string) bool { return table.SameName(name, other) })
	}
	if i < 0 {
		return nil, false
	}
	return s.Use(i), true
}

// Use returns the i-th column of From.
func (s *Scope) Use(i int) *Expr {
	name, column := s.From.Names[i], s.From.Columns[i]
	slot := 0
	for slot < len(s.Used.Names) && (s.Used.Columns[slot] != column || s.Used.Names[slot] != name) {
		slot++
	}
	if slot == len(s.Used.Names) {
		s.Used.Names, s.Used.Columns = append(s.Used.Names, name), append(s.Used.Columns, column)
	}
	return &Expr{node: columnNode(slot), typ: column.Type}
}

// UnknownColumn returns the fault.NotFound for a name. It suggests the column that was meant, or lists them.
func (s *Scope) UnknownColumn(name string) error {
	if advice := s.Advice[table.Fold(name)]; advice != "" {
		return fault.NotFound.Errorf("%s has no column %q; %s", s.Table, name, advice)
	}
	if slices.Contains(formats.IDNames, strings.ReplaceAll(table.Fold(name), "_", "")) && slices.Contains(s.From.Names, table.ID) {
		return fault.NotFound.Errorf("%s has no column %q; if it was imported as the id, it is called id", s.Table, name)
	}
	if meant := closest(name, s.From.Names); meant != "" {
		return fault.NotFound.Errorf("%s has no column %.80q; did you mean %s?", s.Table, name, sql.Quote(meant))
	}
	return fault.NotFound.Errorf("%s has no column %.80q; it has %s", s.Table, name, table.ListNames(s.From.Names))
}

// CheckQuotes refuses text that is the name of a column.
func (s *Scope) CheckQuotes(tree sql.Expr) error {
	if text, ok := tree.(*sql.Literal); ok && text.Kind == sql.String {
		if i := slices.IndexFunc(s.From.Names, func(name string) bool { return table.SameName(name, text.Text) }); i >= 0 {
			return fault.Invalid.Errorf("single quotes make this text; the column is %s", sql.Quote(s.From.Names[i]))
		}
	}
	return nil
}

func (s *Scope) zone() *time.Location {
	if s.Zone == nil {
		return time.UTC
	}
	return s.Zone
}
