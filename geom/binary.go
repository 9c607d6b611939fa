package geom

import (
	"encoding/binary"
	"math"
	"slices"
)

// The binary form is little-endian: a version byte, a kind byte, and then
//
//	box      west, south, east, north as float64
//	circle   lon, lat, metres as float64
//	polygon  uint32 parts; for each, uint32 rings; for each, uint32 vertices; for each, lon and lat
//	corridor metres as float64; then its lines, as the rings of a polygon
//	union    uint32 shapes; for each, its binary form, which is not a union
//	zones    uint32 zones; for each, uint32 bytes of its name, the name, and its shape's binary form
const binaryVersion = 1

const (
	kindBox = iota + 1
	kindCircle
	kindPolygon
	kindCorridor
	kindUnion
	kindZones
)

// AppendBinary implements [Shape].
func (b Box) AppendBinary(dst []byte) ([]byte, error) {
	return appendFloats(append(dst, binaryVersion, kindBox), b.West, b.South, b.East, b.North), nil
}

// AppendBinary implements [Shape].
func (c Circle) AppendBinary(dst []byte) ([]byte, error) {
	return appendFloats(append(dst, binaryVersion, kindCircle), c.Center.Lon, c.Center.Lat, c.Meters), nil
}

// AppendBinary implements [Shape].
func (p *Polygon) AppendBinary(dst []byte) ([]byte, error) {
	return p.appendParts(append(dst, binaryVersion, kindPolygon)), nil
}

// AppendBinary implements [Shape].
func (c *Corridor) AppendBinary(dst []byte) ([]byte, error) {
	return c.lines.appendParts(appendFloats(append(dst, binaryVersion, kindCorridor), c.meters)), nil
}

// AppendBinary implements [Shape].
func (u *union) AppendBinary(dst []byte) (_ []byte, err error) {
	shapes := flatten(nil, u.shapes)
	dst = appendCount(append(dst, binaryVersion, kindUnion), len(shapes))
	for i := 0; i < len(shapes) && err == nil; i++ {
		dst, err = shapes[i].AppendBinary(dst)
	}
	return dst, err
}

// AppendBinary appends a form of the zones that [DecodeZones] reads.
func (z *Zones) AppendBinary(dst []byte) (_ []byte, err error) {
	dst = slices.Grow(dst, 16*vertexCount(&z.all)+64*z.Len())
	dst = appendCount(append(dst, binaryVersion, kindZones), z.Len())
	for i := 0; i < z.Len() && err == nil; i++ {
		dst, err = z.Shape(i).AppendBinary(append(appendCount(dst, len(z.names[i])), z.names[i]...))
	}
	return dst, err
}

func (s *rings) appendParts(dst []byte) []byte {
	dst = slices.Grow(dst, 4+4*len(s.partEnds)+4*len(s.ringEnds)+16*len(s.vertices))
	dst = appendCount(dst, len(s.partEnds))
	for part := range s.partEnds {
		from, to := extent(s.partEnds, part)
		dst = appendCount(dst, to-from)
		for i := from; i < to; i++ {
			dst = appendCount(dst, len(s.ring(i)))
			for _, v := range s.ring(i) {
				dst = appendFloats(dst, v.Lon, v.Lat)
			}
		}
	}
	return dst
}

func appendCount(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(n)) }

func appendFloats(dst []byte, values ...float64) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
	}
	return dst
}
