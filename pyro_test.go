package pyro_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

func open(t *testing.T) pyro.Store {
	store, err := pyro.Open(t.TempDir())
	Must(t, err)
	t.Cleanup(func() { Must(t, store.Close()) })
	return store
}

func TestConformance(t *testing.T) { Run(t, open) }

func TestOpenAndClose(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new", "data")
	_, err := pyro.Open(dir, pyro.MustExist())
	Refused(t, err, fault.NotFound, dir)
	_, err = pyro.Open(dir, pyro.WithMemory(1<<20))
	Refused(t, err, fault.Invalid, "32 MiB")
	if _, err := os.Stat(dir); !os.IsNotExist(err) {
		t.Errorf("a refused opening left a directory: %v", err)
	}

	store, err := pyro.Open(dir)
	Must(t, err)
	_, err = pyro.Open(dir)
	Refused(t, err, fault.Locked, dir, "client.Dial")
	Must(t, store.Append(t.Context(), "t", Batch(t, pyro.Row{})))
	Must(t, store.Close())
	Must(t, store.Close())
	Refused(t, store.Append(t.Context(), "t", Batch(t, pyro.Row{})), fault.Closed)
	_, err = store.Count(t.Context(), pyro.Query{Table: "t"})
	Refused(t, err, fault.Closed)

	Must(t, os.WriteFile(filepath.Join(dir, "FORMAT"), []byte("pyro data directory, format 99\n"), 0o600))
	if _, err := pyro.Open(dir); err == nil {
		t.Error("a directory of a newer format was opened")
	}
}

func TestQueriesAllocateNothingPerRow(t *testing.T) {
	const rows = 200_000
	store := open(t)
	for batch := range datasets.Taxi(1, rows) {
		Must(t, store.Append(t.Context(), "t", batch))
	}
	q := pyro.Query{Table: "t", Shape: geom.Circle{Center: geom.Point{Lon: -73.98, Lat: 40.75}, Meters: 5000}}
	seen := 0
	allocations := testing.AllocsPerRun(3, func() {
		seen = 0
		for record, err := range pyro.Records(store.Query(t.Context(), q)) {
			if fare, ok := record.Get[float64]("fare"); err == nil && ok && fare > 0 && record.ID() != "" && !record.Time().IsZero() {
				seen++
			}
		}
	})
	if seen < rows/4 || allocations > float64(seen)/100 {
		t.Errorf("%v allocations for %d rows", allocations, seen)
	}
}

func TestVisitsWithAGapReadLittleBeyondTheirPeriod(t *testing.T) {
	const days, rowsPerDay = 400, 48
	store, start := open(t), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)
	var rows []pyro.Row
	for day := range days { // a van that never leaves the area, and works from 20:00 to 04:00
		for i := range rowsPerDay {
			rows = append(rows, pyro.Row{ID: "van", Time: start.AddDate(0, 0, day).Add(20*time.Hour + time.Duration(i)*10*time.Minute)})
		}
	}
	Must(t, store.Append(t.Context(), "t", Batch(t, rows...)))
	var stats query.Stats
	from := start.AddDate(0, 0, days/2)
	n, err := store.Count(t.Context(), pyro.Query{
		Table: "t", Shape: geom.World, During: query.Between(from, from.AddDate(0, 0, 1)), Visits: &query.Visits{Gap: time.Hour}, Stats: &stats,
	})
	if n != 2 || err != nil || stats.RowsTested > 2*days*rowsPerDay {
		t.Errorf("got %d visits (%v), by %+v", n, err, stats)
	}
}
