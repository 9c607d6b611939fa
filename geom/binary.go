package geom

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pyro/pyro/fault"
)

// The binary form is little-endian: a version byte, a kind byte, and then
//
//	box      west, south, east, north as float64
//	circle   lon, lat, metres as float64
//	polygon  uint32 parts; for each, uint32 rings; for each, uint32 vertices; for each, lon and lat
const binaryVersion = 1

const (
	kindBox = iota + 1
	kindCircle
	kindPolygon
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
	dst = slices.Grow(dst, 6+4*len(p.partEnds)+4*len(p.ringEnds)+16*len(p.vertices))
	dst = appendCount(append(dst, binaryVersion, kindPolygon), len(p.partEnds))
	for part := range p.partEnds {
		from, to := extent(p.partEnds, part)
		dst = appendCount(dst, to-from)
		for i := from; i < to; i++ {
			dst = appendCount(dst, len(p.ring(i)))
			for _, v := range p.ring(i) {
				dst = appendFloats(dst, v.Lon, v.Lat)
			}
		}
	}
	return dst, nil
}

func appendCount(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(n)) }

func appendFloats(dst []byte, values ...float64) []byte {
	for _, v := range values {
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
	}
	return dst
}

// Decode reads what a shape's AppendBinary wrote, as a [Box], a [Circle] or a *[Polygon].
// It checks the shape as [Prepare] does, and is safe for bytes from anywhere.
func Decode(data []byte) (Shape, error) {
	if len(data) < 2 {
		return nil, errCutShort
	}
	if data[0] != binaryVersion {
		return nil, fault.Invalid.Errorf("the encoded shape has version %d, but this program reads version %d", data[0], binaryVersion)
	}
	var shape Shape
	var err error
	d := decoder{rest: data[2:]}
	switch data[1] {
	case kindBox:
		box := Box{d.float(), d.float(), d.float(), d.float()}
		shape, err = box, box.check()
	case kindCircle:
		circle := Circle{Point{d.float(), d.float()}, d.float()}
		shape, err = circle, circle.check()
	case kindPolygon:
		shape, err = d.polygon()
	default:
		err = fault.Invalid.Errorf("the encoded shape is of the unknown kind %d", data[1])
	}
	switch {
	case d.short:
		return nil, errCutShort
	case err != nil:
		return nil, err
	case len(d.rest) > 0:
		return nil, fault.Invalid.Errorf("the encoded shape is followed by %d more bytes", len(d.rest))
	}
	return shape, nil
}

var errCutShort = fault.Invalid.Errorf("the encoded shape is cut short")

// decoder reads zeros past the end of its bytes, and remembers that it did.
type decoder struct {
	rest  []byte
	short bool
}

func (d *decoder) float() float64 {
	if len(d.rest) < 8 {
		d.short = true
		return 0
	}
	raw := binary.LittleEndian.Uint64(d.rest)
	d.rest = d.rest[8:]
	return math.Float64frombits(raw)
}

// count reads a number of items, which must fit in the bytes that are left.
func (d *decoder) count(leastBytesEach uint64) int {
	if len(d.rest) >= 4 {
		n := binary.LittleEndian.Uint32(d.rest)
		if d.rest = d.rest[4:]; uint64(n)*leastBytesEach <= uint64(len(d.rest)) {
			return int(n)
		}
	}
	d.rest, d.short = nil, true
	return 0
}

func (d *decoder) polygon() (*Polygon, error) {
	all := rings{vertices: make([]Point, 0, min(len(d.rest)/16, MaxVertices))}
	for range d.count(4) {
		for range d.count(4) {
			for range d.count(16) {
				if err := all.addVertex(Point{d.float(), d.float()}); err != nil {
					return nil, err
				}
			}
			if err := all.endRing(); err != nil {
				return nil, err
			}
		}
		all.endPart()
	}
	return all.polygon()
}
