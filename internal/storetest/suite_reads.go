package storetest

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// expectIDs stores rows and asks for some, first from memory and then from a segment.
func expectIDs(t *testing.T, store query.Store, name string, rows []table.Row, selection query.Selection, want []string) {
	t.Helper()
	Must(t, store.Append(t.Context(), name, Batch(t, rows...)))
	slices.Sort(want)
	for _, place := range []string{"memory", "a segment"} {
		found, err := table.Collect(store.Query(t.Context(), query.Query{Table: name, Selection: selection}))
		Must(t, err)
		if got := slices.Sorted(slices.Values(found.Column(table.ID).Texts)); !slices.Equal(got, want) {
			t.Errorf("%s, from %s: got %q, want %q", name, place, got, want)
		}
		Must(t, store.Compact(t.Context(), name))
	}
}

func hardPlacesAndTimes(t *testing.T, store query.Store) {
	wkt := func(text string) geom.Shape {
		shape, err := geom.ParseWKT(text)
		Must(t, err)
		return shape
	}
	// Each case lists points as lon and lat in turn; their ids are a, b, c and so on.
	for name, c := range map[string]struct {
		shape  geom.Shape
		points []float64
		want   string
	}{
		"box over 180":         {geom.Box{West: 160, South: 0, East: -165, North: 9}, []float64{161, 1, -170, 9, 180, 2, -180, 2, 0, 2, 159, 2}, "abcd"},
		"box up to 180":        {geom.Box{West: 170, South: 0, East: 180, North: 9}, []float64{-180, 1, -179.999, 1}, "a"},
		"viewport past 180":    {geom.Box{West: -190, South: 0, East: -60, North: 50}, []float64{175, 20, -100, 20, 0, 20}, "ab"},
		"viewport past a pole": {geom.Box{West: -300, South: -120, East: 250, North: 120}, []float64{175, 20, 180, 90, -180, -90}, "abc"},
		"box edges":            {geom.Box{West: 2.301, South: 48.1, East: 2.9, North: 48.7}, []float64{2.301, 48.1, 2.9, 48.7, 2.3009999, 48.2, 2.5, 48.7000001}, "ab"},
		"circle over a pole":   {geom.Circle{Center: geom.Point{Lon: 10, Lat: 89.9}, Meters: 25_000}, []float64{-170, 89.9, 77, 90, 10, 89.5}, "ab"},
		"circle over 180":      {geom.Circle{Center: geom.Point{Lon: 179.95, Lat: -30}, Meters: 20_000}, []float64{-179.9, -30, 179.5, -30}, "a"},
		"tiny circle":          {geom.Circle{Center: geom.Point{Lon: 100, Lat: 0}, Meters: 0.02}, []float64{100.0000001, 0, 100.0000003, 0}, "a"},
		"bow tie":              {wkt("POLYGON((0 0, 4 4, 4 0, 0 4, 0 0))"), []float64{0.5, 2, 3.5, 2, 2, 3.5, 2, 2}, "abd"},
		"hole and its rim":     {wkt("POLYGON((0 0, 9 0, 9 9, 0 9, 0 0), (3 3, 6 3, 6 6, 3 6, 3 3))"), []float64{1, 1, 4, 4, 3, 4, 9, 9}, "acd"},
		"polygon not cut":      {wkt("POLYGON((174 0, -176 0, -176 5, 174 5, 174 0))"), []float64{178, 1, -178, 1, 0, 1}, "c"},
		"polygon counted on":   {wkt("POLYGON((174 0, 184 0, 184 5, 174 5, 174 0))"), []float64{178, 1, -178, 1, 0, 1}, "ab"},
	} {
		var rows []table.Row
		for i := 0; i < len(c.points); i += 2 {
			rows = append(rows, table.Row{Time: noon, Lon: c.points[i], Lat: c.points[i+1], ID: string(rune('a' + i/2))})
		}
		expectIDs(t, store, name, rows, query.Selection{Shape: c.shape}, strings.Split(c.want, ""))
	}

	epoch, last := time.Unix(0, 0), time.UnixMicro(table.MaxTime)
	rows := []table.Row{{ID: "first"}, {ID: "before", Time: epoch.Add(-time.Microsecond)}, {ID: "epoch", Time: epoch}, {ID: "last", Time: last}}
	for name, c := range map[string]struct {
		during query.TimeRange
		want   string
	}{
		"all time":       {query.TimeRange{}, "first before epoch last"},
		"up to 1970":     {query.Before(epoch), "first before"},
		"from 1970":      {query.Since(epoch), "epoch last"},
		"up to year 1":   {query.Before(time.Time{}), ""},
		"no time at all": {query.Between(epoch, epoch), ""},
		"far future":     {query.Between(last, last.AddDate(1e6, 0, 0)), "last"},
	} {
		expectIDs(t, store, name, rows, query.Selection{During: c.during}, strings.Fields(c.want))
	}
}

