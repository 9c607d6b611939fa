package bucket

import (
	"math"
	"strconv"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/pack"
)

// gridPlaces keeps every edge, scaled to a whole number, well within what a float holds exactly.
const gridPlaces, gridScale = 12, 1e12

// Grid cuts either axis at the multiples of a decimal number of degrees.
type Grid struct {
	scaledSize int64 // in units of the last decimal place
	perDegree  float64
	sure       float64 // a value this near its cell's middle, in cells, is in it despite rounding
	// formula, if set, stands in for all of those.
	formula *Formula
}

// ParseGrid reads the size of a cell in degrees, such as "0.002".
func ParseGrid(text string) (*Grid, error) {
	size, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	g := &Grid{scaledSize: int64(math.Round(size * gridScale)), perDegree: 1 / size}
	if err != nil || !(size > 0 && size <= 360) || g.Edge(1) != size {
		return nil, fault.Invalid.Errorf("%q is not a grid size: use degrees above 0 and up to 360, "+
			"with at most %d decimal places, such as 0.002", text, gridPlaces)
	}
	g.sure = 0.5 - 360*g.perDegree*0x1p-50
	return g, nil
}

// Number sets dst[i] to the n for which Edge(n) <= degrees[i] < Edge(n+1).
func (g *Grid) Number(dst []int64, degrees []float64) {
	if f := g.formula; f != nil {
		for i, v := range degrees {
			dst[i] = int64(f.whole(v))
		}
		return
	}
	for done := 0; ; done++ {
		if done += pack.Floors(dst[done:], degrees[done:], g.perDegree, g.sure); done == len(degrees) {
			return
		}
		v := degrees[done]
		n := int64(math.Floor(v * g.perDegree))
		if v < g.Edge(n) {
			n--
		} else if v >= g.Edge(n+1) {
			n++
		}
		dst[done] = n
	}
}

// Edge returns the float nearest to number times the decimal size.
func (g *Grid) Edge(number int64) float64 {
	if g.formula != nil {
		return g.formula.edge(number)
	}
	return float64(number*g.scaledSize) / gridScale // both are exact, so only the quotient is rounded
}

// Value returns what stands for a strip in a result.
func (g *Grid) Value(number int64) float64 {
	if g.formula != nil {
		return g.formula.Value(float64(number))
	}
	return g.Edge(number)
}

// Axes implements [Lattice].
func (g *Grid) Axes() [2]Axis { return [2]Axis{g, g} }

// Join implements [Lattice].
func (*Grid) Join(dst []int64, x, y int64) { dst[0], dst[1] = x, y }

// Bounds returns the part of a cell that is on the globe.
func (g *Grid) Bounds(x, y int64) geom.Rect {
	return geom.Rect{West: max(g.Edge(x), -180), South: max(g.Edge(y), -90), East: min(g.Edge(x+1), 180), North: min(g.Edge(y+1), 90)}
}
