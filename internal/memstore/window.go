package memstore

import (
	"math"
	"slices"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/translator"
)

// spot is a place in steps of at most 5 m, which repeat every 150 km or more. It takes the room
// that an entry has to spare, and rules out most rows near a shape without a look at their columns.
type spot struct{ x, y uint16 }

const spotShift = 8

func spotOf(x, y uint32) spot { return spot{uint16(x >> spotShift), uint16(y >> spotShift)} }

// window is the spots that a shape may have.
type window struct{ first, size spot }

func windowOf(shape geom.Shape) window {
	if shape == nil {
		return window{size: spot{math.MaxUint16, math.MaxUint16}}
	}
	bounds, _ := shape.Clip(translator.Bounds(curve.Tile{}))
	west, south := translator.Cell(geom.Point{Lon: bounds.West, Lat: bounds.South})
	east, north := translator.Cell(geom.Point{Lon: bounds.East, Lat: bounds.North})
	steps := func(low, high uint32) uint16 { return uint16(min(high>>spotShift-low>>spotShift, math.MaxUint16)) }
	return window{spotOf(west, south), spot{steps(west, east), steps(south, north)}}
}

// keep appends the rows of the entries that are in a range and in the window.
func (w window) keep(dst []uint32, entries []entry, r translator.Range) []uint32 {
	n := len(dst)
	dst = slices.Grow(dst, len(entries))[:n+len(entries)]
	for _, e := range entries {
		dst[n] = uint32(e.row)
		n += bit(e.key-r.From < r.To-r.From) & bit(e.x-w.first.x <= w.size.x) & bit(e.y-w.first.y <= w.size.y)
	}
	return dst[:n]
}

// bit compiles to no branch.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
