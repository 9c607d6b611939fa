package storetest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Begin starts a watch and leaves it, and returns it with its first cursor.
func Begin(t testing.TB, store query.Store, w query.Watch) query.Watch {
	t.Helper()
	for update, err := range store.Watch(t.Context(), w) {
		Must(t, err)
		w.Resume = update.Cursor
		break
	}
	return w
}

// Fleet is vans that jump about the globe, in order of time.
type Fleet struct {
	Random *rand.Rand
	steps  int
}

// Zones returns areas that overlap, and leave gaps.
func (*Fleet) Zones(t testing.TB) *geom.Zones {
	zones, err := geom.NewZones([]geom.Zone{
		{Name: "west", Shape: geom.Box{West: -180, South: -60, East: 20, North: 60}},
		{Name: "north", Shape: geom.Box{West: -100, South: 0, East: 140, North: 90}},
	})
	Must(t, err)
	return zones
}

// Next returns some more rows, in no order.
func (f *Fleet) Next(t testing.TB) *table.Batch {
	rows := make([]table.Row, 1+f.Random.IntN(12))
	for _, i := range f.Random.Perm(len(rows)) {
		f.steps++
		rows[i] = table.Row{
			Time: noon.Add(time.Duration(f.steps) * time.Second), ID: fmt.Sprint("van ", f.Random.IntN(4)),
			Lon: 360*f.Random.Float64() - 180, Lat: 140*f.Random.Float64() - 70, Attrs: map[string]any{"speed": f.Random.IntN(10)},
		}
	}
	batch, err := table.NewBatch(rows...)
	Must(t, err)
	return batch
}

const lastVan = "the last"

// Last returns the rows whose event ends [EventsUpToTheLast].
func (f *Fleet) Last(t testing.TB) *table.Batch {
	last := table.Row{Time: noon.AddDate(0, 1, 0), ID: lastVan, Lon: 0.5, Lat: 0.5, Attrs: map[string]any{"speed": 1}}
	first := last
	first.Time = last.Time.Add(-time.Hour)
	batch, err := table.NewBatch(first, last)
	Must(t, err)
	return batch
}

// DescribeEvent returns the form in which events are compared.
func DescribeEvent(kind, id, zone string, at time.Time) string {
	return fmt.Sprintf("%s %s %s %v", kind, id, zone, at.Sub(noon))
}

// EventsUpToTheLast leaves the watch and resumes it after about one event in so many.
func EventsUpToTheLast(ctx context.Context, store query.Store, w query.Watch, oneIn int) (events []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for random := rand.New(rand.NewPCG(1, 1)); ; {
		for e, err := range query.Events(store.Watch(ctx, w)) {
			if err != nil || e.ID == lastVan {
				return events, err
			}
			if events, w.Resume = append(events, DescribeEvent(e.Kind, e.ID, e.Zone, e.Time)), e.Cursor; random.IntN(oneIn) == 0 {
				break
			}
		}
	}
}

// VisitEvents returns, sorted, the events that the stored visits stand for.
func VisitEvents(t testing.TB, store query.Store, w query.Watch) (events []string) {
	for visit, err := range table.Records(store.Query(t.Context(), w.Query())) {
		Must(t, err)
		zone, _ := visit.Get[string]("zone")
		for kind, column := range map[string]string{query.Enter: "entered", query.Exit: "left"} {
			if at, ok := visit.Get[time.Time](column); ok && visit.ID() != lastVan {
				events = append(events, DescribeEvent(kind, visit.ID(), zone, at))
			}
		}
	}
	return slices.Sorted(slices.Values(events))
}

// SameEvents fails the test unless a watch gave the sorted events.
func SameEvents(t testing.TB, got, want []string) {
	t.Helper()
	if got = slices.Sorted(slices.Values(got)); !slices.Equal(got, want) || len(want) == 0 {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		t.Fatalf("the watch gave %d events and the visits %d, which differ from %.200q and %.200q", len(got), len(want), strings.Join(got[i:], ", "), strings.Join(want[i:], ", "))
	}
}

func watchesAgreeWithVisits(t *testing.T, store query.Store) {
	fleet := &Fleet{Random: rand.New(rand.NewPCG(3, 3))}
	for i, w := range []query.Watch{
		{Zones: fleet.Zones(t)},
		{Zones: fleet.Zones(t), MinStay: 6 * time.Second, Where: "speed < 9"},
		{Shape: geom.Circle{Meters: 1.3e7}, MinStay: 10 * time.Second},
	} {
		w.Table = fmt.Sprint("t", i)
		for range 5 {
			Must(t, store.Append(t.Context(), w.Table, fleet.Next(t)))
		}
		before := VisitEvents(t, store, w)
		w = Begin(t, store, w)
		for step := range uint64(40) {
			rows, key := fleet.Next(t), query.RetryKey{Writer: "w", Seq: step + 1}
			Must(t, store.Put(t.Context(), w.Table, rows, key))
			if step%16 == 15 {
				Must(t, store.Put(t.Context(), w.Table, rows, key))
				Must(t, store.Compact(t.Context(), w.Table))
			}
		}
		Must(t, store.Append(t.Context(), w.Table, fleet.Last(t)))
		got, err := EventsUpToTheLast(t.Context(), store, w, 10)
		Must(t, err)
		SameEvents(t, slices.Concat(before, got), VisitEvents(t, store, w))
	}
}

