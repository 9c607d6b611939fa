package eval

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

func ofText(f func(string) string) builder {
	return typed(table.Text, func(in operands, i int) (string, error) { return f(in.x.Texts[i]), nil }, table.Text)
}

func trimming(trim func(text, characters string) string) builder {
	return typed(table.Text, func(in operands, i int) (string, error) {
		if in.y == nil {
			return trim(in.x.Texts[i], " "), nil
		}
		return trim(in.x.Texts[i], in.y.Texts[i]), nil
	}, table.Text, table.Text)
}

func length(in operands, i int) (int64, error) {
	return int64(utf8.RuneCountInString(in.x.Texts[i])), nil
}

// offset returns where text's first n characters end. A negative n leaves out the last -n.
func offset(text string, n int64) int {
	if n < 0 {
		n += int64(utf8.RuneCountInString(text))
	}
	for i := range text {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(text)
}

func substring(in operands, i int) (string, error) {
	text, start := in.x.Texts[i], in.y.Ints[i]
	if in.z != nil {
		count := in.z.Ints[i]
		if count < 0 {
			return "", fault.Invalid.Errorf("a substring's length cannot be negative")
		}
		if end, fits := calculate('+', start, count); fits {
			text = text[:offset(text, max(end, 1)-1)]
		}
	}
	return text[offset(text, max(start, 1)-1):], nil
}

func left(in operands, i int) (string, error) {
	text := in.x.Texts[i]
	return text[:offset(text, in.y.Ints[i])], nil
}

func right(in operands, i int) (string, error) {
	text, n := in.x.Texts[i], in.y.Ints[i]
	if n == 0 {
		return "", nil
	}
	return text[offset(text, -max(n, -int64(len(text)))):], nil
}

func replace(in operands, i int) (string, error) {
	text, from, to := in.x.Texts[i], in.y.Texts[i], in.z.Texts[i]
	if from == "" {
		return text, nil
	} else if len(text)+strings.Count(text, from)*(len(to)-len(from)) > table.MaxValueBytes {
		return "", errLongText
	}
	return strings.ReplaceAll(text, from, to), nil
}

func splitPart(in operands, i int) (string, error) {
	text, separator, n := in.x.Texts[i], in.y.Texts[i], in.z.Ints[i]
	switch {
	case n == 0:
		return "", fault.Invalid.Errorf("parts count from 1, or back from -1")
	case separator == "":
		separator = "\xff" // in no text
	}
	if n < 0 {
		n += int64(strings.Count(text, separator)) + 2
	}
	for part := range strings.SplitSeq(text, separator) {
		if n--; n == 0 {
			return part, nil
		}
	}
	return "", nil
}

func position(in operands, i int) (int64, error) {
	before, _, found := strings.Cut(in.x.Texts[i], in.y.Texts[i])
	return bit(found) * int64(utf8.RuneCountInString(before)+1), nil
}

func (s site) startsWith(args []*Expr) *Expr {
	x, prefix := s.coerce(args[0], table.Text), s.coerce(args[1], table.Text)
	if text, ok := prefix.constantText(); ok {
		return s.hasPrefix(x, text)
	}
	return s.apply(table.Bool, rowwise(func(in operands, i int) (int64, error) {
		return bit(strings.HasPrefix(in.x.Texts[i], in.y.Texts[i])), nil
	}), x, prefix)
}

// concatNode joins any number of texts, in time that is linear in their length.
type concatNode struct {
	parts     []*Expr
	skipNulls bool
}

func (s site) concat(parts []*Expr, skipNulls bool) *Expr {
	for i, part := range parts {
		parts[i] = s.cast(part, table.Text)
	}
	if !skipNulls && slices.ContainsFunc(parts, (*Expr).isNull) {
		return s.null(table.Text)
	}
	return s.build(table.Text, &concatNode{parts, skipNulls}, parts...)
}

func (n *concatNode) eval(st *State, e *Expr) *table.Column {
	out := &st.take(table.Text).Column
	addNulls(out, st.skip)
	rows, total, mark := make([]strings.Builder, st.n), 0, st.top
	for _, part := range n.parts {
		c := part.eval(st)
		if !n.skipNulls {
			addNulls(out, c.Nulls)
		}
		for i := range rows {
			if out.IsNull(i) || c.IsNull(i) {
				continue
			}
			if total += len(c.Texts[i]); total > mostTextBytes || rows[i].Len()+len(c.Texts[i]) > table.MaxValueBytes {
				st.fail(e, errLongText)
				return out
			}
			rows[i].WriteString(c.Texts[i])
		}
		st.top = mark
	}
	for i := range rows {
		out.Texts[i] = rows[i].String()
	}
	return tidy(out)
}

func (s site) regexpLike(args []*Expr) *Expr {
	text, ok := args[1].constantText()
	if args[1].isNull() {
		return s.null(table.Bool)
	} else if !ok {
		return s.of(args[1]).failf("the regular expression must be a constant")
	}
	pattern, err := regexp.Compile("(?s)" + text)
	if err != nil {
		return s.of(args[1]).failf("%w", err)
	}
	return typed(table.Bool, func(in operands, i int) (int64, error) { return bit(pattern.MatchString(in.x.Texts[i])), nil }, table.Text)(s, args[:1])
}
