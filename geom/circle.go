package geom

import (
	"math"

	"github.com/pyro/pyro/fault"
)

// Circle holds the points whose [Distance] from Center is at most Meters.
// [Prepare] makes it several times faster to relate and to clip.
type Circle struct {
	Center Point
	Meters float64
}

func (c Circle) check() error {
	switch {
	case !(math.Abs(c.Center.Lon) <= 180):
		return fault.Invalid.Errorf("the circle's centre has longitude %v, outside -180 to 180", c.Center.Lon)
	case !(math.Abs(c.Center.Lat) <= 90):
		return fault.Invalid.Errorf("the circle's centre has latitude %v, outside -90 to 90; longitude comes first", c.Center.Lat)
	case math.IsNaN(c.Meters):
		return fault.Invalid.Errorf("the circle's radius is NaN")
	case c.Meters < 0:
		return fault.Invalid.Errorf("the circle's radius, %v m, is negative", c.Meters)
	}
	return nil
}

// Contains implements [Shape].
func (c Circle) Contains(p Point) bool { return Distance(c.Center, p) <= c.Meters }

// Relate implements [Shape].
func (c Circle) Relate(r Rect) Relation { return new(c.disc()).Relate(r) }

// Clip implements [Shape].
func (c Circle) Clip(r Rect) (clip Rect, exact bool) { return new(c.disc()).Clip(r) }

// Filter implements [Shape].
func (c Circle) Filter(lon, lat []float64, rows []uint16) []uint16 {
	return new(c.disc()).Filter(lon, lat, rows)
}
