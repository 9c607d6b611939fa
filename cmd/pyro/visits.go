package main

import (
	"github.com/spf13/cobra"

	"github.com/pyro/pyro/internal/ask"
)

func (a *app) visitsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "visits TABLE",
		Short: "List who was in an area, and for how long",
		Long: `List each run of one id's consecutive rows in a zone, or in the selection's shape: id, zone, entered, left and
duration in seconds. A visit is left at the id's next row outside. With none yet it is open, and the last two are null.
--from and --to pick the visits that overlap their period, and cut none.`,
		Example: `  pyro visits vans --circle 13.4,52.52,200m --from 2025-06-02 --min-stay 5m
  pyro visits ships --zones ports.csv --buffer 1km
  pyro visits vans --zones sites.geojson --zone-name name --by zone --agg 'count,avg(duration)'`,
		Args: takes("TABLE"),
	}
	q := a.newQuestion(cmd, ask.VisitsParams)
	addPathFlag(cmd, &q.Output)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := q.AsVisits(); err != nil {
			return err
		}
		return a.runQuery(cmd.Context(), args[0], q)
	}
	return cmd
}
