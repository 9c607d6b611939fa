package eval

import (
	"fmt"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// mostListed bounds the memory of an expression that uses one long list many times.
const mostListed = 4 * query.MaxListValues

// param returns a checked parameter, or null after an error.
func (c *compiler) param(t *sql.Param) query.Param {
	p, err := c.checkedParam(t.Number)
	if err != nil || c.err != nil {
		c.site(t).fail(fmt.Errorf("parameter $%d: %w", t.Number, err))
		return query.Param{Values: table.Column{Nulls: []bool{true}}}
	}
	return p
}

func (c *compiler) checkedParam(number int) (p query.Param, err error) {
	if number > len(c.scope.Params) {
		return p, fault.Invalid.Errorf("it has no value; the query has %d parameters", len(c.scope.Params))
	}
	if c.err != nil {
		return p, c.err
	}
	if p, err = query.NewParam(c.scope.Params[number-1]); err != nil || p.Shape != nil {
		return p, err
	}
	if n := p.Values.Len(); !p.List && n != 1 {
		return p, fault.Invalid.Errorf("it has %d values, but is not a list", n)
	} else if c.listed += n - 1; c.listed > mostListed {
		return p, fault.Limit.Errorf("the expression's lists have too many values; the limit is %d in all", mostListed)
	}
	for i, text := range p.Values.Texts {
		if err = table.CheckText(text, false); err == nil && p.Values.Type == table.JSON && !p.Values.IsNull(i) {
			err = table.CheckJSON(text)
		}
		if err != nil {
			break
		}
	}
	return p, err
}

func (s site) scalarParam(t *sql.Param) *Expr { return s.scalar(t, s.param(t)) }

func (s site) scalar(t *sql.Param, p query.Param) *Expr {
	switch {
	case p.Shape != nil:
		return s.failf("$%d is a shape, which only within() takes", t.Number)
	case p.List:
		return s.failf(`$%d is a list, which only "in" takes`, t.Number)
	}
	return s.constantAt(&p.Values, 0)
}
