package main

import (
	"encoding/json/v2"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == workerCommand {
		serveWorker()
		return
	}
	m.Run()
}

// The other peers need installing.
func TestPyroAgreesWithDuckDB(t *testing.T) {
	path := filepath.Join(t.TempDir(), "times.json")
	if err := run("compare", []string{"--data", "ships", "--rows", "100000", "--peers", "duckdb", "--time", "30ms", "--json", path}); err != nil {
		t.Fatal(err)
	}
	var timings []timing
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &timings)
	}
	const classes, contestants = 15, 3
	if err != nil || len(timings) != classes*contestants+1 || timings[len(timings)-1].Class != "echo" {
		t.Errorf("got %+v, %v", timings, err)
	}
}

func TestARaceFailsOnTheLastBitOfOneValue(t *testing.T) {
	o := &options{Rows: 2000, Seed: 1, Data: "taxi", Memory: 1 << 30, Time: time.Millisecond, Classes: "track-1d", Dir: t.TempDir()}
	f, err := gather(t.Context(), o, isEmbeddedPyro)
	defer func() {
		if err := f.close(); err != nil {
			t.Error(err)
		}
	}()
	if err != nil {
		t.Fatal(err)
	}
	rows := rowFile{Path: filepath.Join(o.Dir, "changed.csv")}
	err = workload.WriteCSV(rows.Path, f.asker.Batches, func(batch *table.Batch, first int) {
		if tips := batch.Column("tip").Floats; first == 0 {
			tips[0] = math.Nextafter(tips[0], math.Inf(1))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	peer, err := enter(t.Context(), o, slices.IndexFunc(systems.Kinds, func(k systems.Kind) bool { return k.System == "duckdb" }), rows)
	if err != nil {
		t.Fatal(err)
	}
	f.contestants = append(f.contestants, peer)
	everything := workload.Class{Name: "everything", Where: func(a *workload.Asker, q *workload.Question) { q.Box = a.Whole }}
	if timings, err := race(t.Context(), f.contestants, f.asker, &everything, o.Time); timings != nil || err == nil || !strings.Contains(err.Error(), "but duckdb") {
		t.Errorf("got %v, %v", timings, err)
	}
	everything.Want = workload.Count
	if _, err := race(t.Context(), f.contestants, f.asker, &everything, o.Time); err != nil {
		t.Errorf("the counts are the same, but: %v", err)
	}
}

func TestADigestNoticesAnyChange(t *testing.T) {
	digest := func(counts ...int64) systems.Digest {
		var r systems.Result
		r.Prepare(workload.Grid)
		r.Columns[0].Floats, r.Columns[1].Floats, r.Columns[2].Ints = []float64{0, 2}, []float64{4, 4}, counts
		return r.Digest(&workload.Question{Want: workload.Grid, Cell: 2})
	}
	if want := digest(5, 7); !want.Equal(digest(5, 7)) || want.Equal(digest(7, 5)) || want.Equal(digest(6, 6)) {
		t.Error("the digest does not tell the answers apart")
	}
}
