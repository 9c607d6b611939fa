package geom

import "math"

// OnEdge reports exactly whether a point is on one of the rings, as they are written: 180 is not -180.
func (p *Polygon) OnEdge(point Point) bool {
	return p.nearEdges(point, new(0.0), func(a, b Point) bool {
		return a.rect().Union(b.rect()).Has(point) && (&probe{Point: point}).side(a, b) == 0
	})
}

// PlanarDistance returns the degrees from a point to the polygon, on a flat chart.
func (p *Polygon) PlanarDistance(point Point) float64 {
	if p.nodes[0].bounds.Has(point) && p.Contains(point) {
		return 0
	}
	least := math.Inf(1)
	p.nearEdges(point, &least, func(a, b Point) bool {
		x, y, along := b.Lon-a.Lon, b.Lat-a.Lat, 0.0
		if a != b {
			along = min(max(((point.Lon-a.Lon)*x+(point.Lat-a.Lat)*y)/(x*x+y*y), 0), 1)
		}
		least = min(least, math.Hypot(point.Lon-a.Lon-along*x, point.Lat-a.Lat-along*y))
		return false
	})
	return least
}

// nearEdges visits at least the edges within some degrees of a point, until visit returns true.
func (p *Polygon) nearEdges(point Point, degrees *float64, visit func(a, b Point) bool) bool {
	for i := int32(0); int(i) < len(p.nodes); i++ {
		n := &p.nodes[i]
		if r := n.bounds; max(r.West-point.Lon, point.Lon-r.East, r.South-point.Lat, point.Lat-r.North) > *degrees {
			i = n.next - 1
			continue
		}
		for chain := p.chain(n); len(chain) > 1; chain = chain[1:] {
			if visit(chain[0], chain[1]) {
				return true
			}
		}
	}
	return false
}
