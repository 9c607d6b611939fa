package sql

import (
	"strconv"

	"github.com/pyro/pyro/fault"
)

func isReserved(word string) bool {
	switch word {
	case "and", "or", "is", "in", "between", "like", "ilike", "when", "then", "else", "end",
		"as", "asc", "desc", "distinct", "from", "for", "select", "where":
		return true
	}
	return false
}

func (p *parser) operand() Expr {
	t := p.token
	switch {
	case t.kind == endToken || t.key == "select" || t.kind == symbolToken && t.key != "(" && levelOf(t.key) != sumLevel:
		p.expected("a value")
	case isReserved(t.key):
		p.failAt(t.at, fault.Invalid, "expected a value, but found the keyword %s; a column of that name is written %s", t.key, Quote(t.text))
	}
	if p.advance(); p.err != nil {
		return &Literal{Position: t.at}
	}
	switch t.kind {
	case numberToken:
		return &Literal{t.at, Number, t.text}
	case stringToken:
		return &Literal{t.at, String, t.text}
	case quotedToken:
		return &Column{t.at, t.text, true}
	case paramToken:
		number, err := strconv.Atoi(t.text)
		if err != nil || number == 0 {
			p.failAt(t.at, fault.Invalid, "there is no parameter $%.20s; they count from $1", t.text)
		}
		return &Param{t.at, number}
	case wordToken:
		return p.wordOperand(t)
	}
	if p.deepen(); t.key == "(" {
		e := p.expr(anyLevel)
		p.expect(")")
		return e
	}
	x := p.expr(signLevel)
	// The least int is one only with its sign.
	if number, ok := x.(*Literal); ok && t.key == "-" && number.Kind == Number && number.Text[0] != '-' {
		number.Position, number.Text = t.at, "-"+number.Text
		return number
	}
	return &Unary{t.at, t.key, x}
}

// wordOperand parses the rest of an operand that starts with a word.
func (p *parser) wordOperand(t token) Expr {
	switch t.key {
	case "null":
		return &Literal{Position: t.at, Kind: Null}
	case "true":
		return &Literal{Position: t.at, Kind: True}
	case "false":
		return &Literal{Position: t.at, Kind: False}
	case "current_timestamp":
		return &Call{Position: t.at, Name: "now", Source: t.text}
	case "not":
		p.deepen()
		return &Unary{t.at, "not", p.expr(notLevel)}
	case "case":
		return p.caseExpr(t.at)
	case "interval", "date", "timestamp", "timestamptz", "json", "jsonb":
		if p.kind == stringToken {
			return p.typedLiteral(t)
		}
	}
	if p.accept("(") {
		return p.call(t)
	}
	return &Column{Position: t.at, Name: t.text}
}

func (p *parser) typedLiteral(typeName token) Expr {
	literal := &Literal{p.at, String, p.text}
	switch p.advance(); p.key {
	case "year", "month", "day", "hour", "minute", "second":
		if typeName.key == "interval" {
			literal.Text += " " + p.name()
		}
	}
	return &Cast{typeName.at, literal, typeName.key}
}

func (p *parser) typeName() string {
	name := p.key
	if p.kind != wordToken {
		p.expected("a type")
	}
	p.advance()
	switch {
	case name == "double":
		p.accept("precision")
	case name == "timestamp" && (p.accept("with") || p.accept("without")):
		p.expect("time")
		p.expect("zone")
	}
	return name
}

func (p *parser) caseExpr(at Position) Expr {
	c := &Case{Position: at}
	if p.deepen(); p.key != "when" {
		c.Subject = p.expr(anyLevel)
	}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		condition := p.expr(anyLevel)
		p.expect("then")
		c.Whens = append(c.Whens, When{condition, p.expr(anyLevel)})
	}
	if p.accept("else") {
		c.Else = p.expr(anyLevel)
	}
	p.expect("end")
	return c
}
