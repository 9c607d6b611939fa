package eval

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// checkAny checks what holds for any text: an error has a kind, a result is well formed, and a filter agrees with it.
func checkAny(t *testing.T, rows *table.Batch, text string) {
	t.Helper()
	c, err := evaluate(t, new(State), rows, text, params...)
	if _, ok := errors.AsType[fault.Kind](err); err != nil && !ok {
		t.Fatalf("%s: %v has no kind", text, err)
	}
	kept, filterErr := filter(t, rows, text, params...)
	if err == nil && filterErr == nil && c.Type == table.Bool {
		checkKept(t, text, c, kept)
	}
}

func FuzzEval(f *testing.F) {
	for _, answer := range answers {
		f.Add(answer[0])
	}
	f.Fuzz(func(t *testing.T, text string) { checkAny(t, sample(), text) })
}

// Mutating bytes seldom reaches a function with an odd mix of types.
func TestAnyOperationOnAnyTypes(t *testing.T) {
	leaves := strings.Split(`time;dropoff_time;lon;n;fare;payment;paid;meta;meta.seats;meta.kind;empty;null;null::json;true;0;-1;2.5;`+
		`-9223372036854775808;1e308;'inf'::float;'nan';'';'3';'day';'1 day';'2024-01-01';'[1]';'[1]'::json;interval '1 mo';`+
		`(time - dropoff_time);timestamp '0001-01-02';timestamp '9999-12-30';$1;$2;$3;$4;$5;$6;$7;$8`, ";")
	forms := strings.Split(`? + ?;? - ?;? * ?;? / ?;? % ?;? ^ ?;- ?;? || ?;? -> ?;? ->> ?;(?).x;? = ?;? < ?;? and ?;? or ?;not ?;? is null;? is false;`+
		`? is distinct from ?;? in (?, ?);? not in (?);? between ? and ?;? like ?;? ilike ? escape ?;case ? when ? then ? else ? end;`+
		`?::int;?::float;?::text;?::bool;?::timestamp;?::date;?::interval;?::json;extract(epoch from ?);date_trunc('year', ?)`, ";")
	for _, name := range slices.Sorted(maps.Keys(functions)) {
		for n := max(functions[name].least, 1); n <= min(functions[name].most, 4); n++ {
			forms = append(forms, name+"(?"+strings.Repeat(", ?", n-1)+")")
		}
	}
	random, rows := rand.New(rand.NewPCG(1, 2)), sample()
	var generate func(depth int) string
	generate = func(depth int) string {
		if depth == 0 {
			return leaves[random.IntN(len(leaves))]
		}
		parts := strings.Split(forms[random.IntN(len(forms))], "?")
		for i := range len(parts) - 1 {
			parts[i] += generate(random.IntN(depth))
		}
		return "(" + strings.Join(parts, "") + ")"
	}
	for i := range 30_000 {
		checkAny(t, rows, generate(1+i%3))
	}
}
