package sql

import "strings"

func (p *parser) anyStatement() Statement {
	switch {
	case p.key == "select":
		return p.selectStatement()
	case p.accept("explain"):
		return p.explain()
	case p.accept("insert"):
		return p.insert()
	case p.accept("delete"):
		p.expect("from")
		return &Delete{p.from(), p.clause("where")}
	case p.accept("copy"):
		return p.copyStatement()
	case p.accept("create"):
		return p.create()
	case p.accept("alter"):
		return p.alter()
	case p.accept("drop"):
		p.expect("table")
		d := &Drop{IfExists: p.phrase("if", "exists")}
		p.each(func() { d.Tables = append(d.Tables, p.table()) })
		_ = p.accept("cascade") || p.accept("restrict")
		return d
	}
	return p.command()
}

// phrase takes some words, if the first two come next.
func (p *parser) phrase(keys ...string) bool {
	if p.key != keys[0] || p.peek() != keys[1] {
		return false
	}
	p.expect(keys...)
	return true
}

func (p *parser) columnList() (names []string) {
	if p.accept("(") {
		p.each(func() { names = append(names, p.name()) })
		p.expect(")")
	}
	return names
}

func (p *parser) insert() *Insert {
	p.expect("into")
	s := &Insert{Into: p.table(), Columns: p.columnList()}
	p.expect("values")
	p.each(func() {
		var row []Expr
		p.expect("(")
		p.each(func() {
			if row = append(row, nil); !p.accept("default") {
				row[len(row)-1] = p.expr(anyLevel)
			}
		})
		p.expect(")")
		s.Rows = append(s.Rows, row)
	})
	return s
}

// word takes a value of an option or a setting.
func (p *parser) word() string {
	sign := ""
	if p.accept("-") {
		sign = "-"
	}
	if p.kind != stringToken && p.kind != numberToken {
		return sign + p.identifier()
	}
	defer p.advance()
	return sign + p.text
}

func (p *parser) options() map[string]string {
	options := map[string]string{}
	p.expect("(")
	p.each(func() {
		name := p.identifier()
		if options[name] = "true"; p.key != "," && p.key != ")" {
			options[name] = p.word()
		}
	})
	p.expect(")")
	return options
}

func (p *parser) copyStatement() *Copy {
	c := &Copy{Options: map[string]string{}}
	if p.accept("(") {
		c.Select = p.selectStatement()
		p.expect(")", "to")
	} else if c.Into, c.Columns = p.table(), p.columnList(); p.accept("to") {
		c.Select = &Select{From: c.Into, Items: make([]Item, max(1, len(c.Columns)))}
		for i, name := range c.Columns {
			c.Select.Items[i].Expr = &Column{c.Into.Position, name, true}
		}
	} else {
		p.expect("from")
	}
	if !p.accept("stdin") && !p.accept("stdout") {
		p.refuse(`COPY with a file of the server (use STDIN or STDOUT, or psql's \copy)`)
	}
	if p.accept("with"); p.key == "(" {
		c.Options = p.options()
	}
	for p.kind == wordToken { // the older syntax
		switch name := p.identifier(); name {
		case "csv", "binary":
			c.Options["format"] = name
		case "header":
			c.Options[name] = "true"
		default:
			p.accept("as")
			c.Options[name] = p.word()
		}
	}
	return c
}

func (p *parser) create() Statement {
	if p.accept("extension") {
		if p.phrase("if", "not", "exists"); !p.accept("postgis") {
			p.refuse("an extension other than postgis")
		}
		return &Command{Verb: "CREATE EXTENSION"}
	}
	p.expect("table")
	d := &Define{IfAbsent: p.phrase("if", "not", "exists"), Table: p.table()}
	if p.key == "as" {
		p.refuse("CREATE TABLE AS")
	}
	if p.expect("("); p.key != ")" {
		p.each(func() { d.Columns = append(d.Columns, p.definition()) })
	}
	p.expect(")")
	return d
}

func (p *parser) alter() *Define {
	p.expect("table")
	d := &Define{Table: p.table(), Alter: true}
	p.each(func() {
		if !p.accept("add") {
			p.refuse("ALTER TABLE other than ADD COLUMN (see pyro table alter)")
		}
		p.accept("column")
		d.Columns = append(d.Columns, p.definition())
	})
	return d
}

func (p *parser) definition() Definition {
	if p.key == "primary" || p.key == "unique" || p.key == "constraint" || p.key == "check" {
		p.expected("a column")
	}
	d := Definition{IfAbsent: p.phrase("if", "not", "exists"), Name: p.identifier(), Type: p.castTo(p.at, nil)}
	d.NotNull = !p.accept("null") && p.phrase("not", "null")
	return d
}

func (p *parser) command() *Command {
	c := &Command{Verb: strings.ToUpper(p.key)}
	switch {
	case p.accept("begin"), p.accept("start"):
		c.Verb = "BEGIN"
		p.transactionModes(c)
	case p.accept("commit"), p.accept("end"):
		c.Verb = "COMMIT"
		_ = p.accept("transaction") || p.accept("work")
	case p.accept("rollback"), p.accept("abort"):
		c.Verb = "ROLLBACK"
		if _ = p.accept("transaction") || p.accept("work"); p.accept("to") {
			p.accept("savepoint")
			c.Name = p.identifier()
		}
	case p.accept("savepoint"), p.accept("release"), p.accept("deallocate"), p.accept("discard"):
		_ = p.accept("savepoint") || p.accept("prepare")
		c.Name = p.identifier()
	case p.accept("show"), p.accept("reset"):
		c.Name = p.setting()
	case p.accept("set"):
		p.set(c)
	default:
		p.expected("a statement, such as SELECT")
	}
	return c
}

func (p *parser) transactionModes(c *Command) {
	for _ = p.accept("transaction") || p.accept("work"); p.kind == wordToken; p.accept(",") {
		switch {
		case p.phrase("read", "only"):
			c.Value = "on"
		case p.phrase("read", "write"):
			c.Value = "off"
		case p.phrase("isolation", "level"):
			if !p.phrase("read", "committed") && !p.phrase("read", "uncommitted") {
				p.refuse("isolation above READ COMMITTED")
			}
		case !p.phrase("not", "deferrable"):
			p.expect("deferrable")
		}
	}
}

func (p *parser) setting() string {
	if p.phrase("time", "zone") {
		return "timezone"
	} else if p.phrase("transaction", "isolation", "level") {
		return "transaction_isolation"
	}
	name := p.name()
	if p.accept(".") {
		name += "." + p.name()
	}
	return strings.ToLower(name)
}

func (p *parser) set(c *Command) {
	c.Local, c.Name = !p.accept("session") && p.accept("local"), "transaction_read_only"
	if p.phrase("characteristics", "as") {
		c.Name = "default_" + c.Name
	}
	if p.key == "transaction" {
		p.transactionModes(c)
		return
	}
	c.Name = p.setting()
	if _ = p.accept("to") || p.accept("="); p.accept("default") || p.accept("local") {
		c.Verb = "RESET"
		return
	}
	var words []string
	p.each(func() { words = append(words, p.word()) })
	c.Value = strings.Join(words, ", ")
}
