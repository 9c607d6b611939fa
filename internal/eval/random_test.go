package eval

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pyro/pyro/table"
)

var samples = map[table.Type][]any{
	table.Int: {int64(0), int64(1), int64(-1), int64(2), int64(3), int64(5), int64(7), int64(9), int64(11), int64(-40), int64(100),
		int64(1 << 53), int64(1<<53 + 1), int64(1 << 32), int64(math.MaxInt64), int64(math.MinInt64)},
	table.Float: {0.0, math.Copysign(0, -1), 1.0, -1.0, 0.5, 2.5, 3.0, 5e-324, -5e-324, 0x1p53, 0x1p63, -0x1p63, 1e308, math.Inf(1), math.Inf(-1)},
	table.Text:  {"", "a", "a\x00", "ab", "aab", "B", "é", "Éa", "%", "a%", "%b", "%a%", "_", "a_%", "%a_b", "a%b"},
	table.Bool:  {true, false},
}

// term is an expression's text, and its value by the model.
type term struct {
	text  string
	value func(row int) any
}

type generator struct {
	*rand.Rand
	rows   *table.Batch
	params []any
}

func (g *generator) oneOf[T any](choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) constant(typ table.Type) term {
	v := g.oneOf(samples[typ]...)
	text := fmt.Sprint(v)
	switch f, _ := v.(float64); {
	case g.IntN(15) == 0:
		v, text = nil, "null::"+typ.String()
	case g.IntN(5) == 0 || math.IsInf(f, 0):
		g.params = append(g.params, v)
		text = fmt.Sprint("$", len(g.params))
	case typ == table.Text:
		text = "'" + text + "'"
	case typ == table.Float:
		text = strconv.FormatFloat(f, 'e', -1, 64)
	}
	return term{text, func(int) any { return v }}
}

func (g *generator) term(typ table.Type, depth int) term {
	if depth <= 0 || g.IntN(6) == 0 {
		if g.IntN(3) == 0 {
			return g.constant(typ)
		}
		c := g.rows.Column(fmt.Sprintf("%s%d", typ, g.IntN(2)))
		return term{c.Name, c.Value}
	}
	var t term
	switch depth--; {
	case g.IntN(5) == 0 || typ == table.Text:
		t = g.choice(typ, depth)
	case typ == table.Bool:
		t = g.condition(depth)
	default:
		t = g.arithmetic(typ, depth)
	}
	return term{"(" + t.text + ")", t.value}
}

func (g *generator) arithmetic(typ table.Type, depth int) term {
	t, ops := g.term(typ, depth), g.oneOf([]string{"+", "-"}, []string{"*", "/", "%"})
	for range g.oneOf(1, 1, 1, 2, 10) {
		a, op, b := t, g.oneOf(ops...), g.term(g.oneOf(typ, table.Int), depth-1)
		t = term{a.text + " " + op + " " + b.text, func(row int) any { return modelArithmetic(op, a.value(row), b.value(row)) }}
	}
	return t
}

func (g *generator) choice(typ table.Type, depth int) term {
	a, b, c := g.term(typ, depth), g.term(typ, depth), g.term(table.Bool, depth)
	switch g.IntN(4) {
	case 0:
		return term{fmt.Sprintf("coalesce(%s, %s)", a.text, b.text), func(row int) any {
			if v := a.value(row); v != nil {
				return v
			}
			return b.value(row)
		}}
	case 1:
		return term{fmt.Sprintf("nullif(%s, %s)", a.text, b.text), func(row int) any {
			if modelCompare("=", a.value(row), b.value(row)) == true {
				return nil
			}
			return a.value(row)
		}}
	case 2:
		return term{fmt.Sprintf("least(%s, %s)", a.text, b.text), func(row int) any {
			if x, y := a.value(row), b.value(row); x == nil || modelCompare("<", y, x) == true {
				return y
			}
			return a.value(row)
		}}
	}
	return term{fmt.Sprintf("case when %s then %s else %s end", c.text, a.text, b.text), func(row int) any {
		if c.value(row) == true {
			return a.value(row)
		}
		return b.value(row)
	}}
}

