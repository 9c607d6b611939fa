package geom

import (
	"math"

	"github.com/golang/geo/r3"
)

// angleSlack, in radians, is more than a few operations on unit vectors can lose.
const angleSlack = 1e-14

func unitVector(p Point) r3.Vector {
	lat := min(max(p.Lat, -90), 90)
	sin, cos := math.Sincos(wrapLon(p.Lon) * radiansPerDegree)
	z, width := math.Sincos(lat * radiansPerDegree)
	return r3.Vector{X: width * cos, Y: width * sin, Z: z}
}

func pointOf(v r3.Vector) Point {
	return Point{math.Atan2(v.Y, v.X) / radiansPerDegree, math.Atan2(v.Z, math.Hypot(v.X, v.Y)) / radiansPerDegree}
}

// reach is a distance on the unit sphere, both along it and straight through it.
// Chords need no trigonometry, but cannot tell apart points that are nearly opposite.
type reach struct{ angle, chord float64 }

func newReach(angle float64) reach {
	if angle >= math.Pi {
		return reach{angle, math.Inf(1)}
	}
	return reach{angle, 2 * math.Sin(angle/2)}
}

// arcNormal is at right angles to a and b. Unlike a×b, it keeps its precision when they are close.
func arcNormal(a, b r3.Vector) r3.Vector { return a.Add(b).Cross(b.Sub(a)) }

// nearestOnArc returns the point nearest to p on the shortest way from a to b.
func nearestOnArc(p, a, b r3.Vector) r3.Vector {
	normal := arcNormal(a, b)
	across := p.Cross(normal)
	// The last tests keep rounding from giving a tiny arc a direction, or a twin on the far side.
	if across.Dot(a) > 0 && across.Dot(b) < 0 && normal.Norm2() > angleSlack*angleSlack && p.Dot(a.Add(b)) > -angleSlack {
		if foot := normal.Cross(across); foot.Norm2() > 0 {
			return foot.Normalize()
		}
	}
	// Nearly opposite a tiny arc, only this difference keeps its digits.
	if b.Sub(a).Dot(p.Sub(a.Add(b).Mul(math.Copysign(0.5, p.Dot(a.Add(b)))))) > 0 {
		return b
	}
	return a
}
