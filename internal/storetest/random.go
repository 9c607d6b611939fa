package storetest

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Random makes rows and selections that often collide: on keys, on edges and at the world's rim.
type Random struct {
	*rand.Rand
	// Widen lets the column "mixed" take floats as well as ints.
	Widen bool
	// around, if set, spreads most times over the hours and days around these.
	around []time.Time
	seen   []table.Row
}

// NewRandom returns a generator that a seed determines.
func NewRandom(seed uint64) *Random { return &Random{Rand: rand.New(rand.NewPCG(seed, 0))} }

// OneOf returns one of the choices.
func (r *Random) OneOf[T any](choices ...T) T { return choices[r.IntN(len(choices))] }

// Point returns a position, most often a decimal in one town.
func (r *Random) Point() geom.Point {
	p := geom.Point{Lon: float64(-74_000_000+r.IntN(2000)*25) / 1e6, Lat: float64(40_700_000+r.IntN(2000)*25) / 1e6}
	switch r.IntN(40) {
	case 0:
		return geom.Point{Lon: r.OneOf(-180, 180, 0, math.Copysign(0, -1), 179.9999), Lat: r.OneOf[float64](-90, 90, 0, 12.5)}
	case 1:
		return geom.Point{Lon: r.Float64()*360 - 180, Lat: r.Float64()*180 - 90}
	case 2, 3, 4:
		p.Lon = math.Nextafter(p.Lon, r.OneOf[float64](-180, 180))
	case 5:
		p.Lat = float64(float32(p.Lat))
	case 6, 7:
		return geom.Point{}
	}
	return p
}

// Time returns a time, most often a whole second of one hour.
func (r *Random) Time() time.Time {
	micros := int64(1_700_000_000+r.IntN(3600)) * 1e6
	if r.around != nil {
		micros = r.OneOf(r.around...).UnixMicro() + (r.Int64N(400)-200)*r.OneOf[int64](1, 60, 60, 900)*1e6
	}
	switch r.IntN(50) {
	case 0:
		micros = r.OneOf(table.MinTime, table.MaxTime, 0, -1)
	case 1:
		micros += r.Int64N(1e6)
	case 2:
		micros -= r.Int64N(1e15)
	}
	return time.UnixMicro(micros)
}

// ID returns an id, or none.
func (r *Random) ID() string {
	return r.OneOf("", "bus", "bus", fmt.Sprint("van-", r.IntN(8)), fmt.Sprint("schiff-ä", r.IntN(500)))
}

// Rows returns rows with attributes of every type, and nulls.
func (r *Random) Rows(n int) []table.Row {
	attrs := []struct {
		name  string
		value func() any
	}{
		{"n", func() any { return r.OneOf(int64(r.IntN(7)), r.Int64(), math.MinInt64, math.MaxInt64, -3) }},
		{"fare", func() any { return r.OneOf(float64(r.IntN(5000))/100, float64(r.IntN(50))/2) }},
		{"wild", func() any {
			return r.OneOf(r.NormFloat64(), math.Inf(-1), math.NaN(), math.Copysign(0, -1), 5e-324, 1e300)
		}},
		{"kind", func() any { return r.OneOf("", "cash", "card", "\x00") }},
		{"note", func() any { return strings.Repeat(fmt.Sprint(r.Uint32()), r.OneOf(1, 1, 1, 2, 120)) }},
		{"ok", func() any { return r.IntN(2) == 0 }},
		{"seen", func() any { return r.Time() }},
		{"extra", func() any { return jsontext.Value(r.OneOf(`{"a":[1,2]}`, `null`, fmt.Sprint(r.IntN(99)))) }},
		{"mixed", func() any {
			if r.Widen && r.IntN(2) == 0 {
				return float64(r.IntN(100)) / 4
			}
			return int64(r.IntN(100))
		}},
	}
	shares := make([]float64, len(attrs))
	for i := range shares {
		shares[i] = r.OneOf(0, 0.05, 0.8, 1, 1)
	}
	rows := make([]table.Row, n)
	for i := range rows {
		p := r.Point()
		row := table.Row{Time: r.Time(), Lon: p.Lon, Lat: p.Lat, ID: r.ID()}
		if len(r.seen) > 0 && r.IntN(4) == 0 {
			if row = r.OneOf(r.seen...); r.IntN(4) == 0 {
				row.ID = r.ID()
			}
		}
		r.seen, row.Attrs = append(r.seen, row), map[string]any{}
		for a, attr := range attrs {
			if r.Float64() < shares[a] {
				row.Attrs[attr.name] = attr.value()
			}
		}
		rows[i] = row
	}
	return rows
}

