package speed

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const (
	fleetSize = 100_000
	// The fleet's town is 30 km across, so a square kilometre has about 110 vehicles.
	townWest, townSouth, townKilometres = 13.2, 52.4, 30
	lonPerKilometre, latPerKilometre    = 1 / 67.7, 1 / 111.2
	reportEvery                         = 10 * time.Second
)

// fleet is vehicles that report their positions in turn.
type fleet struct {
	*rand.Rand
	store  pyro.Store
	ids    []string
	places []geom.Point
	turn   int
}

// newFleet stores so many reports of each vehicle, which end at the present.
func newFleet(store pyro.Store, rounds int) *fleet {
	f := &fleet{Rand: rand.New(rand.NewPCG(*seedFlag, 3)), store: store}
	for i := range fleetSize {
		f.ids, f.places = append(f.ids, fmt.Sprint("car-", i)), append(f.places, f.place())
	}
	start := time.Now().Add(-time.Duration(rounds) * reportEvery)
	for round := range rounds {
		f.report(fleetSize, start.Add(time.Duration(round)*reportEvery), reportEvery/fleetSize)
	}
	check(store.Compact(ctx, "fleet"))
	return f
}

func (f *fleet) place() geom.Point {
	return geom.Point{Lon: townWest + f.Float64()*townKilometres*lonPerKilometre, Lat: townSouth + f.Float64()*townKilometres*latPerKilometre}
}

// report writes the next n positions, a step apart. One vehicle in a thousand has a clock that is a year ahead.
func (f *fleet) report(n int, at time.Time, step time.Duration) {
	batch := &table.Batch{Columns: []table.Column{
		{Name: "time", Type: table.Timestamp}, {Name: "lon", Type: table.Float}, {Name: "lat", Type: table.Float},
		{Name: "id", Type: table.Text}, {Name: "speed", Type: table.Int}, {Name: "status", Type: table.Text},
	}}
	c := batch.Columns
	for i := range n {
		f.turn = (f.turn + 1) % fleetSize
		p, when := &f.places[f.turn], at.Add(time.Duration(i)*step)
		p.Lon, p.Lat = p.Lon+f.NormFloat64()*lonPerKilometre/20, p.Lat+f.NormFloat64()*latPerKilometre/20
		if f.turn%1000 == 0 {
			when = when.AddDate(1, 0, 0)
		}
		c[0].Ints, c[1].Floats, c[2].Floats = append(c[0].Ints, when.UnixMicro()), append(c[1].Floats, p.Lon), append(c[2].Floats, p.Lat)
		c[3].Texts, c[4].Ints = append(c[3].Texts, f.ids[f.turn]), append(c[4].Ints, f.Int64N(90))
		c[5].Texts = append(c[5].Texts, []string{"free", "hired", "hired", "off"}[f.IntN(4)])
	}
	check(f.store.Append(ctx, "fleet", batch))
}

func (f *fleet) inBox() pyro.Query {
	p := f.place()
	return pyro.Query{Table: "fleet", Latest: true, Shape: geom.Box{West: p.Lon, South: p.Lat, East: p.Lon + lonPerKilometre, North: p.Lat + latPerKilometre}}
}

func (f *fleet) nearestFree() pyro.Query {
	p := f.place()
	return pyro.Query{Table: "fleet", Latest: true, Where: "status = $1", Params: []any{"free"}, Nearest: &query.Nearest{Lon: p.Lon, Lat: p.Lat, K: 5}}
}

// awaitIndex asks until no segment is searched.
func (f *fleet) awaitIndex(b *testing.B) {
	q := f.inBox()
	q.Stats = &pyro.Stats{Segments: 1}
	for start := time.Now(); q.Stats.Segments > 0; ask(f.store, q, true) {
		if time.Since(start) > time.Minute {
			b.Fatal("latest still searches segments")
		}
	}
}

// timeQuestions reports the time of questions alone. Before every tenth, so many positions are written.
func (f *fleet) timeQuestions(b *testing.B, question func() pyro.Query, writes int) {
	var times []time.Duration
	var rows int64
	for b.Loop() {
		if writes > 0 && len(times)%10 == 0 {
			f.report(writes, time.Now(), 0)
		}
		q, start := question(), time.Now()
		rows += ask(f.store, q, false)
		times = append(times, time.Since(start))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(micros(times[len(times)/2]), "median-µs")
	b.ReportMetric(micros(times[len(times)*99/100]), "p99-µs")
	b.ReportMetric(float64(rows)/float64(len(times)), "rows")
}

// BenchmarkLatest asks for the positions of a fleet with a tenth of the history, and with all of it.
func BenchmarkLatest(b *testing.B) {
	for _, rows := range []int{*rowsFlag / 10, *rowsFlag} {
		b.Run(fmt.Sprint(rows, "-rows"), func(b *testing.B) {
			store, rounds := must(pyro.Open(b.TempDir())), max(rows/fleetSize, 1)
			defer func() { check(store.Close()) }()
			midway := time.Now().Add(-time.Duration(rounds) * reportEvery / 2)
			f := newFleet(store, rounds)
			past := func() pyro.Query {
				q := f.inBox()
				q.During = pyro.Before(midway)
				return q
			}
			b.Run("box1km-past", func(b *testing.B) { f.timeQuestions(b, past, 0) })
			f.awaitIndex(b)
			b.Run("box1km", func(b *testing.B) { f.timeQuestions(b, f.inBox, 0) })
			b.Run("nearest5", func(b *testing.B) { f.timeQuestions(b, f.nearestFree, 0) })
			b.Run("box1km-writing", func(b *testing.B) { f.timeQuestions(b, f.inBox, 200) })
			b.Run("nearest5-writing", func(b *testing.B) { f.timeQuestions(b, f.nearestFree, 200) })
		})
	}
}
