package workload

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Scooters is how many [ScooterReports] has. Each reports about once a minute.
const Scooters = 2000

// ScooterStart is the time of the first report, a few hours before Berlin's clocks go forward.
var ScooterStart = time.Date(2025, time.March, 29, 21, 0, 0, 0, time.UTC)

// scooterTown is where they ride.
var scooterTown = geom.Box{West: 13.25, South: 52.45, East: 13.55, North: 52.58}

// ScooterID names one.
func ScooterID(i int) string { return fmt.Sprintf("sc-%08x", uint32(i)*2654435761) }

// ScooterReports returns invented rows that are unlike the taxis' and the ships': times to the microsecond,
// positions with all their digits, and a column of mostly nulls with many values. More rows span more time.
func ScooterReports(seed uint64, rows int) iter.Seq[*table.Batch] {
	type scooter struct {
		id      string
		at      geom.Point
		heading float64
		battery int64
		ride    any
	}
	return func(yield func(*table.Batch) bool) {
		r, town := rand.New(rand.NewPCG(seed, 12)), scooterTown
		fleet := make([]scooter, Scooters)
		for i := range fleet {
			across, up := (r.Float64()+r.Float64())/2, (r.Float64()+r.Float64())/2
			fleet[i] = scooter{id: ScooterID(i), battery: 100, at: geom.Point{Lon: town.West + across*(town.East-town.West), Lat: town.South + up*(town.North-town.South)}}
		}
		batch := &table.Batch{Columns: []table.Column{
			{Name: table.Time, Type: table.Timestamp}, {Name: table.Lon, Type: table.Float}, {Name: table.Lat, Type: table.Float}, {Name: table.ID, Type: table.Text},
			{Name: "speed", Type: table.Float}, {Name: "battery", Type: table.Int}, {Name: "free", Type: table.Bool}, {Name: "model", Type: table.Text}, {Name: "ride", Type: table.Text},
		}}
		for row := range rows {
			s, speed := &fleet[row%Scooters], 0.0
			switch turn := r.Float64(); {
			case s.ride == nil && turn < 0.03:
				s.ride, s.heading = fmt.Sprintf("r%016x", r.Uint64()), 2*math.Pi*r.Float64()
			case s.ride != nil && turn < 0.1:
				s.ride = nil
			}
			if s.ride != nil {
				speed, s.heading, s.battery = math.Round(50+150*r.Float64())/10, s.heading+r.NormFloat64()/2, (s.battery+99)%100
				next := geom.Point{Lon: s.at.Lon + speed*2.5e-4*math.Cos(s.heading), Lat: s.at.Lat + speed*1.5e-4*math.Sin(s.heading)}
				if next.Lon > town.West && next.Lon < town.East && next.Lat > town.South && next.Lat < town.North {
					s.at = next
				}
			}
			when := ScooterStart.Add(time.Duration(row)*(time.Minute/Scooters) + time.Duration(r.IntN(20_000))*time.Microsecond)
			lon, lat, model := s.at.Lon+r.NormFloat64()*3e-5, s.at.Lat+r.NormFloat64()*2e-5, [...]string{"city", "city", "cargo", "sport", "seated"}[row%Scooters%5]
			for i, value := range [...]any{when, lon, lat, s.id, speed, s.battery, s.ride == nil, model, s.ride} {
				_ = batch.Columns[i].AppendValue(value) // each has its column's type
			}
			if batch.Len() == 1<<16 || row == rows-1 {
				if !yield(batch) {
					return
				}
				batch.Reset()
			}
		}
	}
}

// ScooterZones returns GeoJSON of a hundred round parking zones.
func ScooterZones() string {
	var features []string
	for i := range 100 {
		center := geom.Point{Lon: 13.31 + 0.02*float64(i%10), Lat: 52.47 + 0.01*float64(i/10)}
		var ring []string
		for _, p := range Ring(center, 400) {
			ring = append(ring, fmt.Sprintf("[%.6f,%.6f]", p.Lon, p.Lat))
		}
		features = append(features, fmt.Sprintf(`{"type":"Feature","properties":{"name":"zone %d"},"geometry":{"type":"Polygon","coordinates":[[%s]]}}`, i, strings.Join(ring, ",")))
	}
	return `{"type":"FeatureCollection","features":[` + strings.Join(features, ",") + `]}`
}

// Ring returns a closed ring of 32 vertices around a point.
func Ring(center geom.Point, meters float64) (ring []geom.Point) {
	box := Around(center, meters)
	for i := range 33 {
		sin, cos := math.Sincos(2 * math.Pi * float64(i%32) / 32)
		ring = append(ring, geom.Point{Lon: center.Lon + cos*(box.East-center.Lon), Lat: center.Lat + sin*(box.North-center.Lat)})
	}
	return ring
}
