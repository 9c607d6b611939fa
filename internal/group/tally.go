package group

import (
	"math"
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// tallier is a settler that only counts by one grid or by map tiles, and perhaps by periods. Where a block spans few cells,
// it tests the packed positions against each edge, and counts the rows that two strips share.
type tallier struct {
	settler
	grid    int // the first of its keys
	lattice bucket.Lattice
	axes    [2]bucket.Axis
	ends    [4]float64

	strips [2][]pack.Mask
	// numbers are the groups, plus one, of a window of cells that has the corner tuple at its south-west.
	corner  []int64
	window  cells
	numbers []uint32
}

// cells is a rectangle of a grid's cells.
type cells struct{ west, south, across, up int64 }

func cellsOf(axes [2]bucket.Axis, r geom.Rect, room *[4]float64) cells {
	*room = [4]float64{r.West, r.East, r.South, r.North}
	ends := pack.AsInts(room[:])
	axes[0].Number(ends[:2], room[:2])
	axes[1].Number(ends[2:], room[2:])
	return cells{ends[0], ends[2], ends[1] - ends[0] + 1, ends[3] - ends[2] + 1}
}

func (c cells) few() bool {
	const most = 1 << 15
	return max(c.across, c.up) <= most && c.across*c.up <= most
}

func (c cells) covers(o cells) bool {
	return c.west <= o.west && o.west+o.across <= c.west+c.across && c.south <= o.south && o.south+o.up <= c.south+c.up
}

// onlyGrid returns the place of the grid's first key, or -1 if the groups cannot be tallied.
func (g *Grouping) onlyGrid() int {
	first := g.firstPlace()
	if g.needsValues || first < 0 || g.Keys[first].lattice() == nil {
		return -1
	}
	rest := g.Keys[first+1:]
	if g.Keys[first].Grid != nil {
		rest = rest[1:]
	}
	if slices.ContainsFunc(rest, func(k Key) bool { return k.Period == nil }) {
		return -1
	}
	return first
}

// Tally implements exec.Tallier.
func (t *tallier) Tally(work *scan.Work, source scan.Digester, span scan.Span, which pack.Rows) (bool, error) {
	block, err := source.Outline(work, span.Block)
	if err != nil {
		return false, err
	}
	tuple, periodic, ok := resize(&t.tuple, t.groups.width), false, false
	for i := range t.Keys {
		if t.Keys[i].Period != nil {
			periodic = true
			if tuple[i], ok = t.Keys[i].shared(&block); !ok {
				return false, nil
			}
		}
	}
	spanned := cellsOf(t.axes, block.Bounds, &t.ends)
	if !spanned.few() {
		return false, nil
	}
	if t.lattice.Join(tuple[t.grid:], t.window.west, t.window.south); !t.window.covers(spanned) || !slices.Equal(tuple, t.corner) {
		// A wider window saves hashing a cell again for each tile, unless a period soon ends it.
		t.window = spanned
		for _, wider := range [...]geom.Rect{source.Summary().Bounds, {West: -180, South: -90, East: 180, North: 90}} {
			if window := cellsOf(t.axes, wider, &t.ends); window.few() && !periodic {
				t.window = window
			}
		}
		t.lattice.Join(tuple[t.grid:], t.window.west, t.window.south)
		t.corner = append(t.corner[:0], tuple...)
		clear(resize(&t.numbers, int(t.window.across*t.window.up)))
	}
	positions, err := source.Positions(work, span.Block)
	if err != nil {
		return false, err
	}
	// Measured in rows that are counted one by one, an edge costs about 16 and a cell 2.
	if 16*(spanned.across+spanned.up)+2*spanned.across*spanned.up > int64(span.Len) {
		return true, t.countRows(work, positions, which, int(span.Len))
	}
	var rows pack.Mask
	if which.Index == nil {
		rows.SetRange(which.First, which.First+int(span.Len))
	} else {
		rows.SetOnly(which.Index)
	}
	cutStrips(resize(&t.strips[0], int(spanned.across)), rows, positions[0], t.axes[0], spanned.west)
	cutStrips(resize(&t.strips[1], int(spanned.up)), rows, positions[1], t.axes[1], spanned.south)
	return true, t.countCells(int(spanned.west-t.window.west), int(spanned.south-t.window.south))
}

func (t *tallier) countRows(work *scan.Work, positions [2]pack.Chunk, which pack.Rows, n int) error {
	var numbers [2][]int64
	for axis, degrees := range [...][]float64{work.Lons[:n], work.Lats[:n]} {
		positions[axis].Floats(degrees, which)
		numbers[axis] = pack.AsInts(degrees)
		t.axes[axis].Number(numbers[axis], degrees)
	}
	groups, ys, west, south, up := resize(&t.worker.numbers, n), numbers[1][:n], t.window.west, t.window.south, int(t.window.up)
	for row, x := range numbers[0] {
		x, y := int(x-west), int(ys[row]-south)
		if groups[row] = t.numbers[x*up+y] - 1; groups[row] == math.MaxUint32 {
			groups[row] = t.groupOf(x, y)
		}
	}
	if err := t.grow(); err != nil {
		return err
	}
	for _, a := range t.accumulators {
		a.add(groups, nil)
	}
	return nil
}

// groupOf returns the group of a cell, by its place from the corner. A new one needs room made for it.
func (t *tallier) groupOf(x, y int) uint32 {
	number := &t.numbers[x*int(t.window.up)+y]
	if *number == 0 {
		t.lattice.Join(t.tuple[t.grid:], t.window.west+int64(x), t.window.south+int64(y))
		*number = t.groups.number(t.tuple) + 1
	}
	return *number - 1
}

// cutStrips shares rows out among the cells of one axis, from the first on.
func cutStrips(strips []pack.Mask, rows pack.Mask, degrees pack.Chunk, axis bucket.Axis, first int64) {
	const beyondAll = 181
	for i := range len(strips) - 1 {
		strips[i] = rows
		degrees.KeepFloats(&rows, axis.Edge(first+int64(i)+1), beyondAll)
		strips[i].Remove(&rows)
	}
	strips[len(strips)-1] = rows
}

// countCells counts the rows in the strips, whose first cell is at a place in the window.
func (t *tallier) countCells(west, south int) error {
	for x := range t.strips[0] {
		column := &t.strips[0][x]
		for y := 0; y < len(t.strips[1]) && !column.Empty(); y++ {
			n := column.CountShared(&t.strips[1][y])
			if n == 0 {
				continue
			}
			known := t.groups.len
			group := t.groupOf(west+x, south+y)
			if t.groups.len > known {
				if err := t.grow(); err != nil {
					return err
				}
			}
			for _, a := range t.accumulators {
				a.(*counter).of[group] += int64(n)
			}
		}
	}
	return nil
}
