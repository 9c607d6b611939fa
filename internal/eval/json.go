package eval

import (
	"cmp"
	"encoding/json/jsontext"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/table"
)

// fields follows a dotted path. Unlike "->", it gives null for JSON's null.
func (s site) fields(x *Expr, names []string) *Expr {
	return s.apply(table.JSON, rowwise(func(in operands, i int) (string, error) {
		value := in.x.Texts[i]
		for _, name := range names {
			if value = jsonField(value, name); value == "" || value == "null" {
				return "", errNull
			}
		}
		return value, nil
	}), s.coerce(x, table.JSON))
}

func (s site) arrow(x, key *Expr, asText bool) *Expr {
	if key.typ != table.Int {
		key = s.coerce(key, table.Text)
	}
	e := s.apply(table.JSON, rowwise(func(in operands, i int) (value string, err error) {
		if in.y.Type == table.Int {
			value = jsonElement(in.x.Texts[i], in.y.Ints[i])
		} else {
			value = jsonField(in.x.Texts[i], in.y.Texts[i])
		}
		if value == "" {
			err = errNull
		}
		return value, err
	}), s.coerce(x, table.JSON), key)
	if asText {
		return s.cast(e, table.Text)
	}
	return e
}

// jsonConversion gives null for a value of another kind, since rows need not agree on a field's kind.
func jsonConversion(to table.Type, zone *time.Location) kernel {
	switch to {
	case table.Text:
		return rowwise(func(in operands, i int) (string, error) { return jsonText(in.x.Texts[i]) })
	case table.Float:
		return rowwise(func(in operands, i int) (float64, error) { return jsonFloat(in.x.Texts[i]) })
	case table.Int:
		return rowwise(func(in operands, i int) (int64, error) {
			if v, err := wholeJSON(in, i); err == nil {
				return v, nil
			}
			v, err := jsonFloat(in.x.Texts[i])
			if err != nil {
				return 0, err
			}
			return roundToInt(v)
		})
	case table.Bool:
		return rowwise(func(in operands, i int) (int64, error) {
			if value := strings.TrimSpace(in.x.Texts[i]); kindOf(value) == boolKind {
				return bit(value == "true"), nil
			}
			return 0, errNull
		})
	default:
		return func(st *State, out *table.Column, in operands) error {
			return eachRow(out, in, func(in operands, i int) (int64, error) {
				text, _ := jsonText(in.x.Texts[i])
				micros, err := st.parseTime(text, zone)
				if err != nil {
					err = errNull
				}
				return micros, err
			})
		}
	}
}

func jsonText(value string) (string, error) {
	switch value = strings.TrimSpace(value); kindOf(value) {
	case nullKind:
		return "", errNull
	case stringKind:
		return unquote(value), nil
	default:
		return value, nil
	}
}

func jsonFloat(value string) (float64, error) {
	if value = strings.TrimSpace(value); kindOf(value) != numberKind {
		return 0, errNull
	}
	v, _ := strconv.ParseFloat(value, 64) // one that is too large is infinite
	return v, nil
}

// wholeJSON reads a number that is written as an int.
func wholeJSON(in operands, row int) (int64, error) {
	if v, ok := jsonInt(strings.TrimSpace(in.x.Texts[row])); ok {
		return v, nil
	}
	return 0, errNull
}

func jsonInt(value string) (int64, bool) {
	if kindOf(value) != numberKind || strings.ContainsAny(value, ".eE") {
		return 0, false
	}
	v, err := strconv.ParseInt(value, 10, 64)
	return v, err == nil
}

// looksLikeJSON reports whether a text that is compared with JSON means a document, rather than a string's content.
func looksLikeJSON(text string) bool {
	kind := kindOf(text)
	return (kind == stringKind || kind >= arrayKind) && table.CheckJSON(text) == nil
}

// compareJSON orders by kind and then by value. Spacing and the order of fields do not matter.
func compareJSON(a, b string) int {
	a, b = strings.TrimSpace(a), strings.TrimSpace(b)
	switch kind := kindOf(a); {
	case kind != kindOf(b) || a == b:
		return cmp.Compare(kind, kindOf(b))
	case kind == stringKind:
		return cmp.Compare(unquote(a), unquote(b))
	case kind == numberKind:
		x, _ := jsonFloat(a)
		y, _ := jsonFloat(b)
		i, aIsInt := jsonInt(a)
		if j, bIsInt := jsonInt(b); aIsInt && bIsInt {
			return cmp.Compare(i, j)
		}
		return cmp.Compare(x, y)
	}
	return cmp.Compare(canonical(a), canonical(b))
}

func canonical(text string) string {
	value := jsontext.Value(text)
	if value.Canonicalize(jsontext.AllowDuplicateNames(true), jsontext.CanonicalizeRawInts(false)) != nil {
		return text
	}
	return string(value)
}
