package eval

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

var params = []any{4, []string{"CRD", "x"}, geom.Box{West: 0, South: 0, East: 2, North: 2}, noon, nil, []int{}, math.NaN(), []any{4.0, nil}, "\xff"}

// answers pairs expressions with their values on the sample: one for each row, or one for all.
var answers = [][2]string{
	{"fare * 2 + N", "[5 64 null]"},
	{"-7 / 2 || ' ' || -7 % 2 || ' ' || 7 / 2.0 || ' ' || 2 ^ 70", "-3 -1 3.5 1.1805916207174113e+21"},
	{"-9223372036854775808", "-9223372036854775808"},
	{"n <> 0 and 8 / n > 1", "[false true null]"},
	{"n = 0 or 8 / n > 1", "[true true null]"},
	{"case when n = 0 then 0 when n > 9 then 1 / 0 else 8 / n end", "[0 2 null]"},
	{"coalesce(fare, 1 / n)", "[2.5 30 -1]"},
	{"case payment when 'CRD' then 1 else 0.5 end", "[1 0.5 0.5]"},
	{"8 / nullif(n, 0)", "[null 2 null]"},
	{"greatest(n, fare, null)", "[2.5 30 -1]"},
	{"least(payment, 'Z')", "[CRD Z Z]"},
	{"empty", "null"},
	{"empty + 1 > 2 or empty like 'a' or empty.x or time - empty > interval '1h' or abs(empty) in (1)", "null"},
	{"empty is null and coalesce(empty, 1) = 1", "true"},
	{"a.b", "[1 2 3]"},
	{"n = '4' or paid = 'yes'", "[true true null]"},

	{"n = $1", "[false true null]"},
	{"payment in ($2) and payment in $2", "[true false null]"},
	{"n not in $6", "true"},
	{"n in $8", "[null true null]"},
	{"time > $4", "[false true true]"},
	{"$5 is null and $7 is null", "true"},
	{"within(lon, lat, $3)", "[true false null]"},
	{"within(lon, 1, 'POLYGON((0 0, 170 0, 170 5, 0 0))')", "false"},
	{"within(lon, 0, 'POLYGON((0 0, 170 0, 170 5, 0 0))')", "[true true false]"},
	{"round(distance(lon, 0, 0, 0))", "[111195 2.223902e+06 null]"},

	{"time >= '2024-03-10'", "[false true true]"},
	{"time in ('2024-03-09 12:00', '2024-03-10T17:00:00Z')", "[true false true]"},
	{"dropoff_time - time", "[300 3600 null]"},
	{"dropoff_time - time > interval '10 min'", "[false true null]"},
	{"abs(time - dropoff_time) between '1m' and '00:05:00'", "[true false null]"},
	{"extract(epoch from dropoff_time - time) / 60", "[5 60 null]"},
	{"time + (dropoff_time - time) / 2", "[2024-03-09T12:02:30-05 2024-03-10T00:30:00-05 null]"},
	{"now() + interval '1 day'", "2024-03-10T12:00:00-04"},
	{"now() + '24 hours'", "2024-03-10T13:00:00-04"},
	{"now() - -2 * interval '1d' + (interval '1 week' - interval '1.5 days')", "2024-03-17T00:00:00-04"},
	{"now() - '2024-03-09'", "43200"},
	{"date '2024-01-31 10:00' + interval '1 month'", "2024-02-29T00:00:00-05"},
	{"timestamp '2024-11-02 01:30' - interval '1 day ago'", "2024-11-03T01:30:00-04"},
	{"timestamp '2024-03-09 02:30' + interval '1' day", "2024-03-10T03:30:00-04"},
	{"extract(hour from time) * 10 + extract(isodow from time)", "[126 7 137]"},
	{"extract(second from to_timestamp(61.25))", "1.25"},
	{"date_trunc('week', dropoff_time)", "[2024-03-04T00:00:00-05 2024-03-04T00:00:00-05 null]"},
	{"date_trunc('second', now() + 1.5)::text", "2024-03-09T12:00:01-05:00"},

	{"meta.kind", `["bus" "v\u0061n" null]`},
	{"meta->'kind'", `["bus" "v\u0061n" null]`},
	{"meta->'kind' is null", "false"},
	{"meta->>'kind'", "[bus van null]"},
	{"meta.kind = 'van' and meta->'kind' = '\"van\"'", "[false true false]"},
	{"meta.kind in ('bus', 'x') or meta.kind like 'v%'", "[true true null]"},
	{"meta.seats > 39.5 and meta.seats + 1 = 41", "[true null null]"},
	{"meta.id = 9007199254740993", "[true false null]"},
	{"meta.on and meta.at < now()", "[null true null]"},
	{"(meta.tags->-1).b::int", "[1 null null]"},
	{"meta.tags->>0 || coalesce(meta.tags->>2, meta.tags->>-3, '!')", "[a! null null]"},
	{`meta.tags = '["a",{"b":1.0}]'`, "[true false null]"},
	{"meta.seats < meta.id", "[true true null]"},

	{`payment ilike 'ç_SH%\%'`, "[false true null]"},
	{"payment like '%0!%' escape '!' and payment like '%sh%'", "[false true null]"},
	{"lower(payment) || length(payment) || paid", "[crd3true çash 100%9false null]"},
	{"concat(n, '-', null, fare)", "[0-2.5 4-30 --1]"},
	{"substr('añb', 0, 3) || substr('añb', 2) || substr('añb', -9, 2) || substr('añb', 3, 9223372036854775807)", "aññbb"},
	{"concat(left('añb', 2), left('añb', -2), right('añb', 2), right('añb', -2), right('añb', 9), right('añb', -9))", "añañbbañb"},
	{"trim('  a ') || trim(trailing 'xy' from 'xay') || replace('aba', 'a', 'cc')", "axaccbcc"},
	{"split_part('a,b,c', ',', 2) || split_part('a,b,c', ',', -1) || split_part('a', ',', -2) || position('b' in 'ñb')", "bc2"},
	{"starts_with(payment, 'CR')", "[true false null]"},
	{"concat(round(2.5), round(3.5), ' ', round(1.005, 2), ' ', round(1250, -2), ' ', trunc(0.29, 2), ' ', floor(-0.5), ceil(7))", "24 1.01 1300 0.29 -17"},
	{"sqrt(fare - 5)", "[null 5 null]"},
	{"log(1000) + power(2, 3) + sign(-2) + mod(5, 3) + coalesce(ln(0), 0)", "12"},
	{"fare::int + ' 1'::text::int + paid::int", "[4 31 null]"},
}

