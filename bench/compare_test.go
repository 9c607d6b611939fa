package main

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/workload"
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
