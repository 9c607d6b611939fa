package exec

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"
	"unsafe"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Distance is the column in which [Nearest] gives metres from its center.
var Distance = scan.Column{ID: math.MaxUint32, Type: table.Float}

// Nearest is a search for the K rows closest to a point.
type Nearest struct {
	Center geom.Point
	K      int
	// Planar makes distances, here called metres, degrees on a flat chart.
	Planar bool
	Parts  []Part
	Filter scan.Filter
	Stats  *query.Stats
	Memory budget.Account

	found []neighbour
	few   *[256]neighbour
}

type neighbour struct {
	meters float64
	time   int64
	part   int32
	row    scan.Address
}

var neighbourhoods = sync.Pool{New: func() any { return new([256]neighbour) }}

func (a neighbour) compare(b neighbour) int {
	if a.meters < b.meters {
		return -1
	} else if a.meters > b.meters {
		return 1
	}
	return cmp.Compare(a.time, b.time)
}

// Find looks for the rows, and reports whether any two tie in both distance and time.
// The search must be closed.
func (n *Nearest) Find(ctx context.Context) (tied bool, err error) {
	n.few = neighbourhoods.Get().(*[256]neighbour)
	n.found = n.few[:0]
	err = n.search(ctx)
	for i := 1; i < len(n.found) && !tied; i++ {
		tied = n.found[i].compare(n.found[i-1]) == 0
	}
	return tied, err
}

// Feed gives the sink some columns of the K closest rows, by distance and then time,
// and of any that tie with the last.
func (n *Nearest) Feed(ctx context.Context, columns []scan.Column, sink Sink) error {
	s := newSearch(ctx, nil, &n.Filter)
	w := s.newWorker()
	s.retire(w, n.read(w, columns, sink))
	return s.finish(n.Stats)
}

// Close frees what Find took.
func (n *Nearest) Close() {
	n.Memory.Close()
	neighbourhoods.Put(n.few)
}

// search looks in ever wider rings. A ring that proves crowded is given up for a narrower one,
// so the work follows K, whether the center lies in a city or an ocean away from all rows.
func (n *Nearest) search(ctx context.Context) error {
	firstMeters, everywhere := 60.0, 4*geom.EarthRadius
	if n.Planar {
		firstMeters, everywhere = 0.0005, 720
	}
	ring := &ring{within: n.Filter.Shape}
	// All rows up to searched have been found, and K rows are known to lie within enough.
	searched, enough := -1.0, math.Inf(1)
	for meters, patience := firstMeters, 4*n.K+256; ; {
		var err error
		if n.Planar {
			ring.outer = flatDisc{n.Center, meters}
		} else if ring.outer, err = geom.Prepare(geom.Circle{Center: n.Center, Meters: meters}); err != nil {
			return err
		}
		before := len(n.found)
		whole, err := n.searchRing(ctx, ring, searched, patience)
		switch {
		case err != nil || whole && (len(n.found) >= n.K || meters >= everywhere):
			return err
		case whole:
			searched, ring.inner = meters, ring.outer
			meters *= min(4, 1.3*math.Sqrt(float64(n.K)/float64(len(n.found))))
		default:
			enough, n.found, patience = n.found[n.K-1].meters, n.found[:before], 2*patience
			meters = enough
		}
		if meters = min(meters, enough); enough-searched > firstMeters {
			meters = min(meters, (searched+enough)/2)
		}
	}
}

// searchRing adds the rows of a ring that lie beyond some metres, and leaves the best in order.
// It reports whether it saw all of them, which it does unless they are too many.
func (n *Nearest) searchRing(ctx context.Context, ring *ring, beyond float64, most int) (whole bool, err error) {
	filter := n.Filter
	filter.Shape = ring
	s := newSearch(ctx, n.Parts, &filter)
	s.longestRun = 2 * firstBoundedRun
	w, r := s.newWorker(), results.Get().(*result)
	defer results.Put(r)
	trimAt, distance := 2*n.K+batchRows, geom.Distance
	if n.Planar {
		distance = flatDistance
	}
	part, err := s.next(w)
	for ; part != nil && err == nil && most > 0; part, err = s.next(w) {
		number := int32(len(n.Parts) - len(s.parts) - 1)
		err = w.readEach(part, positionColumns, r, func() error {
			times, lons, lats := r.Columns[scan.Time].Ints, r.Columns[scan.Lon].Floats, r.Columns[scan.Lat].Floats
			for i, row := range w.head.Addresses() {
				if meters := distance(n.Center, geom.Point{Lon: lons[i], Lat: lats[i]}); meters > beyond {
					n.found, most = append(n.found, neighbour{meters, times[i], number, row}), most-1
				}
			}
			if len(n.found) > trimAt {
				n.trim()
				trimAt = max(trimAt, 2*len(n.found))
			}
			if !n.Memory.Grow(cap(n.found) * int(unsafe.Sizeof(neighbour{}))) {
				return n.Memory.Pool.Exceeded("the nearest rows")
			}
			return nil
		})
		if err != nil {
			break
		}
	}
	s.retire(w, err)
	n.trim()
	return part == nil, s.finish(n.Stats)
}

var positionColumns = scan.KeyColumns()[:scan.ID]

// trim sorts the rows found, and drops those that K others beat.
func (n *Nearest) trim() {
	slices.SortFunc(n.found, neighbour.compare)
	end := min(n.K, len(n.found))
	for end < len(n.found) && n.found[end].compare(n.found[end-1]) == 0 {
		end++
	}
	n.found = n.found[:end]
}

func (n *Nearest) read(w *worker, columns []scan.Column, sink Sink) error {
	r := results.Get().(*result)
	defer results.Put(r)
	// To a source, the distance is a column that it lacks. Its nulls are overwritten.
	distance := slices.Index(columns, Distance)
	for rest := n.found; len(rest) > 0; {
		part := rest[0].part
		w.list.Reset()
		w.list.CountOnly = false
		for w.list.Len < min(len(rest), batchRows) && rest[w.list.Len].part == part {
			w.list.AddRow(rest[w.list.Len].row)
		}
		err := w.readEach(&n.Parts[part], columns, r, func() error {
			if distance >= 0 {
				c := &r.Columns[distance]
				c.Reset()
				for _, row := range rest[:w.head.Len] {
					c.Floats = append(c.Floats, row.meters)
				}
			}
			rest = rest[w.head.Len:]
			return sink.Add(&r.Batch, w.head.Len)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
