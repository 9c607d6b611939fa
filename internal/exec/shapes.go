package exec

import (
	"errors"
	"math"

	"github.com/pyro/pyro/geom"
)

// ring is the points of outer that are also within another shape, if there is one.
// Those in inner are not wanted, and are left out where that comes cheap.
type ring struct{ outer, inner, within geom.Shape }

func (g *ring) Contains(p geom.Point) bool {
	return g.outer.Contains(p) && (g.within == nil || g.within.Contains(p))
}

func (g *ring) Relate(r geom.Rect) geom.Relation {
	relation := g.outer.Relate(r)
	if relation != geom.Outside && g.inner != nil {
		relation = min(relation, geom.Inside-g.inner.Relate(r))
	}
	if relation != geom.Outside && g.within != nil {
		relation = min(relation, g.within.Relate(r))
	}
	return relation
}

func (g *ring) Clip(r geom.Rect) (geom.Rect, bool) {
	clip, exact := g.outer.Clip(r)
	return clip, exact && g.within == nil
}

func (g *ring) Filter(lon, lat []float64, rows []uint16) []uint16 {
	if g.within == nil {
		return g.outer.Filter(lon, lat, rows)
	}
	kept := rows[:0]
	for i, row := range rows {
		if g.Contains(geom.Point{Lon: lon[i], Lat: lat[i]}) {
			kept = append(kept, row)
		}
	}
	return kept
}

func (*ring) AppendBinary([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }

// Around is a shape that narrows a search to its surroundings, for those who test each point themselves.
type Around struct{ geom.Shape }

// Contains is always true.
func (Around) Contains(geom.Point) bool { return true }

// Clip keeps all of r.
func (Around) Clip(r geom.Rect) (geom.Rect, bool) { return r, true }

// Filter keeps all rows.
func (Around) Filter(_, _ []float64, rows []uint16) []uint16 { return rows }

// flatDisc is the points within some degrees of a center, on a flat chart.
type flatDisc struct {
	center  geom.Point
	degrees float64
}

func flatDistance(a, b geom.Point) float64 {
	x, y := a.Lon-b.Lon, a.Lat-b.Lat
	return math.Sqrt(float64(x*x) + float64(y*y))
}

func (d flatDisc) Contains(p geom.Point) bool { return flatDistance(d.center, p) <= d.degrees }

func (d flatDisc) Relate(r geom.Rect) geom.Relation {
	c := d.center
	if !d.Contains(geom.Point{Lon: min(max(c.Lon, r.West), r.East), Lat: min(max(c.Lat, r.South), r.North)}) {
		return geom.Outside
	}
	if flatDistance(geom.Point{}, geom.Point{Lon: max(c.Lon-r.West, r.East-c.Lon), Lat: max(c.Lat-r.South, r.North-c.Lat)}) <= d.degrees {
		return geom.Inside
	}
	return geom.Crossing
}

func (d flatDisc) Clip(r geom.Rect) (geom.Rect, bool) {
	c, reach := d.center, d.degrees+1e-9 // for rounding
	return geom.Rect{West: max(r.West, c.Lon-reach), South: max(r.South, c.Lat-reach), East: min(r.East, c.Lon+reach), North: min(r.North, c.Lat+reach)}, false
}

func (d flatDisc) Filter(lon, lat []float64, rows []uint16) []uint16 {
	return (&ring{outer: d, within: geom.World}).Filter(lon, lat, rows)
}

func (flatDisc) AppendBinary([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
