package geom

import (
	"encoding/binary"
	"math"

	"github.com/pyro/pyro/fault"
)

// Decode reads what a shape's AppendBinary wrote, as a [Box], a [Circle], a *[Polygon],
// a *[Corridor] or a union of these. It checks the shape as [Prepare] does, and is safe
// for bytes from anywhere.
func Decode(data []byte) (Shape, error) {
	d := decoder{rest: data}
	shape, err := d.shape()
	if err = d.finish(err); err != nil {
		return nil, err
	}
	return shape, nil
}

// DecodeZones reads what [Zones.AppendBinary] wrote. It is safe for bytes from anywhere.
func DecodeZones(data []byte) (*Zones, error) {
	d := decoder{rest: data}
	zones, err := d.zones()
	if err = d.finish(err); err != nil {
		return nil, err
	}
	return NewZones(zones)
}

// leastShapeBytes is the size of a circle, the smallest shape.
const leastShapeBytes = 26

// decoder reads zeros past the end of its bytes, and remembers that it did.
type decoder struct {
	rest     []byte
	short    bool
	inUnion  bool
	vertices int
}

// finish gives the error of a whole reading that ended with err.
func (d *decoder) finish(err error) error {
	switch {
	case d.short:
		return fault.Invalid.Errorf("the encoded shape is cut short")
	case err == nil && len(d.rest) > 0:
		return fault.Invalid.Errorf("the encoded shape is followed by %d more bytes", len(d.rest))
	}
	return err
}

var noBytes [8]byte

// next returns n bytes. More than eight must have been vouched for by count.
func (d *decoder) next(n int) []byte {
	if len(d.rest) < n {
		d.rest, d.short = nil, true
		return noBytes[:]
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(d.next(8))) }

// count reads a number of items, which must fit in the bytes that are left.
func (d *decoder) count(leastBytesEach uint64) int {
	n := binary.LittleEndian.Uint32(d.next(4))
	if uint64(n)*leastBytesEach > uint64(len(d.rest)) {
		d.rest, d.short = nil, true
		return 0
	}
	return int(n)
}

func (d *decoder) kind() (byte, error) {
	header := d.next(2)
	if header[0] != binaryVersion {
		return 0, fault.Invalid.Errorf("the encoded shape has version %d, but this program reads version %d", header[0], binaryVersion)
	}
	return header[1], nil
}

func (d *decoder) shape() (Shape, error) {
	kind, err := d.kind()
	switch {
	case err != nil:
		return nil, err
	case kind == kindBox:
		box := Box{d.float(), d.float(), d.float(), d.float()}
		return box, box.check()
	case kind == kindCircle:
		circle := Circle{Point{d.float(), d.float()}, d.float()}
		return circle, circle.check()
	case kind == kindPolygon:
		var all rings
		if err := d.parts(&all); err != nil {
			return nil, err
		}
		return all.polygon()
	case kind == kindCorridor:
		meters, all := d.float(), rings{open: true}
		if err := d.parts(&all); err != nil {
			return nil, err
		}
		return all.corridor(meters)
	case kind == kindUnion && !d.inUnion:
		return d.union()
	}
	return nil, fault.Invalid.Errorf("the encoded shape is of the unknown kind %d", kind)
}

func (d *decoder) parts(into *rings) error {
	ahead, room := *d, 0
	for range ahead.count(4) {
		for range ahead.count(4) {
			room += len(ahead.next(16*ahead.count(16))) / 16
		}
	}
	into.vertices = make([]Point, 0, min(room, 2*MaxVertices))
	for range d.count(4) {
		for range d.count(4) {
			for range d.count(16) {
				if err := into.addVertex(Point{d.float(), d.float()}); err != nil {
					return err
				}
			}
			if err := into.endRing(); err != nil {
				return err
			}
		}
		into.endPart()
	}
	return nil
}

// member reads one of several shapes, which share the limit on vertices.
func (d *decoder) member() (Shape, error) {
	before := d.vertices
	shape, err := d.shape()
	if err != nil {
		return nil, err
	}
	if d.vertices = before + vertexCount(shape); d.vertices > MaxVertices {
		return nil, errTooManyZoneVertices
	}
	return Prepare(shape)
}

func (d *decoder) union() (_ Shape, err error) {
	d.inUnion = true
	defer func() { d.inUnion = false }()
	shapes := make([]Shape, d.count(leastShapeBytes))
	if len(shapes) == 0 {
		return nil, fault.Invalid.Errorf("the encoded union is empty")
	}
	for i := range shapes {
		if shapes[i], err = d.member(); err != nil {
			return nil, err
		}
	}
	return new(newUnion(shapes)), nil
}

func (d *decoder) zones() ([]Zone, error) {
	kind, err := d.kind()
	if err == nil && kind != kindZones {
		err = fault.Invalid.Errorf("the bytes are not encoded zones")
	}
	if err != nil {
		return nil, err
	}
	zones := make([]Zone, d.count(4+leastShapeBytes))
	for i := 0; i < len(zones) && err == nil; i++ {
		zones[i].Name = string(d.next(d.count(1)))
		zones[i].Shape, err = d.member()
	}
	return zones, err
}
