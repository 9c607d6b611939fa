package speed

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// timeCommand returns how many rows a second a command handled, and its peak memory in MiB.
func timeCommand(b *testing.B, command string, args ...string) (rate, peak float64) {
	run, start := exec.CommandContext(ctx, command, args...), time.Now()
	if output, err := run.CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return float64(*rowsFlag) / time.Since(start).Seconds(), float64(run.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// BenchmarkFormats has the real command export a table in each format, and import that file. Run it with -benchtime 1x.
func BenchmarkFormats(b *testing.B) {
	w, command, source := realWorkload(b), buildCommand(b), b.TempDir()
	csv := filepath.Join(b.TempDir(), "trips.csv")
	writeCSV(csv, w.Batches, uglies[0].change)
	timeCommand(b, command, "import", "--dir", source, "trips", csv)
	check(os.Remove(csv))
	for _, format := range []struct {
		extension string
		in, out   float64 // the targets, in rows a second
	}{{"csv", 1e6, 2e6}, {"parquet", 2e6, 2e6}, {"arrow", 0, 0}, {"ndjson", 5e5, 0}, {"json", 0, 0}, {"geojson", 0, 0}, {"gpx", 0, 0}} {
		b.Run(format.extension, func(b *testing.B) {
			for b.Loop() {
				file, dir := filepath.Join(b.TempDir(), "trips."+format.extension), b.TempDir()
				out, outPeak := timeCommand(b, command, "query", "--dir", source, "trips", "-o", file)
				in, inPeak := timeCommand(b, command, "import", "--dir", dir, "trips", file)
				timeOpening(dir)
				b.ReportMetric(in/1e6, "in-Mrows/s")
				b.ReportMetric(inPeak, "in-MiB")
				b.ReportMetric(out/1e6, "out-Mrows/s")
				b.ReportMetric(outPeak, "out-MiB")
				if in < format.in || out < format.out {
					b.Errorf("%.0f rows/s in and %.0f out; the targets are %.0f and %.0f", in, out, format.in, format.out)
				}
			}
		})
	}
}
