package bucket

import (
	"strconv"
	"strings"

	"github.com/pyro/pyro/geom"
)

const deepestLevel = 30

// Cells cuts the globe into named cells.
type Cells interface {
	// Number sets dst[i] to the number of the cell that holds (lon[i], lat[i]).
	Number(dst []int64, lon, lat []float64)
	// Name returns the name by which other programs know the cell.
	Name(number int64) string
	// AppendGeoJSON appends the cell's outline.
	AppendGeoJSON(dst []byte, number int64) []byte
}

// Axis numbers strips of longitude or latitude, rising with the degrees.
type Axis interface {
	// Number sets dst[i] to the n for which Edge(n) <= degrees[i] < Edge(n+1). The two may be the same memory.
	Number(dst []int64, degrees []float64)
	Edge(number int64) float64
}

// Lattice is cells that are cut by meridians and parallels.
type Lattice interface {
	// Axes returns those of longitude and of latitude.
	Axes() [2]Axis
	// Join sets the numbers, one or two, that stand for the cell where two strips cross.
	Join(dst []int64, x, y int64)
}

func parseLevel(text string) (level int, ok bool) {
	level, err := strconv.Atoi(strings.TrimSpace(text))
	return level, err == nil && level >= 0 && level <= deepestLevel
}

// AppendRect appends r as a GeoJSON polygon.
func AppendRect(dst []byte, r geom.Rect) []byte {
	return appendPolygon(dst, []geom.Point{
		{Lon: r.West, Lat: r.South}, {Lon: r.East, Lat: r.South}, {Lon: r.East, Lat: r.North}, {Lon: r.West, Lat: r.North},
	})
}

func appendPolygon(dst []byte, ring []geom.Point) []byte {
	return append(appendPart(append(dst, `{"type":"Polygon","coordinates":`...), ring), '}')
}

// appendPart appends the coordinates of a polygon without holes, and closes its ring.
func appendPart(dst []byte, ring []geom.Point) []byte {
	dst = append(dst, "[["...)
	for _, p := range ring {
		dst = append(appendPoint(dst, p), ',')
	}
	return append(appendPoint(dst, ring[0]), "]]"...)
}

func appendPoint(dst []byte, p geom.Point) []byte {
	// Adding zero turns -0 into 0.
	dst = strconv.AppendFloat(append(dst, '['), p.Lon+0, 'f', -1, 64)
	dst = strconv.AppendFloat(append(dst, ','), p.Lat+0, 'f', -1, 64)
	return append(dst, ']')
}
