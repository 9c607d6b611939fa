package coord

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// Only full blocks that span few cells are counted from packed positions, which the model's small tables lack.
func TestCountsOfCrowdedCells(t *testing.T) {
	type cell struct {
		day      int64
		lon, lat float64
	}
	r := rand.New(rand.NewPCG(1, 2))
	s := open(t, region.Options{FS: vfs.NewMem()})
	defer func() { Must(t, s.Close()) }()
	rows := make([]table.Row, 60_000)
	for i := range rows {
		// Many lie on an edge, at zero, or a last place beside an edge.
		degrees := func() float64 {
			v := float64(r.IntN(120)-60) / 1000
			return v + v*0x1p-52*float64(r.IntN(50)/48*(r.IntN(3)-1))
		}
		rows[i] = table.Row{Time: time.Unix(int64(i)*5, 0), Lon: degrees(), Lat: degrees(), Attrs: map[string]any{"n": i % 7}}
	}
	batch, err := table.NewBatch(rows...)
	Must(t, err)
	Must(t, s.Append(t.Context(), "t", batch))
	_, err = s.Delete(t.Context(), "t", query.Selection{Where: "n = 3"})
	Must(t, err)
	edge := func(v float64) float64 {
		n := 10.0
		for n/100 > v {
			n--
		}
		return n / 100
	}
	circle, _ := geom.Prepare(geom.Circle{Meters: 6000})
	for _, selection := range []query.Selection{{}, {Shape: circle, During: query.Between(time.Unix(9999, 0), time.Unix(200_000, 0))}} {
		want, got := map[cell]int64{}, map[cell]int64{}
		for i, row := range rows {
			from, to := selection.During.Micros()
			if at := row.Time.UnixMicro(); i%7 != 3 && from <= at && at < to && (selection.Shape == nil || circle.Contains(geom.Point{Lon: row.Lon, Lat: row.Lat})) {
				want[cell{row.Time.Unix() / 86400 * 86400e6, edge(row.Lon), edge(row.Lat)}]++
			}
		}
		result, err := table.Collect(s.Query(t.Context(), query.Query{Table: "t", Selection: selection, By: []string{"time:1d", "grid:0.01"}}))
		Must(t, err)
		for i, c := 0, result.Columns; i < result.Len(); i++ {
			got[cell{c[0].Ints[i], c[1].Floats[i], c[2].Floats[i]}] += c[3].Ints[i]
		}
		if !maps.Equal(got, want) {
			t.Errorf("%+v: %d cells differ from the %d wanted", selection, len(got), len(want))
		}
		for _, form := range []string{
			"floor(%s / 0.01)", "floor(%s * 100 + 1e-8)", "floor(%s * 100) / 100", "round(%s * 50) / 50 + 0", "round(%s / 0.002) * 0.002", "floor(%s)", "floor(%s * 1e9 + 3)", "floor(%s * -100)",
		} {
			// With "- 0" it is not taken for a grid, and is worked out row by row.
			var results [2]*table.Batch
			for i, lon := range []string{"lon", "(lon - 0)"} {
				by := []string{fmt.Sprintf(form, lon) + " as x", fmt.Sprintf(form, "lat") + " as y"}
				results[i], err = table.Collect(s.Query(t.Context(), query.Query{Table: "t", Selection: selection, By: by}))
				Must(t, err)
			}
			if !slices.EqualFunc(results[0].Columns, results[1].Columns, func(a, b table.Column) bool { return slices.Equal(a.Floats, b.Floats) && slices.Equal(a.Ints, b.Ints) }) {
				t.Errorf("%+v: the cells of %s differ", selection, form)
			}
		}
		for _, zoom := range []int{3, 14, 17, 20} {
			// A sum keeps the rows from being counted packed, so the two ways check each other.
			q := query.Query{Table: "t", Selection: selection, By: []string{fmt.Sprint("tile:", zoom)}}
			tallied, err := table.Collect(s.Query(t.Context(), q))
			Must(t, err)
			q.Aggregates = []string{"count", "sum(n + 1)"}
			read, err := table.Collect(s.Query(t.Context(), q))
			if Must(t, err); !slices.Equal(tallied.Columns[0].Texts, read.Columns[0].Texts) || !slices.Equal(tallied.Columns[1].Ints, read.Columns[1].Ints) {
				t.Errorf("%+v: the tiles of zoom %d differ", selection, zoom)
			}
		}
	}
}