// sharedCases runs faults reported against other systems, where that list lies beside the checkout.
func sharedCases(t *testing.T, store query.Store) {
	_, here, _, _ := runtime.Caller(0)
	data, err := os.ReadFile(filepath.Join(here, "../../../../shared/cases/queries.json"))
	if errors.Is(err, os.ErrNotExist) {
		t.Skip("there is no shared/cases/queries.json beside the checkout")
	}
	Must(t, err)
	var cases []struct {
		Name   string
		Points []table.Row
		Query  struct {
			BBox, Circle, Nearest []float64
			GeoJSON               jsontext.Value
			From, To              *time.Time
		}
		Expect []string
	}
	Must(t, json.Unmarshal(data, &cases, json.MatchCaseInsensitiveNames(true)))
	for _, c := range cases {
		var selection query.Selection
		switch q := c.Query; {
		case q.Nearest != nil:
			nearest := answer{query: query.Query{Nearest: &query.Nearest{Lon: q.Nearest[0], Lat: q.Nearest[1], K: int(q.Nearest[2])}, Columns: []string{table.ID}}}
			for _, id := range c.Expect {
				nearest.rows = append(nearest.rows, spell(id))
			}
			expect(t, store, c.Name, c.Points, nearest)
			continue
		case q.BBox != nil:
			selection.Shape = geom.Box{West: q.BBox[0], South: q.BBox[1], East: q.BBox[2], North: q.BBox[3]}
		case q.Circle != nil:
			selection.Shape = geom.Circle{Center: geom.Point{Lon: q.Circle[0], Lat: q.Circle[1]}, Meters: q.Circle[2]}
		default:
			selection.Shape, err = geom.ParseGeoJSON(q.GeoJSON)
			Must(t, err)
		}
		if c.Query.From != nil {
			selection.During = query.Since(*c.Query.From)
		}
		if c.Query.To != nil {
			selection.During = selection.During.Before(*c.Query.To)
		}
		expectIDs(t, store, c.Name, c.Points, selection, c.Expect)
	}
}

func selectsColumnsAndLimits(t *testing.T, store query.Store) {
	ctx := t.Context()
	var m Model
	for i := range 250 {
		m = append(m, row(fmt.Sprint(i), "Fare", 2.5, "kind", "x"))
	}
	Must(t, store.Append(ctx, "Trips", Batch(t, m...)))
	m.Agree(t, store, query.Query{Table: "TRIPS"})

	var stats query.Stats
	q := query.Query{Table: "trips", Columns: []string{"fare", "LON"}, Limit: 7, Stats: &stats}
	got, err := table.Collect(store.Query(ctx, q))
	Must(t, err)
	if got.Len() != 7 || len(got.Columns) != 2 || got.Columns[0].Name != "Fare" || got.Columns[1].Floats[6] != 8.5 || stats.RowsReturned != 7 {
		t.Errorf("got %+v with %+v", got, stats)
	}
	if count, err := store.Count(ctx, q); count != 7 || err != nil {
		t.Errorf("counted %d (%v) under a limit of 7", count, err)
	}
	got, err = table.Collect(store.Query(ctx, query.Query{Table: "trips", ID: "nobody"}))
	if err != nil || got.Len() != 0 || len(got.Columns) != 6 || got.Column("fare").Type != table.Float {
		t.Errorf("an empty result is %+v (%v), and should name its six columns", got, err)
	}
}

func streamsLargeResults(t *testing.T, store query.Store) {
	const rows = 150_000
	sum := func(batch *table.Batch) (total int64) {
		for i, time := range batch.Column(table.Time).Ints {
			total += time * batch.Column("passengers").Ints[i] * int64(len(batch.Column(table.ID).Texts[i]))
		}
		return total
	}
	var want, got int64
	for batch := range datasets.Taxi(1, rows) {
		Must(t, store.Append(t.Context(), "t", batch))
		want += sum(batch)
	}
	for batch, err := range store.Query(t.Context(), query.Query{Table: "t"}) {
		Must(t, err)
		got += sum(batch)
	}
	if got != want {
		t.Errorf("the rows sum to %d, want %d", got, want)
	}
	limited, err := table.Collect(store.Query(t.Context(), query.Query{Table: "t", Limit: rows - 1}))
	if err != nil || limited.Len() != rows-1 {
		t.Errorf("a limit of %d gave %d rows (%v)", rows-1, limited.Len(), err)
	}
	for _, err := range store.Query(t.Context(), query.Query{Table: "t"}) {
		Must(t, err)
		break
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, err = range store.Query(ctx, query.Query{Table: "t"}) {
		cancel()
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled query ended with %v", err)
	}
}