// Selection returns a selection that is not empty, whose edges often pass through rows.
func (r *Random) Selection(t testing.TB) (s query.Selection) {
	row := func() (geom.Point, time.Time) {
		if len(r.seen) == 0 || r.IntN(4) == 0 {
			return r.Point(), r.Time()
		}
		row := r.OneOf(r.seen...)
		return geom.Point{Lon: row.Lon, Lat: row.Lat}, row.Time
	}
	a, early := row()
	b, late := row()
	switch r.IntN(7) {
	case 0, 1:
		s.Shape = geom.Box{West: min(a.Lon, b.Lon), South: min(a.Lat, b.Lat), East: max(a.Lon, b.Lon), North: max(a.Lat, b.Lat)}
	case 2:
		s.Shape = geom.Box{West: a.Lon, South: min(a.Lat, b.Lat), East: b.Lon, North: max(a.Lat, b.Lat)}
	case 3:
		s.Shape = geom.Circle{Center: a, Meters: r.OneOf(0, 300, 1500, geom.Distance(a, b))}
	case 4:
		c, _ := row()
		polygon, err := geom.NewPolygon([]geom.Point{a, b, c, r.Point(), {Lon: -73.98, Lat: 40.72}, {Lon: -73.97, Lat: 40.73}, {Lon: -73.99, Lat: 40.74}})
		Must(t, err)
		s.Shape = polygon
	}
	if early.After(late) {
		early, late = late, early
	}
	s.During = r.OneOf(query.TimeRange{}, query.Between(early, late), query.Between(early, late), query.Since(early), query.Before(late))
	if r.IntN(4) == 0 {
		s.ID = r.ID()
	}
	if s.Shape == nil && s.ID == "" && s.During == (query.TimeRange{}) {
		s.Shape = geom.World
	}
	return s
}

// Change is one random write.
type Change struct {
	// Do makes the write, with the same retry key each time.
	Do func(query.Store) error
	// After is the model once the write is made.
	After Model
}

// Change returns an append, a put or a delete of up to most rows on the table that m models.
func (r *Random) Change(t testing.TB, name string, m Model, most int, key query.RetryKey) Change {
	ctx := t.Context()
	if len(m) > 0 && r.IntN(6) == 0 {
		selection := r.Selection(t)
		// Most random selections are large, and a table that is always empty tests little.
		for tries := 0; len(m.Select(selection)) > len(m)/3 && tries < 4; tries++ {
			selection = r.Selection(t)
		}
		after := m.Delete(selection)
		return Change{After: after, Do: func(store query.Store) error {
			deleted, err := store.Delete(ctx, name, selection, key)
			if err == nil && deleted != int64(len(m)-len(after)) {
				t.Fatalf("deleting %+v removed %d rows, want %d", selection, deleted, len(m)-len(after))
			}
			return err
		}}
	}
	rows := r.Rows(1 + r.IntN(r.OneOf(3, most/4, most)))
	batch := Batch(t, rows...)
	if r.IntN(3) == 0 {
		return Change{After: m.Put(rows), Do: func(store query.Store) error { return store.Put(ctx, name, batch, key) }}
	}
	return Change{After: m.Append(rows), Do: func(store query.Store) error { return store.Append(ctx, name, batch, key) }}
}
