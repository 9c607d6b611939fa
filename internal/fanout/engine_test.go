package fanout_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func TestRandomQuestionsAgreeWithTheModel(t *testing.T) {
	for seed, c := range []struct{ servers, shards, failOneIn, sliceBytes int }{
		{1, 1, 0, 0}, {1, 7, 0, 0}, {2, 1, 3, 0}, {2, 2, 0, 0}, {3, 8, 0, 0}, {3, 6, 4, 0}, {4, 9, 0, 2000}, {3, 12, 6, 0},
	} {
		t.Run(fmt.Sprintf("seed %d %+v", seed, c), func(t *testing.T) {
			t.Parallel()
			m := newMirror(t, uint64(seed), c.servers, c.shards)
			m.failOneIn = c.failOneIn
			m.engines[0].SetSliceBytes(c.sliceBytes)
			storetest.Question(t, m, uint64(seed), 6, 150, 50)
		})
	}
}

var (
	start  = time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	town   = geom.Box{West: 8, South: 47, East: 9, North: 48}
	corner = geom.Box{West: 8, South: 47, East: 8.3, North: 47.3}
)

// fleet returns a table "t" of n rows all over the town, with the shards spread evenly over three servers.
func fleet(t testing.TB, n, shards int, timeOf func(row int) time.Time) *mirror {
	m := newMirror(t, 1, 3, shards)
	rows := make([]table.Row, n)
	for i := range rows {
		rows[i] = table.Row{
			Time: timeOf(i), Lon: 8 + m.random.Float64(), Lat: 47 + m.random.Float64(), ID: fmt.Sprint("van-", i%(n/10)),
			Attrs: map[string]any{"n": i, "name": fmt.Sprint("trip ", i/2)},
		}
	}
	storetest.Must(t, m.Append(t.Context(), "t", storetest.Batch(t, rows...)))
	for i, sh := range m.tables[m.table("t").ID] {
		sh.server = (i + 1) % 3
	}
	return m
}

func eachSecond(row int) time.Time { return start.Add(time.Duration(row) * time.Second) }

