package sql

// call parses what follows a function's name and opening bracket.
func (p *parser) call(name token) Expr {
	if p.deepen(); name.key == "cast" {
		x := p.expr(anyLevel)
		p.expect("as")
		cast := p.castTo(name.at, x)
		p.expect(")")
		return cast
	}
	c := &Call{Position: name.at, Name: name.key}
	switch {
	case p.key == ")":
	case p.accept("*"):
		c.Star = true
	case c.Name == "extract":
		c.Name, c.Args = "date_part", p.extractArgs()
	case c.Name == "position":
		part := p.expr(matchLevel)
		p.expect("in")
		c.Name, c.Args = "strpos", []Expr{p.expr(anyLevel), part}
	case c.Name == "substring":
		c.Args = p.substringArgs()
	case c.Name == "trim":
		c.Name, c.Args = p.trimArgs()
	default:
		c.Distinct = p.accept("distinct")
		c.Args = p.list(p.expr(anyLevel))
	}
	p.expect(")")
	if c.Source = p.since(name.at); p.statement {
		p.aggregateClauses(c)
	}
	return c
}

// extractArgs parses "hour from x".
func (p *parser) extractArgs() []Expr {
	field := &Literal{p.at, String, p.text}
	if p.kind != wordToken && p.kind != stringToken {
		p.expected("a field, such as hour")
	}
	p.advance()
	p.expect("from")
	return []Expr{field, p.expr(anyLevel)}
}

// substringArgs parses "x [from start] [for count]", or a plain list.
func (p *parser) substringArgs() []Expr {
	args := p.list(p.expr(anyLevel))
	if len(args) > 1 {
		return args
	}
	if p.accept("from") {
		args = append(args, p.expr(anyLevel))
	} else if p.key == "for" {
		args = append(args, &Literal{p.at, Number, "1"})
	}
	if p.accept("for") {
		args = append(args, p.expr(anyLevel))
	}
	return args
}

// trimArgs parses "[leading | trailing | both] [[characters] from] x", or a plain list.
func (p *parser) trimArgs() (function string, args []Expr) {
	switch function = "trim"; {
	case p.accept("both"):
	case p.accept("leading"):
		function = "ltrim"
	case p.accept("trailing"):
		function = "rtrim"
	}
	p.accept("from")
	first := p.expr(anyLevel)
	if p.accept("from") {
		return function, []Expr{p.expr(anyLevel), first}
	}
	return function, p.list(first)
}

func (p *parser) aggregateClauses(c *Call) {
	if p.key == "within" && p.peek() == "group" {
		p.expect("within", "group", "(", "order", "by")
		c.Within = p.expr(anyLevel)
		if !p.accept("asc") && p.key == "desc" {
			p.refuse("a descending percentile (subtract its fraction from 1)")
		}
		p.expect(")")
	}
	if p.key == "filter" && p.peek() == "(" {
		p.expect("filter", "(", "where")
		c.Filter = p.expr(anyLevel)
		p.expect(")")
	}
	if p.key == "over" {
		p.expected("no window")
	}
}
