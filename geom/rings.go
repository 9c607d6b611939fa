package geom

import (
	"math"

	"github.com/pyro/pyro/fault"
)

// Limits on a polygon.
const (
	MaxVertices = 4_000_000 // not counting a ring's repeat of its first vertex
	MaxNesting  = 256       // of collections in WKT, and of objects and arrays in GeoJSON
)

const (
	// maxLon leaves room for a whole copy of the globe on either side.
	maxLon = 540
	// exportSlack is how far, in degrees, the rounding of other tools overshoots ±90 and ±180.
	exportSlack = 1e-6
)

// rings holds the vertices of a polygon, and checks them as they are added.
// Each ring is stored closed: its last vertex repeats its first.
type rings struct {
	vertices []Point
	ringEnds []int32 // in vertices
	partEnds []int32 // in ringEnds
	open     bool    // they are the lines of a corridor, and stay as they were given
	// spots, if set, takes the points and lines that stand among polygons. A point is a line of one vertex.
	spots *rings
}

// extent returns the half-open range of item i, given where each item ends.
func extent(ends []int32, i int) (from, to int) { return lastEnd(ends[:i]), int(ends[i]) }

func lastEnd(ends []int32) int {
	if len(ends) == 0 {
		return 0
	}
	return int(ends[len(ends)-1])
}

func (s *rings) ring(i int) []Point {
	from, to := extent(s.ringEnds, i)
	return s.vertices[from:to]
}

// count leaves out the vertices that close rings.
func (s *rings) count() int { return len(s.vertices) - len(s.ringEnds)*bit(!s.open) }

// bytes estimates the memory of a shape made of s, with its tree.
func (s *rings) bytes() int { return 512 + 64*len(s.vertices) }

func (s *rings) addVertex(p Point) error {
	if !(math.Abs(p.Lon) <= maxLon && math.Abs(p.Lat) <= 90+exportSlack) {
		return notDegrees(p)
	}
	if s.count() > MaxVertices {
		return errTooManyVertices
	}
	s.vertices = append(s.vertices, p)
	return nil
}

// endRing closes the ring of the vertices added since the last one, if there are any.
func (s *rings) endRing() error {
	ring := s.vertices[lastEnd(s.ringEnds):]
	switch {
	case len(ring) == 0:
		return nil
	case s.open:
	case len(ring) < 3:
		return fault.Invalid.Errorf("a ring needs at least 3 vertices, but this one has %d", len(ring))
	case ring[0] != ring[len(ring)-1]:
		s.vertices = append(s.vertices, ring[0])
	}
	s.ringEnds = append(s.ringEnds, int32(len(s.vertices)))
	if s.count() > MaxVertices {
		return errTooManyVertices
	}
	return nil
}

// endPart makes a part of the rings added since the last one, if there are any.
func (s *rings) endPart() {
	if len(s.ringEnds) > lastEnd(s.partEnds) {
		s.partEnds = append(s.partEnds, int32(len(s.ringEnds)))
	}
}

// addParts copies the parts of o, which were checked as they were added to it.
func (s *rings) addParts(o *rings) {
	for _, end := range o.partEnds {
		s.partEnds = append(s.partEnds, int32(len(s.ringEnds))+end)
	}
	for _, end := range o.ringEnds {
		s.ringEnds = append(s.ringEnds, int32(len(s.vertices))+end)
	}
	s.vertices = append(s.vertices, o.vertices...)
}

var errTooManyVertices = fault.Limit.Errorf("the shape has too many vertices; the limit is %d", MaxVertices)

func notDegrees(p Point) error {
	switch {
	case math.IsNaN(p.Lon+p.Lat) || math.IsInf(p.Lon, 0) || math.IsInf(p.Lat, 0):
		return fault.Invalid.Errorf("(%v, %v) is not a pair of finite numbers", p.Lon, p.Lat)
	case math.Abs(p.Lon) <= 90 && math.Abs(p.Lat) <= 180:
		return fault.Invalid.Errorf("latitude %v is outside -90 to 90; longitude and latitude look swapped", p.Lat)
	}
	return fault.Invalid.Errorf("(%.10g, %.10g) is not in degrees: the coordinates look projected; %s", p.Lon, p.Lat, reprojectAdvice)
}

const reprojectAdvice = "convert them to longitude and latitude (EPSG:4326)"
