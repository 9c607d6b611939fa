package geom

import "math"

// disc is a circle with what it takes to answer without trigonometry.
//
// Take a point x degrees of longitude and y degrees of latitude from the centre. On a globe
// whose radius is one radian, in degrees, the square of the chord between them is close to
//
//	y² + ((squeeze + slope·y)·x)²
//
// An estimate below inner is surely in the circle, and one above outer is surely not.
type disc struct {
	Circle
	bounds         Box
	squeeze, slope float64
	rim            float64 // the squared chord to the boundary
	inner, outer   float64
}

const (
	// chordsPerHaversine turns a haversine into a squared chord.
	chordsPerHaversine = 4 / (radiansPerDegree * radiansPerDegree)
	// relativeSlack is far more than Distance or an estimate can lose to rounding.
	relativeSlack = 1e-12
)

func (c Circle) disc() disc {
	reach := c.Meters / (EarthRadius * radiansPerDegree)
	if !(reach >= 0) {
		return disc{Circle: c, bounds: World, inner: -1, outer: -1}
	}
	if reach > 180*(1+relativeSlack) {
		return disc{Circle: c, bounds: World, inner: math.Inf(1), outer: math.Inf(1)}
	}
	lon, lat := c.Center.Lon, c.Center.Lat
	cos := cosLat(lat)
	d := disc{Circle: c, squeeze: cos, rim: chordsPerHaversine * haversine(reach)}
	d.slope = -math.Sin(lat*radiansPerDegree) * (radiansPerDegree / 2)

	// x and y bound both the circle and the points whose estimate is below rim.
	x, y := 180.0, reach*(1+relativeSlack)+roundingSlack
	west, east := -180.0, 180.0
	if math.Abs(lat)+y < 90 {
		sin := math.Sin(y*radiansPerDegree) / cos * (1 + relativeSlack)
		x = math.Asin(min(sin, 1))/radiansPerDegree + roundingSlack
		west, east = lon-x, lon+x
	}
	d.bounds = Box{west, lat - y, east, lat + y}.normal()
	if least := d.squeeze - math.Abs(d.slope)*y; least > 0 {
		x = min(180, max(x, y/least))
	} else {
		x = 180
	}

	// The first terms that the estimate leaves out of the series of sine and cosine.
	xx, yy, widest := x*x, y*y, min(1, cos+y*radiansPerDegree)
	omitted := (yy*yy/12 + (cos/2+0.25)*xx*yy + cos*widest*xx*xx/12) * (radiansPerDegree * radiansPerDegree)
	doubt := omitted*(1+relativeSlack) + yy*relativeSlack + 4*roundingSlack*(y+widest*widest*x)
	d.inner, d.outer = d.rim-doubt, d.rim+doubt
	return d
}

// eastOfCenter returns a longitude's degrees from the centre's, the short way round.
func (d *disc) eastOfCenter(lon float64) float64 {
	const dropsFractions = 0x1.8p52 // adding it rounds to a whole number, without a branch
	x := lon - d.Center.Lon
	return x - 360*(x*(1.0/360)+dropsFractions-dropsFractions)
}

func (d *disc) estimate(lon, lat float64) float64 {
	y := lat - d.Center.Lat
	x := (d.squeeze + d.slope*y) * d.eastOfCenter(lon)
	return x*x + y*y
}

// Contains implements [Shape].
func (d *disc) Contains(p Point) bool {
	chord := d.estimate(p.Lon, p.Lat)
	return chord < d.inner || chord <= d.outer && d.Circle.Contains(p)
}

// Filter implements [Shape].
func (d *disc) Filter(lon, lat []float64, rows []uint16) []uint16 {
	lon, lat = lon[:len(rows)], lat[:len(rows)]
	kept := 0
	for i, row := range rows {
		chord := d.estimate(lon[i], lat[i])
		keep := bit(chord < d.inner)
		if keep != bit(chord <= d.outer) {
			keep = bit(d.Circle.Contains(Point{lon[i], lat[i]}))
		}
		rows[kept] = row
		kept += keep
	}
	return rows[:kept]
}

// Clip implements [Shape].
func (d *disc) Clip(r Rect) (clip Rect, exact bool) {
	clip, _ = d.bounds.Clip(r)
	return clip, false
}

// Relate implements [Shape]. It bounds each term of the chord over the rectangle.
func (d *disc) Relate(r Rect) Relation {
	if d.bounds.relate(r) == Outside {
		return Outside
	}
	nearX, farX := ordered(math.Abs(d.eastOfCenter(r.West)), math.Abs(d.eastOfCenter(r.East)))
	if r.West <= d.Center.Lon && d.Center.Lon <= r.East {
		nearX = 0
	}
	if opposite := d.Center.Lon - math.Copysign(180, d.Center.Lon); r.West <= opposite && opposite <= r.East {
		farX = 180
	}
	south, north := r.South-d.Center.Lat, r.North-d.Center.Lat
	nearY, farY := magnitudes(south, north)
	narrow, wide := magnitudes(d.squeeze+d.slope*south, d.squeeze+d.slope*north)
	switch {
	case nearY*nearY+narrow*narrow*nearX*nearX > d.outer:
		return Outside
	case farY*farY+wide*wide*farX*farX < d.inner:
		return Inside
	case d.outer-d.inner < d.rim/32:
		return Crossing
	}

	// The estimate is poor for a circle that is huge or near a pole.
	cos := cosLat(d.Center.Lat)
	lowLat, highLat := magnitudes(r.South, r.North)
	near := haversine(nearY) + cos*cosLat(highLat)*haversine(max(nearX-roundingSlack, 0))
	far := haversine(farY) + cos*cosLat(lowLat)*haversine(min(farX+roundingSlack, 180))
	switch {
	case near*chordsPerHaversine > d.rim*(1+relativeSlack)+roundingSlack*roundingSlack:
		return Outside
	case far*chordsPerHaversine < d.rim*(1-relativeSlack):
		return Inside
	}
	return Crossing
}

func ordered(a, b float64) (low, high float64) {
	if a > b {
		return b, a
	}
	return a, b
}

// magnitudes returns the least and the greatest absolute value between a and b.
func magnitudes(a, b float64) (least, greatest float64) {
	least, greatest = ordered(math.Abs(a), math.Abs(b))
	if (a < 0) != (b < 0) {
		least = 0
	}
	return least, greatest
}
