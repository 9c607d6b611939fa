package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/query"
)

func (a *app) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch TABLE",
		Short: "Print who enters and leaves an area, as it happens",
		Long: `Print an event whenever an id enters or leaves a zone, or the selection's shape: event, id, zone, time, lon, lat
and cursor. To go on later without a gap or a repeat, give the last cursor to --resume. Ctrl-C ends the watch.`,
		Example: `  pyro watch vans --circle 13.4,52.52,200m
  pyro watch vans --zones sites.geojson --min-stay 2m --format ndjson
  pyro watch vans --rows --where 'speed > 130'`,
		Args: takes("TABLE"),
	}
	q := a.newQuestion(cmd, ask.WatchParams)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := q.ParseWatch(); err != nil {
			return err
		}
		ctx, found := cmd.Context(), false
		err := a.withQuestion(ctx, args[0], q, func(store pyro.Store, info query.TableInfo) error {
			found = true
			if _, served := store.(*client.Client); !served {
				a.say("Warning: no server runs on %s, so no new rows can arrive. Start 'pyro serve' first.", a.dir)
			}
			var text []byte
			write, cursor := q.UpdateWriter(nil), ""
			for update, err := range store.Watch(ctx, q.Watch(info.Schema)) {
				if err == nil {
					if text, err = write(text[:0], update.Rows); cursor == "" {
						a.say("Watching %q from the cursor %s.", info.Name, update.Cursor)
					}
				}
				if err == nil {
					_, err = a.out.Write(text)
				}
				if err != nil && cursor != "" && !errors.Is(err, fault.NotFound) {
					a.say("To go on from here, add --resume %s", cursor)
				}
				if err != nil && ctx.Err() == nil {
					return wrongCallIfInvalid(err)
				}
				cursor = update.Cursor
			}
			return nil
		})
		if !found && errors.Is(err, fault.NotFound) {
			return fmt.Errorf("%w. To watch it from its first row, make it with 'pyro table create'", err)
		}
		return err
	}
	return cmd
}
