// Package translator turns places into row keys, and shapes into ranges of them.
//
// The globe is cut into 2³¹ by 2³¹ cells, each under 2 cm wide, and a curve numbers them.
// A row's [Key] is the number of its cell. Each tile of the quad-tree over those cells is
// one range of keys, so the tiles that a shape touches are the ranges to read:
//
//	6  7  8  9
//	5 [4 11]10     the box in brackets becomes
//	2 [3 12]13     the ranges [3,5) and [11,13)
//	1  0 15 14
//
// Ranges may hold points that are not in the shape, but never leave one out.
package translator

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
)

const (
	cellsPerAxis = 1 << curve.Bits
	// cellSlack, in degrees, is more than Cell can lose to rounding.
	cellSlack = 1e-12
	// maxCoverTiles bounds the work of a cover, however many ranges it may have.
	maxCoverTiles = 1 << 16
	// stackTiles is the room that a cover of up to 16 ranges needs.
	stackTiles = 64
)

// Cell returns the full-depth cell of a point on the globe. It never decreases as a
// coordinate grows. Longitude 180 and latitude 90 are in the last cell.
func Cell(p geom.Point) (x, y uint32) {
	// The conversions keep a compiler from fusing the sums with a product of the caller's.
	return min(uint32((float64(p.Lon)+180)*(cellsPerAxis/360.0)), cellsPerAxis-1),
		min(uint32((float64(p.Lat)+90)*(cellsPerAxis/180.0)), cellsPerAxis-1)
}

// Key returns the position of a point's cell along a curve.
func Key(c curve.Curve, p geom.Point) uint64 { return c.Position(Cell(p)) }

// Bounds returns a rectangle that holds every point whose cell is in the tile.
func Bounds(t curve.Tile) geom.Rect {
	height := float64(int64(1)<<(curve.Bits-t.Level)) * (180.0 / cellsPerAxis)
	west, east := tileSides(t.X, 2*height, 180)
	south, north := tileSides(t.Y, height, 90)
	return geom.Rect{West: west, South: south, East: east, North: north}
}

func tileSides(index uint32, size, limit float64) (low, high float64) {
	low = float64(index)*size - limit
	high = low + size
	if low > -limit {
		low -= cellSlack
	}
	if high < limit {
		high += cellSlack
	}
	return low, high
}

// Range is the keys from From up to, but not including, To.
type Range struct {
	From, To uint64
	// Inside says that the shape contains every point with such a key.
	Inside bool
}

// Cover appends to dst sorted, disjoint ranges that hold the key of every point of the shape.
// It adds at most maxRanges, or one if that is less; more ranges fit the shape more closely.
// Up to 16 ranges it allocates nothing, if dst has room for four times as many.
func Cover(dst []Range, c curve.Curve, shape geom.Shape, maxRanges int) []Range {
	maxRanges = min(max(maxRanges, 1), maxCoverTiles)
	var buffers [2][stackTiles]curve.Tile
	tiles, crossing := startTiles(buffers[0][:0], shape), buffers[1][:0]
	start := len(dst)
	for {
		for _, t := range tiles {
			switch shape.Relate(Bounds(t)) {
			case geom.Inside:
				dst = append(dst, tileRange(c, t, true))
			case geom.Crossing:
				crossing = append(crossing, t)
			case geom.Outside:
			}
		}
		if len(crossing) == 0 || crossing[0].Level == curve.Bits || len(dst)-start+len(crossing) > maxRanges {
			break
		}
		tiles = tiles[:0]
		for _, t := range crossing {
			children := t.Children()
			tiles = append(tiles, children[:]...)
		}
		crossing = crossing[:0]
	}
	for _, t := range crossing {
		dst = append(dst, tileRange(c, t, false))
	}
	return dst[:start+len(bridgeGaps(joinRanges(dst[start:]), maxRanges))]
}

// startTiles appends up to four tiles of one level that hold the shape and are about its
// size. That spares a small shape the long way down from the root.
func startTiles(dst []curve.Tile, shape geom.Shape) []curve.Tile {
	bounds, _ := shape.Clip(Bounds(curve.Tile{}))
	west, south := Cell(geom.Point{Lon: bounds.West, Lat: bounds.South})
	east, north := Cell(geom.Point{Lon: bounds.East, Lat: bounds.North})
	below := min(bits.Len32(max(east-west, north-south)), curve.Bits)
	for y := south >> below; y <= north>>below; y++ {
		for x := west >> below; x <= east>>below; x++ {
			dst = append(dst, curve.Tile{Level: uint8(curve.Bits - below), X: x, Y: y})
		}
	}
	return dst
}

func tileRange(c curve.Curve, t curve.Tile, inside bool) Range {
	from, to := c.Span(t)
	return Range{from, to, inside && to-from == t.Cells()} // a strip's span holds other tiles too
}

// joinRanges sorts ranges and joins those that overlap, or that meet and are of one kind.
func joinRanges(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	return mergeWhere(ranges, func(last, next Range) bool {
		return next.From < last.To || next.From == last.To && next.Inside == last.Inside
	})
}

// bridgeGaps joins sorted, disjoint ranges across the narrowest gaps until at most limit are left.
func bridgeGaps(ranges []Range, limit int) []Range {
	excess := len(ranges) - limit
	if excess <= 0 {
		return ranges
	}
	gaps := make([]uint64, 0, stackTiles)
	for i, r := range ranges[1:] {
		gaps = append(gaps, r.From-ranges[i].To)
	}
	slices.Sort(gaps)
	widest := gaps[excess-1]
	ties := excess - slices.Index(gaps, widest)
	return mergeWhere(ranges, func(last, next Range) bool {
		gap := next.From - last.To
		if gap == widest {
			ties--
			return ties >= 0
		}
		return gap < widest
	})
}

// mergeWhere merges each range into the one before it where merge says so, in place.
func mergeWhere(ranges []Range, merge func(last, next Range) bool) []Range {
	merged := ranges[:min(1, len(ranges))]
	for _, next := range ranges[len(merged):] {
		if last := &merged[len(merged)-1]; merge(*last, next) {
			last.Inside = last.Inside && next.Inside && next.From <= last.To
			last.To = max(last.To, next.To)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}
