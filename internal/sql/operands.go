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
		if p.statement && p.key == "," {
			p.refuse("a row of values in brackets")
		}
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
	if p.statement {
		if e := p.statementOperand(t); e != nil {
			return e
		}
	}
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
	return &Cast{Position: typeName.at, X: literal, Type: typeName.key}
}

// statementOperand parses the rest of an operand that only statements have, or returns nil.
func (p *parser) statementOperand(t token) Expr {
	switch t.key {
	case "pg_catalog", "public":
		if p.accept(".") {
			p.deepen()
			return p.operand()
		}
	case "current_date", "localtimestamp", "current_user", "session_user", "current_schema", "current_catalog":
		if p.key != "(" {
			return &Call{Position: t.at, Name: t.key}
		}
	case "array":
		if p.deepen(); p.accept("[") {
			defer p.expect("]")
			return &Call{Position: t.at, Name: "array", Args: p.list(p.expr(anyLevel))}
		}
	case "timestamp":
		if p.key == "with" || p.key == "without" {
			t.key = p.timestampType()
			return p.typedLiteral(t)
		}
	case "geometry", "geography":
		if p.kind == stringToken {
			return p.typedLiteral(t)
		}
	}
	return nil
}

func (p *parser) castTo(at Position, x Expr) *Cast {
	c := &Cast{Position: at, X: x, Type: p.key}
	if p.kind != wordToken {
		p.expected("a type")
	}
	switch p.advance(); c.Type {
	case "double":
		p.accept("precision")
	case "character":
		if p.accept("varying") {
			c.Type = "varchar"
		}
	}
	if p.statement && p.accept("(") {
		for more := true; more && p.err == nil; more = p.accept(",") {
			c.Modifiers = append(c.Modifiers, p.text)
			p.advance()
		}
		p.expect(")")
	}
	if c.Type == "timestamp" {
		c.Type = p.timestampType()
	}
	if c.Array = p.statement && p.accept("["); c.Array {
		p.expect("]")
	}
	return c
}

// timestampType parses what follows the word timestamp.
func (p *parser) timestampType() string {
	if p.accept("with") {
		p.expect("time", "zone")
		return "timestamptz"
	} else if p.accept("without") {
		p.expect("time", "zone")
	}
	return "timestamp"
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
