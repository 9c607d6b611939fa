package plan

import (
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/visit"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const (
	visitID scan.ColumnID = iota
	visitZone
	visitEntered
	visitLeft
	visitDuration
)

// AreaName stands for a shape where a zone would be named.
const AreaName = "area"

var visitColumns = scan.Projection{
	Names: []string{"id", "zone", "entered", "left", "duration"},
	Columns: []scan.Column{
		{ID: visitID, Type: table.Text}, {ID: visitZone, Type: table.Text},
		{ID: visitEntered, Type: table.Timestamp}, {ID: visitLeft, Type: table.Timestamp}, {ID: visitDuration, Type: table.Float},
	},
}

// visits first finds who was in the area, and from when to when. Only those parts of their tracks are then read.
func (p *Plan) visits() (*relation, error) {
	q, inside := &p.query, p.Filter
	switch {
	case q.Visits.MinStay < 0 || q.Visits.Gap < 0:
		return nil, fault.Invalid.Errorf("a visit's least stay and its gap cannot be negative")
	case q.Shape == nil && q.Zones == nil:
		return nil, fault.Invalid.Errorf("visits need a shape or zones")
	case q.Shape == nil:
		inside.Shape = q.Zones.Union()
	}
	visitors, err := p.newGrouper(p.scan(&inside, q.Stats), []string{table.ID}, []string{"min(time)", "max(time)"})
	if err != nil {
		return nil, err
	}
	p.grouper, p.area = visitors, inside.Shape
	feed := func(columns []scan.Column, open func() exec.Sink) error {
		var followers []*follower
		return p.eachStretch(func(ids *table.Batch) error {
			for len(followers) < coresFor(ids.Len()) {
				followers = append(followers, p.newFollower(columns, open()))
			}
			return p.followAll(followers, ids, (*follower).follow)
		})
	}
	all := visitColumns.Columns
	ties := []scan.Column{all[visitEntered], all[visitID], all[visitZone], all[visitLeft]}
	return &relation{title: "the list of visits", columns: &visitColumns, ties: ties, feed: feed}, nil
}

func coresFor(ids int) int {
	const idsPerCore = 8
	return min(runtime.GOMAXPROCS(0), 1+ids/idsPerCore)
}

// followAll shares out rows of an id, its first time inside and its last.
func (p *Plan) followAll(followers []*follower, ids *table.Batch, follow func(f *follower, id string, first, last int64) error) error {
	var taken atomic.Int64
	var running errgroup.Group
	for _, f := range followers {
		running.Go(func() (err error) {
			clock := exec.NewClock(p.ctx)
			for i := int(taken.Add(1) - 1); i < ids.Len() && err == nil; i = int(taken.Add(1) - 1) {
				if err = clock.Pace(); err == nil {
					err = follow(f, ids.Columns[0].Texts[i], ids.Columns[1].Ints[i], ids.Columns[2].Ints[i])
				}
			}
			if err != nil {
				return err
			}
			return f.flush()
		})
	}
	err := running.Wait()
	for _, f := range followers {
		if p.query.Stats != nil {
			p.query.Stats.Add(&f.stats)
		}
		f.stats = query.Stats{}
	}
	return err
}

// follower reads tracks and gives their visits to a sink.
type follower struct {
	plan    *Plan
	tracker visit.Tracker
	filter  scan.Filter
	stats   query.Stats
	// track is the rows that match the filter in order, and next the first of them.
	track, next *relation
	// read is the columns of a track: time and position, and then those of the condition.
	read              []scan.Column
	kept, rows, zones []uint32

	found   *scan.Batch
	columns []scan.Column
	sink    exec.Sink
}

func (p *Plan) newFollower(columns []scan.Column, sink exec.Sink) *follower {
	f := &follower{plan: p, read: keyColumns[:scan.ID], found: scan.NewBatch(visitColumns.Columns), columns: columns, sink: sink}
	if where := p.Filter.Where; where != nil {
		f.read = slices.Concat(f.read, where.Columns())
	}
	v := p.query.Visits
	f.tracker = visit.Tracker{MinStay: v.MinStay.Microseconds(), Gap: v.Gap.Microseconds(), Emit: f.record}
	f.tracker.From, f.tracker.To = p.query.During.Micros()
	rows := p.track(&f.filter, &f.stats)
	f.track, f.next = p.sorted(rows, order{}, math.MaxInt64), p.sorted(rows, order{}, 1)
	return f
}

