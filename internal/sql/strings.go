package sql

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
)

// readEscaped reads E'…'.
func (l *lexer) readEscaped() {
	var text []byte
	for rest := l.source[l.next+2:]; rest != ""; {
		switch {
		case strings.HasPrefix(rest, "''"):
			text, rest = append(text, '\''), rest[2:]
		case rest[0] == '\'':
			if l.kind, l.text, l.next = stringToken, string(text), len(l.source)-len(rest)+1; !utf8.Valid(text) {
				l.failAt(l.at, fault.Invalid, "this is not UTF-8 text")
			}
			return
		case strings.HasPrefix(rest, `\u`) || strings.HasPrefix(rest, `\U`):
			r, _, after, err := strconv.UnquoteChar(rest, 0)
			if err != nil {
				l.failAt(l.at, fault.Invalid, "%.10q is not a character", rest)
				return
			}
			text, rest = utf8.AppendRune(text, r), after
		case rest[0] == '\\' && len(rest) > 1:
			c, length := Unescape(rest[1:])
			text, rest = append(text, c), rest[1+length:]
		default:
			text, rest = append(text, rest[0]), rest[1:]
		}
	}
	l.failAt(l.at, fault.Invalid, "this quote is never closed")
}

// Unescape reads what follows a backslash, which must not be empty, and says how long that was.
func Unescape(text string) (c byte, length int) {
	if i := strings.IndexByte("bfnrtv", text[0]); i >= 0 {
		return "\b\f\n\r\t\v"[i], 1
	}
	start, base := 0, 8
	if text[0] == 'x' {
		start, base = 1, 16
	}
	for end := min(3, len(text)); end > start; end-- {
		if v, err := strconv.ParseUint(text[start:end], base, 16); err == nil {
			return byte(v), end
		}
	}
	return text[0], 1
}

// dollarTag returns the $tag$ that starts here, if one does.
func (l *lexer) dollarTag() string {
	end := l.next + 1
	for isLetter(l.byteAt(end)) || end > l.next+1 && isDigit(l.byteAt(end)) {
		end++
	}
	if l.byteAt(end) != '$' {
		return ""
	}
	return l.source[l.next : end+1]
}

func (l *lexer) readDollarQuoted(tag string) {
	text, _, closed := strings.Cut(l.source[l.next+len(tag):], tag)
	if l.kind, l.text, l.next = stringToken, text, l.next+len(text)+2*len(tag); !closed {
		l.failAt(l.at, fault.Invalid, "this quote is never closed")
	}
}
