package formats

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// These find where JSON values end, several times as fast as a decoder that checks them.
// They also pass NaN and Infinity, which Python writes.

var (
	errCutShort = errors.New("the JSON is cut short")
	errTooDeep  = fault.Limit.Errorf("the JSON is nested too deeply; the limit is %d levels", table.MaxNesting)
)

func unexpected(text []byte, pos int, wanted string) error {
	if pos >= len(text) {
		return errCutShort
	}
	return fmt.Errorf("the JSON has %.20q in place of %s", text[pos:], wanted)
}

func skipSpace(text []byte, pos int) int {
	for pos < len(text) && text[pos] <= ' ' {
		pos++
	}
	return pos
}

func isAt(text []byte, pos int, c byte) bool { return pos < len(text) && text[pos] == c }

// stringEnd returns the place after the string that starts at pos, or one beyond the text.
func stringEnd(text []byte, pos int) int {
	for pos++; pos < len(text); pos++ {
		if c := text[pos]; c == '"' {
			break
		} else if c == '\\' {
			pos++
		}
	}
	return pos + 1
}

var (
	endsWord  = [256]bool{',': true, '}': true, ']': true, ' ': true, '\n': true, '\r': true, '\t': true, '"': true, '{': true, '[': true}
	structure = [256]bool{'"': true, '{': true, '}': true, '[': true, ']': true}
)

// valueEnd returns the place after the value that starts at pos.
func valueEnd(text []byte, pos int) (int, error) {
	switch {
	case pos >= len(text):
	case text[pos] == '"':
		if end := stringEnd(text, pos); end <= len(text) {
			return end, nil
		}
	case text[pos] == '{' || text[pos] == '[':
		return nestedEnd(text, pos)
	case endsWord[text[pos]]:
		return 0, unexpected(text, pos, "a value")
	default:
		for ; pos < len(text); pos++ {
			if endsWord[text[pos]] {
				return pos, nil
			}
		}
	}
	return 0, errCutShort
}

func nestedEnd(text []byte, pos int) (int, error) {
	const wrapping = 2 // a feature and its properties
	for depth := 0; pos < len(text); pos++ {
		if c := text[pos]; !structure[c] {
			continue
		} else if c == '"' {
			pos = stringEnd(text, pos) - 1
		} else if c == '{' || c == '[' {
			if depth++; depth > table.MaxNesting+wrapping {
				return 0, errTooDeep
			}
		} else if depth--; depth == 0 {
			return pos + 1, nil
		}
	}
	return 0, errCutShort
}

// object reads the members of an object whose brace is at pos.
type object struct {
	text []byte
	pos  int
	err  error
}

// name goes on to the next member's value. It reports false after the closing brace, or an error.
func (o *object) name() (name []byte, ok bool) {
	text := o.text
	pos := skipSpace(text, o.pos)
	if isAt(text, pos, ',') || isAt(text, pos, '{') {
		pos = skipSpace(text, pos+1)
	} else if !isAt(text, pos, '}') {
		o.err = unexpected(text, pos, "a comma")
		return nil, false
	}
	if isAt(text, pos, '}') {
		o.pos = pos + 1
		return nil, false
	} else if !isAt(text, pos, '"') {
		o.err = unexpected(text, pos, "a name in double quotes")
		return nil, false
	}
	end := stringEnd(text, pos)
	colon := skipSpace(text, end)
	if !isAt(text, colon, ':') {
		o.err = unexpected(text, colon, "a colon")
		return nil, false
	}
	o.pos = skipSpace(text, colon+1)
	name, o.err = unquote(text[pos:end])
	return name, o.err == nil
}

func (o *object) value() (value []byte, ok bool) {
	start := o.pos
	if o.pos, o.err = valueEnd(o.text, start); o.err != nil {
		return nil, false
	} else if pos := skipSpace(o.text, o.pos); isAt(o.text, pos, '{') {
		o.err = unexpected(o.text, pos, "a comma")
		return nil, false
	}
	return o.text[start:o.pos], true
}

func (o *object) next() (name, value []byte, ok bool) {
	if name, ok = o.name(); ok {
		value, ok = o.value()
	}
	return name, value, ok
}

func unquote(quoted []byte) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	return jsontext.AppendUnquote(nil, quoted)
}

// Members yields the names and values of a JSON object, or of an array by their numbers from 0, as far as it is sound.
func Members(value []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		if isAt(value, 0, '{') {
			for o := (object{text: value}); ; {
				if name, member, ok := o.next(); !ok || !yield(name, member) {
					return
				}
			}
		}
		var number [20]byte
		for i, pos := 0, 0; isAt(value, pos, '[') && i == 0 || isAt(value, pos, ',') && i > 0; i++ {
			start := skipSpace(value, pos+1)
			end, err := valueEnd(value, start)
			if err != nil || !yield(strconv.AppendInt(number[:0], int64(i), 10), value[start:end]) {
				return
			}
			pos = skipSpace(value, end)
		}
	}
}

// Member returns the value at a path of names, or nil.
func Member(value []byte, path ...string) []byte {
	if len(path) == 0 {
		return value
	}
	for name, member := range Members(value) {
		if string(name) == path[0] {
			return Member(member, path[1:]...)
		}
	}
	return nil
}
