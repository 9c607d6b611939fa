package geom

import "slices"

const maxShoreEdges = 12

// shore is all of a polygon's boundary in some rectangle, where that is a few edges in a row.
// It answers questions within that rectangle without the polygon's tree.
//
// Of the other edges, only those east of the rectangle can cross a ray of [outline.locate].
// They join up, so whether an odd number of them do changes only at the latitudes where
// they meet the shore's ends.
type shore struct {
	first                int32 // vertex
	edges                uint8 // zero if there is no shore
	startsEast, endsEast bool
	odd                  bool // the rest of the count
}

// shoreIn returns the shore in r, which must be Crossing, if there is one.
func (p *Polygon) shoreIn(r Rect) shore {
	if len(p.shifts) > 1 || p.shifts[0] != 0 {
		return shore{}
	}
	first, last := p.touchingVertices(r)
	if ring, _ := slices.BinarySearch(p.ringEnds, first+1); first >= last || last-first > maxShoreEdges || last >= p.ringEnds[ring] {
		return shore{}
	}
	s := shore{first: first, edges: uint8(last - first), startsEast: p.vertices[first].Lon > r.East, endsEast: p.vertices[last].Lon > r.East}
	corner := Point{r.West, r.South}
	guess := s.relate(p, corner.rect(), nil)
	if guess == Crossing {
		return shore{}
	}
	truth, _ := p.test(corner)
	s.odd = guess != truth
	return s
}

// touchingVertices returns the range of the edges that may touch r. It stops once that is too long for a shore.
func (o *outline) touchingVertices(r Rect) (first, last int32) {
	first = int32(len(o.vertices))
	for i := int32(0); int(i) < len(o.nodes) && last-first <= maxShoreEdges; {
		n := &o.nodes[i]
		apart := !n.bounds.Overlaps(r)
		if !apart && n.slab != 0 {
			east, west := o.slabs[n.slab-1].apart(r)
			apart = east|west == 1
		}
		if apart {
			i = n.next
			continue
		}
		for v := n.first; v < n.first+int32(n.edges); v++ {
			if _, touches := crossChain(o.vertices[v:v+2], r, nil); touches {
				first, last = min(first, v), max(last, v+1)
			}
		}
		i++
	}
	return first, last
}

// relate is [outline.locate] for a rectangle within the shore's own.
func (s shore) relate(p *Polygon, r Rect, exact *probe) Relation {
	chain := p.vertices[s.first:][:s.edges+1]
	crossings, touches := crossChain(chain, r, exact)
	switch {
	case touches && exact == nil:
		return Crossing
	case touches:
		return Inside
	}
	crossings += bit(s.odd) + bit(s.startsEast)&bit(chain[0].Lat > r.South) + bit(s.endsEast)&bit(chain[s.edges].Lat > r.South)
	return Inside * Relation(crossings&1)
}
