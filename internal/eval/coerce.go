package eval

import (
	"strconv"
	"strings"

	"github.com/pyro/pyro/table"
)

func isNumber(typ table.Type) bool { return typ == table.Int || typ == table.Float }

func (s site) of(e *Expr) site { return site{s.compiler, e.at} }

// coerce gives e a type where that needs no cast: from null, a text constant or JSON, or from int to float.
func (s site) coerce(e *Expr, to table.Type) *Expr {
	if e.typ == to {
		return e
	}
	s = s.of(e)
	if _, ok := e.constantText(); ok {
		folded, err := s.fold(s.cast(e, to))
		if err == nil {
			return folded
		} else if s.err == nil {
			s.err = err
		}
	} else if e.isNull() || e.typ == table.JSON || e.typ == table.Int && to == table.Float {
		return s.cast(e, to)
	}
	s.failf("expected %s, but this is %s", to, e.typ)
	return s.null(to)
}

// number makes e an Int or a Float.
func (s site) number(e *Expr) *Expr {
	switch text, isText := e.constantText(); {
	case isNumber(e.typ):
		return e
	case isText:
		e = s.of(e).parseNumber(text)
	case !e.isNull() && e.typ != table.JSON:
		e = s.of(e).failf("expected a number, but this is %s", e.typ)
	}
	if isNumber(e.typ) {
		return e
	}
	return s.coerce(e, table.Float)
}

func (s site) parseNumber(text string) *Expr {
	if !strings.Contains(text, ".") {
		if v, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
			return s.constant(table.Int, v)
		}
	}
	v, err := parseFloat(text)
	if err != nil {
		return s.fail(err)
	} else if v != v {
		return s.null(table.Float)
	}
	return s.constant(table.Float, v)
}

// unify gives alternatives one type, in place, and returns it.
func (s site) unify(all []*Expr) (typ table.Type) {
	var hasText, hasJSON, hasSpan bool
	for _, e := range all {
		switch _, isText := e.constantText(); {
		case isText:
			hasText = true
		case e.typ == table.JSON:
			hasJSON = true
		case typ == table.Untyped || typ == table.Int && e.typ == table.Float:
			typ = e.typ
		}
		hasSpan = hasSpan || e.isSpan
	}
	switch {
	case typ == table.Untyped && hasText:
		typ = table.Text
	case typ == table.Untyped && hasJSON:
		typ = table.JSON
	case typ == table.Int && hasJSON:
		typ = table.Float
	}
	for i, e := range all {
		if text, ok := e.constantText(); ok && hasSpan {
			e = s.of(e).parseInterval(text)
		}
		all[i] = s.coerce(e, typ)
	}
	return typ
}

// facing reads a text constant as what other is, so that the two can be compared.
func (s site) facing(e, other *Expr) *Expr {
	switch text, isText := e.constantText(); {
	case !isText || other.typ == table.Untyped || other.typ == table.JSON && !looksLikeJSON(text):
		return e
	case other.isSpan:
		return s.of(e).parseInterval(text)
	case isNumber(other.typ):
		return s.number(e)
	}
	return s.coerce(e, other.typ)
}

// fromJSON reads e, if it is JSON, as something that can be compared with this type.
func (s site) fromJSON(e *Expr, other table.Type) *Expr {
	switch {
	case e.typ != table.JSON || other == table.Untyped:
		return e
	case other == table.Int:
		other = table.Float
	}
	return s.coerce(e, other)
}
