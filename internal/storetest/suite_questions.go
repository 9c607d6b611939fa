package storetest

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func answersRandomQuestions(t *testing.T, store query.Store) { Question(t, store, 2, 10, 300, 30) }

// answer is a query and the rows that it must give, in order, as spell writes them.
type answer struct {
	query query.Query
	rows  []string
}

func gives(q query.Query, rows ...string) answer { return answer{q, rows} }

// expect writes rows one at a time to a new table, and checks answers from memory and then from a segment.
func expect(t *testing.T, store query.Store, name string, rows []table.Row, answers ...answer) {
	t.Helper()
	for _, row := range rows {
		Must(t, store.Append(t.Context(), name, Batch(t, row)))
	}
	for _, place := range []string{"memory", "a segment"} {
		for i, want := range answers {
			want.query.Table = name
			_, found, err := result(t.Context(), store, want.query)
			var got []string
			for _, row := range found {
				got = append(got, spell(row...))
			}
			if err != nil || !slices.Equal(got, want.rows) {
				t.Errorf("%s, query %d, from %s (%v):\n got %q\nwant %q", name, i, place, err, got, want.rows)
			}
		}
		Must(t, store.Compact(t.Context(), name))
	}
}

func minutes(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func fix(id string, at time.Time, lon, lat float64) table.Row {
	return table.Row{ID: id, Time: at, Lon: lon, Lat: lat}
}

var yard = geom.Box{West: 10, South: 10, East: 11, North: 11}

func findsTheLatest(t *testing.T, store query.Store) {
	inYard := func(to time.Time, maxAge time.Duration) query.Query {
		return query.Query{Shape: yard, During: query.Before(to), Latest: true, MaxAge: maxAge, Columns: []string{"id"}, OrderBy: []string{"id"}}
	}
	expect(t, store, "a van that has left",
		[]table.Row{fix("gone", noon, 10.2, 10.2), fix("gone", minutes(6), 14, 14), fix("here", minutes(1), 10.7, 10.7), fix("", minutes(2), 10.5, 10.5)},
		gives(inYard(minutes(9), 0), `"here"`),
		gives(inYard(minutes(6), 0), `"gone"`, `"here"`),
		gives(inYard(minutes(6), 5*time.Minute), `"here"`),
		gives(inYard(minutes(9), 5*time.Minute)))

	now := time.Now()
	expect(t, store, "a clock that jumps ahead",
		[]table.Row{fix("van", now.Add(-2*time.Minute), 3, 45), fix("van", now.AddDate(1, 0, 0), 4, 45), fix("van", now.Add(-time.Minute), 3.25, 45)},
		gives(query.Query{Latest: true, Columns: []string{"lon"}}, "3.25f"),
		gives(query.Query{Latest: true, MaxAge: time.Hour, Columns: []string{"lon"}}, "3.25f"),
		gives(query.Query{Latest: true, During: query.Before(now.AddDate(2, 0, 0)), Columns: []string{"lon"}}, "4f"))

	taken := row("near", "free", false)
	taken.Time = minutes(1)
	far := row("far", "free", true)
	far.Lon++
	expect(t, store, "a driver who was free", []table.Row{row("near", "free", true), taken, far},
		gives(query.Query{Latest: true, Where: "free", Nearest: &query.Nearest{Lon: taken.Lon, Lat: taken.Lat, K: 1}, Columns: []string{"id"}}, `"far"`))
}

func findsVisits(t *testing.T, store query.Store) {
	visits := func(rules query.Visits, columns ...string) query.Query {
		return query.Query{Shape: yard, Visits: &rules, Columns: columns}
	}
	expect(t, store, "a fix that arrives late",
		[]table.Row{fix("van", noon, 9, 10.5), fix("van", minutes(2), 12, 10.5), fix("van", minutes(1), 10.5, 10.5)},
		gives(visits(query.Visits{}), `"van" "area" 2025-03-01T12:01:00Z 2025-03-01T12:02:00Z 60f`))

	var jitter []table.Row
	for i := range 10 {
		jitter = append(jitter, fix("van", noon.Add(time.Duration(i)*time.Second), 9.9999+0.0002*float64(i%2), 10.5))
	}
	expect(t, store, "parked on the fence", jitter,
		gives(visits(query.Visits{}, "duration"), "1f", "1f", "1f", "1f", "null"),
		gives(visits(query.Visits{MinStay: 10 * time.Second})))

	expect(t, store, "a tracker that sleeps",
		[]table.Row{fix("van", noon, 10, 10), fix("van", minutes(5), 10, 10), fix("van", minutes(60), 10, 10), fix("van", minutes(61), 0, 0)},
		gives(visits(query.Visits{}, "duration"), "3660f"),
		gives(visits(query.Visits{Gap: 5 * time.Minute}, "duration"), "300f", "60f"),
		gives(visits(query.Visits{Gap: 5 * time.Minute, MinStay: time.Minute}, "duration"), "300f"))

	during := func(from, to int, rules query.Visits) query.Query {
		q := visits(rules, "id", "duration")
		q.During = query.Between(minutes(from), minutes(to))
		return q
	}
	const year = 365 * 24 * 60
	expect(t, store, "visits that reach beyond the period", []table.Row{
		fix("asleep", minutes(-year), 10, 10), fix("asleep", minutes(year), 0, 0),
		fix("early", minutes(-9), 10, 10), fix("early", minutes(-5), 10, 10), fix("early", noon, 0, 0),
		fix("long", minutes(-900), 0, 0), fix("long", minutes(-800), 10, 10), fix("long", minutes(-1), 10, 10), fix("long", minutes(30), 10, 10),
		fix("long", minutes(70), 10, 10), fix("long", minutes(200), 0, 0), fix("long", minutes(300), 10, 10),
	},
		gives(during(0, 60, query.Visits{}), `"asleep" 6.3072e+07f`, `"long" 60000f`),
		gives(during(0, 60, query.Visits{MinStay: 10 * time.Hour}), `"long" 60000f`),
		gives(during(0, 60, query.Visits{Gap: time.Hour}), `"long" 4260f`))
}

func groupsAcrossDaylightSaving(t *testing.T, store query.Store) {
	var rows []table.Row
	for _, clock := range []string{"00:05:00+02:00", "02:45:00+02:00", "02:15:00+01:00", "23:55:00+01:00"} {
		at, err := time.Parse(time.RFC3339, "2023-10-29T"+clock)
		Must(t, err)
		rows = append(rows, fix("", at, 13.4, 52.5))
	}
	Must(t, store.CreateTable(t.Context(), table.Schema{Name: "berlin", Zone: "Europe/Berlin"}))
	expect(t, store, "berlin", rows,
		gives(query.Query{By: []string{"time:1d"}}, "2023-10-28T22:00:00Z 4"),
		gives(query.Query{By: []string{"time:1d"}, TimeZone: "UTC"}, "2023-10-28T00:00:00Z 1", "2023-10-29T00:00:00Z 3"),
		gives(query.Query{By: []string{"weekday", "hour"}}, "7 0 1", "7 2 2", "7 23 1"),
		gives(query.Query{By: []string{"time:1h"}, Where: "extract(hour from time) = 2"}, "2023-10-29T00:00:00Z 1", "2023-10-29T01:00:00Z 1"),
		gives(query.Query{Aggregates: []string{"count"}, Where: "time < '2023-10-29 02:30'"}, "1"))
}

func sumsExactly(t *testing.T, store query.Store) {
	const most = math.MaxInt64
	sum := func(where string) query.Query {
		return query.Query{Table: "big", Where: where, Aggregates: []string{"sum(n)"}}
	}
	expect(t, store, "big", []table.Row{row("a", "n", most), row("a", "n", most), row("b", "n", -most), row("b", "n", -2)},
		gives(sum(""), fmt.Sprint(most-2)),
		gives(query.Query{Where: "n > 0", Aggregates: []string{"avg(n)"}}, spell(float64(most))),
		gives(query.Query{Where: "id = 'c'", Aggregates: []string{"count", "sum(n)", "min(id)", "median(n)"}}, "0 null null null"))
	for _, q := range []query.Query{sum("n > 0"), sum("n < 0"), {Table: "big", By: []string{"id"}, Aggregates: []string{"sum(n)"}}, {Table: "big", Where: "n + 1 > 0"}} {
		_, _, err := result(t.Context(), store, q)
		Refused(t, err, fault.Invalid, "overflow")
	}
}

func ordersResults(t *testing.T, store query.Store) {
	expect(t, store, "fares", []table.Row{row("a", "fare", 9), row("a", "fare", 1), row("a", "fare", 5), row("b", "fare", 6), row("c")},
		gives(query.Query{OrderBy: []string{"id"}, Columns: []string{"fare"}, Offset: 1, Limit: 2}, "5", "9"),
		gives(query.Query{By: []string{"id"}, Aggregates: []string{"avg(fare)"}, OrderBy: []string{"avg(fare) desc"}}, `"b" 6f`, `"a" 5f`, `"c" null`),
		gives(query.Query{By: []string{"id"}, Aggregates: []string{"count", "sum(fare) as total"}, Columns: []string{"total / count"}}, "5", "6", "null"))
	expect(t, store, "ties", []table.Row{row(""), row("b"), row("a")},
		gives(query.Query{OrderBy: []string{"lon"}, Columns: []string{"id"}}, `"a"`, `"b"`, "null"),
		gives(query.Query{Nearest: &query.Nearest{K: 2}, Columns: []string{"id"}}, `"a"`, `"b"`))
	_, _, err := result(t.Context(), store, query.Query{Table: "fares", Offset: 1})
	Refused(t, err, fault.Invalid, "order")
}
