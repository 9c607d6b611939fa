package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// queryFlags are those of query, and of visits.
type queryFlags struct {
	questionFlags
	selection             selectionFlags
	output                outputFlags
	count, track, explain bool
	gap                   time.Duration
	slices                int
	format                *format // set by parse
}

func (a *app) queryCommand() *cobra.Command {
	var f queryFlags
	cmd := &cobra.Command{
		Use:   "query TABLE",
		Short: "Print, count or group the rows in an area and a period",
		Long: `Print the rows that meet every part of a selection, or figures about them. Rows have no order unless
--order-by, --nearest or --id gives one. Boundaries are inside. Times are read and printed in the table's zone.`,
		Example: `  pyro query trips --bbox -74.02,40.70,-73.93,40.80 --from 2015-01-10 --to 2015-01-11
  pyro query trips --circle -73.9855,40.758,500m --where 'fare > 20' --count
  pyro query trips --zones zones.geojson --zone-name name --by zone --by hour --agg 'count,avg(fare)'
  pyro query vans --latest --max-age 5m --where free --nearest 13.4,52.52,5
  pyro query vans --id van-1 --track --gap 10m -o track.geojson`,
		Args: takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runQuery(cmd, args[0], &f) },
	}
	flags := cmd.Flags()
	f.selection.addTo(cmd)
	f.addPicksTo(cmd)
	f.addStepsTo(cmd)
	flags.BoolVar(&f.query.Outlines, "outlines", false, "add each cell's or zone's polygon as a column; GeoJSON and Parquet have them anyway")
	flags.BoolVar(&f.track, "track", false, "write each id's path as a GeoJSON line, or a GPX track")
	flags.Var((*duration)(&f.gap), "gap", "with --track, cut a line at a longer silence")
	flags.IntVar(&f.slices, "slices", 0, "print at most `N` time ranges that share the rows evenly, for separate workers")
	f.addOutputTo(cmd)
	return cmd
}

func (f *queryFlags) addOutputTo(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.count, "count", false, "print only the number of rows")
	f.output.addTo(cmd, formatNames())
	cmd.Flags().BoolVar(&f.explain, "explain", false, "say how much work the query took")
}

func (f *queryFlags) parse(cmd *cobra.Command, c *console) error {
	if err := cmp.Or(
		refuseZero(cmd, "gap", "slices"),
		excludes(cmd, "track", "latest", "nearest", "by", "agg", "select", "order-by", "offset", "count", "slices"),
		excludes(cmd, "slices", "latest", "nearest", "by", "agg", "order-by", "offset", "limit", "count", "explain"),
	); err != nil {
		return err
	}
	if f.gap > 0 && !f.track {
		return usagef("--gap needs --track, or the command 'pyro visits'")
	} else if f.slices > query.MaxSlices {
		return usagef("--slices can be at most %d", query.MaxSlices)
	}
	if err := cmp.Or(f.parseFormat(c), f.questionFlags.parse(cmd)); err != nil {
		return err
	}
	if f.query.Outlines && !hasOutlines(&f.query) {
		return usagef("--outlines needs --by with grid, tile, s2 or zone")
	}
	f.fitToOutput()
	return f.selection.parse(cmd, c)
}

func (f *queryFlags) parseFormat(c *console) (err error) {
	if named := formatOfFile(f.output.path); f.track && (named == nil || named == jsonFormat) {
		f.output.name = cmp.Or(f.output.name, geoJSONFormat.name)
	}
	if f.count && f.output.name == "" {
		f.format = csvFormat
		return nil
	}
	switch f.format, err = f.output.format(c); {
	case err != nil:
	case f.count:
		f.format = csvFormat // a bare number, whatever was asked for
	case f.track && f.format.tracks == nil:
		return usagef("--track writes GeoJSON or GPX, but --format or -o asks for %s; for rows, give --order-by id,time", f.format.name)
	case f.slices > 0 && f.format.needsPositions():
		return usagef("--slices has no positions for %s; give another --format or -o", f.format.name)
	}
	return err
}

