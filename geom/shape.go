// Package geom holds the shapes that a query can ask about: boxes, circles, polygons,
// corridors along lines, and lists of named zones made of these.
//
// Coordinates are WGS 84 degrees. Boundaries are inside, and longitudes 180 and -180
// are one meridian. A shape answers two questions: roughly how it lies to a rectangle,
// which lets a search skip or accept whole tiles, and exactly whether it holds a point.
package geom

// Point is a position in degrees.
type Point struct{ Lon, Lat float64 }

// Rect is a closed rectangle of coordinates that never wraps: West <= East.
// It bounds stored points. To ask about an area, use a [Box].
type Rect struct{ West, South, East, North float64 }

// Relation says how a rectangle lies to a shape.
type Relation uint8

// Outside and Inside are promises about every point of the rectangle. Crossing promises nothing.
const (
	Outside Relation = iota
	Crossing
	Inside
)

// Shape is an area of the globe. Shapes are immutable and safe for concurrent use;
// one that is used again keeps the index that it has built.
type Shape interface {
	// Contains reports whether the point is in the shape or on its boundary.
	Contains(Point) bool
	// Relate says how r lies to the shape. It may answer Crossing when in doubt.
	Relate(r Rect) Relation
	// Clip returns a rectangle that holds every point of r that the shape contains.
	// If exact, the shape also contains every point of r that is in that rectangle.
	Clip(r Rect) (clip Rect, exact bool)
	// Filter keeps rows[i] where the shape contains (lon[i], lat[i]).
	// It works in place and returns the shortened rows.
	Filter(lon, lat []float64, rows []uint16) []uint16
	// AppendBinary appends a form of the shape that Decode reads.
	AppendBinary([]byte) ([]byte, error)
}

// Has reports whether p is in r or on its edge.
func (r Rect) Has(p Point) bool {
	return r.West <= p.Lon && p.Lon <= r.East && r.South <= p.Lat && p.Lat <= r.North
}

// Overlaps reports whether r and o share a point.
func (r Rect) Overlaps(o Rect) bool {
	return r.West <= o.East && o.West <= r.East && r.South <= o.North && o.South <= r.North
}

// Union returns the smallest rectangle that holds r and o.
func (r Rect) Union(o Rect) Rect {
	return Rect{min(r.West, o.West), min(r.South, o.South), max(r.East, o.East), max(r.North, o.North)}
}
