package sql

import (
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/query"
)

// level is how tightly an operator binds.
type level uint8

const (
	anyLevel level = iota
	orLevel
	andLevel
	notLevel
	isLevel
	comparisonLevel
	matchLevel
	otherLevel
	sumLevel
	productLevel
	powerLevel
	zoneLevel
	signLevel
	suffixLevel
)

// levelOf returns the level of an operator that follows an operand, or else anyLevel.
func levelOf(key string) level {
	switch key {
	case "or":
		return orLevel
	case "and":
		return andLevel
	case "is":
		return isLevel
	case "=", "<>", "<", "<=", ">", ">=":
		return comparisonLevel
	case "not", "in", "between", "like", "ilike":
		return matchLevel
	case "||", "->", "->>":
		return otherLevel
	case "+", "-":
		return sumLevel
	case "*", "/", "%":
		return productLevel
	case "^":
		return powerLevel
	case "::", ".":
		return suffixLevel
	}
	return anyLevel
}

// level is levelOf for the current token.
func (p *parser) level() level {
	if p.statement {
		switch p.key {
		case "&&", "<->", "#>", "#>>", "@>", "<@", "?", "?|", "?&", "~", "~*", "!~", "!~*":
			return otherLevel
		case "at":
			if p.peek() == "time" {
				return zoneLevel
			}
		}
	}
	return levelOf(p.key)
}

// expr parses an operand, and the operators after it that bind more tightly than outer.
func (p *parser) expr(outer level) Expr {
	depth := p.depth
	e := p.operand()
	p.depth = depth
	for l := p.level(); l > outer; l = p.level() {
		switch l {
		case isLevel:
			e = p.is(e)
		case comparisonLevel:
			e = p.comparison(e)
		case matchLevel:
			e = p.match(e)
		case suffixLevel:
			e = p.suffix(e)
		case zoneLevel:
			at := p.at
			p.deepen()
			p.expect("at", "time", "zone")
			e = &Call{Position: at, Name: "timezone", Args: []Expr{p.expr(zoneLevel), e}}
		default:
			e = p.chain(e, l)
		}
	}
	p.depth = depth
	return e
}

func (p *parser) chain(first Expr, l level) Expr {
	chain := &Chain{Position: p.at, First: first}
	for p.level() == l {
		link := Link{Position: p.at, Op: p.key}
		p.advance()
		link.X = p.expr(l)
		chain.Links = append(chain.Links, link)
	}
	return chain
}

func negateIf(negate bool, e Expr) Expr {
	if negate {
		return &Unary{Position(e.Pos()), "not", e}
	}
	return e
}

func (p *parser) is(x Expr) Expr {
	at := p.at
	p.deepen()
	p.advance()
	negate := p.accept("not")
	switch {
	case p.accept("null"), p.accept("unknown"):
		x = &Unary{at, "is null", x}
	case p.accept("true"):
		x = &Unary{at, "is true", x}
	case p.accept("false"):
		x = &Unary{at, "is false", x}
	case p.accept("distinct"):
		p.expect("from")
		x = &Comparison{at, "is distinct from", x, p.expr(isLevel)}
	default:
		p.expected(`"null", "true", "false" or "distinct from"`)
	}
	return negateIf(negate, x)
}

func (p *parser) comparison(left Expr) Expr {
	at, op := p.at, p.key
	p.advance()
	if (op == "=" && p.key == "any" || op == "<>" && p.key == "all") && p.peek() == "(" {
		p.advance()
		return negateIf(op == "<>", &In{at, left, p.inList(), true})
	}
	right := p.expr(comparisonLevel)
	if p.level() == comparisonLevel {
		p.failAt(p.at, fault.Invalid, `comparisons cannot be chained; join them with "and", or use "between"`)
	}
	return &Comparison{at, op, left, right}
}

func (p *parser) match(x Expr) Expr {
	at := p.at
	negate := p.accept("not")
	switch anyCase := p.key == "ilike"; {
	case p.accept("in"):
		return negateIf(negate, &In{at, x, p.inList(), false})
	case p.accept("between"):
		p.deepen()
		low := p.expr(matchLevel)
		p.expect("and")
		x = &Between{at, x, low, p.expr(matchLevel)}
	case p.accept("like"), p.accept("ilike"):
		p.deepen()
		like := &Like{Position: at, X: x, Pattern: p.expr(matchLevel), AnyCase: anyCase}
		if x = like; p.accept("escape") {
			like.Escape = p.expr(matchLevel)
		}
	default:
		p.expected(`"in", "between", "like" or "ilike"`)
	}
	return negateIf(negate, x)
}

func (p *parser) inList() []Expr {
	if p.deepen(); p.kind == paramToken {
		return []Expr{p.operand()}
	}
	p.expect("(")
	list := p.list(p.expr(anyLevel))
	p.expect(")")
	return list
}

// list parses the expressions that follow the first after commas.
func (p *parser) list(first Expr) []Expr {
	list := []Expr{first}
	for p.accept(",") {
		if len(list) == query.MaxListValues {
			p.failAt(p.at, fault.Limit, "the list is too long; the limit is %d values", query.MaxListValues)
		}
		list = append(list, p.expr(anyLevel))
	}
	return list
}

func (p *parser) suffix(x Expr) Expr {
	at := p.at
	if p.deepen(); p.accept("::") {
		return p.castTo(at, x)
	}
	path := &Path{Position: at, Of: x}
	for p.accept(".") {
		if p.statement && p.accept("*") {
			path.Names = append(path.Names, "*")
			break
		}
		path.Names = append(path.Names, p.name())
	}
	return path
}
