package query_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var (
	noon                = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)
	firstTime, lastTime = time.UnixMicro(table.MinTime), time.UnixMicro(table.MaxTime)
)

func storeOf(t *testing.T, rows ...table.Row) query.Store {
	store, err := pyro.Open(t.TempDir())
	Must(t, err)
	t.Cleanup(func() { Must(t, store.Close()) })
	Must(t, store.Append(t.Context(), "t", Batch(t, rows...)))
	return store
}

func count(t *testing.T, store query.Store, q query.Query) int64 {
	n, err := store.Count(t.Context(), q)
	Must(t, err)
	return n
}

// slice also checks that the parts make exactly the query's range.
func slice(t *testing.T, store query.Store, q query.Query, n int) []query.Query {
	parts, err := query.Slices(t.Context(), store, q, n)
	Must(t, err)
	next, end := q.During.Micros()
	for _, part := range parts {
		from, to := part.During.Micros()
		if from != next || to <= from {
			t.Fatalf("the part from %d to %d does not follow %d", from, to, next)
		}
		next = to
	}
	if next != end || len(parts) > n {
		t.Fatalf("%d parts end at %d, want at most %d that end at %d", len(parts), next, n, end)
	}
	return parts
}

func TestSlicesAreEvenDespiteBurstsAndWildClocks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	rows := []table.Row{{Time: firstTime}, {Time: lastTime}}
	for i := range 20_000 {
		spread := []time.Duration{20 * time.Millisecond, time.Hour, 200 * time.Hour}[i%3]
		at := noon.Add(time.Duration(random.Int64N(int64(spread))))
		if i%100 == 0 {
			at = time.UnixMicro(table.MinTime + random.Int64N(table.MaxTime-table.MinTime))
		}
		rows = append(rows, table.Row{Time: at, Lon: random.Float64(), Attrs: map[string]any{"n": i}})
	}
	store := storeOf(t, rows...)
	for _, selection := range []query.Selection{
		{}, {During: query.Since(noon.Add(time.Second))}, {Shape: geom.Box{East: 0.5}, During: query.Before(noon.Add(time.Hour))},
		{Where: "n % 3 = $1", Params: []any{1}},
	} {
		q := query.Query{Table: "t", Selection: selection}
		for _, n := range []int{1, 2, 7, 40} {
			parts, share := slice(t, store, q, n), count(t, store, q)/int64(n)
			for _, part := range parts {
				if got := count(t, store, part); len(parts) != n || got < share*95/100 || got > share*105/100+1 {
					t.Errorf("%+v: one of %d parts has %d rows, want one of %d with about %d", selection, len(parts), got, n, share)
				}
			}
		}
	}
}

func TestSlicesOfFewInstantsAreNotEmpty(t *testing.T) {
	rows := make([]table.Row, 100)
	for i := range rows {
		rows[i] = table.Row{ID: fmt.Sprint(i), Time: time.UnixMicro(int64(min(i, 2)) - 1)}
	}
	store := storeOf(t, rows...)
	for id, want := range map[string][]int64{"": {1, 1, 98}, "7": {1}, "nobody": {0}} {
		var got []int64
		for _, part := range slice(t, store, query.Query{Table: "t", ID: id}, query.MaxSlices) {
			got = append(got, count(t, store, part))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("the parts of id %q have %v rows, want %v", id, got, want)
		}
	}
}

func TestSlicesRefuseWhatWouldNotAddUp(t *testing.T) {
	store, list := storeOf(t, table.Row{}), []string{"id"}
	for word, q := range map[string]query.Query{
		"latest": {Latest: true}, "nearest": {Nearest: &query.Nearest{K: 1}}, "visits": {Visits: &query.Visits{}},
		"groups": {By: list}, "aggregates": {Aggregates: list}, "order": {OrderBy: list}, "limit": {Limit: 1}, "offset": {Offset: 1},
		"after its end": {During: query.Between(noon, noon.Add(-time.Hour))},
	} {
		q.Table = "t"
		_, err := query.Slices(t.Context(), store, q, 2)
		Refused(t, err, fault.Invalid, word)
	}
	_, err := query.Slices(t.Context(), store, query.Query{Table: "t"}, 0)
	Refused(t, err, fault.Invalid, "at least 1")
	_, err = query.Slices(t.Context(), store, query.Query{Table: "t"}, query.MaxSlices+1)
	Refused(t, err, fault.Limit, "10000")
}
