package sql

import (
	"fmt"
	"unicode"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// ParseExpr parses an expression.
func ParseExpr(text string) (Expr, error) {
	var p parser
	p.start(text)
	e := p.expr(anyLevel)
	if err := p.finish(); err != nil {
		return nil, err
	}
	return e, nil
}

// ParseItem parses "expr [as name]". The name is empty if there is none.
func ParseItem(text string) (e Expr, name string, err error) {
	var p parser
	p.start(text)
	if e = p.expr(anyLevel); p.accept("as") {
		name = p.name()
	}
	if err := p.finish(); err != nil {
		return nil, "", err
	}
	return e, name, nil
}

// ParseOrder parses "expr [asc | desc] [nulls first | last]". Nulls go last unless it says otherwise.
func ParseOrder(text string) (Order, error) {
	var p parser
	p.start(text)
	order := p.order()
	if err := p.finish(); err != nil {
		return Order{}, err
	}
	return order, nil
}

func (p *parser) order() Order {
	start := p.at
	order := Order{Expr: p.expr(anyLevel)}
	order.Text = p.since(start)
	order.Descending = !p.accept("asc") && p.accept("desc")
	if order.NullsFirst = order.Descending && p.statement; p.accept("nulls") {
		if order.NullsFirst = p.accept("first"); !order.NullsFirst && !p.accept("last") {
			p.expected(`"first" or "last"`)
		}
	}
	return order
}

type parser struct {
	lexer
	depth int
}

func (p *parser) finish() error {
	if p.kind != endToken {
		p.expected("an operator or the end")
	}
	return p.err
}

// since returns the source from start to the end of the last token that was taken.
func (p *parser) since(start Position) string {
	return p.source[start:max(int(start), p.previousEnd)]
}

func (p *parser) accept(key string) bool {
	if p.key != key {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(keys ...string) {
	for _, key := range keys {
		if !p.accept(key) {
			p.expected(`"` + key + `"`)
		}
	}
}

// peek returns the key of the token after the current one.
func (p *parser) peek() string {
	ahead := p.lexer
	ahead.advance()
	return ahead.key
}

var advice = map[string]string{
	"==": "; write =", "&&": "; write and", "|": "; write or", "!": "; write not",
	"`": `; a name goes in "double quotes"`, "?": "; parameters are $1, $2 and so on",
	"‘": "; use a straight quote", "’": "; use a straight quote", "“": "; use a straight quote",
	"select": "; subqueries are not supported", "over": "; window functions are not supported",
}

func (p *parser) expected(what string) {
	if feature := unsupported[p.key]; feature != "" && p.statement {
		p.refuse(feature)
	}
	found := "the end"
	if p.kind != endToken {
		found = fmt.Sprintf("%.40q", p.source[p.at:p.next])
	}
	hint := advice[p.key]
	if last, _ := utf8.DecodeLastRuneInString(p.source[:p.previousEnd]); hint == "" && p.kind == wordToken && !p.statement && unicode.IsLetter(last) {
		hint = `; a name with spaces goes in "double quotes"`
	}
	p.failAt(p.at, fault.Invalid, "expected %s, but found %s%s", what, found, hint)
}

// name takes a quoted name or any word, reserved or not.
func (p *parser) name() string {
	name := p.text
	if p.kind != wordToken && p.kind != quotedToken {
		p.expected("a name")
	}
	p.advance()
	return name
}

// deepen counts a level of nesting, until the enclosing expr returns.
func (p *parser) deepen() {
	if p.depth++; p.depth > table.MaxNesting {
		p.failAt(p.at, fault.Limit, "the expression is nested too deeply; the limit is %d levels", table.MaxNesting)
	}
}
