// Package watch turns a table's writes, in the order of their arrival, into the events of geofences.
//
// The events depend only on that order and on where each id was at the start. A watch writes the latter down
// as a [Note] now and then, and a [Cursor] names a note and a later place. So to resume is to read the note, and
// replay in silence up to the place. The package touches no file, socket or clock.
package watch

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/scan"
)

// A row whose time is more than Skew after its arrival makes no other row late. One that is more than Wild after it is passed over.
const (
	Skew = time.Minute
	Wild = 24 * time.Hour
)

// Event is an id's first row inside a zone, or its next one outside.
type Event struct {
	Exit bool
	ID   string
	stay
}

// stay is the first row of a visit.
type stay struct {
	Zone uint32
	Time int64
	geom.Point
	announced bool
}

// track is what is known of an id.
type track struct {
	// A row from before last is late.
	last  int64
	stays []stay // by zone
}

// Fences follows every id through some zones.
type Fences struct {
	// Zones, if nil, stands for one that covers everything.
	Zones   *geom.Zones
	MinStay time.Duration

	tracks             map[string]*track
	order, rows, zones []uint32
	spare              []stay
}

// Step takes the rows of one write, which arrived at a time in seconds, and appends their events. Of those that
// count, the rows that are not in meeting are outside. Both lists rise. The events keep the batch's texts.
func (f *Fences) Step(events []Event, batch *scan.Batch, counting, meeting []uint32, arrived int64) []Event {
	times, lons, lats := batch.Times(), batch.Columns[scan.Lon].Floats, batch.Columns[scan.Lat].Floats
	if f.rows, f.zones = f.rows[:0], f.zones[:0]; f.Zones != nil {
		f.rows, f.zones = f.Zones.Locate(lons, lats, f.rows, f.zones)
	}
	f.order = append(f.order[:0], counting...)
	slices.SortStableFunc(f.order, func(a, b uint32) int {
		return cmp.Or(cmp.Compare(times[a], times[b]), cmp.Compare(lons[a], lons[b]), cmp.Compare(lats[a], lats[b]))
	})
	arrived *= 1e6
	everywhere := []uint32{0}
	for _, row := range f.order {
		id, now := batch.RowID(int(row)), times[row]
		if id == "" || now > arrived+Wild.Microseconds() {
			continue
		}
		t := f.trackOf(id)
		if now < t.last {
			continue
		} else if now <= arrived+Skew.Microseconds() {
			t.last = now
		}
		var zones []uint32
		if _, meets := slices.BinarySearch(meeting, row); meets && f.Zones == nil {
			zones = everywhere
		} else if meets {
			from, _ := slices.BinarySearch(f.rows, row)
			to, _ := slices.BinarySearch(f.rows, row+1)
			zones = f.zones[from:to]
		}
		if len(zones)+len(t.stays) > 0 {
			events = f.move(events, id, t, stay{Time: now, Point: batch.Point(int(row))}, zones)
		}
	}
	return events
}

func (f *Fences) trackOf(id string) *track {
	t := f.tracks[id]
	if t == nil {
		if t = (&track{last: -1 << 63}); f.tracks == nil {
			f.tracks = map[string]*track{}
		}
		f.tracks[strings.Clone(id)] = t
	}
	return t
}

// move appends the exits of one row, and then its enters.
func (f *Fences) move(events []Event, id string, t *track, here stay, zones []uint32) []Event {
	next, old := f.spare[:0], t.stays
	for len(old)+len(zones) > 0 {
		switch {
		case len(zones) == 0 || len(old) > 0 && old[0].Zone < zones[0]:
			if here.Zone = old[0].Zone; old[0].announced {
				events = append(events, Event{true, id, here})
			}
			old = old[1:]
		case len(old) > 0 && old[0].Zone == zones[0]:
			if here.Zone = zones[0]; !old[0].announced && here.Time < old[0].Time {
				old[0] = here // the stay was begun by a clock that is ahead
			}
			next, old, zones = append(next, old[0]), old[1:], zones[1:]
		default:
			here.Zone = zones[0]
			next, zones = append(next, here), zones[1:]
		}
	}
	for i := range next {
		if s := &next[i]; !s.announced && here.Time-s.Time >= f.MinStay.Microseconds() {
			s.announced, events = true, append(events, Event{false, id, *s})
		}
	}
	t.stays, f.spare = append(t.stays[:0], next...), next
	return events
}

// Waiting returns the ids that are in a zone for less than the least stay, and the time of the last row of each.
func (f *Fences) Waiting() map[string]int64 {
	waiting := map[string]int64{}
	for id, t := range f.tracks {
		if i := slices.IndexFunc(t.stays, func(s stay) bool { return !s.announced }); i >= 0 {
			waiting[id] = max(t.last, t.stays[i].Time)
		}
	}
	return waiting
}

// Forget makes an id one that has not been seen.
func (f *Fences) Forget(id string) { delete(f.tracks, id) }

// Keep forgets all other ids.
func (f *Fences) Keep(ids map[string]bool) {
	maps.DeleteFunc(f.tracks, func(id string, _ *track) bool { return !ids[id] })
}
