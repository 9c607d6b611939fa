package datasets

import (
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Taxi returns rows invented trips. They follow the streets of busy districts, have rush
// hours on weekdays, and crowd Times Square on New Year's Eve. They start on 2012-12-28 and
// span a week, or more days where a week would have over 476,191 trips a day.
//
// A batch has up to 65,536 rows and is valid until the next one is asked for.
func Taxi(seed uint64, rows int) iter.Seq[*table.Batch] {
	return workload{
		firstDay:  time.Date(2012, time.December, 28, 0, 0, 0, 0, time.UTC),
		leastDays: 7,
		scatter:   8,
		draw:      inventHail,
	}.batches(seed, rows)
}

// Days, counted from the first, which is a Friday.
const (
	saturday = iota + 1
	sunday
	newYearsEve
	newYearsDay
)

func inventHail(rng *rand.Rand, day int) hail {
	switch {
	case day == newYearsEve && rng.Float64() < 0.12:
		return hail{timesSquare.place(rng), secondsPerDay - 1 - tapering(rng, 4*secondsPerHour)}
	case day == newYearsDay && rng.Float64() < 0.08:
		return hail{timesSquare.place(rng), tapering(rng, 3*secondsPerHour)}
	}
	hours := workdayHours
	if day%7 == saturday || day%7 == sunday || day == newYearsDay {
		hours = holidayHours
	}
	return hail{districts[districtOdds.draw(rng)].place(rng), int32(hours.draw(rng))*secondsPerHour + rng.Int32N(secondsPerHour)}
}

// tapering returns a number below limit, and small ones most often.
func tapering(rng *rand.Rand, limit int32) int32 { return min(rng.Int32N(limit), rng.Int32N(limit)) }

// lottery has each choice on as many tickets as its weight.
type lottery []uint8

func newLottery(weights ...int) (tickets lottery) {
	for choice, weight := range weights {
		for range weight {
			tickets = append(tickets, uint8(choice))
		}
	}
	return tickets
}

func (l lottery) draw(rng *rand.Rand) int { return int(l[rng.IntN(len(l))]) }

// How busy each hour is, from midnight on.
var (
	workdayHours = newLottery(26, 15, 9, 6, 5, 8, 24, 50, 64, 56, 45, 45, 47, 47, 50, 47, 40, 54, 72, 74, 65, 62, 57, 43)
	holidayHours = newLottery(62, 54, 44, 33, 20, 8, 9, 13, 21, 32, 42, 48, 53, 53, 52, 51, 46, 52, 59, 59, 52, 51, 53, 52)
)

// district is a cloud of pickups, long in the direction of Manhattan's avenues.
type district struct {
	weight        int
	lon, lat      float64
	along, across float64 // standard deviations in metres
	offStreet     bool
}

var (
	timesSquare = district{lon: -73.9855, lat: 40.7580, along: 160, across: 110}
	districts   = []district{
		{weight: 27, lon: -73.9815, lat: 40.7560, along: 700, across: 580},                 // Midtown
		{weight: 16, lon: -73.9915, lat: 40.7410, along: 600, across: 620},                 // Chelsea and Gramercy
		{weight: 14, lon: -73.9950, lat: 40.7270, along: 550, across: 620},                 // the Villages and SoHo
		{weight: 5, lon: -74.0085, lat: 40.7110, along: 380, across: 260},                  // the Financial District
		{weight: 15, lon: -73.9570, lat: 40.7725, along: 750, across: 300},                 // the Upper East Side
		{weight: 9, lon: -73.9765, lat: 40.7850, along: 900, across: 220},                  // the Upper West Side
		{weight: 3, lon: -73.9480, lat: 40.8090, along: 900, across: 480},                  // Harlem
		{weight: 2, lon: -73.9520, lat: 40.7130, along: 650, across: 450},                  // Williamsburg
		{weight: 2, lon: -73.9820, lat: 40.6840, along: 800, across: 700},                  // central Brooklyn
		{weight: 2, lon: -73.9220, lat: 40.7580, along: 900, across: 650},                  // Astoria
		{weight: 3, lon: -73.8720, lat: 40.7735, along: 60, across: 180, offStreet: true},  // LaGuardia
		{weight: 2, lon: -73.7840, lat: 40.6455, along: 170, across: 280, offStreet: true}, // Kennedy
	}
	districtOdds = func() lottery {
		weights := make([]int, len(districts))
		for i, d := range districts {
			weights[i] = d.weight
		}
		return newLottery(weights...)
	}()
)

// The street plan: its spacing in metres, and the avenues' bearing of 29° east of north.
const (
	avenueSpacing, streetSpacing = 240, 80
	sinBearing, cosBearing       = 0.4848, 0.8746
)

// place draws a point of the district, on an avenue or a cross street.
func (d *district) place(rng *rand.Rand) geom.Point {
	// Measured from one origin, the streets of neighbouring districts line up.
	east, north := (d.lon-timesSquare.lon)/lonPerMeter, (d.lat-timesSquare.lat)/latPerMeter
	along := east*sinBearing + north*cosBearing + rng.NormFloat64()*d.along
	across := east*cosBearing - north*sinBearing + rng.NormFloat64()*d.across
	switch {
	case d.offStreet:
	case rng.Float64() < 0.6:
		across = math.RoundToEven(across/avenueSpacing) * avenueSpacing
	default:
		along = math.RoundToEven(along/streetSpacing) * streetSpacing
	}
	return geom.Point{
		Lon: timesSquare.lon + (along*sinBearing+across*cosBearing)*lonPerMeter,
		Lat: timesSquare.lat + (along*cosBearing-across*sinBearing)*latPerMeter,
	}
}
