package exec

import (
	"errors"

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
