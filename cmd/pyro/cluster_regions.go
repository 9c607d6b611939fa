package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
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
			} else if format == gpxFormat {
				return usagef("regions are areas, which %s does not have", format.name)
			}
			return a.withCluster(func(c *client.Client) error {
				status, err := c.ClusterStatus(cmd.Context())
				if err != nil {
					return err
				}
				write := format.write
				if format == geoJSONFormat {
					write = format.outlines
				}
				return output.write(a.console, format, func(w io.Writer) error {
					_, err := write(w, time.UTC, single(listRegions(status, format == geoJSONFormat)))
					return err
				})
			})
		},
	}
	output.addTo(cmd, "table, csv, ndjson, json or geojson")
	return cmd
}

func listRegions(status *api.ClusterStatusResponse, outlines bool) (*table.Batch, error) {
	var regions [][]*api.ShardStatus
	for i, s := range status.Shards {
		if i == 0 || s.Table != status.Shards[i-1].Table || s.Leader != status.Shards[i-1].Leader {
			regions = append(regions, nil)
		}
		regions[len(regions)-1] = append(regions[len(regions)-1], s)
	}
	names := []string{"region", "leader", "followers", "shards", "rows", "bytes", "load"}
	if outlines {
		names = append(names, "geometry")
	}
	return listOf(regions, names, func(shards []*api.ShardStatus) []any {
		var followers []uint64
		var rows, bytes int64
		var load float64
		for _, s := range shards {
			rows, bytes, load = rows+s.Rows, bytes+s.Bytes, load+s.Load
			for _, voter := range s.Voters {
				if voter != s.Leader && !slices.Contains(followers, voter) {
					followers = append(followers, voter)
				}
			}
		}
		values := []any{shards[0].Name, shards[0].Leader, joinIDs(followers), len(shards), rows, bytes, int64(math.Round(load))}
		if outlines {
			values = append(values, outlineOf(translator.Span{From: shards[0].From, To: shards[len(shards)-1].To}))
		}
		return values
	})
}

// outlineOf returns a span's tiles as one GeoJSON geometry.
func outlineOf(span translator.Span) jsontext.Value {
	var polygons [][1][5][2]float64
	for _, tile := range span.Tiles() {
		size := 180 / float64(uint64(1)<<tile.Level)
		west, south := 2*size*float64(tile.X)-180, size*float64(tile.Y)-90
		east, north := west+2*size, south+size
		polygons = append(polygons, [1][5][2]float64{{{west, south}, {east, south}, {east, north}, {west, north}, {west, south}}})
	}
	coordinates, _ := json.Marshal(polygons) // finite numbers cannot fail
	return jsontext.Value(`{"type":"MultiPolygon","coordinates":` + string(coordinates) + "}")
}
