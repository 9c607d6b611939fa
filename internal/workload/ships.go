package workload

import (
	"iter"
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

var shipClasses = []Class{
	{Name: "box10km-1h", Where: Square(10e3), Window: time.Hour},
	{Name: "box10km-1d", Where: Square(10e3), Window: Day},
	{Name: "box10km-all", Where: Square(10e3)},
	{Name: "box500km-1h", Where: Square(500e3), Window: time.Hour},
	{Name: "box500km-1d", Where: Square(500e3), Window: Day},
	{Name: "box500km-all-count", Where: Square(500e3), Want: Count},
	{Name: "circle250km-1h", Where: circle(250e3), Window: time.Hour},
	{Name: "zone-1h", Where: AnyZone, Window: time.Hour},
	{Name: "zone-7d-avg", Where: AnyZone, Window: 7 * Day, Want: Mean},
	{Name: "ocean-1d-count", Where: largeArea, Window: Day, Want: Count},
	{Name: "globe-5min", Where: whole(geom.World, 0), Window: 5 * time.Minute},
	{Name: "globe-1d-grid", Where: whole(geom.World, 2), Window: Day, Want: Grid},
	{Name: "globe-all-grid", Where: whole(geom.World, 2), Want: Grid},
	{Name: "nearest10-1h", Where: circle(0), Window: time.Hour, Want: Nearest},
	{Name: "track-1d", Where: anyID, Window: Day, Want: Track},
}

const (
	fleet, ports  = 3300, 200
	reportSeconds = 600
)

// Ships returns the reports, ten minutes apart, of invented ships that sail great circles between
// ports and lie in them. The globe has no land. Some ports are far busier than others.
func Ships(seed uint64, rows int) (*Data, error) {
	d := &Data{Batches: voyages(seed, rows), Attrs: [...]string{"status", "course", "speed", "draught", "kind"}, Classes: shipClasses, Reach: 100e3, Whole: geom.World, Extent: geom.World}
	d.Places = sample(voyages(seed, 40*fleet), 40*fleet)
	return d, d.inventAreas(geom.Box{West: -80, South: -10, East: 10, North: 65}, 400e3)
}

type ship struct {
	id, kind       string
	at, to         s2.Point
	knots, draught float64
	rest, second   int // the reports left in port; when in each period it reports
}

func voyages(seed uint64, rows int) iter.Seq[*table.Batch] {
	return func(yield func(*table.Batch) bool) {
		r := rand.New(rand.NewPCG(seed, 4))
		harbours := make([]s2.Point, ports)
		for i := range harbours {
			harbours[i] = s2.PointFromLatLng(s2.LatLngFromDegrees(r.Float64()*115-50, r.Float64()*360-180))
		}
		berth := func() s2.Point { return drift(r, harbours[int(ports*math.Pow(r.Float64(), 2))], 2000) }
		ships := make([]ship, fleet)
		for i := range ships {
			to := berth()
			ships[i] = ship{
				id: strconv.Itoa(200_000_000 + i*173_317 + r.IntN(173_317)), kind: [...]string{"cargo", "cargo", "tanker", "passenger", "fishing"}[r.IntN(5)],
				at: s2.Interpolate(min(1, 1.15*r.Float64()), berth(), to), to: to, knots: 10 + 12*r.Float64(), draught: float64(40+r.IntN(120)) / 10, second: i * reportSeconds / fleet,
			}
		}
		batch := &table.Batch{Columns: []table.Column{
			{Name: table.ID, Type: table.Text}, {Name: table.Time, Type: table.Timestamp}, {Name: table.Lon, Type: table.Float}, {Name: table.Lat, Type: table.Float},
			{Name: "status", Type: table.Int}, {Name: "course", Type: table.Float}, {Name: "speed", Type: table.Float}, {Name: "draught", Type: table.Float}, {Name: "kind", Type: table.Text},
		}}
		start := time.Date(2025, time.March, 3, 0, 0, 0, 0, time.UTC).Unix()
		for row := range rows {
			s := &ships[row%fleet]
			s.report(r, batch.Columns, start+int64(row/fleet*reportSeconds+s.second), berth)
			if batch.Len() == 1<<16 || row == rows-1 {
				if !yield(batch) {
					return
				}
				batch.Reset()
			}
		}
	}
}

func drift(r *rand.Rand, p s2.Point, meters float64) s2.Point {
	by := meters / geom.EarthRadius
	return s2.PointFromCoords(p.X+by*r.NormFloat64(), p.Y+by*r.NormFloat64(), p.Z+by*r.NormFloat64())
}

func (s *ship) report(r *rand.Rand, c []table.Column, second int64, berth func() s2.Point) {
	const metersPerKnot, underWay, moored = 1852.0 / 3600, 0, 5
	from, status, knots := s2.LatLngFromPoint(s.at), int64(underWay), s.knots+r.NormFloat64()/2
	step := s1.Angle(knots * metersPerKnot * reportSeconds / geom.EarthRadius)
	switch {
	case s.rest > 0:
		s.at, s.rest, status, knots = drift(r, s.at, 3), s.rest-1, moored, 0
	case s.at.Distance(s.to) <= step:
		s.at, s.to, s.rest, s.draught = s.to, berth(), 72+r.IntN(360), float64(40+r.IntN(120))/10
	default:
		s.at = drift(r, s2.InterpolateAtDistance(step, s.at, s.to), 50)
	}
	at := s2.LatLngFromPoint(s.at)
	course := math.Atan2(math.Sin((at.Lng-from.Lng).Radians())*math.Cos(at.Lat.Radians()), (at.Lat-from.Lat).Radians()) * 180 / math.Pi
	c[0].Texts, c[1].Ints, c[4].Ints, c[8].Texts = append(c[0].Texts, s.id), append(c[1].Ints, second*1e6), append(c[4].Ints, status), append(c[8].Texts, s.kind)
	for i, value := range [...]float64{2: math.Round(at.Lng.Degrees()*1e6) / 1e6, 3: math.Round(at.Lat.Degrees()*1e6) / 1e6,
		5: math.Round(math.Mod(course+360, 360)*10) / 10, 6: math.Round(knots*10) / 10, 7: s.draught} {
		if c[i].Type == table.Float {
			c[i].Floats = append(c[i].Floats, value)
		}
	}
}
