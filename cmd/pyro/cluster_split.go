package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// splitFlags say where a table's shards are to begin.
type splitFlags struct {
	places []string
	sample string
	shards int
}

func (f *splitFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.places, "split-at", nil, "begin a shard at this `place`: LON,LAT, or the name of a shard of any table; may be repeated")
	cmd.Flags().StringVar(&f.sample, "split-sample", "", "cut the table so that the rows of this `file` would fall evenly into --shards")
	cmd.Flags().IntVar(&f.shards, "shards", 0, "the `number` of shards for --split-sample")
	cmd.MarkFlagsRequiredTogether("split-sample", "shards")
}

func (f *splitFlags) keys(ctx context.Context) (keys []uint64, err error) {
	for _, place := range f.places {
		_, digits, _ := strings.CutLast(place, "@")
		key, err := strconv.ParseUint(digits, 16, 64)
		if n, ok := ask.ParseNumbers(place, 2); ok && math.Abs(n[0]) <= 180 && math.Abs(n[1]) <= 90 {
			key = translator.ShardKey(geom.Point{Lon: n[0], Lat: n[1]})
		} else if err != nil || !translator.Everywhere.Has(key) {
			return nil, ask.Usagef("--split-at is %q: give LON,LAT in degrees, or a shard's name from 'pyro cluster status --shards'", place)
		}
		keys = append(keys, key)
	}
	if f.sample == "" {
		return keys, nil
	} else if f.shards < 2 || f.shards > 10_000 {
		return nil, ask.Usagef("--shards is %d: give from 2 to 10,000", f.shards)
	}
	sampled, err := sampleKeys(ctx, f.sample, max(1<<20, 100*f.shards))
	if err != nil {
		return nil, fmt.Errorf("--split-sample needs a file that imports without flags: %w", err)
	}
	cuts := translator.Cuts(sampled, f.shards)
	if len(cuts) == 0 {
		return nil, fmt.Errorf("%s has all its rows at one place, which cannot be cut", f.sample)
	}
	return append(keys, cuts...), nil
}

// sampleKeys draws evenly from a file's rows, and the same each time. It imports them into a folder of its own, so it reads whatever an import does.
func sampleKeys(ctx context.Context, path string, most int) (keys []uint64, err error) {
	folder, err := os.MkdirTemp("", "pyro-sample")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	store, err := pyro.Open(folder)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	job := importer.Job{Store: store, Table: "sample", Mode: importer.Again, Rejects: filepath.Join(folder, "rejects.csv")}
	if err := job.Run(ctx, importer.Input{Name: path}); err != nil {
		return nil, err
	}
	seen, random := 0, rand.New(rand.NewPCG(1, 1))
	for batch, err := range store.Query(ctx, pyro.Query{Table: job.Table, Columns: []string{table.Lon, table.Lat}, OrderBy: []string{table.Time}}) {
		if err != nil {
			return nil, err
		}
		for row, lon := range batch.Columns[0].Floats {
			key := translator.ShardKey(geom.Point{Lon: lon, Lat: batch.Columns[1].Floats[row]})
			if seen++; len(keys) < most {
				keys = append(keys, key)
			} else if i := random.IntN(seen); i < most {
				keys[i] = key
			}
		}
	}
	return keys, nil
}

func (a *app) clusterSplitCommand() *cobra.Command {
	var where splitFlags
	cmd := &cobra.Command{
		Use:     "split TABLE",
		Short:   "Split a table's shards by hand",
		Example: "  pyro cluster split trips --split-at -73.9855,40.758\n  pyro cluster split trips --split-sample new-year.csv --shards 12",
		Args:    takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			keys, err := where.keys(cmd.Context())
			if err != nil {
				return err
			} else if keys == nil && where.sample == "" {
				return ask.Usagef("give --split-at or --split-sample")
			}
			return a.withCluster(func(c *client.Client) error { return a.split(cmd.Context(), c, args[0], keys) })
		},
	}
	where.addTo(cmd)
	return cmd
}

func (a *app) split(ctx context.Context, c *client.Client, name string, keys []uint64) error {
	slices.Sort(keys)
	keys = slices.Compact(keys)
	err := c.SplitShards(ctx, name, keys...)
	if err == nil && len(keys) == 1 {
		a.say("The shard %s@%x begins there.", name, keys[0])
	} else if err == nil {
		a.say("Table %q has a shard beginning at each of %d keys; 'pyro cluster status --shards' lists them.", name, len(keys))
	}
	return err
}

// createSplit makes sure of the cluster first, so that no table is left behind where there is none.
func (a *app) createSplit(ctx context.Context, schema table.Schema, where *splitFlags) error {
	keys, err := where.keys(ctx)
	if err != nil {
		return err
	}
	return a.withCluster(func(c *client.Client) error {
		if _, err := c.ClusterStatus(ctx); err != nil {
			return err
		}
		if err := c.CreateTable(ctx, schema); err != nil {
			return err
		}
		a.say("Created table %q.", schema.Name)
		return a.split(ctx, c, schema.Name, keys)
	})
}

func (a *app) clusterMoveCommand() *cobra.Command {
	var free bool
	cmd := &cobra.Command{
		Use:   "move SHARD [SERVER]",
		Short: "Have a server lead a shard from now on",
		Long: `Have a server lead a shard from now on, whatever the load. It gets a replica if it has none. SHARD is a name from
'pyro cluster status --shards', and SERVER an id or an address.`,
		Example: "  pyro cluster move trips@129db0d000000000 4\n  pyro cluster move trips@129db0d000000000 --free",
		Args:    cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			name, key, _ := strings.CutLast(args[0], "@")
			from, err := strconv.ParseUint(key, 16, 64)
			if err != nil {
				return ask.Usagef("%q is no shard's name: take one from 'pyro cluster status --shards'", args[0])
			} else if free == (len(args) == 2) {
				return ask.Usagef("give a server or --free")
			}
			server := strings.Join(args[1:], "")
			err = a.withCluster(func(c *client.Client) error { return c.MoveShard(cmd.Context(), name, from, server) })
			if err == nil && free {
				a.say("The cluster chooses the leader of %s.", args[0])
			} else if err == nil {
				a.say("Server %s is to lead %s; 'pyro cluster status --shards' shows when it does.", server, args[0])
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&free, "free", false, "leave the shard to the cluster again")
	return cmd
}
