// Package curve numbers the cells of a square grid, so that a store sorted by that
// number keeps most neighbouring places close together. On a grid of 4 by 4, north up:
//
//	   Moore         Hilbert           Z            Strip
//	6  7  8  9     5  6  9 10    10 11 14 15    12 13 14 15
//	5  4 11 10     4  7  8 11     8  9 12 13     8  9 10 11
//	2  3 12 13     3  2 13 12     2  3  6  7     4  5  6  7
//	1  0 15 14     0  1 14 15     0  1  4  5     0  1  2  3
//
// Moore and Hilbert always step to a cell next door, and Moore ends beside its start.
// Under all but Strip, each tile of the quad-tree is one unbroken range of positions.
package curve

import (
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
)

// Bits is the depth of the quad-tree. A position takes twice as many bits,
// so the end of a half-open range never overflows.
const Bits = 31

// Curve is a way to number cells. Its numbers are stored in files.
type Curve uint8

// The curves. Strip goes row by row, and is there to compare the others with.
const (
	Moore Curve = iota
	Hilbert
	Z
	Strip
)

var names = []string{"moore", "hilbert", "z", "strip"}

// String returns the curve's name, in lower case.
func (c Curve) String() string {
	if c > Strip {
		return "unknown"
	}
	return names[c]
}

// MarshalText returns the curve's name.
func (c Curve) MarshalText() ([]byte, error) {
	if c > Strip {
		return nil, fault.Invalid.Errorf("unknown curve number %d", uint8(c))
	}
	return []byte(names[c]), nil
}

// UnmarshalText reads a curve's name, in any letter case.
func (c *Curve) UnmarshalText(name []byte) error {
	i := slices.Index(names, strings.ToLower(string(name)))
	if i < 0 {
		return fault.Invalid.Errorf("unknown curve %q: use one of %s", name, strings.Join(names, ", "))
	}
	*c = Curve(i)
	return nil
}

// Tile is a node of the quad-tree. Level 0 is the whole grid and level [Bits] is one cell.
// X counts eastwards and Y northwards; both are below 1<<Level.
type Tile struct {
	Level uint8
	X, Y  uint32
}

// Children returns the four quarters of a tile whose level is below [Bits].
func (t Tile) Children() [4]Tile {
	level, x, y := t.Level+1, 2*t.X, 2*t.Y
	return [4]Tile{{level, x, y}, {level, x + 1, y}, {level, x, y + 1}, {level, x + 1, y + 1}}
}

// Cells returns the number of full-depth cells in the tile.
func (t Tile) Cells() uint64 { return 1 << (2 * (Bits - t.Level)) }

// Position returns the number of the full-depth cell at x and y, which are below 1<<Bits.
func (c Curve) Position(x, y uint32) uint64 {
	switch c {
	case Moore:
		return moore(x, y)
	case Hilbert:
		return hilbert(x, y)
	case Z:
		return spread(y)<<1 | spread(x)
	default:
		return uint64(y)<<Bits | uint64(x)
	}
}

// Span returns the smallest half-open range of positions that holds all cells of the tile.
// Only under Strip does it hold other cells too.
func (c Curve) Span(t Tile) (from, to uint64) {
	below := Bits - t.Level
	corner := c.Position(t.X<<below, t.Y<<below)
	if c == Strip {
		return corner, c.Position((t.X+1)<<below-1, (t.Y+1)<<below-1) + 1
	}
	from = corner &^ (t.Cells() - 1)
	return from, from + t.Cells()
}

// spread moves bit i of v to bit 2i.
func spread(v uint32) uint64 {
	w := uint64(v)
	w = (w | w<<16) & 0x0000ffff0000ffff
	w = (w | w<<8) & 0x00ff00ff00ff00ff
	w = (w | w<<4) & 0x0f0f0f0f0f0f0f0f
	w = (w | w<<2) & 0x3333333333333333
	return (w | w<<1) & 0x5555555555555555
}
