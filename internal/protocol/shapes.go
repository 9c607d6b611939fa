package protocol

import (
	"sync"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/geom"
)

// ShapeCache keeps decoded polygons, corridors and zones. Clients ask about the same ones again
// and again, and one that is used again keeps its index. It is safe for concurrent use.
type ShapeCache struct {
	// Budget is the most bytes to keep.
	Budget int

	mu      sync.Mutex
	decoded map[reading]map[string]any
	size    int
}

// reading is all but the bytes that decides what they decode to.
type reading struct {
	form     string
	property string
	meters   float64
}

func (c *ShapeCache) get[T any](how reading, data []byte, decode func([]byte) (T, error), maxBytes func(T) int) (T, error) {
	c.mu.Lock()
	value, found := c.decoded[how][string(data)].(T)
	c.mu.Unlock()
	if found {
		return value, nil
	}
	value, err := decode(data)
	if err != nil {
		return value, err
	}
	const entryBytes = 1 << 10
	size := entryBytes + len(how.property) + len(data) + maxBytes(value)
	c.mu.Lock()
	defer c.mu.Unlock()
	if size <= c.Budget {
		if c.size += size; c.size > c.Budget || c.decoded == nil {
			c.decoded, c.size = map[reading]map[string]any{}, size
		}
		if c.decoded[how] == nil {
			c.decoded[how] = map[string]any{}
		}
		c.decoded[how][string(data)] = value
	}
	return value, nil
}

func (c *ShapeCache) encoded(data []byte) (geom.Shape, error) {
	return c.get(reading{form: "shape"}, data, geom.Decode, geom.MaxBytes)
}

func (c *ShapeCache) polygon(text string) (geom.Shape, error) {
	parse := func(text []byte) (geom.Shape, error) { return geom.Parse(text) }
	return c.get(reading{form: "polygon"}, []byte(text), parse, geom.MaxBytes)
}

func (c *ShapeCache) corridor(in *api.Corridor) (geom.Shape, error) {
	parse := func(text []byte) (geom.Shape, error) { return geom.ParseCorridor(text, in.GetMeters()) }
	return c.get(reading{form: "line", meters: in.GetMeters()}, []byte(in.GetLine()), parse, geom.MaxBytes)
}

func (c *ShapeCache) zones(in *api.Zones) (*geom.Zones, error) {
	if encoded, ok := in.Form.(*api.Zones_Encoded); ok {
		return c.get(reading{form: "zones"}, encoded.Encoded, geom.DecodeZones, (*geom.Zones).MaxBytes)
	}
	parse := func(text []byte) (*geom.Zones, error) { return geom.ParseZones(text, in.NameProperty) }
	return c.get(reading{form: "features", property: in.NameProperty}, []byte(in.GetGeojson()), parse, (*geom.Zones).MaxBytes)
}

func encodeShape(shape geom.Shape) ([]byte, error) {
	checked, err := geom.Prepare(shape)
	if err != nil {
		return nil, err
	}
	return checked.AppendBinary(nil)
}

func fromRect(r geom.Rect) *api.Box {
	return &api.Box{West: r.West, South: r.South, East: r.East, North: r.North}
}

func toRect(b *api.Box) geom.Rect {
	return geom.Rect{West: b.GetWest(), South: b.GetSouth(), East: b.GetEast(), North: b.GetNorth()}
}

func toCircle(c *api.Circle) geom.Circle {
	return geom.Circle{Center: geom.Point{Lon: c.GetLon(), Lat: c.GetLat()}, Meters: c.GetMeters()}
}
