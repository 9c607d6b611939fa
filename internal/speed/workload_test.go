package speed

import (
	"context"
	"flag"
	"os"
	"sync"
	"testing"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/workload"
)

var (
	rowsFlag  = flag.Int("rows", 10_000_000, "rows to load")
	seedFlag  = flag.Uint64("seed", 1, "seed of the rows and the queries")
	shipsFlag = flag.Bool("ships", false, "run the classes on ships in place of taxis")
	dataFlag  = flag.String("data", "../../../shared/data", "folder with real trips in taxi/ and outlines in shapes/")
)

var ctx = context.Background()

// must is for steps whose failure makes a benchmark meaningless.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

var loadWorkload = sync.OnceValue(func() *workload.Data { return must(workload.Taxi(*seedFlag, *rowsFlag, *dataFlag)) })

func realWorkload(b *testing.B) *workload.Data {
	if _, err := os.Stat(*dataFlag); err != nil {
		b.Skipf("no real trips in %s; name a folder with -data", *dataFlag)
	}
	return loadWorkload()
}

// asker draws questions about a loaded table.
type asker struct{ *workload.Asker }

func newAsker(w *workload.Data, store pyro.Store) *asker {
	info := must(store.Table(ctx, workload.Table))
	return &asker{workload.NewAsker(w, *seedFlag, info.First, info.Last)}
}

func (a *asker) ask(c *workload.Class) pyro.Query { return a.Query(new(a.Ask(c))) }
