package eval

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// pattern is the characters that a "like" asks for, and its wildcards.
type pattern []rune

const (
	anyOne  rune = -1
	anyMany rune = -2
	// mostPatternBytes bounds a match, which can take the pattern's length times the text's.
	mostPatternBytes = 4096
)

func parsePattern(text, escape string, anyCase bool) (pattern, error) {
	escapeRune, size := utf8.DecodeRuneInString(escape)
	if size != len(escape) {
		return nil, fault.Invalid.Errorf("the escape must be one character, or empty")
	} else if len(text) > mostPatternBytes {
		return nil, fault.Limit.Errorf("the pattern has %d bytes; the limit is %d", len(text), mostPatternBytes)
	}
	p, escaped := make(pattern, 0, len(text)), false
	for _, r := range text {
		switch {
		case escaped:
			escaped = false
		case size > 0 && r == escapeRune:
			escaped = true
			continue
		case r == '_':
			r = anyOne
		case r == '%':
			r = anyMany
		}
		if anyCase && r > 0 {
			r = unicode.ToLower(r)
		}
		p = append(p, r)
	}
	if escaped {
		return nil, fault.Invalid.Errorf("the pattern ends with its escape character")
	}
	return p, nil
}

// matches needs to go back only to the latest %, since an earlier one cannot do better.
func (p pattern) matches(text string, anyCase bool) bool {
	next, retryNext, retryText := 0, -1, ""
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if anyCase {
			r = unicode.ToLower(r)
		}
		switch {
		case next < len(p) && p[next] == anyMany:
			if next++; next == len(p) {
				return true
			}
			retryNext, retryText = next, text
		case next < len(p) && (p[next] == r || p[next] == anyOne):
			next, text = next+1, text[size:]
		case retryNext < 0:
			return false
		default:
			_, size = utf8.DecodeRuneInString(retryText)
			next, text, retryText = retryNext, retryText[size:], retryText[size:]
		}
	}
	return !slices.ContainsFunc(p[next:], func(r rune) bool { return r != anyMany })
}

// cutPrefix splits p at its first wildcard.
func (p pattern) cutPrefix() (prefix string, rest pattern) {
	i := slices.IndexFunc(p, func(r rune) bool { return r < 0 })
	if i < 0 {
		i = len(p)
	}
	return string(p[:i]), p[i:]
}

func (s site) like(t *sql.Like) *Expr {
	x, source := s.coerce(s.compile(t.X), table.Text), s.coerce(s.compile(t.Pattern), table.Text)
	escape, anyCase := s.constant(table.Text, `\`), t.AnyCase
	if t.Escape != nil {
		escape = s.coerce(s.compile(t.Escape), table.Text)
	}
	text, isConstant := source.constantText()
	if escapeText, ok := escape.constantText(); ok && isConstant {
		p, err := parsePattern(text, escapeText, anyCase)
		if err != nil {
			return s.of(source).fail(err)
		}
		return s.likeConstant(x, p, anyCase)
	}
	return s.apply(table.Bool, rowwise(func(in operands, i int) (int64, error) {
		p, err := parsePattern(in.y.Texts[i], in.z.Texts[i], anyCase)
		return bit(p.matches(in.x.Texts[i], anyCase)), err
	}), x, source, escape)
}

func (s site) likeConstant(x *Expr, p pattern, anyCase bool) *Expr {
	test := func(matches func(text string) bool) *Expr {
		return s.apply(table.Bool, rowwise(func(in operands, i int) (int64, error) { return bit(matches(in.x.Texts[i])), nil }), x)
	}
	general := func(text string) bool { return p.matches(text, anyCase) }
	prefix, rest := p.cutPrefix()
	_, bare := x.Slot()
	switch {
	case anyCase:
	case len(rest) == 0:
		return s.compare("=", x, s.constant(table.Text, prefix))
	case slices.Equal(rest, pattern{anyMany}):
		return s.hasPrefix(x, prefix)
	case prefix != "" && bare:
		return s.and(s.hasPrefix(x, prefix), test(general))
	case p[0] == anyMany:
		if part, rest := p[1:].cutPrefix(); slices.Equal(rest, pattern{anyMany}) {
			return test(func(text string) bool { return strings.Contains(text, part) })
		}
	}
	return test(general)
}

func (s site) hasPrefix(x *Expr, prefix string) *Expr {
	return s.member(x, valueSet{texts: edges[string]{prefix, prefix + scan.AfterAllTexts}})
}
