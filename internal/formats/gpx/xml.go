package gpx

import (
	"bytes"
	"errors"
	"iter"
	"strconv"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
)

// tokenKind says what a piece of XML is.
type tokenKind uint8

const (
	textToken  tokenKind = iota
	cdataToken           // text in which nothing is escaped
	startToken
	emptyToken // a start tag that is its own end
	endToken
	otherToken // a comment, a declaration or an instruction
)

const maxNameBytes = 4 << 10 // ample for any column's name in escapes

// errShort says that the data ends within a token or an element.
var errShort = errors.New("more data is needed")

// scanner cuts XML in memory into tokens. It is here because encoding/xml, which tests hold it
// equal to, is several times slower and cannot say where a record ends without decoding it.
type scanner struct {
	data       []byte
	start, end int // of the token

	kind tokenKind
	name []byte // of a tag, with its prefix
	body []byte // a tag's attributes, or the text
}

var (
	isSpace  = [256]bool{' ': true, '\t': true, '\r': true, '\n': true}
	endsName = [256]bool{' ': true, '\t': true, '\r': true, '\n': true, '>': true, '/': true, '<': true}
)

func (s *scanner) next() error {
	s.start = s.end
	rest := s.data[s.start:]
	switch {
	case len(rest) < len("<a"):
		return errShort
	case rest[0] != '<':
		s.kind = textToken
		n := bytes.IndexByte(rest, '<')
		if n < 0 {
			return errShort
		}
		s.body, s.end = rest[:n], s.start+n
		return nil
	case rest[1] == '?':
		return s.enclosed(otherToken, "<?", "?>")
	case rest[1] != '!':
		return s.tag(rest)
	case bytes.HasPrefix(rest, []byte("<!--")):
		return s.enclosed(otherToken, "<!--", "-->")
	case bytes.HasPrefix(rest, []byte("<![CDATA[")):
		return s.enclosed(cdataToken, "<![CDATA[", "]]>")
	}
	err := s.enclosed(otherToken, "<!", ">")
	if err == nil && bytes.ContainsAny(s.body, "[<") {
		return fault.Invalid.Errorf("the file declares entities or markup of its own, which GPX does not use")
	}
	return err
}

func (s *scanner) enclosed(kind tokenKind, open, end string) error {
	body, _, found := bytes.Cut(s.data[s.start+len(open):], []byte(end))
	if !found {
		return errShort
	}
	s.kind, s.body, s.end = kind, body, s.start+len(open)+len(body)+len(end)
	return nil
}

func (s *scanner) tag(rest []byte) error {
	from := len("<")
	if s.kind = startToken; rest[1] == '/' {
		s.kind, from = endToken, len("</")
	}
	i := from
	for i < len(rest) && !endsName[rest[i]] {
		i++
	}
	if s.name, from = rest[from:i], i; len(s.name) > maxNameBytes {
		return fault.Limit.Errorf("the name of <%.40s…> is longer than the limit, 4 KiB", s.name)
	}
	for ; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '<' || len(s.name) == 0:
			return fault.Invalid.Errorf("%.40q is not a tag of XML", rest[:i+1])
		case c == '>':
			if s.body, s.end = rest[from:i], s.start+i+1; rest[i-1] == '/' && s.kind == startToken {
				s.kind, s.body = emptyToken, rest[from:i-1]
			}
			return nil
		case c == '"' || c == '\'':
			n := bytes.IndexByte(rest[i+1:], c)
			if n < 0 {
				return errShort
			}
			i += 1 + n
		}
	}
	return errShort
}

// local returns a name without its namespace prefix.
func local(name []byte) []byte {
	for i, c := range name {
		if c == ':' {
			return name[i+1:]
		}
	}
	return name
}

// attributes yields the local names and escaped values in a tag's body.
func attributes(body []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for {
			name, rest, _ := bytes.Cut(body, []byte("="))
			if rest = trim(rest); len(rest) == 0 || rest[0] != '"' && rest[0] != '\'' {
				return
			}
			var value []byte
			if value, body, _ = bytes.Cut(rest[1:], rest[:1]); !yield(local(trim(name)), trim(value)) {
				return
			}
		}
	}
}

