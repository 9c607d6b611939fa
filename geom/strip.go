package geom

import (
	"math"

	"github.com/golang/geo/r3"
)

// strip is the corridor along a run of vertices. The run is halved again and again, and each
// stretch knows how far it strays from the one arc between its ends. That arc settles most
// points without a look at the vertices between.
type strip struct {
	knots  []knot
	reach  reach
	bounds Box
}

type knot struct {
	at r3.Vector
	// stray belongs to the stretch that is halved at this vertex. No point of the stretch or of
	// its arc is further from the other than this chord.
	stray float64
}

func newStrip(knots []knot, reach reach) *strip {
	measureStray(knots)
	center, furthest := knots[0].at.Add(knots[len(knots)-1].at).Normalize(), 0.0
	for _, k := range knots {
		furthest = max(furthest, k.at.Sub(center).Norm2())
	}
	s := &strip{knots, reach, World}
	if furthest < 1.9 && center.Norm2() > 0 { // a circle smaller than a hemisphere holds the arcs between its points
		angle := 2*math.Asin(math.Sqrt(furthest)/2) + reach.angle + angleSlack
		s.bounds = Circle{pointOf(center), angle * EarthRadius}.disc().bounds
	}
	return s
}

func measureStray(knots []knot) float64 {
	if len(knots) <= 2 {
		return 0
	}
	half := len(knots) / 2
	a, middle, b := knots[0].at, &knots[half], knots[len(knots)-1].at
	middle.stray = max(measureStray(knots[:half+1]), measureStray(knots[half:]))
	middle.stray += middle.at.Distance(nearestOnArc(middle.at, a, b)) + angleSlack
	// Long arcs from one point can bulge further apart than they end.
	if max(a.Sub(b).Norm2(), a.Sub(middle.at).Norm2(), b.Sub(middle.at).Norm2()) > 1 {
		middle.stray = math.Inf(1)
	}
	return middle.stray
}

// near reports whether p is within reach of the line through knots.
func near(knots []knot, p r3.Vector, within reach) bool {
	nearest := nearestOnArc(p, knots[0].at, knots[len(knots)-1].at)
	half, beyond, doubt := len(knots)/2, p.Distance(nearest)-within.chord, angleSlack
	if len(knots) > 2 {
		doubt += knots[half].stray
	}
	switch {
	case math.Abs(beyond) > doubt:
		return beyond < 0
	case len(knots) <= 2:
		return p.Angle(nearest).Radians() <= within.angle
	}
	return near(knots[:half+1], p, within) || near(knots[half:], p, within)
}

func (s *strip) Contains(p Point) bool { return near(s.knots, unitVector(p), s.reach) }

// Relate asks about a circle around r.
func (s *strip) Relate(r Rect) Relation {
	lowLat, _ := magnitudes(r.South, r.North)
	width, height := (r.East-r.West)*cosLat(lowLat), r.North-r.South
	radius := (math.Sqrt(width*width+height*height)/2+roundingSlack)*radiansPerDegree + angleSlack
	center := unitVector(Point{(r.West + r.East) / 2, (r.South + r.North) / 2})
	switch {
	case !near(s.knots, center, newReach(s.reach.angle+radius)):
		return Outside
	case radius < s.reach.angle && near(s.knots, center, newReach(s.reach.angle-radius)):
		return Inside
	}
	return Crossing
}

func (s *strip) Clip(r Rect) (clip Rect, exact bool) {
	clip, _ = s.bounds.Clip(r)
	return clip, false
}
