package systems

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/query"
)

// Pyro is the store under test.
type Pyro struct {
	Setup
	Store      pyro.Store
	server     *server // nil if it is embedded
	sqlAddress string
}

func startEmbedded(_ context.Context, setup Setup) (System, error) {
	heap, live := budget.OfProcess(setup.Memory)
	debug.SetMemoryLimit(heap)
	store, err := pyro.Open(setup.Dir, pyro.WithMemory(live))
	return &Pyro{Setup: setup, Store: store}, err
}

func startServed(ctx context.Context, setup Setup) (System, error) { return StartServer(ctx, setup) }

// StartServer runs the real command, and connects to it over loopback.
func StartServer(ctx context.Context, setup Setup) (*Pyro, error) {
	port, err := freePort()
	sqlPort, sqlErr := freePort()
	if err = errors.Join(err, sqlErr); err != nil {
		return nil, err
	}
	p := &Pyro{Setup: setup, sqlAddress: "127.0.0.1:" + sqlPort}
	cmd := exec.CommandContext(ctx, setup.Command, "serve", "--dir", setup.Dir, "--memory", strconv.FormatInt(setup.Memory, 10), "--listen", "127.0.0.1:"+port, "--http", "off", "--pg", p.sqlAddress)
	if p.server, err = startServer(cmd, port, listens); err == nil {
		p.Store, err = client.Dial(p.server.address)
	}
	return p, err
}

// Load implements System, as the import command does.
func (p *Pyro) Load(ctx context.Context) error {
	job := importer.Job{Store: p.Store, Table: workload.Table, BatchBytes: importer.BatchBytes(p.Memory)}
	return job.Run(ctx, importer.Input{Name: p.CSV})
}

// Connect implements System. Clients share the store, as those of one program would.
func (p *Pyro) Connect(ctx context.Context) (Session, error) {
	if p.SQL {
		return p.connectSQL(ctx)
	}
	return PyroSession(p.Store, p.Data, nil), nil
}

// PyroSession asks a store, and adds the work to stats if that is not nil.
func PyroSession(store pyro.Store, data *workload.Data, stats *query.Stats) Session {
	return func(ctx context.Context, question *workload.Question, into *Result) error {
		q := data.Query(question)
		if q.Stats = stats; question.Want == workload.Count {
			n, err := store.Count(ctx, q)
			into.Columns[0].Ints = append(into.Columns[0].Ints, n)
			return err
		}
		for batch, err := range store.Query(ctx, q) {
			if err != nil {
				return err
			}
			into.Append(batch)
		}
		return nil
	}
}

// Describe implements System. The log, which is empty after a load, has a fixed size and is left out.
func (p *Pyro) Describe(context.Context) (string, int64, error) {
	bytes, err := workload.FolderBytes(filepath.Join(p.Dir, "segments"))
	return fmt.Sprintf("with %d MiB", p.Memory>>20), bytes, err
}

// Close implements System.
func (p *Pyro) Close() error {
	if p.server == nil {
		return p.Store.Close()
	}
	return errors.Join(p.Store.Close(), p.server.Close())
}