func TestAnswers(t *testing.T) {
	var st State
	for _, answer := range answers {
		st.Reset()
		if c, err := evaluate(t, &st, sample(), answer[0], params...); err != nil {
			t.Errorf("%s: %v", answer[0], err)
		} else if got := describe(c); got != answer[1] {
			t.Errorf("%s: got %s, want %s", answer[0], got, answer[1])
		}
	}
}

func TestErrors(t *testing.T) {
	for _, test := range []struct {
		text string
		kind fault.Kind
		want string
	}{
		{"1 + frae", fault.NotFound, "table \"trips\" has no column \"frae\"; did you mean \"Fare\"?\n  1 + frae\n      ^"},
		{"dropoff", fault.NotFound, `did you mean "dropoff_time"?`},
		{"zzz", fault.NotFound, "it has time, dropoff_time"},
		{`payment = "CRD"`, fault.NotFound, "single quotes"},
		{"1 + 8 / n", fault.Invalid, "instead\n  1 + 8 / n\n        ^"},
		{"fare % 0", fault.Invalid, "division by zero"},
		{"9223372036854775807 + n", fault.Invalid, "overflow"},
		{"-9223372036854775808 / -1", fault.Invalid, "overflow"},
		{"abs(-9223372036854775808)", fault.Invalid, "overflow"},
		{"1e19::int", fault.Invalid, "overflow"},
		{"1e999", fault.Invalid, "too large"},
		{"payment::int", fault.Invalid, `"CRD" is not a whole number`},
		{"payment = 1", fault.Invalid, "text cannot be compared with int"},
		{"payment in ('a', 1)", fault.Invalid, "text cannot be compared with int"},
		{"fare > '10 min'", fault.Invalid, "is not a number"},
		{"time > '2024-02-30'", fault.Invalid, "calendar\n  time > '2024-02-30'\n         ^"},
		{"time + time", fault.Invalid, "expected a number, but this is timestamp"},
		{"time + interval '9000 years'", fault.Invalid, "outside the years"},
		{"interval '3 fortnights'", fault.Invalid, "is not an interval"},
		{"paid and fare", fault.Invalid, "expected bool, but this is float"},
		{"coalesce(n, payment)", fault.Invalid, "expected int, but this is text"},
		{"payment.x", fault.Invalid, "expected json"},
		{`payment like 'a\'`, fault.Invalid, "ends with its escape"},
		{"lngth(payment)", fault.Invalid, "did you mean length?"},
		{"avg(fare)", fault.Invalid, "is an aggregate"},
		{"round()", fault.Invalid, "takes 1 or 2 arguments"},
		{"within(lon, lat, 'POINT(1 2)')", fault.Invalid, "no area"},
		{"within(lon, lat, payment)", fault.Invalid, "expected a shape"},
		{"$10", fault.Invalid, "has 9 parameters"},
		{"$2", fault.Invalid, "is a list"},
		{"n in ($3)", fault.Invalid, "is a shape"},
		{"$9", fault.Invalid, "UTF-8"},
		{strings.Repeat("replace(", 9) + "payment" + strings.Repeat(", 'C', 'CCCCCCCCCC')", 9), fault.Limit, "too much text"},
	} {
		if _, err := evaluate(t, new(State), sample(), test.text, params...); !errors.Is(err, test.kind) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.text, err, test.want)
		}
	}
}