// fitToOutput asks for the columns and the order that the output needs.
func (f *queryFlags) fitToOutput() {
	q := &f.query
	switch {
	case f.count || f.slices > 0:
	case f.track && f.format == geoJSONFormat:
		q.Columns = formats.TrackColumns()
	case hasOutlines(q) && f.format.outlines != nil:
		q.Outlines = true
	case givesRows(q) && len(q.Columns) > 0:
		for _, key := range f.format.keys {
			if !slices.ContainsFunc(q.Columns, func(entry string) bool { return table.SameName(resultName(entry), key) }) {
				q.Columns = append(q.Columns, key)
			}
		}
	}
	if (f.track || f.format == gpxFormat) && givesRows(q) && q.Nearest == nil && len(q.OrderBy) == 0 {
		q.OrderBy = []string{table.ID, table.Time}
	}
	if f.selection.id != "" && givesRows(q) && q.Nearest == nil && len(q.OrderBy) == 0 && f.slices == 0 && (!f.count || q.Offset > 0) {
		q.OrderBy = []string{table.Time}
	}
}

func (a *app) runQuery(cmd *cobra.Command, name string, f *queryFlags) error {
	if err := f.parse(cmd, a.console); err != nil {
		return err
	}
	ctx, q := cmd.Context(), &f.query
	return a.withStore(ctx, fail, func(store pyro.Store) error {
		selection, zone, err := f.selection.forTable(ctx, store, name)
		if err = cmp.Or(err, checkZoneKeys(q, f.selection.attrs)); err != nil {
			return err
		}
		if q.Table, q.Selection, q.TimeZone = name, selection, f.selection.timeZone; f.explain {
			q.Stats = &query.Stats{}
		}
		start, rows := time.Now(), int64(0)
		err = f.output.write(a.console, f.format, func(w io.Writer) error {
			rows, err = f.answer(ctx, store, w, zone)
			return err
		})
		if err != nil {
			return wrongCallIfInvalid(err)
		}
		if f.explain {
			a.explain(q.Stats, time.Since(start))
		}
		if f.output.toFile() && !f.count {
			a.say("Wrote %s to %s.", importer.Count(rows, f.unit()), f.output.path)
		}
		if rows == 0 && (q.Latest || q.Visits != nil || f.track) && hasNoIDs(ctx, store, name) {
			a.say("Rows without an id have no track. Import with --id to say which column holds it.")
		}
		return nil
	})
}

func (f *queryFlags) unit() string {
	if f.track {
		return "position"
	}
	return "row"
}

// hasNoIDs goes by a table's first rows.
func hasNoIDs(ctx context.Context, store pyro.Store, name string) bool {
	ids, err := table.Collect(store.Query(ctx, query.Query{Table: name, Columns: []string{table.ID}, Limit: 100}))
	return err == nil && ids.Len() > 0 && !slices.ContainsFunc(ids.Columns[0].Texts, func(id string) bool { return id != "" })
}

func (f *queryFlags) answer(ctx context.Context, store pyro.Store, w io.Writer, zone *time.Location) (rows int64, err error) {
	switch q := f.query; {
	case f.count:
		if rows, err = store.Count(ctx, q); err == nil {
			_, err = fmt.Fprintln(w, rows)
		}
		return rows, err
	case f.slices > 0:
		return f.format.write(w, zone, single(listSlices(ctx, store, q, f.slices)))
	case f.track:
		return f.format.tracks(w, zone, f.gap, store.Query(ctx, q))
	case q.Outlines && f.format.outlines != nil:
		return f.format.outlines(w, zone, store.Query(ctx, q))
	default:
		return f.format.write(w, zone, store.Query(ctx, q))
	}
}

// listSlices lists the ends of a query's slices, with null for one that is open.
func listSlices(ctx context.Context, store pyro.Store, q query.Query, n int) (*table.Batch, error) {
	parts, err := query.Slices(ctx, store, q, n)
	if err != nil {
		return nil, err
	}
	return listOf(parts, []string{"from", "to"}, func(part query.Query) []any {
		from, to := part.During.Micros()
		hasFrom, hasTo := part.During.Ends()
		ends := make([]any, 2)
		if hasFrom {
			ends[0] = time.UnixMicro(from)
		}
		if hasTo {
			ends[1] = time.UnixMicro(to)
		}
		return ends
	})
}
