package bucket

import (
	"fmt"
	"math"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
)

// tiles are the squares of a Web Mercator map. Each holds its west and north edges.
type tiles struct {
	zoom int
	last int64   // the greatest x or y
	side float64 // tiles across the map
}

// ParseTiles reads a zoom level, and returns the web map tiles of that level, named "z/x/y"
// and ordered by x and then y. Positions beyond the map's edges belong to the tiles at those edges.
func ParseTiles(text string) (Cells, error) {
	zoom, ok := parseLevel(text)
	if !ok {
		return nil, fault.Invalid.Errorf("%q is not a zoom level: use a whole number from 0 to %d, such as 15", text, deepestLevel)
	}
	return tilesOf(zoom), nil
}

func tilesOf(zoom int) tiles { return tiles{zoom, 1<<zoom - 1, math.Ldexp(1, zoom)} }

func (t tiles) west(x int64) float64 { return float64(x)*(360/t.side) - 180 }

func (t tiles) north(y int64) float64 {
	return math.Atan(math.Sinh(math.Pi*(1-2*float64(y)/t.side))) * (180 / math.Pi)
}

func (t tiles) column(lon float64) int64 {
	x := min(int64((lon+180)/360*t.side), t.last)
	if lon < t.west(x) { // the sum was rounded up
		x--
	}
	return x
}

func (t tiles) row(lat float64) int64 {
	const offMap, doubt = 86, 1e-3
	sin := math.Sin(min(max(lat, -offMap), offMap) * (math.Pi / 180))
	rows := (0.5 - math.Log((1+sin)/(1-sin))/(4*math.Pi)) * t.side
	y := int64(rows)
	if edge := math.Round(rows); math.Abs(rows-edge) < doubt {
		if y = int64(edge); lat > t.north(y) {
			y--
		}
	}
	return min(max(y, 0), t.last)
}

func (t tiles) Number(dst []int64, lon, lat []float64) {
	dst, lon = dst[:len(lat)], lon[:len(lat)]
	south, north := 90.0, -90.0
	for i, v := range lat {
		dst[i] = t.column(lon[i]) << t.zoom
		if v < south {
			south = v
		}
		if v > north {
			north = v
		}
	}
	// Neighbours span few rows, and comparing with a few edges is cheaper than projecting.
	const fewRows = 12
	top, bottom := t.row(north), t.row(south)
	if bottom-top > fewRows {
		for i, v := range lat {
			dst[i] += t.row(v)
		}
		return
	}
	for i := range dst {
		dst[i] += top
	}
	for y := top + 1; y <= bottom; y++ {
		edge := t.north(y)
		for i, v := range lat {
			var below int64
			if v <= edge {
				below = 1
			}
			dst[i] += below
		}
	}
}

func (t tiles) Name(number int64) string {
	return fmt.Sprintf("%d/%d/%d", t.zoom, number>>t.zoom, number&t.last)
}

func (t tiles) AppendGeoJSON(dst []byte, number int64) []byte {
	x, y := number>>t.zoom, number&t.last
	return AppendRect(dst, geom.Rect{West: t.west(x), South: t.north(y + 1), East: t.west(x + 1), North: t.north(y)})
}

// TileAt returns the tile of a level that holds a point.
func TileAt(zoom int, p geom.Point) (x, y int64) {
	t := tilesOf(zoom)
	return t.column(p.Lon), t.row(p.Lat)
}

// TileBox returns a box around all that belongs to a tile.
func TileBox(zoom int, x, y int64) geom.Box {
	t := tilesOf(zoom)
	box := geom.Box{West: t.west(x), South: t.north(y + 1), East: t.west(x + 1), North: t.north(y)}
	if y == 0 {
		box.North = 90
	}
	if y == t.last {
		box.South = -90
	}
	return box
}
