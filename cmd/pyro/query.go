package main

import (
	"context"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func (a *app) queryCommand() *cobra.Command {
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
	}
	q := a.newQuestion(cmd, ask.QueryParams)
	addPathFlag(cmd, &q.Output)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.runQuery(cmd.Context(), args[0], q) }
	return cmd
}

// withQuestion opens the store, and completes a question for its table.
func (a *app) withQuestion(ctx context.Context, name string, q *ask.Question, use func(pyro.Store, query.TableInfo) error) error {
	return a.withStore(ctx, fail, func(store pyro.Store) error {
		info, err := store.Table(ctx, name)
		if err == nil {
			err = q.For(info.Schema)
		}
		if err != nil {
			return err
		}
		return use(store, info)
	})
}

func (a *app) runQuery(ctx context.Context, name string, q *ask.Question) error {
	if err := q.Parse(); err != nil {
		return err
	}
	return a.withQuestion(ctx, name, q, func(store pyro.Store, info query.TableInfo) error {
		start, rows, unit := time.Now(), int64(0), "row"
		err := (&outputFlags{q.Output}).write(a.console, q.Format, func(w io.Writer) (err error) {
			rows, err = q.Answer(ctx, store, w)
			return err
		})
		if err != nil {
			return wrongCallIfInvalid(err)
		}
		if q.Query.Stats != nil {
			a.explain(q.Query.Stats, time.Since(start))
		}
		if q.Track {
			unit = "position"
		}
		if q.Output.ToFile() && !q.Count {
			a.say("Wrote %s to %s.", importer.Count(rows, unit), q.Output.Path)
		}
		if rows == 0 && info.Rows > 0 && q.LooksSwapped(info.Bounds) {
			a.say("The area is outside the table's bounds, %s. Are longitude and latitude swapped? Longitude comes first.", describeBounds(info.Bounds))
		}
		if rows == 0 && (q.Query.Latest || q.Query.Visits != nil || q.Track) && hasNoIDs(ctx, store, name) {
			a.say("Rows without an id have no track. Import with --id to say which column holds it.")
		}
		return nil
	})
}

// hasNoIDs goes by a table's first rows.
func hasNoIDs(ctx context.Context, store pyro.Store, name string) bool {
	ids, err := table.Collect(store.Query(ctx, query.Query{Table: name, Columns: []string{table.ID}, Limit: 100}))
	return err == nil && ids.Len() > 0 && !slices.ContainsFunc(ids.Columns[0].Texts, func(id string) bool { return id != "" })
}
