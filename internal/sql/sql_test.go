package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/query"
)

// show writes a tree in a form that parses to the same tree, with every bracket.
func show(e Expr) string {
	list := func(all []Expr) string {
		texts := make([]string, len(all))
		for i, e := range all {
			texts[i] = show(e)
		}
		return strings.Join(texts, ", ")
	}
	optional := func(before string, e Expr) string {
		if e == nil {
			return ""
		}
		return before + show(e)
	}
	switch e := e.(type) {
	case *Column:
		if e.Quoted {
			return Quote(e.Name)
		}
		return e.Name
	case *Literal:
		return []string{"null", "false", "true", e.Text, "'" + strings.ReplaceAll(e.Text, "'", "''") + "'"}[e.Kind]
	case *Param:
		return fmt.Sprint("$", e.Number)
	case *Path:
		text := "((" + show(e.Of) + ")"
		for _, name := range e.Names {
			text += "." + Quote(name)
		}
		return text + ")"
	case *Unary:
		if strings.HasPrefix(e.Op, "is") {
			return fmt.Sprintf("(%s %s)", show(e.X), e.Op)
		}
		return fmt.Sprintf("(%s %s)", e.Op, show(e.X))
	case *Comparison:
		return fmt.Sprintf("(%s %s %s)", show(e.Left), e.Op, show(e.Right))
	case *Chain:
		text := "(" + show(e.First)
		for _, link := range e.Links {
			text += " " + link.Op + " " + show(link.X)
		}
		return text + ")"
	case *Between:
		return fmt.Sprintf("(%s between %s and %s)", show(e.X), show(e.Low), show(e.High))
	case *In:
		return fmt.Sprintf("(%s in (%s))", show(e.X), list(e.List))
	case *Like:
		return fmt.Sprintf("(%s %s %s%s)", show(e.X), map[bool]string{false: "like", true: "ilike"}[e.AnyCase], show(e.Pattern), optional(" escape ", e.Escape))
	case *Case:
		text := "case" + optional(" ", e.Subject)
		for _, when := range e.Whens {
			text += " when " + show(when.If) + " then " + show(when.Then)
		}
		return text + optional(" else ", e.Else) + " end"
	case *Cast:
		return fmt.Sprintf("cast(%s as %s)", show(e.X), e.Type)
	case *Call:
		return e.Name + "(" + map[bool]string{true: "*"}[e.Star] + map[bool]string{true: "distinct "}[e.Distinct] + list(e.Args) + ")"
	}
	panic(fmt.Sprintf("unknown node %T", e))
}

var trees = map[string]string{
	"a or b AND not c = 1":                                  "(a or (b and (not (c = 1))))",
	"a + b * c - d ^ 2 % 3":                                 "(a + (b * c) - ((d ^ 2) % 3))",
	"-2 ^ 2 - -a::int - - -1":                               "((-2 ^ 2) - (- cast(a as int)) - (- -1))",
	"a != b is not null":                                    "(not ((a <> b) is null))",
	"a not between 1 and b + 1 and c":                       "((not (a between 1 and (b + 1))) and c)",
	"a || b not ilike 'it''s%' escape '!'":                  "(not ((a || b) ilike 'it''s%' escape '!'))",
	"a in $1 = b not in (1, $2)":                            "((a in ($1)) = (not (b in (1, $2))))",
	"a = any($1) or a <> all($1)":                           "((a in ($1)) or (not (a in ($1))))",
	"a is not distinct from b = c":                          "(not (a is distinct from (b = c)))",
	`m->'a'->>0 = "My ""x""".End."b c"`:                     `((m -> 'a' ->> 0) = (("My ""x""")."End"."b c"))`,
	"case a when 1 then 2 else .5e-3 end":                   "case a when 1 then 2 else .5e-3 end",
	"COUNT(*) + count(DISTINCT größe) + now()":              "(count(*) + count(distinct größe) + now())",
	"time > date '2024-01-01' - interval '1' day":           "(time > (cast('2024-01-01' as date) - cast('1 day' as interval)))",
	"cast(a as double precision)::timestamp with time zone": "cast(cast(a as double) as timestamptz)",
	"extract(hour from left)":                               "date_part('hour', left)",
	"substring(a for 2) || substring(a from 2)":             "(substring(a, 1, 2) || substring(a, 2))",
	"trim(leading 'x' from a)":                              "ltrim(a, 'x')",
	"position('x' in a)":                                    "strpos(a, 'x')",
	"a /* b /* c */ */ <-1 -- d":                            "(a < -1)",
}

