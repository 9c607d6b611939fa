package speed

import (
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/query"
)

// question is a query that does more than select rows.
type question struct {
	name   string
	ask    func(*asker) pyro.Query
	target time.Duration // 0 for none
	// large questions must gain from a second core.
	large bool
}

func fixed(q pyro.Query) func(*asker) pyro.Query { return func(*asker) pyro.Query { return q } }

func nearest(p geom.Point, k int) *query.Nearest { return &query.Nearest{Lon: p.Lon, Lat: p.Lat, K: k} }

func taxiZones() *geom.Zones {
	return must(geom.ParseZones(must(os.ReadFile(*dataFlag+"/shapes/nyc_taxi_zones.geojson")), ""))
}

var (
	list   = sql.Split
	byCell = list("grid:0.002")
	count  = list("count")
)

func within(c workload.Class, q pyro.Query) func(*asker) pyro.Query {
	return func(a *asker) pyro.Query {
		drawn := a.ask(&c)
		q.Shape, q.During = drawn.Shape, drawn.During
		return q
	}
}

var questions = []question{
	{"grid-all", fixed(pyro.Query{By: byCell}), 0, true},
	{"zones-by-hour", func(*asker) pyro.Query { return pyro.Query{Zones: taxiZones(), By: list("zone, hour")} }, 500 * time.Millisecond, true},
	{"count-by-day", fixed(pyro.Query{By: list("time:1d"), TimeZone: "America/New_York"}), 20 * time.Millisecond, false},
	{"mean-by-payment", fixed(pyro.Query{By: list("payment"), Aggregates: list("count, avg(fare), sum(tip)")}), 0, true},
	{"sum-all", fixed(pyro.Query{Aggregates: list("sum(fare), max(tip)")}), 0, false},
	{"sum-by-id", fixed(pyro.Query{By: list("id"), Aggregates: list("sum(fare)")}), 0, false},
	{"distinct-by-day", fixed(pyro.Query{By: list("time:1d"), Aggregates: list("count(distinct id)")}), 0, false},
	{"p95-by-hour", fixed(pyro.Query{By: list("hour"), Aggregates: list("p95(fare)")}), 0, false},
	{"by-tile", fixed(pyro.Query{By: list("tile:15")}), 0, false},
	{"by-s2", fixed(pyro.Query{By: list("s2:13")}), 0, false},
	{"million-groups", fixed(pyro.Query{By: list("id, time:6h"), Aggregates: list("count, avg(fare)")}), 0, false},
	{"where-packed", fixed(pyro.Query{Where: "fare > 20 and payment in ('CRD')", Aggregates: count}), 0, false},
	{"where-computed", fixed(pyro.Query{Where: "tip > fare * 0.25", Aggregates: count}), 0, false},
	{"box100m-1h-where", within(workload.Class{Where: workload.Square(100), Window: time.Hour}, pyro.Query{Where: "fare > $1", Params: []any{10}}), 0, false},
	{"top10-fare", fixed(pyro.Query{OrderBy: list("fare desc"), Limit: 10}), 0, false},
	{"newest10", fixed(pyro.Query{OrderBy: list("time desc"), Limit: 10}), 0, false},
	{"sort-all", fixed(pyro.Query{OrderBy: list("fare")}), 0, false},
	{"nearest10-all", func(a *asker) pyro.Query { return pyro.Query{Nearest: nearest(a.Place(), 10)} }, 0, false},
	{"nearest10-afar", fixed(pyro.Query{Nearest: nearest(geom.Point{Lon: -100, Lat: 40}, 10)}), 0, false},
	{"visits-100m-1d", within(workload.Class{Where: workload.Square(100), Window: workload.Day}, pyro.Query{Visits: &query.Visits{}}), 0, false},
	{"visits-zones-1d", func(a *asker) pyro.Query {
		return within(workload.Class{Window: workload.Day}, pyro.Query{Zones: taxiZones(), Visits: &query.Visits{}})(a)
	}, 0, false},
}

// BenchmarkQuestions times filters, groups, orders, nearest and visits on a warm cache.
func BenchmarkQuestions(b *testing.B) {
	w := realWorkload(b)
	store := must(pyro.Open(b.TempDir()))
	defer func() { check(store.Close()) }()
	check(w.Load(ctx, store))
	ask(store, pyro.Query{Table: "trips"}, false)
	asker := newAsker(w, store)
	answerOf := func(q pyro.Query) int64 {
		q.Table = "trips"
		return ask(store, q, false)
	}
	for _, c := range questions {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				answerOf(c.ask(asker))
			}
			median := func() (time.Duration, int64) {
				queries := make([]pyro.Query, min(max(b.N, 3), 5001))
				for i := range queries {
					queries[i] = c.ask(asker)
				}
				took, answers := timeEach(queries, answerOf)
				return took, answers[0]
			}
			took, rows := median()
			b.ReportMetric(micros(took), "median-µs")
			b.ReportMetric(float64(rows), "rows")
			if c.target > 0 && took > c.target {
				b.Errorf("it takes %v; the target is %v", took, c.target)
			}
			if c.large && runtime.GOMAXPROCS(0) > 1 {
				defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
				alone, _ := median()
				gain := float64(alone) / float64(took)
				if b.ReportMetric(gain, "times-one-core"); gain < 1.7 {
					b.Errorf("only %.2f times as fast as on one core; the target is 1.7", gain)
				}
			}
		})
	}
}
