package geom

import "slices"

// fewEntries is how many members are sooner related one by one than looked for in smaller cells.
const fewEntries = 8

// pieces cuts the part of r that is in the area into a few rectangles that each lie in one
// cell, and visits them until told to stop. It reports whether it visited them all.
func (x *index) pieces(r Rect, visit func(*cell, Rect) bool) bool {
	r = r.within(x.area)
	west, south := x.steps(r.West, r.South)
	east, north := x.steps(r.East, r.North)
	return x.piecesAt(x.root, r, [4]uint32{west, south, east, north}, visit)
}

// piecesAt goes by steps, which lie in c exactly where the rectangles only nearly do.
func (x *index) piecesAt(c *cell, r Rect, steps [4]uint32, visit func(*cell, Rect) bool) bool {
	west, south, east, north := steps[0], steps[1], steps[2], steps[3]
	if len(c.entries) <= fewEntries || c.settled || c.size == 0 {
		return visit(c, r)
	}
	below := c.size - levelBits
	if east>>below-west>>below > 1 || north>>below-south>>below > 1 {
		return visit(c, r)
	}
	if x.charge(c, len(c.entries)); c.children.Load() == nil {
		return visit(c, r)
	}
	for n := south >> below << below; n <= north; n += 1 << below {
		for e := west >> below << below; e <= east; e += 1 << below {
			child, piece := x.child(c, e, n), r.within(x.cellRect(e, n, below))
			inChild := [4]uint32{max(west, e), max(south, n), min(east, e+1<<below-1), min(north, n+1<<below-1)}
			if child == nil && !visit(c, piece) || child != nil && !x.piecesAt(child, piece, inChild, visit) {
				return false
			}
		}
	}
	return true
}

// covering appends the members that contain all of r, unless some member may contain only part of it.
func (x *index) covering(r Rect, dst []uint32) (members []uint32, settled bool) {
	x.prepare()
	if !r.Overlaps(x.area) {
		return dst, Rect(World).holds(r)
	}
	start, end := len(dst), len(dst)
	first := x.area.holds(r) // if not, the piece beyond the area comes first, and is in no member
	settled = x.pieces(r, func(c *cell, piece Rect) bool {
		dst = dst[:end]
		for _, e := range c.entries {
			switch x.relateEntry(&e, piece) {
			case Crossing:
				return false
			case Inside:
				dst = append(dst, e.member)
			case Outside:
			}
		}
		if first {
			end, first = len(dst), false
			return true
		}
		return slices.Equal(dst[start:end], dst[end:])
	})
	if !settled {
		end = start
	}
	return dst[:end], settled
}

// Relate implements [Shape] for the union of the members.
func (x *index) Relate(r Rect) Relation {
	x.prepare()
	if !r.Overlaps(x.area) {
		return Outside
	}
	var found [3]bool
	found[Outside] = !x.area.holds(r)
	if !x.pieces(r, func(c *cell, piece Rect) bool {
		found[x.relateCell(c, piece)] = true
		return !found[Crossing] && found[Inside] != found[Outside]
	}) {
		return Crossing
	}
	return Inside * Relation(bit(found[Inside]))
}

// relateCell says how r, which is in c, lies to the union of the members.
func (x *index) relateCell(c *cell, r Rect) (relation Relation) {
	if c.covered {
		return Inside
	}
	for _, e := range c.entries {
		if relation == Crossing && !x.bounds[e.member].holds(r) {
			continue
		}
		if relation = max(relation, x.relateEntry(&e, r)); relation == Inside {
			break
		}
	}
	return relation
}

// Clip implements [Shape] for the union of the members.
func (x *index) Clip(r Rect) (clip Rect, exact bool) {
	x.prepare()
	if !r.Overlaps(x.area) {
		return Point{r.West, r.South}.rect(), false
	}
	return r.within(x.area), false
}
