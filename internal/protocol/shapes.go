package protocol

import (
	"sync"

	"github.com/pyro/pyro/geom"
)

// ShapeCache keeps decoded polygons. Clients ask about the same zones again and again, and a
// polygon that is used again keeps its index. It is safe for concurrent use.
type ShapeCache struct {
	// Budget is the most bytes to keep.
	Budget int

	mu            sync.Mutex
	texts, binary map[string]geom.Shape
	size          int
}

func (c *ShapeCache) get(data []byte, isText bool) (geom.Shape, error) {
	shapes, decode := &c.binary, geom.Decode
	if isText {
		shapes, decode = &c.texts, func(text []byte) (geom.Shape, error) { return geom.Parse(text) }
	}
	c.mu.Lock()
	shape := (*shapes)[string(data)]
	c.mu.Unlock()
	if shape != nil {
		return shape, nil
	}
	shape, err := decode(data)
	if err != nil {
		return nil, err
	}
	// With its index at the finest, a polygon takes about this much.
	size := 4*len(data) + min(max(16*len(data), 64<<10), 4<<20)
	c.mu.Lock()
	defer c.mu.Unlock()
	if size <= c.Budget {
		if c.size += size; c.size > c.Budget || c.texts == nil {
			c.texts, c.binary, c.size = map[string]geom.Shape{}, map[string]geom.Shape{}, size
		}
		(*shapes)[string(data)] = shape
	}
	return shape, nil
}
