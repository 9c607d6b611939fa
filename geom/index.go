package geom

import (
	"slices"
	"sync"
	"sync/atomic"
)

// index finds the members at a place. It is a tree of square cells, each listing the members
// that reach it. A cell is divided only when its exact tests have cost about as much as
// dividing will, and a child is worked out only when a question falls in it. So a small
// query builds next to nothing, and a large one builds only where its rows are.
type index struct {
	members []member
	// anyMember says that it matters only whether a point is in some member, not in which.
	anyMember bool
	budget    int // the bytes that cells may take
	spent     atomic.Int64

	once   sync.Once
	bounds []Rect  // of each member
	area   Rect    // of them all
	scale  float64 // steps per degree
	root   *cell
	only   []atomic.Pointer[cell] // for each member, the cell that stands for all that are in it alone
}

const (
	levelBits = 3 // a cell has 8×8 children
	levelMask = 1<<levelBits - 1
	stepBits  = 10 * levelBits // the smallest cell, one step wide, is at most 4 cm

	// A cell owes testDebt for each question that needs an exact test, and 1 for each member
	// that its bounds alone ruled out. It is divided when it owes divisionDebt.
	testDebt     = 8
	leastDebt    = 2 // smaller cells would not spare one look at bounds
	divisionDebt = 32 * testDebt

	cellBytes, childrenBytes = 48, 8 << (2 * levelBits)
)

type cell struct {
	children atomic.Pointer[[1 << (2 * levelBits)]atomic.Pointer[cell]]
	entries  []entry // in order of member
	debt     atomic.Int32
	sole     uint32 // the only entry's member, counted from 1, if it is sure
	size     uint8  // the cell is 1<<size steps wide; of no use if settled
	covered  bool   // some entry is sure
	settled  bool   // every entry is sure
}

var emptyCell = &cell{settled: true}

func newIndex(members []member, budget int) *index { return &index{members: members, budget: budget} }

func (x *index) prepare() {
	x.once.Do(func() {
		x.bounds, x.only = make([]Rect, len(x.members)), make([]atomic.Pointer[cell], len(x.members))
		x.root = &cell{entries: make([]entry, len(x.members)), size: stepBits}
		for i, m := range x.members {
			x.bounds[i], _ = m.Clip(Rect(World))
			x.root.entries[i] = entry{member: uint32(i)}
		}
		x.area = x.bounds[0]
		for _, bounds := range x.bounds {
			x.area = x.area.Union(bounds)
		}
		x.scale = (1 << stepBits) / (max(x.area.East-x.area.West, x.area.North-x.area.South) + 1e-6)
	})
}

// steps returns where a point of the area is, counted from its south-west corner.
func (x *index) steps(lon, lat float64) (east, north uint32) {
	return uint32(int64((lon - x.area.West) * x.scale)), uint32(int64((lat - x.area.South) * x.scale))
}

// cellRect bounds the cell, 1<<size steps wide, that has this step in it.
func (x *index) cellRect(east, north uint32, size uint8) Rect {
	west, south := x.area.West+float64(east>>size<<size)/x.scale, x.area.South+float64(north>>size<<size)/x.scale
	side := float64(uint32(1)<<size) / x.scale
	return Rect{west, south, west + side, south + side}.padded(roundingSlack, roundingSlack).within(x.area)
}

func childNumber(east, north uint32, size uint8) uint32 {
	return north>>(size&31)&levelMask<<levelBits | east>>(size&31)&levelMask
}

// child returns the child of a divided cell at a step.
// It is nil if it is not there and the budget is spent.
func (x *index) child(parent *cell, east, north uint32) *cell {
	size := parent.size - levelBits
	slot := &parent.children.Load()[childNumber(east, north, size)]
	if c := slot.Load(); c != nil || !x.affords(parent) {
		return c
	}
	r := x.cellRect(east, north, size)
	entries, covered, settled := make([]entry, 0, 32), false, true
	for i := range parent.entries {
		e := &parent.entries[i]
		relation := x.relateEntry(e, r)
		if relation == Outside {
			continue
		}
		if relation == Inside && x.anyMember {
			entries, covered, settled = append(entries[:0], entry{sure: true}), true, true
			break
		}
		entries = append(entries, x.narrowed(*e, r, relation))
		covered, settled = covered || relation == Inside, settled && relation == Inside
	}
	c := emptyCell
	if len(entries) > 0 {
		c = x.newCell(entries, size, covered, settled)
	}
	slot.Store(c) // a rival would store an equal one
	return c
}

func (x *index) newCell(entries []entry, size uint8, covered, settled bool) *cell {
	shared, alone := &x.only[entries[0].member], settled && len(entries) == 1
	if alone && shared.Load() != nil {
		return shared.Load()
	}
	x.spent.Add(int64(cellBytes + entryBytes*len(entries)))
	c := &cell{entries: slices.Clone(entries), size: size, covered: covered, settled: settled}
	if alone {
		c.sole = entries[0].member + 1
		shared.Store(c)
	}
	return c
}

// affords reports whether the budget lets c have more below it. Half is held back for the first
// levels, so that detail in one place cannot leave another to search the root's long list.
func (x *index) affords(c *cell) bool {
	depth := int(stepBits-c.size) / levelBits
	return x.spent.Load() < int64(x.budget/8*(8-min(depth, 4)))
}

// charge adds to a cell's debt, and divides the cell when that is due.
func (x *index) charge(c *cell, debt int) {
	if debt < leastDebt || c.size == 0 || c.debt.Load() >= divisionDebt || c.debt.Add(int32(min(debt, divisionDebt))) < divisionDebt {
		return
	}
	if x.affords(c) {
		x.spent.Add(childrenBytes)
		c.children.CompareAndSwap(nil, new([1 << (2 * levelBits)]atomic.Pointer[cell]))
	}
}
