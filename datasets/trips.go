// Package datasets makes New York taxi trips for demonstrations, tests and benchmarks.
// [Taxi] invents them, and [Amplify] grows a sample of real pickups to any size.
//
// Both give the columns id, time, lon, lat, passengers, distance, fare, tip and payment,
// in time order and in bounded memory. The same arguments give the same rows. Times are
// New York's wall clock, labelled UTC as in the city's own files. Ids, and all columns
// after lat, are made up.
package datasets

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

const (
	rowsPerDay = 476_191 // about the real rate in 2013
	batchRows  = 1 << 16
	cabs       = 13_000

	secondsPerHour = 3600
	secondsPerDay  = 24 * secondsPerHour

	// Degrees in a metre, at the city's latitude.
	latPerMeter = 180 / (math.Pi * geom.EarthRadius)
	lonPerMeter = latPerMeter / 0.7576
)

// hail is where and when on its day a trip starts.
type hail struct {
	geom.Point
	second int32
}

// workload is a stream of trips, spread evenly over whole days.
type workload struct {
	firstDay  time.Time
	leastDays int
	scatter   float64 // the standard deviation, in metres, by which a hail moves on each axis
	draw      func(rng *rand.Rand, day int) hail
}

func (w workload) batches(seed uint64, rows int) iter.Seq[*table.Batch] {
	return func(yield func(*table.Batch) bool) {
		rng := rand.New(rand.NewPCG(seed, 0))
		out := newTrips(min(max(rows, 0), batchRows))
		var drawn, sorted []hail
		days := max((rows+rowsPerDay-1)/rowsPerDay, w.leastDays)
		for day, left := 0, rows; left > 0; day++ {
			count := left / (days - day)
			drawn, left = slices.Grow(drawn[:0], count), left-count
			for range count {
				drawn = append(drawn, w.draw(rng, day))
			}
			sorted = sortBySecond(sorted, drawn)
			midnight := w.firstDay.AddDate(0, 0, day).Unix()
			for _, h := range sorted {
				out.add(rng, midnight+int64(h.second), scattered(rng, h.Point, w.scatter))
				if out.rows == batchRows && !yield(out.take()) {
					return
				}
			}
		}
		if out.rows > 0 {
			yield(out.take())
		}
	}
}

// sortBySecond is a counting sort of one day's hails into the memory of dst.
func sortBySecond(dst, hails []hail) []hail {
	next := make([]int32, secondsPerDay+1)
	for _, h := range hails {
		next[h.second+1]++
	}
	for second := range secondsPerDay {
		next[second+1] += next[second]
	}
	dst = slices.Grow(dst[:0], len(hails))[:len(hails)]
	for _, h := range hails {
		dst[next[h.second]] = h
		next[h.second]++
	}
	return dst
}

// scattered moves p at random, and rounds it to the six decimals of a taxi's meter.
func scattered(rng *rand.Rand, p geom.Point, meters float64) geom.Point {
	return geom.Point{
		Lon: rounded(p.Lon+rng.NormFloat64()*meters*lonPerMeter, 1e6),
		Lat: rounded(p.Lat+rng.NormFloat64()*meters*latPerMeter, 1e6),
	}
}

// rounded returns the multiple of 1/steps that is nearest to v.
func rounded(v, steps float64) float64 { return math.RoundToEven(v*steps) / steps }

var cabIDs = sync.OnceValue(func() []string {
	ids := make([]string, cabs)
	for i := range ids {
		ids[i] = fmt.Sprintf("cab%05d", i)
	}
	return ids
})

// partySizes has each number of passengers as often as it occurs in twenty trips.
var partySizes = [20]int64{1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 5, 6}

// trips holds the rows of the next batch.
type trips struct {
	rows                               int
	cabIDs, ids, payments              []string
	times, passengers                  []int64
	lons, lats, distances, fares, tips []float64
}

func newTrips(room int) *trips {
	floats := func() []float64 { return make([]float64, room) }
	return &trips{
		cabIDs: cabIDs(), ids: make([]string, room), payments: make([]string, room),
		times: make([]int64, room), passengers: make([]int64, room),
		lons: floats(), lats: floats(), distances: floats(), fares: floats(), tips: floats(),
	}
}

// add makes up the rest of a trip: miles that are log-normal, the fare of 2013 in half
// dollars, and a tip only where a card paid, since cash tips were never recorded.
func (t *trips) add(rng *rand.Rand, unixSecond int64, p geom.Point) {
	i := t.rows
	t.rows++
	t.ids[i], t.times[i], t.lons[i], t.lats[i] = t.cabIDs[rng.IntN(cabs)], unixSecond*1e6, p.Lon, p.Lat
	t.passengers[i] = partySizes[rng.IntN(len(partySizes))]
	t.distances[i] = rounded(math.Exp(0.6+0.8*rng.NormFloat64()), 100)
	t.fares[i] = rounded(2.5+t.distances[i]*(2.5+1.5*rng.Float64()), 2)
	t.tips[i], t.payments[i] = 0, "CSH"
	if rng.Float64() < 0.54 {
		t.tips[i], t.payments[i] = rounded(t.fares[i]*(0.1+0.15*rng.Float64()), 100), "CRD"
	}
}

// take returns the rows as a batch, which is valid until the next add.
func (t *trips) take() *table.Batch {
	all := table.Batch{Columns: []table.Column{
		{Name: table.ID, Type: table.Text, Texts: t.ids},
		{Name: table.Time, Type: table.Timestamp, Ints: t.times},
		{Name: table.Lon, Type: table.Float, Floats: t.lons},
		{Name: table.Lat, Type: table.Float, Floats: t.lats},
		{Name: "passengers", Type: table.Int, Ints: t.passengers},
		{Name: "distance", Type: table.Float, Floats: t.distances},
		{Name: "fare", Type: table.Float, Floats: t.fares},
		{Name: "tip", Type: table.Float, Floats: t.tips},
		{Name: "payment", Type: table.Text, Texts: t.payments},
	}}
	batch := all.Slice(0, t.rows)
	t.rows = 0
	return batch
}
