package group

import (
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// tallier is a worker that only counts by one grid or by map tiles, and perhaps by periods. Where a block spans few cells,
// it tests the packed positions against each edge, and counts the rows that two strips share.
type tallier struct {
	*worker
	tuple   []int64
	grid    int // the first of its keys
	lattice bucket.Lattice
	axes    [2]bucket.Axis
	ends    [4]float64

	strips [2][]pack.Mask
	edges  []float64
	// counts has the rows that are yet to be added to the groups, for a window of cells that has the corner tuple
	// at its south-west. touched lists the cells that are not zero.
	corner  []int64
	window  cells
	counts  []int64
	touched []uint32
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

// mostCells is the size of the largest window.
const mostCells = 1 << 15

func (c cells) within(most int64) bool {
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

// place moves the window onto a block's cells, and returns them. They are none if the block cannot be tallied.
func (t *tallier) place(work *scan.Work, source scan.Digester, span scan.Span, most int64) (spanned cells, err error) {
	block, err := source.Outline(work, span.Block)
	if err != nil {
		return cells{}, err
	}
	tuple, periodic, ok := resize(&t.tuple, t.groups.width), false, false
	for i := range t.Keys {
		if t.Keys[i].Period != nil {
			periodic = true
			if tuple[i], ok = t.Keys[i].shared(&block); !ok {
				return cells{}, nil
			}
		}
	}
	if spanned = cellsOf(t.axes, block.Bounds, &t.ends); !spanned.within(most) {
		return cells{}, nil
	}
	if t.lattice.Join(tuple[t.grid:], t.window.west, t.window.south); t.window.covers(spanned) && slices.Equal(tuple, t.corner) {
		return spanned, nil
	}
	err = t.flush()
	// A wider window saves hashing a cell again for each tile, unless a period soon ends it.
	t.window = spanned
	if !periodic {
		for _, wider := range [...]geom.Rect{source.Summary().Bounds, geom.Rect(geom.World)} {
			if window := cellsOf(t.axes, wider, &t.ends); window.within(mostCells) {
				t.window = window
			}
		}
	}
	t.lattice.Join(tuple[t.grid:], t.window.west, t.window.south)
	t.corner = append(t.corner[:0], tuple...)
	if size := int(t.window.across * t.window.up); size > len(t.counts) {
		t.counts = make([]int64, max(size, min(2*len(t.counts), mostCells)))
	}
	return spanned, err
}

// count adds rows to a cell, by its place in the window.
func (t *tallier) count(cell int, rows int64) {
	if t.counts[cell] == 0 {
		t.touched = append(t.touched, uint32(cell))
	}
	t.counts[cell] += rows
}

func (t *tallier) cellAt(x, y int64) int {
	return int((x-t.window.west)*t.window.up + y - t.window.south)
}

// Settle implements exec.Settler.
func (t *tallier) Settle(work *scan.Work, source scan.Digester, span scan.Span) (bool, error) {
	only, err := t.place(work, source, span, 1)
	if only.across > 0 {
		t.count(t.cellAt(only.west, only.south), int64(span.Len))
	}
	return only.across > 0, err
}

// Tally implements exec.Tallier.
func (t *tallier) Tally(work *scan.Work, source scan.Digester, span scan.Span, which pack.Rows) (bool, error) {
	spanned, err := t.place(work, source, span, mostCells)
	if err != nil || spanned.across == 0 {
		return false, err
	}
	positions, err := source.Positions(work, span.Block)
	if err != nil {
		return false, err
	}
	// Measured in rows that are counted one by one, an edge costs about 10 and a cell 2.
	if 10*(spanned.across+spanned.up)+2*spanned.across*spanned.up > int64(span.Len) {
		t.countRows(work, positions, which, int(span.Len))
		return true, nil
	}
	var rows pack.Mask
	if which.Index == nil {
		rows.SetRange(which.First, which.First+int(span.Len))
	} else {
		rows.SetOnly(which.Index)
	}
	t.cutStrips(0, rows, positions[0], spanned.west, spanned.across)
	t.cutStrips(1, rows, positions[1], spanned.south, spanned.up)
	t.countCells(spanned)
	return true, nil
}

func (t *tallier) countRows(work *scan.Work, positions [2]pack.Chunk, which pack.Rows, n int) {
	var numbers [2][]int64
	for axis, degrees := range [...][]float64{work.Lons[:n], work.Lats[:n]} {
		positions[axis].Floats(degrees, which)
		numbers[axis] = pack.AsInts(degrees)
		t.axes[axis].Number(numbers[axis], degrees)
	}
	// This is count without its branch, which could not be predicted.
	ys, counts, up, origin := numbers[1][:n], t.counts, t.window.up, int64(t.cellAt(0, 0))
	known := len(t.touched)
	touched := slices.Grow(t.touched, n)[:known+n]
	for row, x := range numbers[0] {
		cell := origin + x*up + ys[row]
		touched[known] = uint32(cell)
		known += int(uint64(counts[cell]-1) >> 63)
		counts[cell]++
	}
	t.touched = touched[:known]
}

// takeOver moves another's counts into this one, if their windows are the same.
func (t *tallier) takeOver(other *tallier) {
	if t.window == other.window && slices.Equal(t.corner, other.corner) {
		for _, cell := range other.touched {
			t.count(int(cell), other.counts[cell])
		}
		other.touched = nil
	}
}

// flush adds the window's counts to the groups. Many are taken in order of their cells, which may spare a sort.
func (t *tallier) flush() error {
	if size := int(t.window.across * t.window.up); len(t.touched) > size/16 {
		t.touched = t.touched[:0]
		for cell, rows := range t.counts[:size] {
			if rows != 0 {
				t.touched = append(t.touched, uint32(cell))
			}
		}
	}
	if t.groups.len == 0 && len(t.touched) > 0 {
		t.groups.reserve(len(t.touched))
	}
	groups := resize(&t.numbers, len(t.touched))
	for i, cell := range t.touched {
		up := uint32(t.window.up)
		t.lattice.Join(t.corner[t.grid:], t.window.west+int64(cell/up), t.window.south+int64(cell%up))
		groups[i] = t.groups.number(t.corner)
	}
	err := t.grow()
	for i, cell := range t.touched {
		for _, a := range t.accumulators {
			a.(*counter).of[groups[i]] += t.counts[cell]
		}
		t.counts[cell] = 0
	}
	t.touched = t.touched[:0]
	return err
}

// flushAll ends a pass.
func flushAll(talliers []*tallier) (err error) {
	for i := len(talliers) - 1; i >= 0 && err == nil; i-- {
		if i > 0 {
			talliers[0].takeOver(talliers[i])
		}
		if len(talliers[i].touched) > 0 {
			err = talliers[i].flush()
		}
	}
	return err
}

// cutStrips shares rows out among so many cells of one axis, from the first on.
func (t *tallier) cutStrips(axis int, rows pack.Mask, degrees pack.Chunk, first, strips int64) {
	edges := resize(&t.edges, int(strips-1))
	for i := range edges {
		edges[i] = t.axes[axis].Edge(first + int64(i) + 1)
	}
	degrees.Cut(resize(&t.strips[axis], int(strips)), rows, edges)
}

// countCells counts the rows that the strips of some cells share.
func (t *tallier) countCells(spanned cells) {
	for x := range t.strips[0] {
		column, first := &t.strips[0][x], t.cellAt(spanned.west+int64(x), spanned.south)
		for y := 0; y < len(t.strips[1]) && !column.Empty(); y++ {
			if n := column.CountShared(&t.strips[1][y]); n > 0 {
				t.count(first+y, int64(n))
			}
		}
	}
}
