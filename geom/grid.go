package geom

import (
	"sync"
	"sync/atomic"
)

// A polygon's finest grid has at most this many cells, of one byte each.
const (
	cellsPerVertex = 256
	minFinestCells = 1 << 16
	maxFinestCells = 1 << 22
)

func finestCells(vertices int) int {
	return min(max(cellsPerVertex*vertices, minFinestCells), maxFinestCells)
}

// grid records how each of side×side cells lies to a polygon, so that most points need
// one look-up. It reaches past the polygon, so its outermost cells are never Inside and
// can stand for all that lies beyond them.
type grid struct {
	area                 Rect
	lonScale, latScale   float64 // cells per degree
	side                 uint64
	cells                []Relation
	crossing, workPerCut int // the cells that are Crossing, and what relating one may cost
	finest               bool
}

// noGrid sends every point to the exact test.
var noGrid = &grid{side: 1, cells: []Relation{Crossing}, crossing: 1, workPerCut: 64}

func (g *grid) at(lon, lat float64) Relation {
	x := min(uint64(int64((lon-g.area.West)*g.lonScale)), g.side-1)
	y := min(uint64(int64((lat-g.area.South)*g.latScale)), g.side-1)
	return g.cells[y*g.side+x]
}

// filter goes on filtering from row i, and stops at the first that needs an exact test.
// It calls nothing, so that its loop stays in registers.
func (g *grid) filter(lon, lat []float64, rows []uint16, i, kept int) (stop, nowKept int) {
	lon, lat = lon[:len(rows)], lat[:len(rows)]
	for ; uint(i) < uint(len(rows)); i++ {
		relation := g.at(lon[i], lat[i])
		if relation == Crossing {
			break
		}
		rows[kept] = rows[i]
		kept += int(relation / Inside)
	}
	return i, kept
}

// price estimates the work of refining the grid.
func (g *grid) price() int { return 4*g.crossing*g.workPerCut + len(g.cells)/2 }

// refined returns a grid with each cell cut in four, or nil if that is more work than budget.
func (g *grid) refined(p *Polygon, budget int) *grid {
	side := 2 * g.side
	area, _ := p.Clip(Rect(World))
	area = area.padded((area.East-area.West)/64+1e-9, (area.North-area.South)/64+1e-9)
	width, height := (area.East-area.West)/float64(side), (area.North-area.South)/float64(side)
	fine := &grid{area: area, lonScale: 1 / width, latScale: 1 / height, side: side, cells: make([]Relation, side*side)}
	fine.finest = 4*len(fine.cells) > finestCells(len(p.vertices))
	spent := 0
	for y := range side {
		coarse, south := g.cells[y/2*g.side:], area.South+float64(y)*height
		for x := range side {
			relation := coarse[x/2]
			if relation == Crossing {
				west, work := area.West+float64(x)*width, 0
				relation, work = p.relate(Rect{west, south, west + width, south + height}.padded(roundingSlack, roundingSlack), nil)
				if spent += work; spent > budget {
					return nil
				}
				fine.crossing += bit(relation == Crossing)
			}
			fine.cells[y*side+x] = relation
		}
	}
	fine.workPerCut = spent/max(4*g.crossing, 1) + 1
	return fine
}

// gridCache refines a polygon's grid each time that exact tests have cost as much as
// refining would. So a polygon that is asked little builds nothing, and the index never
// takes more than a small multiple of the time that the questions took.
type gridCache struct {
	current atomic.Pointer[grid]
	debt    atomic.Int64 // the work of exact tests, less that paid for grids

	refining sync.Mutex
	retryAt  int64 // the debt at which to try again, after an attempt that cost too much
}

func (c *gridCache) grid() *grid {
	if g := c.current.Load(); g != nil {
		return g
	}
	return noGrid
}

// charge records the work of the exact tests that g could not spare. It never waits.
func (c *gridCache) charge(p *Polygon, g *grid, work int) {
	if g.finest || work == 0 || c.debt.Add(int64(work)) < int64(g.price()) || !c.refining.TryLock() {
		return
	}
	defer c.refining.Unlock()
	for g = c.grid(); !g.finest; {
		debt, price := c.debt.Load(), int64(g.price())
		if debt < max(price, c.retryAt) {
			return
		}
		if g = g.refined(p, int(2*debt)); g == nil {
			c.retryAt = 2 * debt
			return
		}
		c.current.Store(g)
		c.debt.Add(-price)
	}
}
