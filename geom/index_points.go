package geom

import "math/bits"

// batchPoints is how many points go down the tree together. A uint8 numbers them.
const batchPoints = 256

// leaves finds the smallest cell at each of at most batchPoints points. They go down a level
// at a time, so that no branch depends on how deep one lies, and their loads overlap.
func (x *index) leaves(lon, lat []float64, cells *[batchPoints]*cell) {
	var easts, norths [batchPoints]uint32
	var going [batchPoints]uint8
	count, anyBits, allBits := 0, uint64(0), ^uint64(0)
	lat = lat[:len(lon)]
	for i := range lon {
		if !x.area.Has(Point{lon[i], lat[i]}) {
			cells[uint8(i)] = emptyCell
			continue
		}
		east, north := x.steps(lon[i], lat[i])
		easts[uint8(i)], norths[uint8(i)], going[uint8(count)] = east, north, uint8(i)
		both := uint64(east)<<32 | uint64(north)
		count, anyBits, allBits = count+1, anyBits|both, allBits&both
	}
	differ := anyBits ^ allBits
	shared := x.descend(easts[going[0]], norths[going[0]], uint8(bits.Len32(uint32(differ>>32)|uint32(differ))))
	for _, i := range going[:count] {
		cells[i] = shared
	}
	if shared.children.Load() == nil {
		return
	}
	for size := shared.size - levelBits; count > 0; size -= levelBits {
		still := 0
		for _, i := range going[:count] {
			child := cells[i].children.Load()[childNumber(easts[i], norths[i], size)].Load()
			if child == nil {
				if child = x.child(cells[i], easts[i], norths[i]); child == nil {
					continue
				}
			}
			cells[i], going[uint8(still)] = child, i
			still += bit(child.children.Load() != nil)
		}
		count = still
	}
}

// descend returns the smallest cell at a step that is not smaller than a given size.
func (x *index) descend(east, north uint32, leastSize uint8) *cell {
	c := x.root
	for c.children.Load() != nil && c.size >= leastSize+levelBits {
		child := x.child(c, east, north)
		if child == nil {
			break
		}
		c = child
	}
	return c
}

// locate appends a pair for each member that contains each point.
func (x *index) locate(lon, lat []float64, rows, members []uint32) (moreRows, moreMembers []uint32) {
	x.prepare()
	var cells [batchPoints]*cell
	for from := 0; from < len(lon); from += batchPoints {
		count := min(batchPoints, len(lon)-from)
		x.leaves(lon[from:from+count], lat[from:], &cells)
		for i, c := range cells[:count] {
			if c.sole != 0 {
				rows, members = append(rows, uint32(from+i)), append(members, c.sole-1)
			} else if c != emptyCell {
				before := len(members)
				members = x.membersAt(c, Point{lon[from+i], lat[from+i]}, members, false)
				for range members[before:] {
					rows = append(rows, uint32(from+i))
				}
			}
		}
	}
	return rows, members
}

// membersAt appends the members that contain p, which is in c.
func (x *index) membersAt(c *cell, p Point, dst []uint32, firstOnly bool) []uint32 {
	var missed, tested int
	for i := range c.entries {
		e := &c.entries[i]
		if !e.sure {
			if e.shore.edges == 0 && !x.bounds[e.member].Has(p) {
				missed++
				continue
			}
			if tested = testDebt; !x.test(e, p) {
				continue
			}
		}
		if dst = append(dst, e.member); firstOnly {
			break
		}
	}
	x.charge(c, missed+tested)
	return dst
}

// inAny reports whether some member contains p, which is in c.
func (x *index) inAny(c *cell, p Point) bool {
	return len(x.membersAt(c, p, make([]uint32, 0, 1), true)) > 0
}

// Contains implements [Shape] for the union of the members.
func (x *index) Contains(p Point) bool {
	if x.prepare(); !x.area.Has(p) {
		return false
	}
	east, north := x.steps(p.Lon, p.Lat)
	c := x.descend(east, north, 0)
	return c.covered || x.inAny(c, p)
}

// Filter implements [Shape] for the union of the members.
func (x *index) Filter(lon, lat []float64, rows []uint16) []uint16 {
	x.prepare()
	var cells [batchPoints]*cell
	kept := 0
	for from := 0; from < len(rows); from += batchPoints {
		count := min(batchPoints, len(rows)-from)
		x.leaves(lon[from:from+count], lat[from:], &cells)
		for i, c := range cells[:count] {
			keep := bit(c.covered)
			if keep|bit(c.settled) == 0 {
				keep = bit(x.inAny(c, Point{lon[from+i], lat[from+i]}))
			}
			rows[kept] = rows[from+i]
			kept += keep
		}
	}
	return rows[:kept]
}
