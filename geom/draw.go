package geom

import (
	"encoding/json/jsontext"
	"math"
	"slices"

	"github.com/golang/geo/r3"
)

// AppendGeoJSON appends a zone's geometry, a Polygon or a MultiPolygon. Polygons come out as they
// were given. Circles and corridors are approximated, a corridor by parts that overlap, and
// where they cross longitude 180 they go on counting.
func (z *Zones) AppendGeoJSON(dst []byte, zone int) []byte {
	var d drawing
	if d.shape(z.Shape(zone)); len(d) == 1 {
		return append(appendRings(append(dst, `{"type":"Polygon","coordinates":`...), d[0]), '}')
	}
	return append(appendList(append(dst, `{"type":"MultiPolygon","coordinates":`...), d, appendRings), '}')
}

func appendList[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	dst = append(dst, '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}

func appendRings(dst []byte, part [][]Point) []byte {
	return appendList(dst, part, func(dst []byte, ring []Point) []byte { return appendList(dst, ring, appendPosition) })
}

func appendPosition(dst []byte, p Point) []byte {
	dst = jsontext.AppendFloat(append(dst, '['), p.Lon, 64)
	return append(jsontext.AppendFloat(append(dst, ','), p.Lat, 64), ']')
}

// drawing is a list of parts, each a list of closed rings.
type drawing [][][]Point

func (d *drawing) ring(ring ...Point) { *d = append(*d, [][]Point{append(ring, ring[0])}) }

func (d *drawing) shape(shape Shape) {
	switch s := shape.(type) {
	case Box:
		d.box(s)
	case *disc:
		d.circle(s.Center, s.Meters/EarthRadius, 64)
	case *Polygon:
		for part := range s.partEnds {
			var rings [][]Point
			for i, end := extent(s.partEnds, part); i < end; i++ {
				rings = append(rings, s.ring(i))
			}
			*d = append(*d, rings)
		}
	case *Corridor:
		var drawn r3.Vector
		for _, m := range s.members {
			knots, angle := m.(*strip).knots, s.meters/EarthRadius
			if knots[0].at != drawn {
				d.circle(pointOf(knots[0].at), angle, jointSides)
			}
			d.stretch(knots, angle)
			drawn = knots[len(knots)-1].at
		}
	case *union:
		for _, part := range s.shapes {
			d.shape(part)
		}
	}
}

func (d *drawing) box(b Box) {
	south, north := max(b.South, -90), min(b.North, 90)
	add := func(west, east float64) {
		d.ring(Point{west, south}, Point{east, south}, Point{east, north}, Point{west, north})
	}
	switch {
	case b.West <= b.East:
		add(b.West, b.East)
	case b.East == -180:
		add(b.West, 180)
	case b.West == 180:
		add(-180, b.East)
	default:
		add(b.West, 180)
		add(-180, b.East)
	}
}

// circle goes by how wide it is at each latitude, which also suits one that holds a pole.
func (d *drawing) circle(center Point, angle float64, sides int) {
	radius := angle / radiansPerDegree
	if radius >= 180 {
		d.box(World)
		return
	}
	overPole := func(lat float64) float64 { return min(max(lat, -180-lat), 180-lat) }
	south, north := center.Lat-radius, center.Lat+radius
	low, high := ordered(overPole(south), overPole(north))
	var half []Point // of the ring, with longitudes from the centre's
	if south < -90 {
		half = append(half, Point{180, -90})
	}
	half = append(half, Point{180 * float64(bit(south < -90)), low})
	for i := 1; i < sides/2 && low < high; i++ {
		lat := low + (high-low)*haversine(360*float64(i)/float64(sides))
		share := (haversine(radius) - haversine(lat-center.Lat)) / max(cosLat(lat)*cosLat(center.Lat), 1e-300)
		half = append(half, Point{2 * math.Asin(math.Sqrt(min(max(share, 0), 1))) / radiansPerDegree, lat})
	}
	half = append(half, Point{180 * float64(bit(north > 90)), high})
	if north > 90 {
		half = append(half, Point{180, 90})
	}
	ring := make([]Point, 0, 2*len(half)+1)
	for _, p := range half {
		ring = append(ring, Point{center.Lon + p.Lon, p.Lat})
	}
	for i, p := range slices.Backward(half) {
		if p.Lon != 0 || 0 < i && i < len(half)-1 || len(half) == 2 {
			ring = append(ring, Point{center.Lon - p.Lon, p.Lat})
		}
	}
	d.ring(ring...)
}

const jointSides = 24

// stretch draws a corridor from after its first vertex, passing over those that hardly matter.
func (d *drawing) stretch(knots []knot, angle float64) {
	if half := len(knots) / 2; len(knots) > 2 && knots[half].stray > min(angle, 1)/32 {
		d.stretch(knots[:half+1], angle)
		d.stretch(knots[half:], angle)
	} else if a, b := knots[0].at, knots[len(knots)-1].at; a != b {
		d.arc(a, b, angle)
	}
}

// arc halves an arc until it is nearly straight on the map, or lost among the circles at its ends.
func (d *drawing) arc(a, b r3.Vector, angle float64) {
	length, fromAxis := a.Distance(b), math.Hypot(a.X, a.Y)
	switch {
	case length <= max(min(angle, 1)/2, 1e-9):
	case length <= fromAxis/8 && length*length <= max(angle, 1e-7)*fromAxis/4:
		side, lon := arcNormal(a, b).Normalize().Mul(math.Tan(angle)), pointOf(a).Lon
		corner := func(v r3.Vector) Point {
			p := pointOf(v)
			return Point{lon + math.Remainder(p.Lon-lon, 360), p.Lat}
		}
		d.ring(corner(a.Sub(side)), corner(b.Sub(side)), corner(b.Add(side)), corner(a.Add(side)))
	default:
		middle := a.Add(b).Normalize()
		d.arc(a, middle, angle)
		d.arc(middle, b, angle)
		return
	}
	d.circle(pointOf(b), angle, jointSides)
}
