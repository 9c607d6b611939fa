package geom

import (
	"math"

	"github.com/pyro/pyro/fault"
)

// Box is the area between two meridians and two parallels. If West is greater than East,
// it crosses longitude 180. As in a map's viewport, longitudes beyond ±180 wrap around
// and latitudes beyond ±90 stop at the pole.
type Box struct{ West, South, East, North float64 }

// World is the box that holds every point.
var World = Box{-180, -90, 180, 90}

func (b Box) check() error {
	switch {
	case math.IsNaN(b.West) || math.IsNaN(b.South) || math.IsNaN(b.East) || math.IsNaN(b.North):
		return fault.Invalid.Errorf("the box %v,%v,%v,%v has a side that is NaN", b.West, b.South, b.East, b.North)
	case math.IsInf(b.West, 0) || math.IsInf(b.East, 0):
		return fault.Invalid.Errorf("the box has an infinite longitude; -180 to 180 is the whole way round")
	case b.South > b.North:
		return fault.Invalid.Errorf("the box's south, %v, is above its north, %v; the order is west, south, east, north", b.South, b.North)
	}
	return nil
}

// normal returns an equal box whose sides can be compared with a point's coordinates as
// they are. One that only touches longitude 180 crosses it, and so holds both spellings.
func (b Box) normal() Box {
	if -180 < b.West && b.West < 180 && -180 < b.East && b.East < 180 && b.South <= 90 && -90 <= b.North {
		return b
	}
	return b.wrapped()
}

func (b Box) wrapped() Box {
	b.South, b.North = min(b.South, 90), max(b.North, -90)
	if spansGlobe(b.West, b.East) {
		b.West, b.East = -180, 180
		return b
	}
	if b.West = wrapLon(b.West); b.West == -180 {
		b.West = 180
	}
	if b.East = wrapLon(b.East); b.East == 180 {
		b.East = -180
	}
	return b
}

// spansGlobe reports whether east - west >= 360, without rounding.
func spansGlobe(west, east float64) bool {
	if east > -west {
		return east >= 180 && east-360 >= west
	}
	return west <= -180 && west+360 <= east
}

// wrapLon brings a longitude into -180 to 180, without rounding.
func wrapLon(lon float64) float64 {
	if math.Abs(lon) <= 180 {
		return lon
	}
	return math.Remainder(lon, 360)
}

// has is 1 if the normal box b holds the point, and otherwise 0. Between West and East
// a longitude passes both of its tests, but across 180 it can pass only one.
func (b Box) has(lon, lat float64) int {
	return (bit(b.West <= lon) + bit(lon <= b.East) + bit(b.West > b.East)) >> 1 & bit(b.South <= lat) & bit(lat <= b.North)
}

// Contains implements [Shape].
func (b Box) Contains(p Point) bool { return b.normal().has(p.Lon, p.Lat) == 1 }

// Relate implements [Shape].
func (b Box) Relate(r Rect) Relation { return b.normal().relate(r) }

// relate is for a normal box.
func (b Box) relate(r Rect) Relation {
	if r.North < b.South || b.North < r.South {
		return Outside
	}
	touches, covers := b.West <= r.East && r.West <= b.East, b.West <= r.West && r.East <= b.East
	if b.West > b.East {
		touches, covers = b.West <= r.East || r.West <= b.East, b.West <= r.West || r.East <= b.East
	}
	switch {
	case !touches:
		return Outside
	case covers && b.South <= r.South && r.North <= b.North:
		return Inside
	}
	return Crossing
}

// Clip implements [Shape]. It is exact where r and the box share one rectangle.
func (b Box) Clip(r Rect) (clip Rect, exact bool) {
	b = b.normal()
	area, exact := Rect(b), true
	if b.West > b.East {
		switch {
		case r.East < b.West:
			area.West = -180
		case b.East < r.West:
			area.East = 180
		default:
			area.West, area.East, exact = -180, 180, false
		}
	}
	if !r.Overlaps(area) || b.South > b.North {
		return Point{r.West, r.South}.rect(), false // a Rect cannot be empty
	}
	return r.within(area), exact
}

// Filter implements [Shape].
func (b Box) Filter(lon, lat []float64, rows []uint16) []uint16 {
	b, lon, lat = b.normal(), lon[:len(rows)], lat[:len(rows)]
	kept := 0
	for i, row := range rows {
		rows[kept] = row
		kept += b.has(lon[i], lat[i])
	}
	return rows[:kept]
}
