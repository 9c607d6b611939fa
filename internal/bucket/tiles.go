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
	tileRows{t}.Number(dst, lat)
	for i, v := range lon[:len(lat)] {
		t.Join(dst[i:], t.column(v), dst[i])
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

// Axes implements [Lattice].
func (t tiles) Axes() [2]Axis { return [2]Axis{tileColumns{t}, tileRows{t}} }

// Join implements [Lattice].
func (t tiles) Join(dst []int64, x, up int64) { dst[0] = x<<t.zoom + t.last - up }

type tileColumns struct{ tiles }

func (t tileColumns) Edge(x int64) float64 { return t.west(x) }

func (t tileColumns) Number(dst []int64, lon []float64) {
	for i, v := range lon {
		dst[i] = t.column(v)
	}
}

// tileRows numbers them from the south, as an axis must.
type tileRows struct{ tiles }

func (t tileRows) Edge(up int64) float64 { return math.Nextafter(t.north(t.last-up+1), 90) }

func (t tileRows) Number(dst []int64, lat []float64) {
	south, north := 90.0, -90.0
	for _, v := range lat {
		if v < south {
			south = v
		}
		if v > north {
			north = v
		}
	}
	// Neighbours span few rows, and finding a place among their edges is cheaper than projecting.
	var edges [64]float64
	first := t.last - t.row(south)
	rows := t.last - t.row(north) - first + 1
	if rows < 1 || rows >= int64(min(len(edges), len(lat))) {
		for i, v := range lat {
			dst[i] = t.last - t.row(v)
		}
		return
	}
	for i := int64(1); i < rows; i++ {
		edges[i] = t.Edge(first + i)
	}
	edges[0], edges[rows] = math.Inf(-1), math.Inf(1)
	origin, perDegree := south, 0.0
	if rows > 2 {
		perDegree = float64(rows-2) / (edges[rows-1] - edges[1])
		origin = edges[1] - 1/perDegree
	}
	for i, v := range lat {
		row := min(max(int64((v-origin)*perDegree), 0), rows-1)
		for v < edges[row] {
			row--
		}
		for v >= edges[row+1] {
			row++
		}
		dst[i] = first + row
	}
}
