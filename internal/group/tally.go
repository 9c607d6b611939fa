package group

import (
	"math"
	"slices"

	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// tallier is a settler that only counts by one grid, and perhaps by periods. Where a block spans few cells,
// it tests the packed positions against each edge, and counts the rows that two strips share.
type tallier struct {
	settler
	grid int // the first of its two keys

	strips [2][]pack.Mask
	// numbers are the groups, plus one, of the cells from the corner tuple on. A tile's blocks have the same.
	corner  []int64
	size    [2]int
	numbers []uint32
}

// onlyGrid returns the place of the grid's first key, or -1 if the groups cannot be tallied.
func (g *Grouping) onlyGrid() int {
	first := g.firstPlace()
	if g.needsValues || first < 0 || g.Keys[first].Grid == nil || slices.ContainsFunc(g.Keys[first+2:], func(k Key) bool { return k.Period == nil }) {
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
	tuple, grid, ok := resize(&t.tuple, t.groups.width), t.Keys[t.grid].Grid, false
	for i := range t.Keys {
		if t.Keys[i].Period != nil {
			if tuple[i], ok = t.Keys[i].shared(&block); !ok {
				return false, nil
			}
		}
	}
	var ends [4]int64
	grid.Number(ends[:], []float64{block.Bounds.West, block.Bounds.South, block.Bounds.East, block.Bounds.North})
	const mostCells = 1 << 14
	size := [...]int{int(min(ends[2]-ends[0], mostCells)) + 1, int(min(ends[3]-ends[1], mostCells)) + 1}
	if size[0]*size[1] > mostCells {
		return false, nil
	}
	if tuple[t.grid], tuple[t.grid+1] = ends[0], ends[1]; size != t.size || !slices.Equal(tuple, t.corner) {
		t.corner, t.size = append(t.corner[:0], tuple...), size
		clear(resize(&t.numbers, size[0]*size[1]))
	}
	positions, err := source.Positions(work, span.Block)
	if err != nil {
		return false, err
	}
	// Measured in rows that are counted one by one, an edge costs about 16 and a cell 2.
	if 16*(size[0]+size[1])+2*size[0]*size[1] > int(span.Len) {
		return true, t.countRows(work, positions, which, int(span.Len))
	}
	var rows pack.Mask
	if which.Index == nil {
		rows.SetRange(which.First, which.First+int(span.Len))
	} else {
		rows.SetOnly(which.Index)
	}
	for axis, n := range size {
		cutStrips(resize(&t.strips[axis], n), rows, positions[axis], grid, ends[axis])
	}
	return true, t.countCells()
}

func (t *tallier) countRows(work *scan.Work, positions [2]pack.Chunk, which pack.Rows, n int) error {
	var cells [2][]int64
	for axis, degrees := range [...][]float64{work.Lons[:n], work.Lats[:n]} {
		positions[axis].Floats(degrees, which)
		cells[axis] = pack.AsInts(degrees)
		t.Keys[t.grid].Grid.Number(cells[axis], degrees)
	}
	groups, ys, west, south, up := resize(&t.worker.numbers, n), cells[1][:n], t.corner[t.grid], t.corner[t.grid+1], t.size[1]
	for row, x := range cells[0] {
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
	number := &t.numbers[x*t.size[1]+y]
	if *number == 0 {
		t.tuple[t.grid], t.tuple[t.grid+1] = t.corner[t.grid]+int64(x), t.corner[t.grid+1]+int64(y)
		*number = t.groups.number(t.tuple) + 1
	}
	return *number - 1
}

// cutStrips shares rows out among the cells of one axis, from the first on.
func cutStrips(strips []pack.Mask, rows pack.Mask, degrees pack.Chunk, grid *bucket.Grid, first int64) {
	const beyondAll = 181
	for i := range len(strips) - 1 {
		strips[i] = rows
		degrees.KeepFloats(&rows, grid.Edge(first+int64(i)+1), beyondAll)
		strips[i].Remove(&rows)
	}
	strips[len(strips)-1] = rows
}

func (t *tallier) countCells() error {
	for x := range t.strips[0] {
		column := &t.strips[0][x]
		for y := 0; y < len(t.strips[1]) && !column.Empty(); y++ {
			n := column.CountShared(&t.strips[1][y])
			if n == 0 {
				continue
			}
			known := t.groups.len
			group := t.groupOf(x, y)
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
