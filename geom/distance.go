package geom

import "math"

// EarthRadius is the radius, in metres, of the sphere on which distances are measured.
const EarthRadius = 6_371_008.8

const radiansPerDegree = math.Pi / 180

// Distance returns the metres between two points along the sphere. It keeps its
// precision for points that are very close, near a pole, or nearly opposite.
func Distance(a, b Point) float64 {
	across, up := lonGap(a.Lon, b.Lon)*(radiansPerDegree/2), (a.Lat-b.Lat)*(radiansPerDegree/2)
	parallels := cosLat(a.Lat) * cosLat(b.Lat)
	if across < smallAngle && math.Abs(up) < smallAngle {
		x, y := smallSin(across), smallSin(up)
		squared := y*y + parallels*x*x
		return 2 * EarthRadius * math.Sqrt(squared) * (1 + squared*(1.0/6+squared*(3.0/40+squared*(5.0/112)))) // arcsine
	}
	sin, cos := math.Sincos(across)
	// These two add up to 1. Taking one from the other would cancel its digits.
	toB := haversine(a.Lat-b.Lat) + parallels*sin*sin
	toAntipode := haversine(a.Lat+b.Lat) + parallels*cos*cos
	return 2 * EarthRadius * math.Atan2(math.Sqrt(toB), math.Sqrt(toAntipode))
}

// Below smallAngle, about 50 km of distance, four terms of a series give a sine or an arcsine to the last digit.
const smallAngle = 1.0 / 256

func smallSin(x float64) float64 {
	xx := x * x
	return x * (1 - xx*(1.0/6-xx*(1.0/120-xx*(1.0/5040))))
}

// lonGap returns the degrees between two meridians, the short way round.
func lonGap(a, b float64) float64 {
	if a > b {
		a, b = b, a
	}
	if b-a > 180 {
		return (180 - b) + (a + 180)
	}
	return b - a
}

// cosLat is exactly zero at the poles, so that longitude means nothing there.
func cosLat(lat float64) float64 { return math.Sin((90 - math.Abs(lat)) * radiansPerDegree) }

func haversine(degrees float64) float64 {
	sin := math.Sin(degrees * (radiansPerDegree / 2))
	return sin * sin
}