func TestTrees(t *testing.T) {
	for text, want := range trees {
		if e, err := ParseExpr(text); err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := show(e); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                "expected a value, but found the end",
		"fare > > 3":      "found \">\"\n  fare > > 3\n         ^",
		"名前 == 1":         "write =\n  名前 == 1\n       ^",
		"a = 'b":          "never closed\n  a = 'b\n      ^",
		"a /* b":          "never closed",
		"a < b < c":       "cannot be chained",
		"end > 1":         `is written "end"`,
		"a in ()":         "expected a value",
		"a in (select 1)": "subqueries",
		"a > 10km":        `"10km" is not a number`,
		"$0":              "count from $1",
		"(a":              `expected ")"`,
		"a = \xff":        "UTF-8",
		"a\x1b[2J":        "\n  a [2J\n   ^",
		strings.Repeat("a + ", 50) + "*" + strings.Repeat(" + a", 50): "\n  ..." + strings.Repeat("a + ", 9) + "* + a",
	} {
		if _, err := ParseExpr(text); !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, form := range [][2]string{{"(", ")"}, {"not ", ""}, {"- ", ""}, {"f(", ")"}, {"a or (", ")"}, {"", "::int"}, {"", " is null"}, {"a in (", ")"}, {"case when ", " then 1 end"}} {
		nested := func(n int) error {
			_, err := ParseExpr(strings.Repeat(form[0], n) + "a" + strings.Repeat(form[1], n))
			return err
		}
		if err := nested(256); err != nil {
			t.Errorf("%q: %v", form, err)
		}
		if !errors.Is(nested(257), fault.Limit) || !errors.Is(nested(100_000), fault.Limit) {
			t.Errorf("%q has no limit", form)
		}
	}
	if _, err := ParseExpr(strings.Repeat("(a)::int + -b is null or ", 10_000) + "c"); err != nil {
		t.Error(err)
	}
	full := "a in (1" + strings.Repeat(",1", query.MaxListValues-1)
	if _, err := ParseExpr(full + ")"); err != nil {
		t.Error(err)
	}
	if _, err := ParseExpr(full + ",1)"); !errors.Is(err, fault.Limit) {
		t.Errorf("got %v", err)
	}
}

func TestItemsAndOrders(t *testing.T) {
	for text, want := range map[string]string{"a + 1": "", "a AS Total": "Total", `a as "b c"`: "b c", "a as end": "end"} {
		if _, name, err := ParseItem(text); err != nil || name != want {
			t.Errorf("%s: got %q, %v", text, name, err)
		}
	}
	for text, want := range map[string]Order{
		" avg(fare)  DESC ":        {Text: "avg(fare)", Descending: true},
		"(a + 1) asc nulls first":  {Text: "(a + 1)", NullsFirst: true},
		"nulls desc nulls last --": {Text: "nulls", Descending: true},
	} {
		got, err := ParseOrder(text)
		if got.Expr = nil; err != nil || got != want {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "a as", "a b", "a asc desc", "a nulls"} {
		_, _, itemErr := ParseItem(text)
		if _, err := ParseOrder(text); err == nil || itemErr == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestSplit(t *testing.T) {
	for text, want := range map[string][]string{
		" ":                              nil,
		"a,,b c ":                        {"a", "", "b c"},
		"percentile(f(a, b), 0.5), b":    {"percentile(f(a, b), 0.5)", "b"},
		`a || 'it''s, (', "b,c", d`:      {"a || 'it''s, ('", `"b,c"`, "d"},
		"driver's name, riders' names,x": {"driver's name", "riders' names", "x"},
		"a), 'b, (c, f(d, e)":            {"a)", "'b", "(c", "f(d, e)"},
	} {
		if got := Split(text); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range trees {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		Split(text)
		_, _, _ = ParseItem(text)
		_, _ = ParseOrder(text)
		e, err := ParseExpr(text)
		if err != nil {
			if !errors.Is(err, fault.Invalid) && !errors.Is(err, fault.Limit) {
				t.Fatalf("%v has no kind", err)
			}
			return
		}
		// Showing adds brackets, which may pass the limit or turn a word before them into a call.
		shown := show(e)
		if again, err := ParseExpr(shown); err == nil && show(again) != shown {
			t.Fatalf("%s came back as %s", shown, show(again))
		}
	})
}
