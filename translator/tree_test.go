package translator_test

import (
	"slices"
	"testing"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/translator"
)

func TestTreeHoldsEveryPointInCurveOrder(t *testing.T) {
	for seed := range uint64(24) {
		r, c := storetest.NewRandom(seed), curve.Curve(seed%4)
		var lons, lats []float64
		var rows []uint32
		for i, row := range r.Rows(1 + r.IntN(1500)) {
			lons, lats, rows = append(lons, row.Lon), append(lats, row.Lat), append(rows, uint32(i))
		}
		point := func(row uint32) geom.Point { return geom.Point{Lon: lons[row], Lat: lats[row]} }
		most := r.OneOf(1, 7, 100)
		tree, tiles := translator.BuildTree(c, lons, lats, rows, most)
		if all := slices.Sorted(slices.Values(slices.Concat(tiles...))); !slices.Equal(all, rows) {
			t.Fatalf("seed %d: the tiles have %d rows of %d", seed, len(all), len(rows))
		}

		previous := uint64(0)
		for i, tile := range tiles {
			var keys []uint64
			for _, row := range tile {
				if keys = append(keys, translator.Key(c, point(row))); tree.Find(point(row)) != int32(i) {
					t.Fatalf("seed %d: %v is not found in its tile", seed, point(row))
				}
			}
			low, high := slices.Min(keys), slices.Max(keys)
			if !slices.IsSorted(tile) || len(tile) > most && low != high || c != curve.Strip && i > 0 && low <= previous {
				t.Fatalf("seed %d: tile %d is too large or out of order", seed, i)
			}
			previous = high
		}

		for range 20 {
			shape, relations := r.Selection(t).Shape, make([]geom.Relation, len(tiles))
			tree.Walk(shape, func(tile int32, inside bool) {
				if relations[tile] = geom.Crossing; inside {
					relations[tile] = geom.Inside
				}
			})
			for i, tile := range tiles {
				for _, row := range tile {
					if in := shape == nil || shape.Contains(point(row)); relations[i] != geom.Crossing && in != (relations[i] == geom.Inside) {
						t.Fatalf("seed %d: the walk of %v is wrong about %v", seed, shape, point(row))
					}
				}
			}
		}
	}
}