func trim(text []byte) []byte {
	for len(text) > 0 && isSpace[text[0]] {
		text = text[1:]
	}
	for len(text) > 0 && isSpace[text[len(text)-1]] {
		text = text[:len(text)-1]
	}
	return text
}

// plainLeaf reads on from a start tag to its end tag, if only text lies between them, as it mostly does.
func (s *scanner) plainLeaf() (text []byte, ok bool) {
	rest := s.data[s.end:]
	n := bytes.IndexByte(rest, '<')
	last := n + len("</") + len(s.name)
	if n < 0 || last >= len(rest) || rest[n+1] != '/' || rest[last] != '>' || !bytes.Equal(rest[n+len("</"):last], s.name) {
		return nil, false
	}
	s.kind, s.start, s.end = endToken, s.end+n, s.end+last+1
	return rest[:n], true
}

// content reads on from a start tag to the next tag. If that is the end tag, the element is a leaf,
// and content returns its text, perhaps in *room. Spaces around it count only if escaped or in CDATA.
func (s *scanner) content(room *[]byte) (text []byte, isLeaf bool, err error) {
	if s.kind == emptyToken {
		return nil, true, nil
	}
	if text, ok := s.plainLeaf(); ok {
		text, err = unescaped(trim(text), room)
		return text, true, err
	}
	from := s.end
	for err = s.next(); err == nil && (s.kind < startToken || s.kind == otherToken); {
		err = s.next()
	}
	if err != nil || s.kind != endToken {
		s.end = s.start
		return nil, false, err
	}
	// The end tag's first bytes let the scanner see the end of the text.
	parts := scanner{data: append(append([]byte(nil), trim(s.data[from:s.start])...), "</"...)}
	for *room = (*room)[:0]; err == nil && parts.next() == nil; {
		if parts.kind != otherToken {
			*room, err = appendUnescaped(*room, parts.body, parts.kind == cdataToken)
		}
	}
	return *room, true, err
}

func unescaped(text []byte, room *[]byte) (_ []byte, err error) {
	for _, c := range text {
		if c == '&' || c == '\r' {
			*room, err = appendUnescaped((*room)[:0], text, false)
			return *room, err
		}
	}
	return text, nil
}

var entities = map[string]rune{"lt": '<', "gt": '>', "amp": '&', "quot": '"', "apos": '\''}

func appendUnescaped(dst, text []byte, isCDATA bool) ([]byte, error) {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\r' && i+1 < len(text) && text[i+1] == '\n':
		case c == '\r':
			dst = append(dst, '\n')
		case c != '&' || isCDATA:
			dst = append(dst, c)
		default:
			name, _, ended := bytes.Cut(text[i+1:], []byte(";"))
			r := entity(name)
			if !ended || !isCharacter(r) {
				return nil, fault.Invalid.Errorf("the & in %.20q starts no character of XML; a plain one is written &amp;", text[i:])
			}
			dst, i = utf8.AppendRune(dst, r), i+len(name)+1
		}
	}
	return dst, nil
}

// entity returns the character that a name such as amp or #x26 stands for, or 0.
func entity(name []byte) rune {
	digits, isNumber := bytes.CutPrefix(name, []byte("#"))
	if !isNumber {
		return entities[string(name)]
	}
	base := 10
	if hex, ok := bytes.CutPrefix(digits, []byte("x")); ok {
		digits, base = hex, 16
	}
	code, _ := strconv.ParseUint(string(digits), base, 31) // a failure gives 0, or too much
	return rune(code)
}

// isCharacter reports whether XML 1.0 can hold r.
func isCharacter(r rune) bool {
	return r == '\t' || r == '\n' || r == '\r' || r >= ' ' && utf8.ValidRune(r) && r != 0xfffe && r != 0xffff
}