func watchesHardTracks(t *testing.T, store query.Store) {
	type fix struct {
		lon     float64
		seconds int
	}
	const inside, outside, nextCentury = 0.5, 2, 100 * 365 * 86400
	var parked []fix
	now := int(time.Since(noon).Seconds())
	for i := range 10 {
		parked = append(parked, fix{[]float64{outside, inside}[i%2], i})
	}
	for name, c := range map[string]struct {
		track   []fix
		minStay time.Duration
		events  int
	}{
		"late":         {track: []fix{{-1, 0}, {outside, 120}, {inside, 60}, {outside, 180}}},
		"late inside":  {track: []fix{{inside, 0}, {inside, 120}, {outside, 60}, {inside, 180}}, events: 1},
		"parked":       {track: parked, events: 9},
		"parked, calm": {track: parked, minStay: 10 * time.Second},
		"clock ahead":  {track: []fix{{outside, now + 3600}, {inside, now - 600}, {outside, now - 300}}, events: 2},
		"stay ahead":   {track: []fix{{inside, now + 3600}, {inside, now - 60}, {inside, now - 20}}, minStay: 10 * time.Second, events: 1},
		"wild clock":   {track: []fix{{outside, 0}, {outside, nextCentury}, {inside, 60}}, events: 1},
	} {
		Must(t, store.CreateTable(t.Context(), table.Schema{Name: name}))
		w := Begin(t, store, query.Watch{Table: name, Shape: geom.Box{East: 1, North: 1}, MinStay: c.minStay})
		for _, f := range c.track {
			rows, err := table.NewBatch(table.Row{Time: noon.Add(time.Duration(f.seconds) * time.Second), Lon: f.lon, Lat: 0.5, ID: "van"})
			Must(t, err)
			Must(t, store.Append(t.Context(), name, rows))
		}
		Must(t, store.Append(t.Context(), name, new(Fleet).Last(t)))
		got, err := EventsUpToTheLast(t.Context(), store, w, 1)
		if Must(t, err); len(got) != c.events {
			t.Errorf("%s: got %q, want %d events", name, got, c.events)
		}
	}
}

func watchesRows(t *testing.T, store query.Store) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	write := func(rows ...table.Row) {
		batch, err := table.NewBatch(rows...)
		Must(t, err)
		Must(t, store.Append(ctx, "t", batch))
	}
	write(row("before", "n", 1))
	w, many := query.Watch{Table: "t", Rows: true, Where: "6 / n > 0", During: query.Since(noon)}, slices.Repeat([]table.Row{row("bulk", "n", 3)}, 40_000)
	var got []string
	for update, err := range store.Watch(ctx, w) {
		if Must(t, err); w.Resume == "" {
			write(row("a", "n", 2), row("b", "n", -2), table.Row{Attrs: map[string]any{"n": 0}})
			write(many...)
			write(row("c", "n", 0.5, "cursor", "own"))
		}
		for i := range update.Rows.Len() {
			r := table.Record{Batch: update.Rows, Index: i}
			got = append(got, fmt.Sprint(r.ID(), " ", r.Batch.Column("n").Value(i), " ", r.Row().Attrs["cursor"] == "own"))
		}
		if w.Resume = update.Cursor; len(got) >= len(many)+2 {
			break
		}
	}
	if got = slices.Compact(got); !slices.Equal(got, []string{"a 2 false", "bulk 3 false", "c 0.5 true"}) {
		t.Errorf("got %.200q", got)
	}
	failure := func(w query.Watch) (err error) {
		for _, err = range store.Watch(ctx, w) {
			break
		}
		return err
	}
	Refused(t, failure(query.Watch{Table: "t"}), fault.Invalid, "shape or zones")
	Refused(t, failure(query.Watch{Table: "u", Rows: true}), fault.NotFound, `"u"`)
	Refused(t, failure(query.Watch{Table: "t", Rows: true, Resume: w.Resume}), fault.Invalid, "another selection")
	Refused(t, failure(query.Watch{Table: "t", Rows: true, Resume: w.Resume[:len(w.Resume)-1]}), fault.Invalid, "no cursor")
	Must(t, store.DropTable(ctx, "t"))
	write(row("again", "n", 1))
	Refused(t, failure(w), fault.NotFound, "expired")
}
