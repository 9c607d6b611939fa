package translator

import "github.com/pyro/pyro/geom"

// Tree is a quad-tree over stored points, in which crowded places have small tiles.
// Its nodes lie depth first, each one's children in curve order.
type Tree []Node

// Node is a tile that holds points, or a group of nodes.
type Node struct {
	// Bounds is the tightest rectangle around the node's points.
	Bounds geom.Rect
	// End is the index of the first node that is not below this one.
	End int32
	// Tile is the place of a leaf among all leaves in curve order, and -1 for a group.
	Tile int32
}

// Walk calls visit for each tile that may hold a point of the shape, and says whether all of its
// points are inside. It is the shape's cover, refined only where there are points.
// A nil shape is the whole world.
func (t Tree) Walk(shape geom.Shape, visit func(tile int32, inside bool)) {
	for i := int32(0); int(i) < len(t); {
		node, relation := &t[i], geom.Inside
		if shape != nil {
			relation = shape.Relate(node.Bounds)
		}
		switch {
		case relation == geom.Inside:
			for j := i; j < node.End; j++ {
				if t[j].Tile >= 0 {
					visit(t[j].Tile, true)
				}
			}
		case relation == geom.Crossing && node.Tile < 0:
			i++
			continue
		case relation == geom.Crossing:
			visit(node.Tile, false)
		}
		i = node.End
	}
}

// Find returns the tile whose bounds hold p, or -1. Tiles' bounds do not overlap.
func (t Tree) Find(p geom.Point) int32 {
	for i, end := int32(0), int32(len(t)); i < end; {
		switch node := &t[i]; {
		case !node.Bounds.Has(p):
			i = node.End
		case node.Tile >= 0:
			return node.Tile
		default:
			i, end = i+1, node.End
		}
	}
	return -1
}
