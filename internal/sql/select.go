package sql

import (
	"strings"

	"github.com/pyro/pyro/fault"
)

// Unsupported is the kind of error for valid SQL that Pyro does not run.
const Unsupported fault.Kind = "not supported"

// unsupported names the features that these words begin.
var unsupported = map[string]string{
	"join": "a join", "inner": "a join", "left": "a join", "right": "a join", "full": "a join", "cross": "a join", "natural": "a join", "using": "a join",
	"select": "a subquery", "with": "a subquery with WITH", "over": "a window function", "window": "a window function",
	"union": "UNION", "intersect": "INTERSECT", "except": "EXCEPT", "tablesample": "TABLESAMPLE", "for": "locking rows", "into": "SELECT INTO",
	"collate": "COLLATE", "similar": "SIMILAR TO", "overlaps": "OVERLAPS", "returning": "RETURNING", "on": "ON CONFLICT", "[": "an array",
	"update": "UPDATE", "merge": "MERGE", "truncate": "TRUNCATE", "declare": "a cursor", "prepare": "PREPARE", "execute": "EXECUTE",
	"grant": "GRANT", "revoke": "REVOKE", "vacuum": "VACUUM", "analyze": "ANALYZE", "listen": "LISTEN", "values": "VALUES as a query",
	"primary": "a primary key", "unique": "a unique key", "references": "a foreign key", "check": "a check constraint", "constraint": "a constraint",
	"default": "a default value", "index": "an index (every table has its own)", "view": "a view", "temp": "a temporary table", "temporary": "a temporary table",
}

func (p *parser) refuse(feature string) { p.failAt(p.at, Unsupported, "%s is not supported", feature) }

// ParseStatements parses statements with semicolons between them.
func ParseStatements(text string) ([]Statement, error) {
	var p parser
	var all []Statement
	p.statement = true
	for p.start(text); p.kind != endToken; {
		if p.accept(";") {
			continue
		}
		if all = append(all, p.anyStatement()); p.kind != endToken && p.key != ";" {
			p.expected("the end of the statement")
		}
	}
	return all, p.err
}

// Complete reports whether a text ends with a semicolon, outside quotes and comments.
func Complete(text string) bool {
	l, last := lexer{statement: true}, ""
	for l.start(text); l.kind != endToken; l.advance() {
		last = l.key
	}
	return last == ";" && l.err == nil || l.err != nil && !strings.Contains(l.err.Error(), "never closed")
}

// identifier takes a name, in lower case unless it is quoted.
func (p *parser) identifier() string {
	key := p.key
	if name := p.name(); key == "" {
		return name
	}
	return key
}

func (p *parser) alias() string {
	switch p.key {
	case "group", "having", "order", "limit", "offset", "fetch":
		return ""
	}
	if p.accept("as") || p.kind == quotedToken || p.kind == wordToken && !isReserved(p.key) && unsupported[p.key] == "" {
		return p.identifier()
	}
	return ""
}

func (p *parser) each(parse func()) {
	for parse(); p.accept(","); {
		parse()
	}
}

func (p *parser) table() *Source {
	if p.key == "(" {
		p.refuse("a subquery")
	}
	s := &Source{Position: p.at, Name: p.name()}
	if p.accept(".") {
		s.Schema, s.Name = strings.ToLower(s.Name), p.name()
	}
	return s
}

func (p *parser) from() *Source {
	s := p.table()
	if p.key == "(" && !strings.EqualFold(s.Name, "latest") {
		p.refuse("a function in FROM, other than latest,")
	} else if p.accept("(") {
		if p.kind == stringToken {
			p.kind = quotedToken
		}
		s = p.table()
		s.Latest = true
		p.expect(")")
	}
	if s.Alias = p.alias(); p.key == "," {
		p.refuse("a join")
	}
	return s
}

func (p *parser) clause(keys ...string) Expr {
	if p.key != keys[0] {
		return nil
	}
	p.expect(keys...)
	return p.expr(anyLevel)
}

func (p *parser) selectStatement() *Select {
	p.expect("select")
	s := &Select{Distinct: !p.accept("all") && p.accept("distinct")}
	if s.Distinct && p.key == "on" {
		p.refuse("DISTINCT ON (for each id's newest row, select from latest(table))")
	}
	p.each(func() {
		var item Item
		if !p.accept("*") {
			item = Item{p.expr(anyLevel), p.alias()}
		}
		if path, ok := item.Expr.(*Path); ok && len(path.Names) == 1 && path.Names[0] == "*" {
			item.Expr = nil
		}
		s.Items = append(s.Items, item)
	})
	if p.accept("from") {
		s.From = p.from()
	}
	s.Where = p.clause("where")
	if first := p.clause("group", "by"); first != nil {
		s.GroupBy = p.list(first)
	}
	if s.Having = p.clause("having"); p.accept("order") {
		p.expect("by")
		p.each(func() { s.OrderBy = append(s.OrderBy, p.order()) })
	}
	p.page(s)
	p.page(s)
	return s
}

// page parses a limit or an offset.
func (p *parser) page(s *Select) {
	switch {
	case s.Limit == nil && p.accept("limit") && !p.accept("all"):
		s.Limit = p.expr(anyLevel)
	case s.Offset == nil && p.accept("offset"):
		s.Offset = p.expr(anyLevel)
		_ = p.accept("row") || p.accept("rows")
	case s.Limit == nil && p.accept("fetch"):
		_ = p.accept("first") || p.accept("next")
		if s.Limit = (&Literal{p.at, Number, "1"}); !p.accept("row") && !p.accept("rows") {
			s.Limit = p.operand()
			_ = p.accept("row") || p.accept("rows")
		}
		if p.key == "with" {
			p.refuse("WITH TIES")
		}
		p.expect("only")
	}
}

func (p *parser) explain() *Explain {
	e := &Explain{Analyze: p.accept("analyze")}
	if p.accept("verbose"); p.key == "(" {
		options := p.options()
		if format := options["format"]; format != "" && format != "text" {
			p.refuse("EXPLAIN in a format other than text")
		}
		e.Analyze = options["analyze"] == "true" || options["analyze"] == "on"
	}
	if p.key != "select" {
		p.refuse("EXPLAIN of anything but SELECT")
	}
	e.Select = p.selectStatement()
	return e
}
