package fanout_test

import (
	"fmt"
	"testing"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
)

// BenchmarkOverhead compares an embedded store with shards that are reached without a network.
// Those have two segments each, where the store has one.
func BenchmarkOverhead(b *testing.B) {
	block := query.Selection{Shape: geom.Box{West: 8.1, South: 47.1, East: 8.12, North: 47.12}}
	for _, shards := range []int{0, 1, 9} {
		m := fleet(b, 200_000, max(shards, 1), eachSecond)
		var store query.Store = m
		switch shards {
		case 0:
			store = m.Store
		case 1:
			m.tables[m.copy.ID][0].server = 0
		}
		for _, c := range []struct {
			name string
			query.Query
		}{
			{"box", query.Query{Selection: block}},
			{"circle", query.Query{Shape: geom.Circle{Center: geom.Point{Lon: 8.1, Lat: 47.1}, Meters: 900}}},
			{"all", query.Query{}},
			{"nearest", query.Query{Nearest: &query.Nearest{Lon: 8.1, Lat: 47.1, K: 10}}},
			{"groups", query.Query{By: []string{"grid:0.02"}}},
			{"latest", query.Query{Selection: block, Latest: true}},
			{"latest-all", query.Query{Latest: true}},
			{"latest-nearest", query.Query{Latest: true, Nearest: &query.Nearest{Lon: 8.1, Lat: 47.1, K: 5}}},
			{"visits", query.Query{Shape: corner, Visits: &query.Visits{}}},
		} {
			c.Table = "t"
			b.Run(fmt.Sprintf("%s/shards=%d", c.name, shards), func(b *testing.B) {
				for b.ReportAllocs(); b.Loop(); {
					for _, err := range store.Query(b.Context(), c.Query) {
						if err != nil {
							b.Fatal(err)
						}
					}
				}
			})
		}
	}
}
