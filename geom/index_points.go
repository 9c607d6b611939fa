package geom

// locate appends a pair for each member that contains each point.
func (x *index) locate(lon, lat []float64, rows, members []uint32) (moreRows, moreMembers []uint32) {
	x.prepare()
	lat = lat[:len(lon)]
	for i := range lon {
		p := Point{lon[i], lat[i]}
		if !x.area.Has(p) {
			continue
		}
		c, size := x.leaf(p.Lon, p.Lat)
		var missed, tested int
		for _, e := range c.entries {
			if !e.sure() {
				if !x.bounds[e.member()].Has(p) {
					missed++
					continue
				}
				if tested = testDebt; !x.members[e.member()].Contains(p) {
					continue
				}
			}
			rows, members = append(rows, uint32(i)), append(members, e.member())
		}
		if !c.settled {
			x.charge(c, size, missed+tested)
		}
	}
	return rows, members
}

// Contains implements [Shape] for the union of the members.
func (x *index) Contains(p Point) bool {
	x.prepare()
	if !x.area.Has(p) {
		return false
	}
	c, size := x.leaf(p.Lon, p.Lat)
	if c.covered || c.settled {
		return c.covered
	}
	missed, tested, found := 0, 0, false
	for _, e := range c.entries {
		if !x.bounds[e.member()].Has(p) {
			missed++
		} else if tested, found = testDebt, x.members[e.member()].Contains(p); found {
			break
		}
	}
	x.charge(c, size, missed+tested)
	return found
}

// Filter implements [Shape] for the union of the members.
func (x *index) Filter(lon, lat []float64, rows []uint16) []uint16 {
	kept := 0
	for i, row := range rows {
		rows[kept] = row
		kept += bit(x.Contains(Point{lon[i], lat[i]}))
	}
	return rows[:kept]
}
