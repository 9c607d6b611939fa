package speed

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func atMost(b *testing.B, got float64, unit string, target float64) {
	if b.ReportMetric(got, unit); got > target {
		b.Errorf("%.2f %s; the target is %.2f", got, unit, target)
	}
}

// BenchmarkBackup times whole commands on a directory, in turns with a copy of its segments that is synced.
func BenchmarkBackup(b *testing.B) {
	command, dir := buildCommand(b), b.TempDir()
	store := must(pyro.Open(dir))
	check(errors.Join(realWorkload(b).Load(ctx, store), store.Close()))
	run := func(words ...string) time.Duration {
		return timed(func() { must(exec.Command(words[0], words[1:]...).Output()) })
	}
	var copies, backups, restores []time.Duration
	var place string
	for b.Loop() {
		place = b.TempDir()
		copies = append(copies, run("sh", "-c", `cp -r "$0/segments" "$1" && sync "$1"/segments/* "$1/segments"`, dir, b.TempDir()))
		backups = append(backups, run(command, "backup", place, "--dir", dir))
		restores = append(restores, run(command, "restore", place, "--dir", b.TempDir()))
	}
	b.ReportMetric(quantile(copies, 0.5).Seconds(), "s/copy")
	atMost(b, float64(quantile(backups, 0.5))/float64(quantile(copies, 0.5)), "copies/backup", 2)
	atMost(b, float64(quantile(restores, 0.5))/float64(quantile(copies, 0.5)), "copies/restore", 2)

	store = must(pyro.Open(dir))
	check(errors.Join(store.Append(ctx, workload.Table, generated(*rowsFlag/100)), store.Compact(ctx, workload.Table)))
	next := must(must(backup.Open(ctx, backup.Folder(place), "")).Take(ctx, store))
	check(store.Close())
	atMost(b, 100*float64(next.Copied)/float64(next.Tables[0].Bytes), "%-copied-again", 5)
}

// BenchmarkScrubbing takes turns between a server that scrubs without a pause, at the default rate, and one that hardly does.
func BenchmarkScrubbing(b *testing.B) {
	servers := []*served{serve(b, "--scrub-every", "1ms"), serve(b, "--scrub-rate", "1KiB")}
	for _, class := range []workload.Class{{Name: "small", Where: workload.Square(100), Window: time.Hour}, {Name: "large", Where: workload.Square(3000), Window: 240 * time.Hour}} {
		b.Run(class.Name, func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for i, s := range servers {
					check(servers[1-i].Cmd.Process.Signal(syscall.SIGSTOP))
					check(s.Cmd.Process.Signal(syscall.SIGCONT))
					asked := 0
					for start := time.Now(); time.Since(start) < 500*time.Millisecond; asked++ {
						ask(s.store, s.ask(&class), false)
					}
					took[i] += time.Second / time.Duration(asked)
				}
			}
			atMost(b, 100*(float64(took[0])/float64(took[1])-1), "%-slower", 10)
		})
	}
}

var soakFlag = flag.Duration("soak", 20*time.Minute, "how long BenchmarkSoak runs")

// BenchmarkSoak fails if a server's use of anything still grows in the last quarter of a long run.
// The feed fills up to its limit, so the disk is held against that.
func BenchmarkSoak(b *testing.B) {
	dir := b.TempDir()
	server := servertest.Start(b, buildCommand(b), "--dir", dir, "--listen", "127.0.0.1:0", "--memory", "512MiB", "--scrub-every", "1m")
	store := must(client.Dial(server.GRPC))
	defer func() { check(store.Close()) }()
	check(store.CreateTable(ctx, table.Schema{Name: "vans", Retain: *soakFlag / 10, Attrs: []table.Field{{Name: "speed", Type: table.Int}}}))
	samples := map[string][]float64{}
	for b.Loop() {
		running, stop := context.WithTimeout(ctx, *soakFlag)
		var clients sync.WaitGroup
		for pause, step := range soakSteps(store) {
			clients.Go(func() {
				for ; running.Err() == nil; time.Sleep(pause) {
					if err := step(running); running.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
						check(err)
					}
				}
			})
		}
		for ; running.Err() == nil; time.Sleep(*soakFlag / 200) {
			for name, value := range usage(server.HTTP, dir) {
				samples[name] = append(samples[name], value)
			}
		}
		stop()
		clients.Wait()
	}
	for name, values := range samples {
		var peaks []float64
		for quarter := range slices.Chunk(values, (len(values)+3)/4) {
			peaks = append(peaks, slices.Max(quarter))
		}
		if b.Logf("%s peaks in each quarter at %.0f", name, peaks); peaks[3] > 1.25*max(peaks[1], peaks[2]) {
			b.Errorf("%s still grows", name)
		}
	}
}

// soakSteps returns what clients do, by their pauses. The rows are wide, so that the feed reaches its limit in ten minutes.
func soakSteps(store pyro.Store) map[time.Duration]func(context.Context) error {
	van := func() string { return fmt.Sprint("van ", rand.N(5000)) }
	area, note := geom.Box{West: 6, South: 48, East: 7, North: 49}, strings.Repeat("all is well; ", 40)
	write := func(n int, late time.Duration) func(context.Context) error {
		return func(ctx context.Context) error {
			rows := make([]pyro.Row, n)
			for i := range rows {
				rows[i] = pyro.Row{Time: time.Now().Add(-rand.N(late)), Lon: 5 + 5*rand.Float64(), Lat: 47 + 4*rand.Float64(), ID: van(), Attrs: map[string]any{"speed": rand.N(130), "note": note}}
			}
			return store.Put(ctx, "vans", must(pyro.NewBatch(rows...)))
		}
	}
	return map[time.Duration]func(context.Context) error{
		40 * time.Millisecond:  write(250, time.Millisecond),
		500 * time.Millisecond: write(100, *soakFlag/20),
		2 * time.Second: func(ctx context.Context) error {
			_, err := store.Delete(ctx, "vans", query.Selection{ID: van()})
			return err
		},
		100 * time.Millisecond: func(ctx context.Context) error {
			_, err := table.Collect(store.Query(ctx, []pyro.Query{
				{Table: "vans", Shape: area, Latest: true}, {Table: "vans", ID: van()}, {Table: "vans", By: []string{"grid:0.5"}, Aggregates: []string{"avg(speed)"}},
			}[rand.N(3)]))
			return err
		},
		time.Second: func(ctx context.Context) (err error) {
			briefly, cancel := context.WithTimeout(ctx, 15*time.Second)
			defer cancel()
			for _, err = range store.Watch(briefly, pyro.Watch{Table: "vans", Shape: area}) { // only its end matters
			}
			return err
		},
	}
}

func usage(address, dir string) map[string]float64 {
	response := must(http.Get("http://" + address + "/metrics"))
	defer func() { check(response.Body.Close()) }()
	used := map[string]float64{}
	for line := range strings.Lines(string(must(io.ReadAll(response.Body)))) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); slices.Contains([]string{"process_resident_memory_bytes", "go_goroutines", "process_open_fds", "pyro_rows", "pyro_segment_bytes"}, name) {
			used[name] = must(strconv.ParseFloat(value, 64))
		}
	}
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, _ error) error { // files come and go meanwhile
		if info, err := entry.Info(); err == nil {
			used["disk"] += float64(info.Size())
		}
		return nil
	})
	return used
}