// track is a scan for one id, with the ties that put its rows in order.
func (p *Plan) track(filter *scan.Filter, stats *query.Stats) *relation {
	rows := p.scan(filter, stats)
	rows.ties = keyColumns[:scan.ID]
	return rows
}

func (f *follower) follow(id string, first, last int64) error {
	open := func() exec.Sink { return f }
	f.filter.ID, f.filter.From, f.filter.To = id, first, last+1
	err := f.track.feed(f.read, open)
	if err == nil && f.tracker.Inside() {
		err = f.feedNext(last+1, f.read, f)
	}
	f.tracker.Finish(f.plan.Now())
	return err
}

// feedNext gives a sink the id's first row from some time on, if there is one.
// A scan lists all of the id's rows in its period, so it tries short periods first.
func (f *follower) feedNext(from int64, columns []scan.Column, sink exec.Sink) (err error) {
	found := false
	noting := exec.SinkFunc(func(rows *table.Batch, n int) error {
		found = found || n > 0
		return sink.Add(rows, n)
	})
	for period := (4 * time.Minute).Microseconds(); !found && err == nil && from <= table.MaxTime; period *= 32 {
		f.filter.From, f.filter.To = from, from+period
		if period > (30 * 24 * time.Hour).Microseconds() {
			f.filter.To = table.MaxTime + 1
		}
		from, err = f.filter.To, f.next.feed(columns, func() exec.Sink { return noting })
	}
	return err
}

// test applies the condition to rows that begin with the columns read.
func (f *follower) test(rows *table.Batch, n int) (err error) {
	if where := f.plan.Filter.Where; where != nil {
		f.kept, err = where.Keep(&table.Batch{Columns: rows.Columns[scan.ID:len(f.read)]}, n, f.kept[:0])
	}
	return err
}

// zonesOf returns, in rising order, the zones of one of the rows that were last tested. A row that fails the condition is in none.
func (f *follower) zonesOf(rows *table.Batch, i int) []uint32 {
	lon, lat := rows.Columns[scan.Lon].Floats[i:i+1], rows.Columns[scan.Lat].Floats[i:i+1]
	shape, zones := f.plan.Filter.Shape, f.plan.query.Zones
	switch f.zones = f.zones[:0]; {
	case f.plan.Filter.Where != nil && !isAmong(f.kept, uint32(i)):
	case shape != nil && !shape.Contains(geom.Point{Lon: lon[0], Lat: lat[0]}):
	case zones == nil:
		f.zones = append(f.zones, 0)
	default:
		f.rows, f.zones = zones.Locate(lon, lat, f.rows[:0], f.zones)
		slices.Sort(f.zones)
	}
	return f.zones
}

// Add takes the next rows of a track.
func (f *follower) Add(rows *table.Batch, n int) error {
	if err := f.test(rows, n); err != nil {
		return err
	}
	for i, at := range rows.Columns[scan.Time].Ints[:n] {
		const batchRows = 1024
		if f.tracker.Step(at, f.zonesOf(rows, i)); f.found.Len() >= batchRows {
			if err := f.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func isAmong(sorted []uint32, row uint32) bool {
	_, found := slices.BinarySearch(sorted, row)
	return found
}

func (f *follower) record(v visit.Visit) {
	zone, c := AreaName, f.found.Columns
	if zones := f.plan.query.Zones; zones != nil {
		zone = zones.Name(int(v.Zone))
	}
	c[visitID].Texts, c[visitZone].Texts = append(c[visitID].Texts, f.filter.ID), append(c[visitZone].Texts, zone)
	c[visitEntered].Ints = append(c[visitEntered].Ints, v.Entered)
	if v.Open {
		c[visitLeft].AppendNulls(1)
		c[visitDuration].AppendNulls(1)
	} else {
		c[visitLeft].Ints = append(c[visitLeft].Ints, v.Left)
		c[visitDuration].Floats = append(c[visitDuration].Floats, float64(v.Left-v.Entered)/1e6)
	}
}

func (f *follower) flush() error {
	defer f.found.Reset()
	n, out := f.found.Len(), &table.Batch{}
	if n == 0 {
		return nil
	}
	for _, wanted := range f.columns {
		c := &f.found.Columns[wanted.ID]
		if len(c.Nulls) > 0 {
			c.PadNulls(n)
		}
		out.Columns = append(out.Columns, *c)
	}
	return f.sink.Add(out, n)
}
