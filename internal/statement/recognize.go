package statement

import (
	"context"
	"hash/crc32"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
)

// recognized is a query of PostgreSQL's catalog, as a client is known to send it. Those join tables that Pyro lacks.
type recognized struct {
	text    string
	params  int
	columns []sqltype.Column
	rows    func(t query.TableInfo) [][]any // for each table that the text asks about; nil for none
}

// knownQueries has each one's start, with single spaces, its columns, and those that psql's + adds.
var knownQueries = []struct {
	start, columns, more string
	rows                 func(t query.TableInfo) [][]any
}{
	{`SELECT n.nspname as "Schema", c.relname as "Name", CASE c.relkind`, "Schema Name Type Owner", "Persistence Size", func(t query.TableInfo) [][]any {
		return [][]any{{publicSchema, t.Name, "table", owner, "permanent", humanize.Bytes(uint64(t.Bytes))}}
	}},
	{`SELECT c.oid, n.nspname, c.relname FROM pg_catalog.pg_class c`, "oid nspname relname", "", func(t query.TableInfo) [][]any {
		return [][]any{{oidOf(t.Name), publicSchema, t.Name}}
	}},
	{`SELECT c.relchecks, c.relkind,`, "checks kind index rules triggers security forced oids partition options space type persistence identity method", "", func(query.TableInfo) [][]any {
		return [][]any{{"0", "r", "f", "f", "f", "f", "f", "f", "f", "", "0", "", "p", "d", owner}}
	}},
	{`SELECT a.attname, pg_catalog.format_type(a.atttypid, a.atttypmod), (SELECT pg_catalog.pg_get_expr`,
		"name type default notnull collation identity generated storage compression statistics description", "", func(t query.TableInfo) (rows [][]any) {
			for _, c := range describe(t.Schema) {
				rows = append(rows, []any{c.name, c.typ.String(), nil, strconv.FormatBool(!c.nullable)[:1], nil, "", "", "p", "", nil, nil})
			}
			return rows
		}},
	{`SELECT pol.polname,`, "name", "", nil},
	{`SELECT oid, stxrelid::pg_catalog.regclass,`, "oid", "", nil},
	{`SELECT true as sametable, conname,`, "same name", "", nil},
	{`SELECT conname, conrelid::pg_catalog.regclass`, "name", "", nil},
	{`SELECT c.conname, a.attname,`, "name", "", nil},
	{`SELECT pubname`, "name", "", nil},
	{`SELECT c.oid::pg_catalog.regclass`, "oid", "", nil},
	{`SELECT typname AS name, oid, typarray AS array_oid,`, "name oid array_oid regtype delimiter", "", nil}, // psycopg asks for extensions' types
}

func oidOf(name string) string {
	return strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(name))), 10)
}

func recognize(text string) *recognized {
	if len(text) > 8<<10 || !strings.Contains(text, " pg_") {
		return nil
	}
	spaced := strings.Join(strings.Fields(text), " ")
	for _, known := range knownQueries {
		if !strings.HasPrefix(spaced, known.start) {
			continue
		}
		r, names := &recognized{text: text, rows: known.rows, params: strings.Count(text, "($1")}, known.columns
		if strings.Contains(text, "pg_table_size") {
			names += " " + known.more
		}
		if kinds := kindsAsked.FindString(text); kinds != "" && !strings.Contains(kinds, "'r'") {
			r.rows = nil
		}
		for name := range strings.FieldsSeq(names) {
			r.columns = append(r.columns, sqltype.Column{Name: name, Type: sqltype.Text})
		}
		return r
	}
	return nil
}

var (
	kindsAsked = regexp.MustCompile(`c\.relkind IN \(.*?\)`)
	oidAsked   = regexp.MustCompile(`(?:c\.oid|a\.attrelid) = '(\d+)'`)
	nameAsked  = regexp.MustCompile(`(relname|nspname) OPERATOR\(pg_catalog\.~\) E?'((?:[^']|'')*)'`)
)

func (r *recognized) asksAbout(name string) (bool, error) {
	for _, asked := range nameAsked.FindAllStringSubmatch(r.text, -1) {
		pattern, subject := strings.NewReplacer(`''`, `'`, `\\`, `\`).Replace(asked[2]), name
		if asked[1] == "nspname" {
			subject = publicSchema
		}
		if matches, err := regexp.MatchString("(?i)"+pattern, subject); err != nil {
			return false, fault.Invalid.Errorf("%w", err)
		} else if !matches {
			return false, nil
		}
	}
	asked := oidAsked.FindStringSubmatch(r.text)
	return r.rows != nil && (asked == nil || asked[1] == oidOf(name)), nil
}

func (r *recognized) answer(ctx context.Context, s *Session) (*Result, error) {
	tables, err := s.Store.Tables(ctx)
	var rows [][]any
	for i := 0; i < len(tables) && err == nil; i++ {
		var asked bool
		if asked, err = r.asksAbout(tables[i].Name); asked {
			rows = append(rows, r.rows(tables[i])...)
		}
	}
	if err != nil {
		return nil, err
	}
	return listed("SELECT", r.columns, rows...)
}