// agree compares an ordered result with that of one machine.
func (m *mirror) agree(q query.Query) {
	m.t.Helper()
	q.Table = "t"
	values := func(store query.Store) (all []any) {
		batch, err := table.Collect(store.Query(m.t.Context(), q))
		if err != nil {
			return []any{err.Error()}
		}
		for _, c := range batch.Columns {
			all = append(all, c.Name, c.Type)
			for row := range c.Len() {
				all = append(all, c.Value(row))
			}
		}
		return all
	}
	if got, want := values(m), values(m.Store); !reflect.DeepEqual(got, want) {
		m.t.Errorf("%+v gave %d values, want %d:\n got %.300s\nwant %.300s", q, len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

// numbers checks that a query gives each value of the column n once, and returns how many there are.
func numbers(t *testing.T, batches func(func(*table.Batch, error) bool)) (int, error) {
	seen := map[int64]bool{}
	for batch, err := range batches {
		if err != nil {
			return len(seen), err
		}
		for _, n := range batch.Column("n").Ints {
			if seen[n] {
				t.Fatalf("row %d came twice", n)
			}
			seen[n] = true
		}
	}
	return len(seen), nil
}

var kinds = []query.Query{
	{OrderBy: []string{"name desc"}},
	{OrderBy: []string{"n % 7", "name"}, Offset: 30, Limit: 900},
	{Nearest: &query.Nearest{Lon: 8.5, Lat: 47.5, K: 700}},
	{By: []string{"id"}, Aggregates: []string{"count(distinct name)", "median(n)", "max(name)", "sum(n)", "min(lon)"}},
	{Latest: true, Shape: corner, OrderBy: []string{"id"}},
	{Visits: &query.Visits{}, Shape: corner},
}

func TestTheNearestOfTheLatestAgreeAcrossShards(t *testing.T) {
	m := fleet(t, 30_000, 5, eachSecond)
	for i := range 60 {
		if i == 30 {
			for _, sh := range m.tables[m.table("t").ID] {
				sh.server = 0
			}
		}
		nearest := &query.Nearest{Lon: 7.9 + 1.2*m.random.Float64(), Lat: 46.9 + 1.2*m.random.Float64(), K: []int{1, 5, 40, 5000}[i%4], Planar: i%5 < 2}
		m.agree(query.Query{Latest: true, Nearest: nearest, Where: []string{"", "n % 3 = 0", "n % 1000 = 0"}[i%3]})
	}
}

func TestSlicesSurviveFailures(t *testing.T) {
	const rows = 3000
	m := fleet(t, rows, 4, func(row int) time.Time {
		if row%500 == 0 {
			return time.UnixMicro([]int64{table.MinTime, table.MaxTime}[row/500%2])
		}
		return eachSecond(row / 3)
	})
	m.failOneIn = 8
	m.engines[0].SetSliceBytes(4000)
	for i := range 30 {
		q := query.Query{Table: "t", Columns: [][]string{nil, {"n"}}[i%2], Limit: int64(i % 3 * 1100)}
		if n, err := numbers(t, m.Query(t.Context(), q)); err != nil || n != []int{rows, 1100, 2200}[i%3] {
			t.Fatalf("%+v gave %d rows and %v", q, n, err)
		}
		m.failOneIn = 3 + i%7
		m.agree(kinds[i%len(kinds)])
	}
}

// failAt returns a tamper that fails one reply of server 1.
func failAt(n int32, then func()) func(uint64, []byte, func([]byte) error) func([]byte) error {
	var replies atomic.Int32
	return func(server uint64, _ []byte, reply func([]byte) error) func([]byte) error {
		return func(data []byte) error {
			if server == 1 && replies.Add(1) == n {
				then()
				return errDown
			}
			return reply(data)
		}
	}
}

func TestASliceThatCannotBeCutFailsTheQuery(t *testing.T) {
	m := fleet(t, 30_000, 1, func(int) time.Time { return start })
	m.engines[0].SetSliceBytes(4000)
	if n, err := numbers(t, m.Query(t.Context(), query.Query{Table: "t"})); n != 30_000 || err != nil {
		t.Fatalf("got %d rows and %v", n, err)
	}
	m.tamper = failAt(2, func() {})
	_, err := numbers(t, m.Query(t.Context(), query.Query{Table: "t"}))
	storetest.Refused(t, err, fault.Unavailable, "incomplete")
}

func TestAnAnswerThatEndsEarlyOrRepeatsIsAnError(t *testing.T) {
	m := fleet(t, 300, 4, eachSecond)
	for _, times := range []int{0, 2} {
		m.tamper = func(_ uint64, _ []byte, reply func([]byte) error) func([]byte) error {
			return func(data []byte) (err error) {
				for i := 0; i < times && err == nil; i++ {
					err = reply(data)
				}
				return err
			}
		}
		for _, q := range append(kinds, query.Query{}) {
			if _, err := table.Collect(m.Query(t.Context(), q)); err == nil {
				t.Errorf("%+v gave no error with each reply sent %d times", q, times)
			}
		}
	}
}

func TestOutdatedComesBeforeAnyRow(t *testing.T) {
	for _, shards := range []int{1, 5} {
		m := fleet(t, 2000, shards, eachSecond)
		m.engines[0].SetSliceBytes(4000)
		for _, sh := range m.tables[m.copy.ID] {
			sh.revision = m.copy.Revision + 1
			for _, q := range []query.Query{{}, kinds[0], kinds[3], kinds[4], kinds[5]} {
				if n, err := numbers(t, m.Query(t.Context(), q)); n > 0 || !errors.Is(err, fanout.ErrOutdated) {
					t.Fatalf("%+v gave %d rows and %v", q, n, err)
				}
			}
			sh.revision = 0
		}
	}
}

func TestARetryToleratesNewerRowsThatFit(t *testing.T) {
	for _, widen := range []bool{false, true} {
		m := fleet(t, 2000, 1, eachSecond)
		m.engines[0].SetSliceBytes(4000)
		m.tamper = failAt(3, func() {
			sh := m.tables[m.copy.ID][0]
			if sh.revision = m.copy.Revision + 1; widen {
				rows, _ := storetest.Batch(t, table.Row{Time: start, Attrs: map[string]any{"n": 0.5}}).Normalize()
				n := scan.ColumnID(slices.Index(m.copy.Planned.Columns.Names, "n"))
				must(t, sh.Append(t.Context(), &scan.Batch{Batch: *rows, IDs: []scan.ColumnID{0, 1, 2, 3, n}}, query.RetryKey{}))
			}
		})
		if n, err := numbers(t, m.Query(t.Context(), query.Query{Table: "t"})); widen {
			storetest.Refused(t, err, fault.Aborted, "type changed")
		} else if n != 2000 || err != nil {
			t.Fatalf("got %d rows and %v", n, err)
		}
	}
}

func TestGroupsThatOutgrowMemoryComeInShares(t *testing.T) {
	m := fleet(t, 40_000, 3, eachSecond)
	for _, e := range m.engines {
		e.Memory = budget.NewPool(0, func(int64) {}, m.node.QueryMemory().NewFile)
	}
	m.agree(query.Query{By: []string{"name", "n % 2 as odd"}, Aggregates: []string{"count(distinct id)", "p95(n)"}, OrderBy: []string{"name"}, Limit: 50})
	q := query.Query{Table: "t", By: []string{"name", "n % 2 as odd"}}
	if n, err := m.Count(t.Context(), q); n != 40_000 || err != nil || m.asks < 10 {
		t.Fatalf("counted %d groups in %d asks: %v", n, m.asks, err)
	}
}

func TestNewestRowsThatOutgrowMemoryComeInShares(t *testing.T) {
	m := newMirror(t, 1, 2, 4)
	rows := make([]table.Row, 2400)
	for i := range rows {
		rows[i] = table.Row{
			Time: eachSecond(i), Lon: 8 + m.random.Float64(), Lat: 47 + m.random.Float64(), ID: fmt.Sprint(i % 2000),
			Attrs: map[string]any{"n": i, "wide": fmt.Sprintf("%1000d", i%700)},
		}
	}
	storetest.Must(t, m.Append(t.Context(), "t", storetest.Batch(t, rows...)))
	for _, e := range m.engines {
		e.Memory = budget.NewPool(2*budget.Unit, func(int64) {}, m.node.QueryMemory().NewFile)
	}
	for _, places := range [][]int{{0, 0}, {1, 1}, {0, 1}} {
		for i, sh := range m.tables[m.table("t").ID] {
			sh.server = places[i%2]
		}
		most := query.Selection{Where: "lon < 8.9 and wide <> ''"}
		m.agree(query.Query{Latest: true, OrderBy: []string{"wide"}, Limit: 20})
		m.agree(query.Query{Latest: true, Selection: most, OrderBy: []string{"n"}, Columns: []string{"n"}})
		m.agree(query.Query{Latest: true, Nearest: &query.Nearest{Lon: 8.5, Lat: 47.5, K: 5}})
		m.agree(query.Query{Latest: true, Selection: most, By: []string{"n % 3"}, Aggregates: []string{"max(wide)", "count"}})
		all := query.Query{Latest: true, Where: "wide <> ''"}
		n, err := numbers(t, m.Query(t.Context(), all))
		if count, failure := m.Count(t.Context(), all); n != 2000 || count != 2000 || err != nil || failure != nil {
			t.Errorf("got %d rows (%v) and a count of %d (%v)", n, err, count, failure)
		}
	}
}

func TestLatestKeepsAnIDThatMovesBetweenItsRounds(t *testing.T) {
	m := fleet(t, 300, 4, eachSecond)
	q := query.Query{Table: "t", Latest: true, Shape: town}
	for _, sh := range m.tables[m.copy.ID] {
		sh.server = max(sh.server, 1)
	}
	var asks atomic.Int32
	move := sync.OnceFunc(func() {
		rows, _ := storetest.Batch(t, table.Row{Time: start.Add(time.Hour), Lon: 8.5, Lat: 47.5, ID: "van-1"}).Normalize()
		m.write(&scan.Batch{Batch: *rows, IDs: []scan.ColumnID{0, 1, 2, 3}}, func(int) bool { return true })
	})
	m.tamper = func(_ uint64, _ []byte, reply func([]byte) error) func([]byte) error {
		if asks.Add(1) > 2 {
			move()
		}
		return reply
	}
	rows, err := storetest.Read(t, m, q)
	moved := slices.ContainsFunc(rows, func(r table.Row) bool { return r.Time.Equal(start.Add(time.Hour)) })
	if err != nil || len(rows) != 30 || !moved {
		t.Fatalf("got %d rows and %v; the new one is among them: %v", len(rows), err, moved)
	}
}

func TestErrorsAreThoseOfOneMachine(t *testing.T) {
	m := fleet(t, 300, 5, eachSecond)
	for _, q := range []query.Query{
		{Where: "nothing > 1"},
		{Where: "1 / (n - 17) > 0", OrderBy: []string{"n"}},
		{Where: "cast(1e300 * (1 - n / 270) as int) = 0", Latest: true, OrderBy: []string{"n"}},
		{Aggregates: []string{"sum(n + 9000000000000000000)"}},
		{Offset: 3},
		{Shape: geom.Box{West: 1, East: 2, South: 1, North: 2}, Aggregates: []string{"count", "max(n)"}},
	} {
		m.agree(q)
	}
}

func TestSmallQueriesAskLittle(t *testing.T) {
	m := fleet(t, 3000, 1, eachSecond)
	for _, q := range append(kinds, query.Query{Limit: 10}) {
		var stats query.Stats
		m.asks, q.Stats = 0, &stats
		rows, err := table.Collect(m.Query(t.Context(), q))
		if err != nil || m.asks != 1 || stats.RowsReturned != int64(rows.Len()) || stats.Blocks == 0 {
			t.Errorf("%+v took %d asks, with %+v and %v", q, m.asks, stats, err)
		}
	}
	m = fleet(t, 3000, 16, eachSecond)
	if m.agree(query.Query{Nearest: &query.Nearest{Lon: 8.1, Lat: 47.1, K: 2}}); m.pinned > 4 {
		t.Errorf("two neighbours took %d shards", m.pinned)
	}
}

// The mirror's cleanup finds pins that are left.
func TestStoppingEndsAllWork(t *testing.T) {
	m := fleet(t, 3000, 6, eachSecond)
	m.engines[0].SetSliceBytes(4000)
	for _, err := range m.Query(t.Context(), query.Query{}) {
		must(t, err)
		break
	}
	ctx, cancel := context.WithCancel(t.Context())
	var last error
	for _, last = range m.Query(ctx, query.Query{}) {
		cancel()
	}
	if cancel(); !errors.Is(last, context.Canceled) {
		t.Errorf("a cancelled query ended with %v", last)
	}
	func() {
		defer func() {
			if recover() == nil {
				t.Error("the caller's panic was swallowed")
			}
		}()
		for _, err := range m.Query(t.Context(), query.Query{}) {
			must(t, err)
			panic("in the caller's loop")
		}
	}()
	m.tamper = func(uint64, []byte, func([]byte) error) func([]byte) error { panic("in the transport") }
	if _, err := m.Count(t.Context(), query.Query{}); err == nil {
		t.Error("a panic gave no error")
	}
}
