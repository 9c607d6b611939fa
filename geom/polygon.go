package geom

import (
	"fmt"
	"math"

	"github.com/pyro/pyro/fault"
)

// Polygon is the union of one or more parts, each bounded by rings whose edges are straight
// in longitude and latitude. A part holds the points on its rings and those that its rings
// enclose an odd number of times. So winding does not matter, a ring within another is a
// hole, and a ring may cross itself. To cross longitude 180, go on counting: 174 to 184.
//
// Every answer is exact for the float64 coordinates as they were given.
type Polygon struct {
	outline
	bounds Box
	// shifts are the multiples of 360 that can move a point onto the outline.
	shifts []float64
	cache  gridCache
}

// NewPolygon returns a polygon of one part: an outer ring and its holes.
// A ring need not repeat its first vertex. The vertices are copied.
func NewPolygon(rings ...[]Point) (*Polygon, error) { return NewMultiPolygon(rings) }

// NewMultiPolygon returns the union of parts, each given as for [NewPolygon].
func NewMultiPolygon(parts ...[][]Point) (*Polygon, error) {
	room := 0
	for _, part := range parts {
		for _, ring := range part {
			room += len(ring) + 1
		}
	}
	all := rings{vertices: make([]Point, 0, min(room, 2*MaxVertices))}
	for p, part := range parts {
		for r, ring := range part {
			for v, vertex := range ring {
				if err := all.addVertex(vertex); err != nil {
					return nil, fmt.Errorf("part %d, ring %d, vertex %d: %w", p, r, v, err)
				}
			}
			if err := all.endRing(); err != nil {
				return nil, fmt.Errorf("part %d, ring %d: %w", p, r, err)
			}
		}
		all.endPart()
	}
	return all.polygon()
}

func (s *rings) polygon() (*Polygon, error) {
	if len(s.partEnds) == 0 {
		return nil, fault.Invalid.Errorf("the shape is empty: it has no polygon with a ring")
	}
	return newPolygon(*s), nil
}

func newPolygon(s rings) *Polygon {
	p := &Polygon{outline: newOutline(s)}
	plane := p.nodes[0].bounds
	p.bounds = Box(plane).normal()
	for _, shift := range [...]float64{0, 360, -360, 720, -720} {
		if plane.West <= shift+180 && shift-180 <= plane.East {
			p.shifts = append(p.shifts, shift)
		}
	}
	return p
}

// LongEdge finds an edge that spans more than 180° of longitude, and so may have been
// meant to cross longitude 180 the short way. It passes over edges that look deliberate:
// those that circle the globe, run along a pole, or are written beyond ±180.
func (p *Polygon) LongEdge() (from, to Point, ok bool) {
	for i := range p.ringEnds {
		ring := p.ring(i)
		for v, b := range ring[1:] {
			a := ring[v]
			if span := math.Abs(a.Lon - b.Lon); span <= 180 || span >= 360-exportSlack {
				continue
			}
			if max(math.Abs(a.Lon), math.Abs(b.Lon)) <= 180+exportSlack && math.Abs(a.Lat+b.Lat) < 180-exportSlack {
				return a, b, true
			}
		}
	}
	return Point{}, Point{}, false
}

// Contains implements [Shape].
func (p *Polygon) Contains(point Point) bool {
	g := p.cache.grid()
	if known := g.at(point.Lon, point.Lat); known != Crossing {
		return known == Inside
	}
	return p.testAndCharge(g, point)
}

// testAndCharge settles a point that g could not, and puts the work towards a finer grid.
func (p *Polygon) testAndCharge(g *grid, point Point) bool {
	relation, work := p.test(point)
	p.cache.charge(p, g, work)
	return relation == Inside
}

// Filter implements [Shape]. It allocates only on the few calls that refine the index.
func (p *Polygon) Filter(lon, lat []float64, rows []uint16) []uint16 {
	kept := 0
	for i := 0; ; i++ {
		g := p.cache.grid()
		if i, kept = g.filter(lon, lat, rows, i, kept); i == len(rows) {
			return rows[:kept]
		}
		rows[kept] = rows[i]
		kept += bit(p.testAndCharge(g, Point{lon[i], lat[i]}))
	}
}

// Clip implements [Shape].
func (p *Polygon) Clip(r Rect) (clip Rect, exact bool) {
	clip, _ = p.bounds.Clip(r)
	return clip, false
}

// Relate implements [Shape].
func (p *Polygon) Relate(r Rect) Relation {
	if corner := (Point{r.West, r.South}); r == corner.rect() {
		relation, _ := p.test(corner)
		return relation
	}
	relation, _ := p.relate(r, nil)
	return relation
}

// test answers Inside or Outside for a point, and says how much work that was.
func (p *Polygon) test(point Point) (relation Relation, work int) {
	return p.relate(point.rect(), &probe{Point: point})
}

// relate looks for r on each copy of the globe that the outline reaches.
// If r stands for one point, exact is that point.
func (p *Polygon) relate(r Rect, exact *probe) (relation Relation, work int) {
	for _, shift := range p.shifts {
		moved := r
		if shift != 0 {
			moved.West, moved.East = r.West+shift-roundingSlack, r.East+shift+roundingSlack
		}
		if exact != nil {
			exact.shift = shift
		}
		found, steps := p.locate(moved, exact)
		relation, work = max(relation, found), work+steps
	}
	return relation, work
}
