package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const (
	demoRows = 1_000_000
	demoSeed = 1
	// demoWriter is the retry key by which the demo knows its own table. Its number is
	// one more than the rows stored, so that it marks the table even before the first.
	demoWriter = "pyro demo"

	timesSquare = "-73.9855,40.758,300m"
	centralPark = "POLYGON((-73.9819 40.7681,-73.9731 40.7644,-73.9492 40.7969,-73.9582 40.8006,-73.9819 40.7681))"
)

var demoQuestions = []struct {
	question string
	flags    []string
}{
	{
		"How many trips began within 300 m of Times Square in the last hour of 2012?",
		[]string{"--circle", timesSquare, "--from", "2012-12-31T23:00", "--to", "2013-01-01", "--count"},
	},
	{
		"And in the same hour of the night before?",
		[]string{"--circle", timesSquare, "--from", "2012-12-30T23:00", "--to", "2012-12-31", "--count"},
	},
	{
		"Five trips that began at Kennedy Airport on New Year's Day:",
		[]string{"--bbox", "-73.82,40.63,-73.76,40.66", "--from", "2013-01-01", "--to", "2013-01-02", "--limit", "5", "--format", "table"},
	},
	{
		"What did trips from Times Square cost, day by day?",
		[]string{"--circle", timesSquare, "--by", "time:1d", "--agg", "count,median(fare),max(fare)", "--format", "table"},
	},
	{
		"Which three cabs had last picked up nearest to it, at midnight on New Year's Eve?",
		[]string{"--latest", "--to", "2013-01-01", "--nearest", "-73.9855,40.758,3", "--select", "id,time,round(distance_m) as meters", "--format", "table"},
	},
	{
		"How many trips began in Central Park all week, and how little is read to tell?",
		[]string{"--within", centralPark, "--count", "--explain"},
	},
}

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Load generated taxi trips and show what Pyro does",
		Long:  "Load a million generated taxi trips into a table of their own, and run a few queries on them. No other table is touched.",
		Args:  takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var name string
			err := a.withStore(cmd.Context(), create, func(store pyro.Store) (err error) {
				name, err = a.loadDemo(cmd.Context(), store)
				return err
			})
			if err != nil {
				return err
			}
			return a.showDemo(cmd, name)
		},
	}
}

// claimDemoTable returns the demo's table and how many rows it was given, creating it under
// a free name if need be. A table of the user's that has the name is left alone.
func claimDemoTable(ctx context.Context, store pyro.Store) (name string, stored int, err error) {
	name = "demo"
	for n := 2; ; name, n = fmt.Sprintf("demo%d", n), n+1 {
		if err := store.CreateTable(ctx, table.Schema{Name: name}); err == nil {
			return name, 0, store.Append(ctx, name, &table.Batch{}, demoKey(0))
		} else if !errors.Is(err, fault.Exists) {
			return "", 0, err
		}
		if seq, err := store.LastSeq(ctx, name, demoWriter); err != nil || seq > 0 {
			return name, int(seq) - 1, err
		}
	}
}

func demoKey(stored int) query.RetryKey {
	return query.RetryKey{Writer: demoWriter, Seq: uint64(stored) + 1, Lasting: true}
}

func (a *app) loadDemo(ctx context.Context, store pyro.Store) (name string, err error) {
	name, stored, err := claimDemoTable(ctx, store)
	if err != nil {
		return "", err
	}
	if stored >= demoRows {
		a.say("Table %q has the generated taxi trips already.", name)
		return name, nil
	}
	a.say("Generating %s in New York, in the week of New Year 2013.", importer.Count(demoRows, "taxi trip"))
	start, made := time.Now(), 0
	var pending table.Batch
	for trips := range datasets.Taxi(demoSeed, demoRows) {
		pending.Append(trips.Slice(min(max(stored-made, 0), trips.Len()), trips.Len()))
		if made += trips.Len(); made == demoRows || pending.Size() > table.MaxBatchBytes/2 {
			if err := store.Append(ctx, name, &pending, demoKey(made)); err != nil {
				return "", err
			}
			pending.Reset()
		}
	}
	if err := store.Compact(ctx, name); err != nil {
		return "", err
	}
	a.say("Stored them in table %q, %s, in %v.", name, a.place(), time.Since(start).Round(time.Millisecond))
	return name, nil
}

// showDemo runs the very command lines that it prints.
func (a *app) showDemo(cmd *cobra.Command, name string) error {
	var shared []string
	for _, flag := range []string{"dir", "memory", "server", "tls-ca"} {
		if f := cmd.Flag(flag); f.Changed {
			shared = append(shared, "--"+flag, f.Value.String())
		}
	}
	for _, q := range demoQuestions {
		args := append(append([]string{"query", name}, q.flags...), shared...)
		a.say("\n%s\n$ %s", q.question, commandLine(args...))
		root := newRoot(a.console)
		root.SetArgs(append(args, "--token="+a.token)) // which is not printed
		if err := root.ExecuteContext(cmd.Context()); err != nil {
			return err
		}
	}
	if a.server != "" {
		a.say("\nTo see the trips on a map, open the server's HTTP port in a browser. That is the one after %s, unless it was given another.", a.server)
	} else {
		a.say("\nTo see the trips on a map, run this and open http://127.0.0.1:7655/#table=%s\n$ %s", name, commandLine(append([]string{"serve"}, shared...)...))
	}
	a.say("\nTo load a file of your own, and to remove the demo's table:\n$ %s\n$ %s",
		commandLine(append([]string{"import", "trips", "FILE.csv"}, shared...)...),
		commandLine(append([]string{"table", "drop", name}, shared...)...))
	return nil
}

var plainWord = regexp.MustCompile(`^[\w.,:/=@+-]+$`)

// commandLine returns what to type into a shell, starting as this program was started.
func commandLine(args ...string) string {
	words := []string{shellWord(os.Args[0])}
	if strings.Contains(os.Args[0], "go-build") {
		words[0] = "go run ./cmd/pyro"
	}
	for _, arg := range args {
		words = append(words, shellWord(arg))
	}
	return strings.Join(words, " ")
}

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
