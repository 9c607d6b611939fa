package main

import (
	"github.com/spf13/cobra"

	"github.com/pyro/pyro/query"
)

func (a *app) visitsCommand() *cobra.Command {
	var (
		f      queryFlags
		visits query.Visits
	)
	f.query.Visits = &visits
	cmd := &cobra.Command{
		Use:   "visits TABLE",
		Short: "List who was in an area, and for how long",
		Long: `List each run of one id's consecutive rows in a zone, or in the selection's shape: id, zone, entered, left and
duration in seconds. A visit is left at the id's next row outside. With none yet it is open, and the last two are null.`,
		Example: `  pyro visits vans --circle 13.4,52.52,200m --from 2025-06-02 --min-stay 5m
  pyro visits vans --zones sites.geojson --zone-name name --by zone --agg 'count,avg(duration)'`,
		Args: takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !given(cmd, "zones") && !given(cmd, shapeFlagNames...) {
				return usagef("give the area to visit, with --zones, --bbox, --circle, --within or --along")
			}
			return a.runQuery(cmd, args[0], &f)
		},
	}
	f.selection.addTo(cmd)
	cmd.Flags().Var((*duration)(&visits.MinStay), "min-stay", "leave out visits whose rows span less, like 5m")
	cmd.Flags().Var((*duration)(&visits.Gap), "gap", "end a visit at a longer silence")
	f.addStepsTo(cmd)
	f.addOutputTo(cmd)
	return cmd
}