func (g *generator) condition(depth int) term {
	types := g.oneOf([]table.Type{table.Int, table.Float}, []table.Type{table.Int, table.Float}, []table.Type{table.Text}, []table.Type{table.Bool})
	x := g.term(g.oneOf(types...), g.oneOf(0, depth))
	operand := func() term {
		if g.IntN(4) > 0 {
			return g.constant(g.oneOf(types...))
		}
		return g.term(g.oneOf(types...), depth)
	}
	a, b := operand(), operand()
	switch g.IntN(10) {
	case 0, 1, 2:
		isOr, parts, texts := g.IntN(3) == 0, make([]term, 2+g.IntN(2)), []string{}
		for i := range parts {
			parts[i] = g.term(table.Bool, max(depth, 1))
			texts = append(texts, parts[i].text)
		}
		return term{strings.Join(texts, []string{" and ", " or "}[bit(isOr)]), func(row int) any {
			return modelLogic(isOr, len(parts), func(i int) any { return parts[i].value(row) })
		}}
	case 3:
		c := g.term(table.Bool, depth+1)
		return g.oneOf(
			term{"not " + c.text, func(row int) any { return modelNot(c.value(row)) }},
			term{"not " + c.text, func(row int) any { return modelNot(c.value(row)) }},
			term{c.text + " is true", func(row int) any { return c.value(row) == true }},
			term{c.text + " is not false", func(row int) any { return c.value(row) != false }})
	case 4:
		return g.oneOf(
			term{x.text + " is not null", func(row int) any { return x.value(row) != nil }},
			term{x.text + " is distinct from " + a.text, func(row int) any {
				v, w := x.value(row), a.value(row)
				return modelCompare("=", v, w) != true && (v != nil || w != nil)
			}},
			term{x.text + " between " + a.text + " and " + b.text, func(row int) any {
				both := []any{modelCompare(">=", x.value(row), a.value(row)), modelCompare("<=", x.value(row), b.value(row))}
				return modelLogic(false, 2, func(i int) any { return both[i] })
			}})
	case 5:
		items, texts := []term{a}, a.text
		for range g.oneOf(0, 2, 30) {
			items = append(items, g.constant(g.oneOf(types...)))
			texts += ", " + items[len(items)-1].text
		}
		return term{x.text + " in (" + texts + ")", func(row int) any {
			return modelLogic(true, len(items), func(i int) any { return modelCompare("=", x.value(row), items[i].value(row)) })
		}}
	case 6:
		x, pattern, op := g.term(table.Text, depth), g.oneOf(g.constant(table.Text), g.term(table.Text, 0)), g.oneOf("like", "like", "ilike")
		return term{x.text + " " + op + " " + pattern.text, func(row int) any { return modelLike(x.value(row), pattern.value(row), op == "ilike") }}
	}
	op := g.oneOf("=", "<>", "<", "<=", ">", ">=")
	if g.IntN(4) == 0 {
		x, a = a, x
	}
	return term{x.text + " " + op + " " + a.text, func(row int) any { return modelCompare(op, x.value(row), a.value(row)) }}
}

// safeRows returns the rows for which the model does not fail, and its values for them.
func (g *generator) safeRows(t term) (rows *table.Batch, values []any) {
	rows = new(table.Batch)
	rows.Append(g.rows.Slice(0, 0))
	for row := range g.rows.Len() {
		func() {
			defer func() {
				if r := recover(); r != nil && r != any(errModel) {
					panic(r)
				}
			}()
			values = append(values, t.value(row))
			rows.Append(g.rows.Slice(row, row+1))
		}()
	}
	return rows, values
}

func TestAgainstModel(t *testing.T) {
	var st State
	for seed := range uint64(6000) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), rows: new(table.Batch)}
		for typ := table.Int; typ <= table.Bool; typ++ {
			for i := range 2 {
				c := table.Column{Name: fmt.Sprintf("%s%d", typ, i), Type: typ}
				for range 24 {
					if i == 1 && g.IntN(4) == 0 {
						c.AppendNulls(1)
					} else {
						c.Append(new(columnOf("", g.oneOf(samples[typ]...))))
					}
				}
				g.rows.Columns = append(g.rows.Columns, c)
			}
		}
		typ := g.oneOf(table.Bool, table.Bool, table.Bool, table.Int, table.Float, table.Text)
		term := g.term(typ, 1+g.IntN(3))
		rows, want := g.safeRows(term)
		st.Reset()
		got, err := evaluate(t, &st, rows, term.text, g.params...)
		if err != nil {
			t.Fatalf("seed %d: %s: %v", seed, term.text, err)
		}
		for row := range want {
			if got.Value(row) != want[row] {
				t.Fatalf("seed %d: %s with %v: got %v, want %v for %v", seed, term.text, g.params, got.Value(row), want[row], rows.Slice(row, row+1))
			}
		}
		if typ == table.Bool {
			kept, err := filter(t, rows, term.text, g.params...)
			if err != nil {
				t.Fatalf("seed %d: %s: %v", seed, term.text, err)
			}
			checkKept(t, term.text, got, kept)
		}
	}
}

func TestArithmeticFailsWhereTheModelDoes(t *testing.T) {
	numbers := slices.Concat(samples[table.Int], samples[table.Float], []any{int64(-1 << 31), int64(1 << 31), int64(-1 << 32)})
	for _, a := range numbers {
		for _, b := range numbers {
			for _, op := range []string{"+", "-", "*", "/", "%"} {
				g := generator{rows: &table.Batch{Columns: []table.Column{columnOf("a", a), columnOf("b", b)}}}
				_, want := g.safeRows(term{value: func(int) any { return modelArithmetic(op, a, b) }})
				if got, err := evaluate(t, new(State), g.rows, "a"+op+"b"); (err != nil) != (want == nil) || err == nil && got.Value(0) != want[0] {
					t.Errorf("%v %s %v: got %v, %v, want %v", a, op, b, got, err, want)
				}
			}
		}
	}
}
