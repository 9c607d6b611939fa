package datasets

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Pickup is where and when a real trip began. Only the wall clock of Time is used.
type Pickup struct {
	geom.Point
	Time time.Time
}

// Usable reports whether p is in or around New York City.
// Real files also have pickups at 0,0 and in the ocean, from faulty receivers.
func Usable(p geom.Point) bool {
	return geom.Rect{West: -74.3, South: 40.5, East: -73.6, North: 41}.Has(p)
}

// Amplify returns rows trips that are skewed in space and in time of day as the real pickups
// are, or none if there are no pickups. Each trip is a random pickup, moved by about 25 m
// and by up to half an hour. Days start at 2013-01-07 and have up to 476,191 trips each.
//
// A batch has up to 65,536 rows and is valid until the next one is asked for.
func Amplify(seed uint64, rows int, pickups []Pickup) iter.Seq[*table.Batch] {
	if len(pickups) == 0 {
		rows = 0
	}
	hails := make([]hail, len(pickups))
	for i, p := range pickups {
		hour, minute, second := p.Time.Clock()
		hails[i] = hail{p.Point, int32(hour*secondsPerHour + minute*60 + second)}
	}
	return workload{
		firstDay: time.Date(2013, time.January, 7, 0, 0, 0, 0, time.UTC),
		scatter:  25,
		draw: func(rng *rand.Rand, _ int) hail {
			h := hails[rng.IntN(len(hails))]
			h.second = (h.second + rng.Int32N(secondsPerHour+1) - secondsPerHour/2 + secondsPerDay) % secondsPerDay
			return h
		},
	}.batches(seed, rows)
}
