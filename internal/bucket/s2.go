package bucket

import (
	"cmp"
	"math"
	"slices"

	"github.com/golang/geo/r3"
	"github.com/golang/geo/s2"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
)

// s2Cells numbers a cell by the bits of its id that its level uses.
type s2Cells struct{ unusedBits int }

// ParseS2 reads a level, and returns the S2 cells of that level, named by token and ordered by id.
func ParseS2(text string) (Cells, error) {
	level, ok := parseLevel(text)
	if !ok {
		return nil, fault.Invalid.Errorf("%q is not an S2 level: use a whole number from 0 to %d, such as 13", text, deepestLevel)
	}
	return s2Cells{2*(s2.MaxLevel-level) + 1}, nil
}

func (c s2Cells) Number(dst []int64, lon, lat []float64) {
	for i := range lat {
		dst[i] = int64(s2.CellIDFromLatLng(s2.LatLngFromDegrees(lat[i], lon[i])) >> c.unusedBits)
	}
}

func (c s2Cells) id(number int64) s2.CellID { return (s2.CellID(number)<<1 | 1) << (c.unusedBits - 1) }

func (c s2Cells) Name(number int64) string { return c.id(number).ToToken() }

// AppendGeoJSON relies on 180 and the poles lying on the middle lines of the cube's faces.
// So a whole face may surround them, but a smaller cell can only touch them.
func (c s2Cells) AppendGeoJSON(dst []byte, number int64) []byte {
	cell := s2.CellFromCellID(c.id(number))
	var border []r3.Vector
	for k := range 4 {
		border = appendEdge(border, cell.VertexRaw(k).Vector, cell.VertexRaw((k+1)%4).Vector)
	}
	switch centre := cell.Center().Vector; {
	case isPole(centre):
		return appendPolygon(dst, polarRing(border, math.Copysign(1, centre.Z)))
	case isOn180(centre):
		dst = appendPart(append(dst, `{"type":"MultiPolygon","coordinates":[`...), hemisphereRing(border, 1))
		return append(appendPart(append(dst, ','), hemisphereRing(border, -1)), "]}"...)
	case centre.Y == 0: // the face around longitude 0
		return appendPolygon(dst, hemisphereRing(border, 0))
	default:
		return appendPolygon(dst, hemisphereRing(border, math.Copysign(1, centre.Y)))
	}
}

func isPole(v r3.Vector) bool  { return v.X == 0 && v.Y == 0 }
func isOn180(v r3.Vector) bool { return v.X < 0 && v.Y == 0 }

// appendEdge appends a, and enough points on the way to b for straight lines to follow the great circle.
func appendEdge(dst []r3.Vector, a, b r3.Vector) []r3.Vector {
	const widestStep = 2 * math.Pi / 180 // of longitude
	if isPole(a) || isPole(b) || (r3.Vector{X: a.X, Y: a.Y}).Angle(r3.Vector{X: b.X, Y: b.Y}) <= widestStep {
		return append(dst, a)
	}
	middle := a.Add(b).Mul(0.5)
	return appendEdge(appendEdge(dst, a, middle), middle, b)
}

// degrees returns the position of v. The sign of side is given to longitude 180.
func degrees(v r3.Vector, side float64) geom.Point {
	position := s2.LatLngFromPoint(s2.Point{Vector: v})
	if isOn180(v) {
		return geom.Point{Lon: 180 * side, Lat: position.Lat.Degrees()}
	}
	return geom.Point{Lon: position.Lng.Degrees(), Lat: position.Lat.Degrees()}
}

// hemisphereRing returns the part of a border in the east (side 1), the west (-1) or both (0).
func hemisphereRing(border []r3.Vector, side float64) (ring []geom.Point) {
	for i, v := range border {
		if isPole(v) { // which is a line on the map
			before, after := degrees(border[(i+len(border)-1)%len(border)], side), degrees(border[(i+1)%len(border)], side)
			before.Lat, after.Lat = math.Copysign(90, v.Z), math.Copysign(90, v.Z)
			ring = append(ring, before, after)
		} else if v.Y*side >= 0 {
			ring = append(ring, degrees(v, side))
		}
	}
	return ring
}

// polarRing returns the area between a border and the north (pole 1) or south (-1) pole that it surrounds.
func polarRing(border []r3.Vector, pole float64) (ring []geom.Point) {
	for _, v := range border {
		ring = append(ring, degrees(v, -pole))
	}
	slices.SortFunc(ring, func(a, b geom.Point) int { return cmp.Compare(a.Lon*pole, b.Lon*pole) })
	return append(ring, geom.Point{Lon: 180 * pole, Lat: ring[0].Lat},
		geom.Point{Lon: 180 * pole, Lat: 90 * pole}, geom.Point{Lon: -180 * pole, Lat: 90 * pole})
}
