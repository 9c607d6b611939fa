package geom

import "slices"

// union holds the points that are in any of its shapes, which are prepared.
type union struct {
	shapes []Shape
	*index
}

func newUnion(shapes []Shape) union {
	members, vertices := make([]member, len(shapes)), 0
	for i, shape := range shapes {
		members[i], vertices = shape, vertices+vertexCount(shape)
	}
	return union{shapes, newIndex(members, min(max(256*vertices+16384*len(shapes), 1<<20), 64<<20))}
}

// merge returns the union of prepared shapes, as a polygon if they all are.
func merge(shapes []Shape) Shape {
	if len(shapes) == 1 {
		return shapes[0]
	}
	var all rings
	for _, shape := range shapes {
		polygon, ok := shape.(*Polygon)
		if !ok {
			return new(newUnion(flatten(nil, shapes)))
		}
		all.addParts(&polygon.rings)
	}
	return newPolygon(all)
}

// flatten appends shapes, with each union replaced by what it is made of.
func flatten(dst, shapes []Shape) []Shape {
	dst = slices.Grow(dst, len(shapes))
	for _, shape := range shapes {
		if u, ok := shape.(*union); ok {
			dst = flatten(dst, u.shapes)
		} else {
			dst = append(dst, shape)
		}
	}
	return dst
}

// vertexCount returns what a prepared shape counts towards [MaxVertices].
func vertexCount(shape Shape) (count int) {
	switch s := shape.(type) {
	case *Polygon:
		return s.count()
	case *Corridor:
		return s.lines.count()
	case *union:
		for _, part := range s.shapes {
			count += vertexCount(part)
		}
		return count
	}
	return 1
}

// MaxBytes estimates the memory that a prepared shape takes once its index has grown to its limit.
func MaxBytes(shape Shape) int {
	switch s := shape.(type) {
	case *Polygon:
		return s.bytes() + finestCells(len(s.vertices))
	case *Corridor:
		return s.lines.bytes() + s.budget
	case *union:
		total := s.budget
		for _, part := range s.shapes {
			if polygon, ok := part.(*Polygon); ok {
				total += polygon.bytes()
			} else {
				total += MaxBytes(part)
			}
		}
		return total
	}
	return 256
}
