package geom

// member is what an index needs of a shape.
type member interface {
	Contains(Point) bool
	Relate(Rect) Relation
	Clip(Rect) (clip Rect, exact bool)
}

// entry is a member that reaches a cell.
type entry struct {
	member uint32
	sure   bool  // the member contains the whole cell
	shore  shore // if the member is a polygon
}

const entryBytes = 16

// relateEntry says how r, which is in the entry's cell, lies to its member.
func (x *index) relateEntry(e *entry, r Rect) Relation {
	switch bounds := &x.bounds[e.member]; {
	case e.sure:
		return Inside
	case e.shore.edges > 0:
		return e.shore.relate(x.members[e.member].(*Polygon), r, nil)
	case !bounds.Overlaps(r):
		return Outside
	case r.West < bounds.West && bounds.East < r.East && r.South < bounds.South && bounds.North < r.North:
		return Crossing
	}
	return x.members[e.member].Relate(r)
}

// narrowed returns the entry for a smaller cell, r, that is not outside its member.
func (x *index) narrowed(e entry, r Rect, relation Relation) entry {
	if e.sure = relation == Inside; e.sure || e.shore.edges > 0 || r.holds(x.bounds[e.member]) {
		return e
	}
	if polygon, ok := x.members[e.member].(*Polygon); ok {
		// Rounding lets the cells within this one reach a little beyond it.
		e.shore = polygon.shoreIn(r.padded(roundingSlack, roundingSlack))
	}
	return e
}

// test reports whether the entry's member contains p, which is in its cell.
func (x *index) test(e *entry, p Point) bool {
	polygon, ok := x.members[e.member].(*Polygon)
	switch {
	case !ok:
		return x.members[e.member].Contains(p)
	case e.shore.edges > 0:
		return e.shore.relate(polygon, p.rect(), &probe{Point: p}) == Inside
	}
	relation, _ := polygon.test(p) // Contains would build a second index
	return relation == Inside
}
