package geom

import (
	"cmp"
	"slices"

	"github.com/pyro/pyro/curve"
)

const (
	leafEdges = 8
	fanout    = 4
)

// outline is a polygon on the plane, with a tree of rectangles over its parts, over each
// part's rings, and over each ring's edges. Edges stay in ring order, where neighbours
// are already close, so building the tree is one pass.
type outline struct {
	rings
	nodes []node // each before its children
	slabs []slab
}

type node struct {
	bounds Rect
	// startLat and endLat are where a chain of edges begins and ends. Whole rings have them equal.
	startLat, endLat float64
	next             int32 // the first node that is not below this one
	first            int32 // a leaf's first vertex
	slab             int32 // counted from 1; zero if bounds is enough
	edges            uint8 // zero unless the node is a leaf
	wholeParts       bool
}

// chain returns the vertices of a leaf's edges. Other nodes have no edges of their own.
func (o *outline) chain(n *node) []Point { return o.vertices[n.first:][:n.edges+1] }

func newOutline(s rings) outline {
	o := outline{rings: s, nodes: make([]node, 0, len(s.vertices)*3/(2*leafEdges)+2*len(s.ringEnds))}
	order := nearnessOrder(len(s.partEnds), func(part int) Point { return s.ring(lastEnd(s.partEnds[:part]))[0] })
	o.addTree(0, len(s.partEnds),
		func(_, _ int) node { return node{wholeParts: true} },
		func(i int) { o.addPart(order.at(i)) })
	return o
}

func (o *outline) addPart(part int) {
	from, to := extent(o.partEnds, part)
	order := nearnessOrder(to-from, func(ring int) Point { return o.ring(from + ring)[0] })
	root := len(o.nodes)
	o.addTree(0, to-from,
		func(_, _ int) node { return node{} },
		func(i int) { o.addRing(from + order.at(i)) })
	o.nodes[root].wholeParts = true
}

func (o *outline) addRing(ring int) {
	start, end := extent(o.ringEnds, ring)
	vertex := func(leaf int) int { return min(start+leaf*leafEdges, end-1) }
	chain := func(from, to int) node {
		return node{startLat: o.vertices[vertex(from)].Lat, endLat: o.vertices[vertex(to)].Lat}
	}
	o.addTree(0, (end-1-start+leafEdges-1)/leafEdges, chain, func(i int) {
		leaf, first, last := chain(i, i+1), vertex(i), vertex(i+1)
		leaf.first, leaf.edges, leaf.next = int32(first), uint8(last-first), int32(len(o.nodes)+1)
		leaf.bounds = o.vertices[last].rect()
		for _, v := range o.vertices[first:last] {
			leaf.bounds = leaf.bounds.Union(v.rect())
		}
		o.nodes = append(o.nodes, leaf)
	})
}

// addTree adds a subtree over a range of items. parent starts the node above a range of
// them, and addItem adds the subtree of one.
func (o *outline) addTree(from, to int, parent func(from, to int) node, addItem func(int)) {
	if to-from == 1 {
		addItem(from)
		return
	}
	root := len(o.nodes)
	o.nodes = append(o.nodes, parent(from, to))
	share := 1
	for share*fanout < to-from {
		share *= fanout
	}
	for i := from; i < to; i += share {
		o.addTree(i, min(i+share, to), parent, addItem)
	}
	o.finishParent(int32(root))
}

// finishParent bounds a node whose children are the last that were added.
func (o *outline) finishParent(root int32) {
	n := &o.nodes[root]
	n.bounds, n.next = o.nodes[root+1].bounds, int32(len(o.nodes))
	childAreas := 0.0
	for child := root + 1; child < n.next; child = o.nodes[child].next {
		n.bounds = n.bounds.Union(o.nodes[child].bounds)
		childAreas += o.nodes[child].bounds.area()
	}
	if childAreas > 1.5*n.bounds.area() {
		for child := root + 1; child < n.next; child = o.nodes[child].next {
			// Long edges make rectangles overlap all the way up from the leaves.
			if o.nodes[child].edges > 0 || o.nodes[child+1].slab != 0 {
				o.addSlab(child)
			}
		}
	}
}

// ordering is a permutation of items. The empty one leaves them as they are.
type ordering []rankedItem

type rankedItem struct {
	rank uint64
	item int
}

func (o ordering) at(i int) int {
	if len(o) == 0 {
		return i
	}
	return o[i].item
}

// nearnessOrder puts items that lie close together next to each other.
// Files list islands and holes in any order, which would make the tree useless.
func nearnessOrder(count int, place func(item int) Point) ordering {
	if count <= fanout {
		return nil
	}
	const cellsPerDegree = (1 << curve.Bits) / (2*maxLon + 1)
	order := make(ordering, count)
	for i := range order {
		p := place(i)
		order[i] = rankedItem{curve.Hilbert.Position(uint32((p.Lon+maxLon)*cellsPerDegree), uint32((p.Lat+maxLon)*cellsPerDegree)), i}
	}
	slices.SortFunc(order, func(a, b rankedItem) int { return cmp.Compare(a.rank, b.rank) })
	return order
}
