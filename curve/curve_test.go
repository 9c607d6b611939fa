package curve

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
)

var allCurves = []Curve{Moore, Hilbert, Z, Strip}

// rank returns a tile's number among those of its level.
func rank(c Curve, t Tile) uint64 {
	from, _ := c.Span(t)
	if c == Strip {
		below := Bits - t.Level
		return from>>(Bits+below)<<t.Level | from&(1<<Bits-1)>>below
	}
	return from / t.Cells()
}

func randomTile(rng *rand.Rand) Tile {
	level := uint8(rng.IntN(Bits + 1))
	return Tile{level, rng.Uint32N(1 << level), rng.Uint32N(1 << level)}
}

// Stored files depend on these numbers.
func TestNumbering(t *testing.T) {
	want := map[Curve]string{
		Moore:   "6 7 8 9 5 4 11 10 2 3 12 13 1 0 15 14",
		Hilbert: "5 6 9 10 4 7 8 11 3 2 13 12 0 1 14 15",
		Z:       "10 11 14 15 8 9 12 13 2 3 6 7 0 1 4 5",
		Strip:   "12 13 14 15 8 9 10 11 4 5 6 7 0 1 2 3",
	}
	for _, c := range allCurves {
		var got []string
		for i := range uint32(16) {
			got = append(got, fmt.Sprint(rank(c, Tile{2, i % 4, 3 - i/4})))
		}
		if strings.Join(got, " ") != want[c] {
			t.Errorf("%s numbers the grid %v, want %s", c, got, want[c])
		}
	}
}

func TestEveryTileHasItsOwnNumber(t *testing.T) {
	const level = 7
	for _, c := range allCurves {
		seen := make([]bool, 1<<(2*level))
		for i := range uint32(len(seen)) {
			tile := Tile{level, i >> level, i % (1 << level)}
			if seen[rank(c, tile)] {
				t.Fatalf("%s: %v repeats the number %d", c, tile, rank(c, tile))
			}
			seen[rank(c, tile)] = true
		}
	}
}

func TestNextTileIsNextDoor(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, c := range []Curve{Moore, Hilbert} {
		for range 50_000 {
			tile := randomTile(rng)
			count := uint64(1) << (2 * tile.Level)
			next := rank(c, tile) + 1
			if next == count && (c == Hilbert || tile.Level == 0) {
				continue
			}
			if !hasNeighbour(c, tile, next%count) {
				t.Fatalf("%s: the tile after %v is not beside it", c, tile)
			}
		}
	}
}

func hasNeighbour(c Curve, t Tile, wantRank uint64) bool {
	for _, n := range []Tile{{t.Level, t.X + 1, t.Y}, {t.Level, t.X - 1, t.Y}, {t.Level, t.X, t.Y + 1}, {t.Level, t.X, t.Y - 1}} {
		if max(n.X, n.Y) < 1<<t.Level && rank(c, n) == wantRank {
			return true
		}
	}
	return false
}

func TestMooreClosesItsLoop(t *testing.T) {
	const middle = 1 << (Bits - 1)
	if first, last := Moore.Position(middle-1, 0), Moore.Position(middle, 0); first != 0 || last != 1<<(2*Bits)-1 {
		t.Errorf("the cells beside the middle have the numbers %d and %d, want the first and the last", first, last)
	}
}

func TestSpansNest(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, c := range allCurves {
		for range 20_000 {
			tile := randomTile(rng)
			from, to := c.Span(tile)
			below := Bits - tile.Level
			if p := c.Position(tile.X<<below|rng.Uint32N(1<<below), tile.Y<<below|rng.Uint32N(1<<below)); p < from || p >= to {
				t.Fatalf("%s: a cell of %v is at %d, outside [%d,%d)", c, tile, p, from, to)
			}
			if tile.Level == Bits {
				continue
			}
			low, high, starts := to, from, map[uint64]bool{}
			for _, child := range tile.Children() {
				childFrom, childTo := c.Span(child)
				low, high, starts[childFrom] = min(low, childFrom), max(high, childTo), true
			}
			if low != from || high != to || len(starts) != 4 {
				t.Fatalf("%s: the children of %v do not share out [%d,%d)", c, tile, from, to)
			}
		}
	}
}

func TestNames(t *testing.T) {
	for _, c := range allCurves {
		name, err := c.MarshalText()
		var back Curve
		if err != nil || back.UnmarshalText([]byte(strings.ToUpper(string(name)))) != nil || back != c {
			t.Errorf("%s came back as %s (%v)", c, back, err)
		}
	}
	if err := new(Curve).UnmarshalText([]byte("peano")); !errors.Is(err, fault.Invalid) {
		t.Errorf("an unknown name gave %v", err)
	}
	if _, err := Curve(9).MarshalText(); !errors.Is(err, fault.Invalid) {
		t.Errorf("an unknown number gave %v", err)
	}
}

func BenchmarkPosition(b *testing.B) {
	for _, c := range allCurves {
		b.Run(c.String(), func(b *testing.B) {
			for x := uint32(0); b.Loop(); x += 0x9e3779b9 {
				c.Position(x>>1, x*31>>1)
			}
		})
	}
}