func TestScope(t *testing.T) {
	b := sample()
	b.Columns = append(b.Columns, columnOf("avg(fare)", 1, 2, 3))
	s := scopeOf(b)
	fare, _ := s.Column("FARE")
	mean, _ := compile(s, "avg(fare) + fare")
	if _, err := s.Where("n > 1"); err != nil || strings.Join(s.Used.Names, " ") != "Fare avg(fare)" {
		t.Fatalf("used %v, %v", s.Used, err)
	}
	var st State
	rows := pick(b, s.Used.Columns)
	first, _ := mean.Eval(&st, rows, 3)
	if c, _ := fare.Eval(&st, rows, 3); c != &rows.Columns[0] {
		t.Error("a bare column was copied")
	}
	if _, _ = mean.Eval(&st, rows.Slice(2, 3), 1); describe(first) != "[3.5 32 2]" {
		t.Errorf("a result changed to %s", describe(first))
	}
	if allocations := testing.AllocsPerRun(10, func() { st.Reset(); _, _ = mean.Eval(&st, rows, 3) }); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
	for text, want := range map[string]table.Type{"n": table.Int, "meta.seats": table.Float, "empty": table.Float, "paid": table.Untyped} {
		tree, _ := sql.ParseExpr(text)
		if e, err := s.CompileNumber(text, tree); (err != nil) != (want == table.Untyped) || err == nil && e.Type() != want {
			t.Errorf("%s: got %v, %v", text, e, err)
		}
	}
}

// Each of these would take exponential time, or memory for every term, if it were done naively.
func TestLargeExpressions(t *testing.T) {
	const terms = 20_000
	for _, test := range [][2]string{
		{"n" + strings.Repeat(" + n", terms-1), "[0 80000 null]"},
		{"n = 4" + strings.Repeat(" or fare < n", terms), "[false true null]"},
		{"length(n" + strings.Repeat(" || 'a'", terms) + ")", "[20001 20001 null]"},
		{"least(n" + strings.Repeat(", fare", terms) + ")", "[0 4 -1]"},
		{"meta" + strings.Repeat("->'a'", terms), "null"},
		{strings.Repeat("(", 100) + "paid" + strings.Repeat(" between paid and true)", 100), "[true true null]"},
		{strings.Repeat("nullif(", 100) + "n" + strings.Repeat(", fare)", 100), "[0 4 null]"},
	} {
		var st State
		if c, err := evaluate(t, &st, sample(), test[0]); err != nil || describe(c) != test[1] || len(st.stack) > 500 {
			t.Errorf("%.40s: got %v, %v with %d buffers", test[0], c, err, len(st.stack))
		}
	}
}
