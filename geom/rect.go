package geom

// roundingSlack, in degrees, is more than a few operations on coordinates can lose.
// It is about a ten-thousandth of a millimetre.
const roundingSlack = 1e-12

// holds reports whether all of o is in r.
func (r Rect) holds(o Rect) bool {
	return r.West <= o.West && o.East <= r.East && r.South <= o.South && o.North <= r.North
}

// within returns the part of r that is in o, which must overlap it.
func (r Rect) within(o Rect) Rect {
	return Rect{max(r.West, o.West), max(r.South, o.South), min(r.East, o.East), min(r.North, o.North)}
}

// padded returns r with a margin on each side.
func (r Rect) padded(lon, lat float64) Rect {
	return Rect{r.West - lon, r.South - lat, r.East + lon, r.North + lat}
}

func (r Rect) area() float64 { return (r.East - r.West) * (r.North - r.South) }

// rect returns the rectangle that holds only p.
func (p Point) rect() Rect { return Rect{p.Lon, p.Lat, p.Lon, p.Lat} }

// bit compiles to a flag instruction, so that tests can be combined without branches.
func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
