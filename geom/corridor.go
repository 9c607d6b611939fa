package geom

import (
	"fmt"
	"math"

	"github.com/pyro/pyro/fault"
)

// Corridor holds the points within some metres of one or more lines, on the sphere of
// [Distance]. A line takes the shortest way from each vertex to the next, so it crosses
// longitude 180 and the poles as it must. Rounding moves the boundary outwards, by less
// than a ten-thousandth of a millimetre.
type Corridor struct {
	*index // over strips
	lines  rings
	meters float64
}

// NewCorridor returns the corridor that reaches meters to each side of a line, and past its ends.
// The vertices are copied.
func NewCorridor(line []Point, meters float64) (*Corridor, error) {
	all := rings{vertices: make([]Point, 0, min(len(line), MaxVertices)), open: true}
	for v, vertex := range line {
		if err := all.addVertex(vertex); err != nil {
			return nil, fmt.Errorf("vertex %d: %w", v, err)
		}
	}
	if err := all.endRing(); err != nil {
		return nil, err
	}
	return all.corridor(meters)
}

// ParseCorridor reads WKT or GeoJSON as [Parse] does, but made of linestrings and
// multilinestrings, and returns the corridor along them all.
func ParseCorridor(text []byte, meters float64) (*Corridor, error) {
	all := rings{open: true}
	if err := all.read(text, nil); err != nil {
		return nil, err
	}
	return all.corridor(meters)
}

// stripEdges is the most edges in a strip. A strip's own tree is good at a line that goes
// somewhere, and the index over the strips at one that keeps coming back.
const stripEdges = 64

func (s *rings) corridor(meters float64) (*Corridor, error) {
	switch {
	case math.IsNaN(meters):
		return nil, fault.Invalid.Errorf("the corridor's buffer is NaN")
	case meters < 0:
		return nil, fault.Invalid.Errorf("the corridor's buffer, %v m, is negative", meters)
	case len(s.ringEnds) == 0:
		return nil, fault.Invalid.Errorf("the corridor is empty: it has no line with a vertex")
	}
	s.endPart()
	var strips []member
	reach, knots := newReach(meters/EarthRadius+angleSlack), make([]knot, len(s.vertices))
	for line := range s.ringEnds {
		from, to := extent(s.ringEnds, line)
		for v := from; v < to; v++ {
			knots[v].at = unitVector(s.vertices[v])
			if v > from && knots[v].at.Add(knots[v-1].at).Norm2() < 1e-12 {
				a, b := s.vertices[v-1], s.vertices[v]
				return nil, fault.Invalid.Errorf("(%v, %v) and (%v, %v) are on opposite sides of the globe, so no one way between them is shortest; add a vertex between them", a.Lon, a.Lat, b.Lon, b.Lat)
			}
		}
		for v := from; v == from || v < to-1; v += stripEdges {
			strips = append(strips, newStrip(knots[v:min(v+stripEdges+1, to)], reach))
		}
	}
	c := &Corridor{newIndex(strips, min(max(128*len(knots), 1<<20), 32<<20)), *s, meters}
	c.anyMember = true
	return c, nil
}
