package eval

import (
	"encoding/json/jsontext"
	"iter"
	"strings"
)

// These functions find parts of JSON that is known to be valid. A decoder would copy and check each row again.

type jsonKind uint8

// The kinds of value, in the order in which they compare.
const (
	nullKind jsonKind = iota
	stringKind
	numberKind
	boolKind
	arrayKind
	objectKind
)

func kindOf(value string) jsonKind {
	if value == "" {
		return nullKind
	}
	switch value[0] {
	case 'n':
		return nullKind
	case '"':
		return stringKind
	case 't', 'f':
		return boolKind
	case '[':
		return arrayKind
	case '{':
		return objectKind
	}
	return numberKind
}

func unquote(quoted string) string {
	if len(quoted) >= 2 && !strings.Contains(quoted, `\`) {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return string(text)
}

// parts yields an array's elements, or an object's names and values in turn.
func parts(container string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, start, depth := 1, 1, 0; i < len(container); i++ {
			switch c := container[i]; {
			case c == '"':
				for i++; i < len(container) && container[i] != '"'; i++ {
					i += int(bit(container[i] == '\\'))
				}
			case c == '[' || c == '{':
				depth++
			case depth > 0 && (c == ']' || c == '}'):
				depth--
			case depth == 0 && (c == ',' || c == ':' || c == ']' || c == '}'):
				if part := strings.TrimSpace(container[start:i]); part == "" || !yield(part) {
					return
				}
				start = i + 1
			}
		}
	}
}

// jsonField returns the last field of this name, or "".
func jsonField(object, name string) (value string) {
	if object = strings.TrimSpace(object); kindOf(object) != objectKind {
		return ""
	}
	isName, matches := true, false
	for part := range parts(object) {
		if isName {
			matches = unquote(part) == name
		} else if matches {
			value = part
		}
		isName = !isName
	}
	return value
}

// jsonElement returns an element, or "". A negative index counts from the end.
func jsonElement(array string, index int64) string {
	if array = strings.TrimSpace(array); kindOf(array) != arrayKind {
		return ""
	}
	if index < 0 {
		for range parts(array) {
			index++
		}
	}
	for part := range parts(array) {
		if index == 0 {
			return part
		}
		index--
	}
	return ""
}
