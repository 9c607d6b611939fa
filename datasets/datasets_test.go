package datasets

import (
	"iter"
	"math"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

var twoPickups = []Pickup{
	{geom.Point{Lon: -73.99, Lat: 40.75}, time.Date(2011, 5, 3, 23, 50, 0, 0, time.UTC)},
	{geom.Point{Lon: -73.78, Lat: 40.64}, time.Date(2016, 1, 9, 8, 0, 0, 0, time.FixedZone("EST", -5*3600))},
}

var generators = map[string]func(seed uint64, rows int) iter.Seq[*table.Batch]{
	"Taxi":    Taxi,
	"Amplify": func(seed uint64, rows int) iter.Seq[*table.Batch] { return Amplify(seed, rows, twoPickups) },
}

func collect(t *testing.T, batches iter.Seq[*table.Batch]) *table.Batch {
	t.Helper()
	all := &table.Batch{}
	for batch := range batches {
		if _, err := batch.Normalize(); err != nil || batch.Len() == 0 || batch.Len() > 65_536 {
			t.Fatalf("a batch of %d rows is not fit to write: %v", batch.Len(), err)
		}
		all.Append(batch)
	}
	return all
}

func placesAndTimes(b *table.Batch) iter.Seq2[geom.Point, time.Time] {
	return func(yield func(geom.Point, time.Time) bool) {
		lons, lats := b.Column("lon").Floats, b.Column("lat").Floats
		for i, micros := range b.Column("time").Ints {
			if !yield(geom.Point{Lon: lons[i], Lat: lats[i]}, time.UnixMicro(micros).UTC()) {
				return
			}
		}
	}
}

func TestRowsAreCountedOrderedAndRepeatable(t *testing.T) {
	for name, generate := range generators {
		for _, rows := range []int{0, 1, 5, 65_536, 70_000} {
			batches := generate(1, rows)
			all := collect(t, batches)
			if all.Len() != rows || rows > 0 && !slices.IsSorted(all.Column("time").Ints) {
				t.Errorf("%s: got %d rows, want %d in time order", name, all.Len(), rows)
			}
			if !reflect.DeepEqual(all, collect(t, batches)) {
				t.Errorf("%s: a second pass over %d rows differs", name, rows)
			}
			if rows > 0 && reflect.DeepEqual(all, collect(t, generate(2, rows))) {
				t.Errorf("%s: another seed gives the same %d rows", name, rows)
			}
		}
	}
}

func TestColumns(t *testing.T) {
	all := collect(t, Taxi(3, 100_000))
	var names []string
	for _, c := range all.Columns {
		names = append(names, c.Name)
	}
	if want := []string{"id", "time", "lon", "lat", "passengers", "distance", "fare", "tip", "payment"}; !slices.Equal(names, want) {
		t.Fatalf("the columns are %v, want %v", names, want)
	}
	for name, steps := range map[string]float64{"lon": 1e6, "lat": 1e6, "distance": 100, "fare": 2, "tip": 100} {
		if slices.ContainsFunc(all.Column(name).Floats, func(v float64) bool { return v != math.Round(v*steps)/steps }) {
			t.Errorf("%s is not in steps of 1/%v", name, steps)
		}
	}
	ids, alone := map[string]bool{}, 0
	for i, payment := range all.Column("payment").Texts {
		if tip := all.Column("tip").Floats[i]; (tip > 0) != (payment == "CRD") {
			t.Fatalf("row %d has the tip %v and the payment %s", i, tip, payment)
		}
		if ids[all.Column("id").Texts[i]] = true; all.Column("passengers").Ints[i] == 1 {
			alone++
		}
	}
	if len(ids) < 12_900 || len(ids) > 13_000 || alone < 69_000 || alone > 71_000 {
		t.Errorf("got %d ids and %d lone passengers, want about 13,000 and 70,000", len(ids), alone)
	}
}

func TestTaxiHasRushHoursAndNewYearsEve(t *testing.T) {
	square := geom.Circle{Center: geom.Point{Lon: -73.9855, Lat: 40.758}, Meters: 300}
	var byHour [24]int
	lateAtSquare := map[string]int{}
	for p, when := range placesAndTimes(collect(t, Taxi(4, 20_000))) {
		if !Usable(p) {
			t.Fatalf("%v is outside the city", p)
		}
		if byHour[when.Hour()]++; when.Hour() >= 22 && square.Contains(p) {
			lateAtSquare[when.Format(time.DateOnly)]++
		}
	}
	if byHour[19] < 4*byHour[4] {
		t.Errorf("trips by hour are %v, with no evening rush", byHour)
	}
	if len(lateAtSquare) != 7 || lateAtSquare["2012-12-31"] < 8*lateAtSquare["2012-12-28"] {
		t.Errorf("late trips at Times Square are %v, want a week with a peak on New Year's Eve", lateAtSquare)
	}
}

func TestAmplifyStaysNearItsPickups(t *testing.T) {
	const rows = rowsPerDay + 1
	var squares float64
	byDay := map[int]int{}
	for p, when := range placesAndTimes(collect(t, Amplify(5, rows, twoPickups))) {
		source, minute := twoPickups[0], 23*60+50
		if p.Lon > -73.9 {
			source, minute = twoPickups[1], 8*60
		}
		if apart := math.Remainder(float64(when.Unix()%86400-int64(60*minute)), 86400); math.Abs(apart) > 1800 {
			t.Fatalf("%v is over half an hour from the clock of %v", when, source.Time)
		}
		meters := geom.Distance(p, source.Point)
		squares += meters * meters
		byDay[when.YearDay()]++
	}
	if deviation := math.Sqrt(squares / rows / 2); math.Abs(deviation-25) > 0.2 {
		t.Errorf("pickups move by %.2f m on each axis, want 25", deviation)
	}
	if want := map[int]int{7: rows / 2, 8: rows / 2}; !reflect.DeepEqual(byDay, want) {
		t.Errorf("trips by day of the year are %v, want %v", byDay, want)
	}
}

func TestAmplifyWithoutPickups(t *testing.T) {
	if rows := collect(t, Amplify(1, 10, nil)).Len(); rows != 0 {
		t.Errorf("got %d rows from nothing", rows)
	}
}

func BenchmarkGenerate(b *testing.B) {
	const rows = 1_000_000
	for name, generate := range generators {
		b.Run(name, func(b *testing.B) {
			made := 0
			for b.Loop() {
				for batch := range generate(1, rows) {
					made += batch.Len()
				}
			}
			b.ReportMetric(float64(made)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
