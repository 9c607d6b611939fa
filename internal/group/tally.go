package group

import (
	"slices"

	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// tallier is a settler that only counts by one grid, and perhaps by periods. A block spans few cells,
// so it tests the packed positions against each edge, and counts the rows that two strips share.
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
	// Measured in rows that could be grouped one by one, an edge costs about 8 and a cell 1.
	across, up := min(ends[2]-ends[0]+1, scan.BlockRows), min(ends[3]-ends[1]+1, scan.BlockRows)
	if 8*(across+up)+across*up > int64(span.Len) {
		return false, nil
	}
	positions, err := source.Positions(work, span.Block)
	if err != nil {
		return false, err
	}
	var rows pack.Mask
	if which.Index == nil {
		rows.SetRange(which.First, which.First+int(span.Len))
	} else {
		rows.SetOnly(which.Index)
	}
	size := [...]int{int(across), int(up)}
	for axis, n := range size {
		tuple[t.grid+axis] = ends[axis]
		cutStrips(resize(&t.strips[axis], n), rows, positions[axis], grid, ends[axis])
	}
	if size != t.size || !slices.Equal(tuple, t.corner) {
		t.corner, t.size = append(t.corner[:0], tuple...), size
		clear(resize(&t.numbers, size[0]*size[1]))
	}
	return true, t.countCells()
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
			number := &t.numbers[x*t.size[1]+y]
			if *number == 0 {
				t.tuple[t.grid], t.tuple[t.grid+1] = t.corner[t.grid]+int64(x), t.corner[t.grid+1]+int64(y)
				*number = t.groups.number(t.tuple) + 1
				if err := t.grow(); err != nil {
					return err
				}
			}
			for _, a := range t.accumulators {
				a.(*counter).of[*number-1] += int64(n)
			}
		}
	}
	return nil
}
