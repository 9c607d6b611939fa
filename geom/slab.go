package geom

import "math"

// slab is the strip between two parallel lines. It bounds long slanted edges, such as the
// rays of a star, whose rectangles overlap too much to tell them apart.
type slab struct {
	direction Point // never southwards, and at most 1 on each axis
	low, high float64
}

// offset grows from the western side of the slab to the eastern.
func (s *slab) offset(lon, lat float64) float64 { return s.direction.Lat*lon - s.direction.Lon*lat }

// apart returns 1 for east if the slab is wholly east of r, and for west if it is wholly west.
func (s *slab) apart(r Rect) (east, west int) {
	if s.direction.Lon < 0 {
		r.South, r.North = r.North, r.South
	}
	return bit(s.offset(r.East, r.South) < s.low), bit(s.offset(r.West, r.North) > s.high)
}

// addSlab bounds a node's edges by a slab along the longest of them.
func (o *outline) addSlab(root int32) {
	below := o.nodes[root:o.nodes[root].next]
	s, longest := slab{low: math.Inf(1), high: math.Inf(-1)}, 0.0
	for i := range below {
		chain := o.chain(&below[i])
		for v, b := range chain[1:] {
			lon, lat := b.Lon-chain[v].Lon, b.Lat-chain[v].Lat
			if length := math.Abs(lon) + math.Abs(lat); length > longest {
				scale := math.Copysign(length, lat)
				s.direction, longest = Point{lon / scale, lat / scale}, length
			}
		}
	}
	for i := range below {
		if below[i].edges == 0 {
			continue
		}
		for _, v := range o.chain(&below[i]) {
			offset := s.offset(v.Lon, v.Lat)
			s.low, s.high = min(s.low, offset), max(s.high, offset)
		}
	}
	s.low, s.high = s.low-roundingSlack, s.high+roundingSlack
	o.slabs = append(o.slabs, s)
	o.nodes[root].slab = int32(len(o.slabs))
}
