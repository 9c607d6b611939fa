package ask

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// ListRegions lists the runs of neighbouring shards with one leader, and with outlines their areas.
func ListRegions(status *api.ClusterStatusResponse, outlines bool) (*table.Batch, error) {
	var regions [][]*api.ShardStatus
	for i, s := range status.Shards {
		if i == 0 || s.Table != status.Shards[i-1].Table || s.Leader != status.Shards[i-1].Leader {
			regions = append(regions, nil)
		}
		regions[len(regions)-1] = append(regions[len(regions)-1], s)
	}
	names := []string{"table", "region", "leader", "followers", "shards", "rows", "bytes", "load"}
	if outlines {
		names = append(names, "geometry")
	}
	return ListOf(regions, names, func(shards []*api.ShardStatus) []any {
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
		values := []any{shards[0].Table, shards[0].Name, shards[0].Leader, JoinIDs(followers), len(shards), rows, bytes, int64(math.Round(load))}
		if outlines {
			values = append(values, outlineOf(translator.Span{From: shards[0].From, To: shards[len(shards)-1].To}.Tiles()...))
		}
		return values
	})
}

// outlineOf returns tiles as one GeoJSON geometry.
func outlineOf(tiles ...curve.Tile) jsontext.Value {
	var polygons [][1][5][2]float64
	for _, tile := range tiles {
		size := 180 / float64(uint64(1)<<tile.Level)
		west, south := 2*size*float64(tile.X)-180, size*float64(tile.Y)-90
		east, north := west+2*size, south+size
		polygons = append(polygons, [1][5][2]float64{{{west, south}, {east, south}, {east, north}, {west, north}, {west, south}}})
	}
	coordinates, _ := json.Marshal(polygons) // finite numbers cannot fail
	return jsontext.Value(`{"type":"MultiPolygon","coordinates":` + string(coordinates) + "}")
}

// ListCover lists, in the curve's order, the tiles of the key ranges that a shape becomes.
func ListCover(shape geom.Shape) (*table.Batch, error) {
	const mostRanges = 48
	if shape == nil {
		return nil, Usagef("give the shape to cover, with --bbox, --circle, --within or --along")
	}
	var rows [][]any
	for i, r := range translator.Cover(nil, curve.Moore, shape, mostRanges) {
		for _, tile := range (translator.Span{From: r.From, To: r.To}).Tiles() {
			rows = append(rows, []any{i, fmt.Sprintf("%x", r.From), fmt.Sprintf("%x", r.To), int(tile.Level), r.Inside, outlineOf(tile)})
		}
	}
	return ListOf(rows, []string{"range", "from", "to", "level", "inside", "geometry"}, func(row []any) []any { return row })
}

// JoinIDs lists servers.
func JoinIDs(ids []uint64) string {
	var texts []string
	for _, id := range slices.Sorted(slices.Values(ids)) {
		texts = append(texts, strconv.FormatUint(id, 10))
	}
	return strings.Join(texts, " ")
}
