package translator

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
)

// Span is the positions on Moore's curve from From up to, but not including, To. A shard has one.
// It is also the shape of the points that have such a key.
type Span struct{ From, To uint64 }

// Everywhere is the span of all keys.
var Everywhere = Span{0, 1 << (2 * curve.Bits)}

// ShardKey returns the key that decides which span has a point.
func ShardKey(p geom.Point) uint64 { return Key(curve.Moore, p) }

// Spans returns sorted spans that hold the key of every point of a shape, which may be nil for anywhere.
func Spans(shape geom.Shape) []Span {
	if shape == nil {
		return []Span{Everywhere}
	}
	const most = 16
	var buffer [4 * most]Range
	ranges := Cover(buffer[:0], curve.Moore, shape, most)
	spans := make([]Span, len(ranges))
	for i, r := range ranges {
		spans[i] = Span{r.From, r.To}
	}
	return spans
}

// Tiles returns the fewest tiles that make up the span, in no order.
func (s Span) Tiles() (tiles []curve.Tile) {
	for open := []curve.Tile{{}}; len(open) > 0; open = open[1:] {
		if from, to := curve.Moore.Span(open[0]); s.From <= from && to <= s.To {
			tiles = append(tiles, open[0])
		} else if s.Overlaps(Span{from, to}) {
			children := open[0].Children()
			open = append(open, children[:]...)
		}
	}
	return tiles
}

// KeyBetween returns a key above low and up to high: the edge of the largest tile, which the fewest shapes cross.
func KeyBetween(low, high uint64) uint64 { return high &^ (1<<(bits.Len64(low^high)-1) - 1) }

// Cuts sorts some keys, and returns those at which to cut them into about equal parts. Equal keys stay together.
func Cuts(keys []uint64, parts int) (cuts []uint64) {
	slices.Sort(keys)
	for i := 1; i < parts && len(keys) > 0; i++ {
		if first, _ := slices.BinarySearch(keys, keys[i*len(keys)/parts]); first > 0 {
			cuts = append(cuts, KeyBetween(keys[first-1], keys[first]))
		}
	}
	return slices.Compact(cuts)
}

// Has reports whether a key is in the span.
func (s Span) Has(key uint64) bool { return s.From <= key && key < s.To }

// Overlaps reports whether two spans share a key.
func (s Span) Overlaps(o Span) bool { return s.From < o.To && o.From < s.To }

// Contains implements geom.Shape.
func (s Span) Contains(p geom.Point) bool { return s.Has(ShardKey(p)) }

// Relate implements geom.Shape, by the smallest tile that holds r.
func (s Span) Relate(r geom.Rect) geom.Relation {
	west, south := Cell(geom.Point{Lon: max(r.West, -180), Lat: max(r.South, -90)})
	east, north := Cell(geom.Point{Lon: r.East, Lat: r.North})
	below := bits.Len32((west ^ east) | (south ^ north))
	from, to := curve.Moore.Span(curve.Tile{Level: uint8(curve.Bits - below), X: west >> below, Y: south >> below})
	switch {
	case !s.Overlaps(Span{from, to}):
		return geom.Outside
	case s.From <= from && to <= s.To:
		return geom.Inside
	}
	return geom.Crossing
}

// Clip implements geom.Shape.
func (s Span) Clip(r geom.Rect) (geom.Rect, bool) { return r, s.Relate(r) == geom.Inside }

// Filter implements geom.Shape.
func (s Span) Filter(lon, lat []float64, rows []uint16) []uint16 {
	kept := rows[:0]
	for i, row := range rows {
		if s.Contains(geom.Point{Lon: lon[i], Lat: lat[i]}) {
			kept = append(kept, row)
		}
	}
	return kept
}

// AppendBinary fails, since no query has a span for its shape.
func (Span) AppendBinary([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
