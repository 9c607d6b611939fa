package importer

import (
	"io"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

func taxiFile(tb testing.TB, rows int) string {
	path := filepath.Join(tb.TempDir(), "taxi.csv")
	must(0, formats.WriteFile(path, func(w io.Writer) error {
		_, err := formats.Write(w, formats.CSV, time.UTC, func(yield func(*table.Batch, error) bool) {
			datasets.Taxi(1, rows)(func(batch *table.Batch) bool { return yield(batch, nil) })
		})
		return err
	}))
	return path
}

func readAll(tb testing.TB, path string) (rows int) {
	for batch, err := range Read(tb.Context(), path, Options{}) {
		rows += must(batch, err).Len()
	}
	return rows
}

func TestNoAllocationPerRow(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	allocations := func(rows int) float64 {
		path := taxiFile(t, rows)
		return testing.AllocsPerRun(1, func() { readAll(t, path) })
	}
	// Chunks take a few hundred, and how many varies with the collector.
	if few, many := allocations(20_000), allocations(60_000); many-few > 2000 {
		t.Errorf("40,000 more rows take %v more allocations", many-few)
	}
}

const benchmarkRows = 2_000_000

// BenchmarkRead measures both passes without a store. With -cpu 1, ns/row is their whole cost.
func BenchmarkRead(b *testing.B) {
	path := taxiFile(b, benchmarkRows)
	b.ReportAllocs()
	for b.Loop() {
		if rows := readAll(b, path); rows != benchmarkRows {
			b.Fatalf("read %d rows", rows)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/benchmarkRows, "ns/row")
}

func BenchmarkImport(b *testing.B) {
	path := taxiFile(b, benchmarkRows)
	for b.Loop() {
		job := Job{Store: must(pyro.Open(b.TempDir())), Table: "t"}
		must(0, job.Run(b.Context(), Input{Name: path}))
		must(0, job.Store.Close())
	}
	b.ReportMetric(float64(b.N)*benchmarkRows/b.Elapsed().Seconds(), "rows/s")
}
