package speed

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

func buildCommand(b *testing.B) string { return must(servertest.Build(b.TempDir())) }

func generated(rows int) *table.Batch {
	var trips table.Batch
	for batch := range datasets.Taxi(*seedFlag, rows) {
		trips.Append(batch)
	}
	return &trips
}

// served is a server process that holds the workload's rows in a warm cache.
type served struct {
	*servertest.Process
	*asker
	store   pyro.Store
	restart func()
}

func serve(b *testing.B, flags ...string) *served {
	w, command, dir := realWorkload(b), buildCommand(b), b.TempDir()
	s, address := &served{}, "127.0.0.1:0"
	s.restart = func() {
		s.Process = servertest.Start(b, command, append(flags, "--dir", dir, "--listen", address, "--http", "127.0.0.1:0", "--pg", "127.0.0.1:0")...)
	}
	s.restart()
	address, s.store = s.GRPC, must(client.Dial(s.GRPC))
	b.Cleanup(func() { check(s.store.Close()) })
	check(w.Load(ctx, s.store))
	ask(s.store, pyro.Query{Table: "trips"}, false)
	s.asker = newAsker(w, s.store)
	return s
}

func quantile(times []time.Duration, q float64) time.Duration {
	slices.Sort(times)
	return times[int(q*float64(len(times)))]
}

func timed(do func()) time.Duration {
	start := time.Now()
	do()
	return time.Since(start)
}

func atLeast(b *testing.B, got float64, unit string, target float64) {
	if b.ReportMetric(got, unit); got < target {
		b.Errorf("%.0f %s; the target is %.0f", got, unit, target)
	}
}

// BenchmarkServed times a server process through the SDK, over loopback.
func BenchmarkServed(b *testing.B) {
	s, echo := serve(b), newEcho(b)
	trips := generated(200_000)

	for _, tiny := range []workload.Class{
		{Name: "tiny-count", Where: workload.Square(100), Window: time.Hour, Want: workload.Count},
		{Name: "tiny-rows-of-a-minute", Where: workload.Square(100), Window: time.Minute},
		{Name: "tiny-rows-of-an-hour", Where: workload.Square(100), Window: time.Hour},
	} {
		b.Run(tiny.Name, func(b *testing.B) {
			// The two take turns in short runs, so that both meet the same noise.
			const turn = 50
			var echoes, queries []time.Duration
			for b.Loop() {
				for range turn {
					echoes = append(echoes, timed(echo))
				}
				for range turn {
					q := s.ask(&tiny)
					queries = append(queries, timed(func() { ask(s.store, q, tiny.Want == workload.Count) }))
				}
			}
			bare, query := quantile(echoes, 0.5), quantile(queries, 0.5)
			b.ReportMetric(micros(bare), "echo-µs")
			b.ReportMetric(micros(query), "query-µs")
			if b.ReportMetric(float64(query)/float64(bare), "echoes"); float64(query) > 1.3*float64(bare) {
				b.Errorf("a query takes %v and an echo %v; the target is 1.3 echoes", query, bare)
			}
		})
	}
	b.Run("stream-out", func(b *testing.B) {
		rows := int64(0)
		for b.Loop() {
			rows += ask(s.store, pyro.Query{Table: "trips"}, false)
		}
		atLeast(b, float64(rows)/b.Elapsed().Seconds(), "rows/s", 10e6)
	})
	for _, size := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("batches-of-", size), func(b *testing.B) {
			for at := 0; b.Loop(); at = (at + size) % trips.Len() {
				check(s.store.Append(ctx, fmt.Sprint("batches", size), trips.Slice(at, at+size)))
			}
			atLeast(b, float64(b.N*size)/b.Elapsed().Seconds(), "rows/s", 500e3)
		})
	}
	var apart [256]pyro.Store // as many connections as callers, so that the SDK has nothing to gather
	for i := range apart {
		apart[i] = must(client.Dial(s.GRPC))
		defer func() { check(apart[i].Close()) }()
	}
	writer := client.NewWriter(s.store, "gathered")
	for _, way := range []struct {
		name   string
		target float64
		write  func(row int) error
	}{
		{"single-rows", 50e3, func(row int) error { return s.store.Append(ctx, "single", trips.Slice(row, row+1)) }},
		{"single-rows-apart", 0, func(row int) error { return apart[row%len(apart)].Append(ctx, "apart", trips.Slice(row, row+1)) }},
		{"single-rows-by-writer", 50e3, func(row int) error { return writer.Write(ctx, table.Record{Batch: trips, Index: row}.Row()) }},
	} {
		b.Run(way.name, func(b *testing.B) {
			for b.Loop() {
				var next atomic.Int64
				var callers sync.WaitGroup
				for range 256 {
					callers.Go(func() {
						for row := int(next.Add(1)); row <= trips.Len(); row = int(next.Add(1)) {
							check(way.write(row - 1))
						}
					})
				}
				callers.Wait()
			}
			atLeast(b, float64(b.N*trips.Len())/b.Elapsed().Seconds(), "writes/s", way.target)
		})
	}
}

// BenchmarkRestart kills a server amid writes, and times it from its start to its first answer.
// Run it with -benchtime 50x.
func BenchmarkRestart(b *testing.B) {
	s, times := serve(b), []time.Duration{}
	trips := generated(1000)
	var writers sync.WaitGroup
	var stop atomic.Bool
	for _, size := range []int{1, 1, 1, 1, 10, 1000} {
		writers.Go(func() {
			for !stop.Load() {
				check(s.store.Append(ctx, "trips", trips.Slice(0, size)))
			}
		})
	}
	for b.Loop() {
		time.Sleep(time.Duration(200+s.IntN(500)) * time.Millisecond)
		_, _ = s.Stop(syscall.SIGKILL)
		times = append(times, timed(func() {
			s.restart()
			store := must(client.Dial(s.GRPC))
			must(store.Count(ctx, pyro.Query{Table: "trips"}))
			check(store.Close())
		}))
	}
	stop.Store(true)
	writers.Wait()
	b.ReportMetric(micros(quantile(times, 0.5))/1000, "median-ms")
	if b.ReportMetric(micros(slices.Max(times))/1000, "worst-ms"); slices.Max(times) > time.Second {
		b.Errorf("a restart took %v; the target is a second", slices.Max(times))
	}
}
