package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

type queryFlags struct {
	selection      selectionFlags
	output         outputFlags
	columns        []string
	limit          int64
	count, explain bool
	format         formats.Format // set by parse
}

func (a *app) queryCommand() *cobra.Command {
	var f queryFlags
	cmd := &cobra.Command{
		Use:   "query TABLE",
		Short: "Print or count the rows in an area and a period",
		Long: `Print or count the rows that meet every part of a selection, in no particular order.
Boundaries are inside. Times without an offset are read in the table's time zone.`,
		Example: `  pyro query trips --bbox -74.02,40.70,-73.93,40.80 --from 2015-01-10 --to 2015-01-11
  pyro query trips --circle -73.9855,40.758,500m --count
  pyro query trips --within manhattan.geojson -o manhattan.csv`,
		Args: takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.parse(cmd, a.console); err != nil {
				return err
			}
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error { return a.runQuery(cmd.Context(), store, args[0], &f) })
		},
	}
	f.selection.addTo(cmd)
	cmd.Flags().StringSliceVar(&f.columns, "select", nil, "the `columns` to print, with commas between them")
	cmd.Flags().Int64Var(&f.limit, "limit", 0, "stop after `N` rows")
	cmd.Flags().BoolVar(&f.count, "count", false, "print only the number of rows")
	f.output.addTo(cmd, "table, csv, ndjson or geojson")
	cmd.Flags().BoolVar(&f.explain, "explain", false, "say how much work the query took")
	return cmd
}

func (f *queryFlags) parse(cmd *cobra.Command, c *console) (err error) {
	if cmd.Flag("limit").Changed && f.limit < 1 {
		return usagef("--limit must be at least 1")
	}
	for i, name := range f.columns {
		f.columns[i] = strings.TrimSpace(name)
	}
	if cmd.Flag("select").Changed && (len(f.columns) == 0 || slices.Contains(f.columns, "")) {
		return usagef("--select has an empty name")
	}
	if !f.count || f.output.name != "" {
		if f.format, err = f.output.format(c); err != nil {
			return err
		}
	}
	if f.format == formats.GeoJSON && len(f.columns) > 0 {
		for _, key := range []string{table.Lon, table.Lat} {
			if !slices.ContainsFunc(f.columns, func(name string) bool { return table.Fold(name) == key }) {
				f.columns = append(f.columns, key)
			}
		}
	}
	return f.selection.parse(cmd, c)
}

func (a *app) runQuery(ctx context.Context, store pyro.Store, name string, f *queryFlags) error {
	selection, zone, err := f.selection.forTable(ctx, store, name)
	if err != nil {
		return err
	}
	q := query.Query{Table: name, Selection: selection, Columns: f.columns, Limit: f.limit}
	if f.explain {
		q.Stats = &query.Stats{}
	}
	start := time.Now()
	var rows int64
	if !f.count {
		rows, err = f.output.writeRows(a.console, f.format, zone, store.Query(ctx, q))
	} else if rows, err = store.Count(ctx, q); err == nil {
		err = f.output.write(a.console, func(w io.Writer) error {
			_, err := fmt.Fprintln(w, rows)
			return err
		})
	}
	if err != nil {
		return err
	}
	if f.explain {
		a.explain(q.Stats, time.Since(start))
	}
	if f.output.toFile() && !f.count {
		a.say("Wrote %s to %s.", importer.Count(rows, "row"), f.output.path)
	}
	return nil
}

func (a *app) explain(s *query.Stats, took time.Duration) {
	for _, line := range []struct {
		name  string
		value int64
	}{
		{"segments", s.Segments}, {"key ranges", s.KeyRanges}, {"tiles", s.Tiles}, {"blocks", s.Blocks}, {"pages", s.Pages},
		{"reads", s.Reads}, {"bytes", s.Bytes}, {"rows tested", s.RowsTested}, {"rows returned", s.RowsReturned},
	} {
		a.say("%-13s %13s", line.name, humanize.Comma(line.value))
	}
	a.say("%-13s %10.3f ms", "time", took.Seconds()*1000)
}
