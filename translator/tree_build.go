package translator

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
)

// BuildTree splits one or more rows, which index lons and lats, into tiles of at most
// tileRows; only points that share a deepest cell make a larger one. It returns the tree,
// and each tile's rows in the order that they had.
func BuildTree(c curve.Curve, lons, lats []float64, rows []uint32, tileRows int) (Tree, [][]uint32) {
	b := treeBuilder{curve: c, lons: lons, lats: lats, tileRows: tileRows, cells: make([]uint64, len(lons))}
	for _, row := range rows {
		b.cells[row] = curve.Z.Position(Cell(geom.Point{Lon: lons[row], Lat: lats[row]}))
	}
	b.flatten(b.split(slices.Clone(rows), make([]uint32, len(rows)), 0))

	// Under Strip, depth-first order is not curve order.
	slices.SortStableFunc(b.leaves, byPosition)
	tiles := make([][]uint32, len(b.leaves))
	for i, leaf := range b.leaves {
		b.tree[leaf.node].Tile, tiles[i] = int32(i), leaf.rows
	}
	return b.tree, tiles
}

type treeBuilder struct {
	curve      curve.Curve
	lons, lats []float64
	tileRows   int
	cells      []uint64 // in Z order, whose digits are the path down the tree under any curve
	tree       Tree
	leaves     []*branch
}

type branch struct {
	position uint64
	level    int
	rows     []uint32
	children []*branch
	node     int
}

func byPosition(a, b *branch) int { return cmp.Compare(a.position, b.position) }

// split builds the tree over rows, which share a tile at some level. It goes down several
// levels in one pass: it counts rows by their next digits, and lets the counts shape the tree.
// spare is as long as rows, and the two swap roles.
func (b *treeBuilder) split(rows, spare []uint32, level int) *branch {
	const mostLevels = 7
	var differing uint64
	if len(rows) > b.tileRows {
		first := b.cells[rows[0]]
		for _, row := range rows {
			differing |= b.cells[row] ^ first
		}
	}
	if differing == 0 {
		return &branch{rows: rows, level: level}
	}
	below := (bits.Len64(differing) + 1) / 2
	levels := min(mostLevels, below, bits.Len(uint(len(rows)))/2)
	shift, buckets := uint(2*(below-levels)), 1<<(2*levels)
	bucketOf := func(row uint32) uint64 { return b.cells[row] >> (shift & 63) & uint64(buckets-1) }

	starts := make([]int32, buckets+1)
	for _, row := range rows {
		starts[bucketOf(row)+1]++
	}
	for i := range buckets {
		starts[i+1] += starts[i]
	}

	// A leaf may span several buckets. They share one cursor, so that its rows keep their order.
	cursorOf, cursors := make([]int32, buckets), slices.Clone(starts)
	var pending []*branch
	var group func(first, n, level int) *branch
	group = func(first, n, level int) *branch {
		node := &branch{level: level}
		if from, to := starts[first], starts[first+n]; n == 1 || int(to-from) <= b.tileRows {
			for i := range n {
				cursorOf[first+i] = int32(first)
			}
			node.rows, pending = spare[from:to], append(pending, node)
			return node
		}
		for child := first; child < first+n; child += n / 4 {
			if starts[child+n/4] > starts[child] {
				node.children = append(node.children, group(child, n/4, level+1))
			}
		}
		return node
	}
	root := group(0, buckets, curve.Bits-below)
	for _, row := range rows {
		cursor := &cursors[cursorOf[bucketOf(row)]]
		spare[*cursor] = row
		*cursor++
	}
	for _, node := range pending {
		n := len(node.rows)
		*node, rows = *b.split(node.rows, rows[:n], node.level), rows[n:]
	}
	return root
}

// place sets where a branch starts on the curve, and returns one of its rows.
func (b *treeBuilder) place(node *branch) uint32 {
	var row uint32
	if len(node.children) == 0 {
		row = node.rows[0]
	}
	for _, child := range node.children {
		row = b.place(child)
	}
	slices.SortFunc(node.children, byPosition)
	x, y := Cell(geom.Point{Lon: b.lons[row], Lat: b.lats[row]})
	shift := curve.Bits - node.level
	node.position, _ = b.curve.Span(curve.Tile{Level: uint8(node.level), X: x >> shift, Y: y >> shift})
	return row
}

func (b *treeBuilder) flatten(root *branch) {
	b.place(root)
	var add func(node *branch) geom.Rect
	add = func(node *branch) geom.Rect {
		if len(node.children) == 1 {
			return add(node.children[0])
		}
		node.node = len(b.tree)
		b.tree = append(b.tree, Node{})
		var bounds geom.Rect
		if len(node.children) == 0 {
			b.leaves, bounds = append(b.leaves, node), b.bounds(node.rows)
		} else {
			bounds = add(node.children[0])
			for _, child := range node.children[1:] {
				bounds = bounds.Union(add(child))
			}
		}
		b.tree[node.node] = Node{Bounds: bounds, End: int32(len(b.tree)), Tile: -1}
		return bounds
	}
	add(root)
}

func (b *treeBuilder) bounds(rows []uint32) geom.Rect {
	lon, lat := b.lons[rows[0]], b.lats[rows[0]]
	r := geom.Rect{West: lon, South: lat, East: lon, North: lat}
	for _, row := range rows {
		if p := (geom.Point{Lon: b.lons[row], Lat: b.lats[row]}); !r.Has(p) {
			r = r.Union(geom.Rect{West: p.Lon, South: p.Lat, East: p.Lon, North: p.Lat})
		}
	}
	return r
}
