package geom

// maxTouchedParts ends the search for a part that covers a rectangle, where many overlap.
const maxTouchedParts = 16

// locate says how r lies to the outline, and how many nodes it visited. If r stands for
// one point, exact is that point and the answer is never Crossing.
//
// A part that does not touch r holds it if a ray eastwards from r's southern side crosses
// an odd number of its edges. For a chain that lies wholly east of r, its two ends tell
// whether that number is odd. So the search only opens nodes that overlap r, however
// many edges the ray meets.
func (o *outline) locate(r Rect, exact *probe) (relation Relation, work int) {
	var odd, touched, partEnd int
	for i := 0; i < len(o.nodes); work++ {
		n := &o.nodes[i]
		if n.wholeParts {
			if odd == 1 {
				return Inside, work
			}
			if partEnd = int(n.next); touched > 0 && !n.bounds.holds(r) {
				i = partEnd
				continue
			}
		}
		east := bit(r.East < n.bounds.West)
		elsewhere := bit(n.bounds.East < r.West) | bit(r.North < n.bounds.South) | bit(n.bounds.North < r.South)
		if n.slab != 0 && east|elsewhere == 0 {
			east, elsewhere = o.slabs[n.slab-1].apart(r)
		}
		if east|elsewhere == 1 {
			odd ^= east & (bit(n.startLat > r.South) ^ bit(n.endLat > r.South))
			i = int(n.next)
			continue
		}
		if i++; n.edges == 0 {
			continue
		}
		crossings, touches := crossChain(o.chain(n), r, exact)
		switch {
		case !touches:
			odd ^= crossings & 1
		case exact != nil:
			return Inside, work
		case touched == maxTouchedParts:
			return Crossing, work
		default:
			odd, touched, i = 0, touched+1, partEnd
		}
	}
	switch {
	case odd == 1:
		return Inside, work
	case touched > 0:
		return Crossing, work
	}
	return Outside, work
}

// crossChain counts the edges that cross the ray of locate, unless one may touch r.
func crossChain(chain []Point, r Rect, exact *probe) (crossings int, touches bool) {
	for i, b := range chain[1:] {
		a := chain[i]
		if bit(a.Lat < r.South)&bit(b.Lat < r.South)|bit(a.Lat > r.North)&bit(b.Lat > r.North)|bit(a.Lon < r.West)&bit(b.Lon < r.West) == 1 {
			continue
		}
		straddles := bit(a.Lat > r.South) ^ bit(b.Lat > r.South)
		if a.Lon > r.East && b.Lon > r.East {
			crossings += straddles
			continue
		}
		if a.Lat > b.Lat {
			a, b = b, a
		}
		side := rectSide(a, b, r)
		if side == 0 {
			if exact == nil {
				return 0, true
			}
			if side = exact.side(a, b); side == 0 && (a.Lat != b.Lat || exact.between(a.Lon, b.Lon)) {
				return 0, true
			}
		}
		crossings += straddles & bit(side > 0)
	}
	return crossings, false
}

// rectSide is roughSide for all of r, and a line that does not run south.
func rectSide(a, b Point, r Rect) int {
	leftmost, rightmost := Point{r.West, r.North}, Point{r.East, r.South}
	if a.Lon > b.Lon {
		leftmost.Lat, rightmost.Lat = r.South, r.North
	}
	return bit(roughSide(a, b, rightmost) > 0) - bit(roughSide(a, b, leftmost) < 0)
}
