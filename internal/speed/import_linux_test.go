package speed

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

// uglies change the usual rows into kinds that are known to hurt stores. Each is given a batch and its first row's number.
var uglies = []struct {
	name   string
	change func(batch *table.Batch, first int, r *rand.Rand)
}{
	{"usual", func(*table.Batch, int, *rand.Rand) {}},
	{"one-point", func(b *table.Batch, _ int, _ *rand.Rand) {
		clear(b.Column(table.Lon).Floats)
		clear(b.Column(table.Lat).Floats)
	}},
	{"distinct-ids", func(b *table.Batch, first int, _ *rand.Rand) {
		for i := range b.Len() {
			b.Column(table.ID).Texts[i] = fmt.Sprintf("trip-%08x", uint32(first+i)*2654435761)
		}
	}},
	{"200-years", func(b *table.Batch, first int, r *rand.Rand) {
		step := 200 * 365 * 86400e6 / int64(*rowsFlag)
		for i := range b.Len() {
			b.Column(table.Time).Ints[i] = -2e15 + int64(first+i)*step + r.Int64N(step)
		}
	}},
	{"random-order", func(b *table.Batch, _ int, r *rand.Rand) {
		for i := range b.Len() {
			b.Column(table.Time).Ints[i] = (1_357_516_800 + r.Int64N(21*86400)) * 1e6
		}
	}},
}

func writeCSV(path string, rows iter.Seq[*table.Batch], change func(*table.Batch, int, *rand.Rand)) {
	r := rand.New(rand.NewPCG(*seedFlag, 3))
	check(workload.WriteCSV(path, rows, func(batch *table.Batch, first int) { change(batch, first, r) }))
}

// BenchmarkImport runs the real command on a CSV file of each kind of rows.
// Run it with -benchtime 1x.
func BenchmarkImport(b *testing.B) {
	w, command := realWorkload(b), buildCommand(b)
	var usualTime, usualPeak float64
	for _, ugly := range uglies {
		b.Run(ugly.name, func(b *testing.B) {
			file, dir, peak := filepath.Join(b.TempDir(), "trips.csv"), "", 0.0
			writeCSV(file, w.Batches, ugly.change)
			for b.Loop() {
				dir = b.TempDir()
				_, peak = timeCommand(b, command, "import", "--dir", dir, "trips", file)
			}
			seconds, rows := b.Elapsed().Seconds()/float64(b.N), float64(*rowsFlag)
			perRow, opening := float64(must(workload.FolderBytes(dir)))/rows, timeOpening(dir)
			b.ReportMetric(rows/seconds/1e6, "Mrows/s")
			b.ReportMetric(peak, "peak-MiB")
			b.ReportMetric(perRow, "bytes/row")
			b.ReportMetric(float64(opening)/1e6, "open-ms")
			if ugly.name == "usual" {
				if usualTime, usualPeak = seconds, peak; rows/seconds < 1e6 || perRow > 16 || opening > 50*time.Millisecond {
					b.Error("the targets are 1M rows/s, 16 bytes a row and 50 ms to open")
				}
			} else if usualTime > 0 && (seconds > 3*usualTime || peak > 3*usualPeak) {
				b.Error("the target is 3 times the usual time and memory")
			}
		})
	}
}

// timeOpening includes a first count, which also shows that no row was lost.
func timeOpening(dir string) time.Duration {
	start := time.Now()
	store := must(pyro.Open(dir))
	count := must(store.Count(ctx, pyro.Query{Table: "trips"}))
	took := time.Since(start)
	if check(store.Close()); count != int64(*rowsFlag) {
		panic(fmt.Sprintf("%d rows were stored", count))
	}
	return took
}
