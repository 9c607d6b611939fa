// Command bench measures Pyro beside its peers. docs/performance.md has the method.
package main

import (
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

const usage = `Usage: go run -C bench . COMMAND [flags]

  compare   every class of question, beside DuckDB, ClickHouse and PostGIS
  fleet     live positions, beside Redis
  scale     Pyro on ten times the rows
  busy      Pyro's small queries during writes
  hotspot   a hot spot that moves over six servers
  paper     curves, tile and block sizes, the read planner, and the row-per-key baseline

COMMAND -h lists the flags. Relative paths start at the folder bench.`

// options are the flags. A worker gets a copy.
type options struct {
	Rows         int
	Seed         uint64
	Data, From   string
	Memory       int64
	Time         time.Duration
	Classes      string
	Tunings      []string
	Peers, Only  string
	SQL          bool
	JSON, Charts string

	// Dir holds all files of a run, and Command is the pyro command in it.
	Dir, Command string
}

var commands = map[string]func(context.Context, *options) error{"compare": compare, "fleet": fleet, "scale": scale, "busy": busy, "paper": paper, "hotspot": hotspot}

func main() {
	log.SetFlags(log.Ltime)
	if len(os.Args) > 1 && os.Args[1] == workerCommand {
		serveWorker()
		return
	}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, usage)
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func parseFlags(name string, args []string) (*options, error) {
	o, flags := &options{Memory: 1 << 30}, flag.NewFlagSet(name, flag.ExitOnError)
	flags.IntVar(&o.Rows, "rows", cmp.Or(map[string]int{"hotspot": 2_000_000}[name], 10_000_000), "the number of rows")
	flags.Uint64Var(&o.Seed, "seed", 1, "the seed of the rows and the questions")
	flags.StringVar(&o.Data, "data", "taxi", "taxi or ships")
	flags.StringVar(&o.From, "from", "", "a `folder` of real taxi files to amplify, in place of invented trips")
	flags.Func("memory", "Pyro's memory `budget` (default 1GiB)", func(text string) error {
		bytes, err := humanize.ParseBytes(text)
		o.Memory = int64(bytes)
		return err
	})
	flags.DurationVar(&o.Time, "time", 3*time.Second, "about how long the slowest system takes over each class")
	flags.StringVar(&o.Classes, "classes", "", "a regular `expression` for the classes to run")
	switch name {
	case "compare":
		flags.BoolVar(&o.SQL, "sql", false, "only ask Pyro in SQL, beside PostGIS")
		flags.StringVar(&o.Peers, "peers", strings.Join(peerNames, ","), "the peers, or none")
		flags.StringVar(&o.JSON, "json", "", "a `file` for the times of the classes")
		flags.Func("tune", "a peer's `setting=value`, like duckdb.bucket=86400", func(text string) error {
			o.Tunings = append(o.Tunings, text)
			return systems.Tune(text)
		})
	case "hotspot":
		flags.StringVar(&o.JSON, "json", "", "a `file` for the figures")
	case "paper":
		flags.StringVar(&o.Only, "only", "", "one `experiment` of "+strings.Join(experimentNames(), ", "))
	}
	flags.StringVar(&o.Charts, "charts", "", "a `folder` for charts")
	flags.StringVar(&o.Dir, "dir", "", "the `folder` in which to keep the run's files (default: the temporary one)")
	switch _ = flags.Parse(args); { // which exits on an error
	case flags.NArg() > 0:
		return nil, fmt.Errorf("%q is not a flag", flags.Arg(0))
	case o.Only != "" && !slices.Contains(experimentNames(), o.Only):
		return nil, fmt.Errorf("--only is one of %s", strings.Join(experimentNames(), ", "))
	case o.Rows < 1 || o.Time <= 0:
		return nil, errors.New("--rows and --time must be positive")
	case o.Data != "taxi" && (o.Data != "ships" || o.From != ""):
		return nil, errors.New("--data is taxi or ships, and --from is for taxi")
	}
	// A mistyped folder should not come to light only after the run.
	for flag, folder := range map[string]string{"from": cmp.Or(o.From, "."), "json": filepath.Dir(o.JSON)} {
		if _, err := os.Stat(folder); err != nil {
			return nil, fmt.Errorf("--%s: %w (relative paths start at the folder bench)", flag, err)
		}
	}
	return o, nil
}

func run(name string, args []string) (err error) {
	o, err := parseFlags(name, args)
	if err != nil {
		return err
	}
	if o.Dir, err = os.MkdirTemp(o.Dir, "pyro-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(o.Dir)) }()
	if o.Dir, err = filepath.Abs(o.Dir); err != nil {
		return err
	} else if err := os.Chmod(o.Dir, 0o755); err != nil { // PostgreSQL may run as another user
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err = commands[name](ctx, o); ctx.Err() != nil {
		return errors.New("interrupted") // and any other error only follows from that
	}
	return err
}

func (o *options) data() (*workload.Data, error) {
	if o.Data == "ships" {
		return workload.Ships(o.Seed, o.Rows)
	}
	return workload.Taxi(o.Seed, o.Rows, o.From)
}

// buildCommand builds the product as its users do.
func (o *options) buildCommand(ctx context.Context) error {
	if o.Command != "" {
		return nil
	}
	o.Command = filepath.Join(o.Dir, "pyro")
	build := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", o.Command, "./cmd/pyro")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}

// rowFile is the rows as CSV, with the first and last of their times.
type rowFile struct {
	Path        string
	First, Last int64
}

func (o *options) csvPath() string { return filepath.Join(o.Dir, fmt.Sprint(o.Rows, ".csv")) }

func (o *options) writeRows(data *workload.Data) (rowFile, error) {
	log.Printf("writing %s rows", humanize.Comma(int64(o.Rows)))
	f := rowFile{Path: o.csvPath()}
	err := workload.WriteCSV(f.Path, data.Batches, func(batch *table.Batch, first int) {
		times := batch.Column(table.Time).Ints
		if f.Last = times[len(times)-1]; first == 0 {
			f.First = times[0]
		}
	})
	return f, err
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value, jsontext.WithIndent("  "))
	if err != nil || path == "" {
		return err
	}
	return os.WriteFile(path, append(text, '\n'), 0o666)
}
