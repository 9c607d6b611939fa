package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/ask"
)

func (a *app) clusterRegionsCommand() *cobra.Command {
	var output outputFlags
	cmd := &cobra.Command{
		Use:     "regions",
		Short:   "List the regions, with their servers and load",
		Long:    "List the regions: runs of neighbouring shards with one leader. The load is in requests a second. GeoJSON has each region's area.",
		Example: "  pyro cluster regions -o regions.geojson",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := output.format(a.console)
			if err != nil {
				return err
			} else if format == ask.GPX {
				return ask.Usagef("regions are areas, which %s does not have", format.Name)
			}
			return a.withCluster(func(c *client.Client) error {
				status, err := c.ClusterStatus(cmd.Context())
				if err != nil {
					return err
				}
				write := format.Write
				if format == ask.GeoJSON {
					write = format.Outlines
				}
				return output.write(a.console, format, func(w io.Writer) error {
					_, err := write(w, time.UTC, ask.Single(ask.ListRegions(status, format == ask.GeoJSON)))
					return err
				})
			})
		},
	}
	output.addTo(cmd, "table, csv, ndjson, json or geojson")
	return cmd
}
