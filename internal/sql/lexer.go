package sql

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedToken
	stringToken
	numberToken
	paramToken
	symbolToken
)

type token struct {
	kind tokenKind
	at   Position
	text string // without quotes
	key  string // a symbol, or a word in lower case
}

// lexer holds one token of a text. After an error it is at the end, so that callers need no checks.
type lexer struct {
	token
	source      string
	next        int // where the token ends
	previousEnd int
	err         error
	// statement turns on the syntax that only whole statements have.
	statement bool
}

func (l *lexer) start(source string) {
	l.source = source
	if !utf8.ValidString(source) {
		l.failAt(0, fault.Invalid, "the expression is not UTF-8 text")
	}
	l.advance()
}

func (l *lexer) failAt(at Position, kind fault.Kind, format string, args ...any) {
	if l.err == nil {
		l.err = Locate(l.source, at, kind.Errorf(format, args...))
	}
	l.next = len(l.source)
	l.token = token{at: Position(l.next)}
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 || c == '_' || c >= utf8.RuneSelf }

// byteAt returns zero beyond the end.
func (l *lexer) byteAt(i int) byte {
	if i < len(l.source) {
		return l.source[i]
	}
	return 0
}

func (l *lexer) advance() {
	l.previousEnd = l.next
	l.skipBlanks()
	start := l.next
	l.token = token{at: Position(start)}
	switch c := l.byteAt(start); {
	case start == len(l.source):
	case c == '\'':
		l.readQuoted(stringToken)
	case c == '"':
		l.readQuoted(quotedToken)
	case l.statement && c|0x20 == 'e' && l.byteAt(start+1) == '\'':
		l.readEscaped()
	case l.statement && c == '$' && l.dollarTag() != "":
		l.readDollarQuoted(l.dollarTag())
	case isDigit(c) || c == '.' && isDigit(l.byteAt(start+1)):
		l.readNumber()
	case c == '$' && isDigit(l.byteAt(start+1)):
		l.next = l.afterDigits(start + 1)
		l.kind, l.text = paramToken, l.source[start+1:l.next]
	default:
		if l.next = l.afterWord(start); l.next > start {
			l.kind, l.text = wordToken, l.source[start:l.next]
			l.key = strings.ToLower(l.text)
		} else {
			l.readSymbol()
		}
	}
}

func (l *lexer) skipBlanks() {
	for {
		rest := l.source[l.next:]
		switch r, size := utf8.DecodeRuneInString(rest); {
		case unicode.IsSpace(r):
			l.next += size
		case strings.HasPrefix(rest, "--"):
			comment, _, _ := strings.Cut(rest, "\n")
			l.next += len(comment)
		case strings.HasPrefix(rest, "/*"):
			l.skipComment()
		default:
			return
		}
	}
}

func (l *lexer) skipComment() {
	for i, depth := l.next, 0; i+1 < len(l.source); i++ {
		switch l.source[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				l.next = i + 1
				return
			}
		}
	}
	l.failAt(Position(l.next), fault.Invalid, "this comment is never closed")
}

func (l *lexer) afterDigits(i int) int {
	for isDigit(l.byteAt(i)) {
		i++
	}
	return i
}

func (l *lexer) afterWord(start int) int {
	for i, r := range l.source[start:] {
		if r != '_' && !unicode.IsLetter(r) && (i == 0 || r != '$' && !unicode.IsNumber(r) && !unicode.IsMark(r)) {
			return start + i
		}
	}
	return len(l.source)
}

func (l *lexer) readNumber() {
	end := l.afterDigits(l.next)
	if l.byteAt(end) == '.' {
		end = l.afterDigits(end + 1)
	}
	if l.byteAt(end)|0x20 == 'e' {
		digits := end + 1
		if c := l.byteAt(digits); c == '+' || c == '-' {
			digits++
		}
		if isDigit(l.byteAt(digits)) {
			end = l.afterDigits(digits)
		}
	}
	if wordEnd := l.afterWord(end); wordEnd > end {
		l.failAt(l.at, fault.Invalid, "%.40q is not a number; text goes in 'single quotes', and such a name in \"double quotes\"", l.source[l.next:wordEnd])
		return
	}
	l.kind, l.text, l.next = numberToken, l.source[l.next:end], end
}

// readQuoted reads a string or a name, in which a doubled quote stands for itself.
func (l *lexer) readQuoted(kind tokenKind) {
	start := l.next + 1
	quote := l.source[l.next:start]
	for end, doubled := start, false; ; end, doubled = end+2, true {
		length := strings.Index(l.source[end:], quote)
		if length < 0 {
			l.failAt(l.at, fault.Invalid, "this quote is never closed")
			return
		}
		if end += length; l.byteAt(end+1) != quote[0] {
			if l.kind, l.text, l.next = kind, l.source[start:end], end+1; doubled {
				l.text = strings.ReplaceAll(l.text, quote+quote, quote)
			}
			if kind == quotedToken && end == start {
				l.failAt(l.at, fault.Invalid, "a name cannot be empty; empty text is written ''")
			}
			return
		}
	}
}

func (l *lexer) readSymbol() {
	rest := l.source[l.next:]
	_, size := utf8.DecodeRuneInString(rest)
	switch rest[:min(2, len(rest))] {
	case "<=", ">=", "<>", "!=", "||", "::", "==", "&&":
		size = 2
	case "->":
		if size = 2; strings.HasPrefix(rest, "->>") {
			size = 3
		}
	}
	if l.statement && strings.ContainsAny(rest[:1], "<#@!~?") {
		for _, symbol := range [...]string{"<->", "#>>", "!~*", "#>", "@>", "<@", "!~", "~*", "?|", "?&"} {
			if strings.HasPrefix(rest, symbol) {
				size = len(symbol)
				break
			}
		}
	}
	l.kind, l.text, l.key, l.next = symbolToken, rest[:size], rest[:size], l.next+size
	if l.key == "!=" {
		l.key = "<>"
	}
}
