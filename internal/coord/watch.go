package coord

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/watch"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

const (
	// A watch that has nothing to tell gives its cursor every quietTime.
	quietTime = 10 * time.Second
	// watchersGrace lets running watches pass the place up to which a purge cuts the feed.
	watchersGrace  = time.Second
	mostUpdateRows = 4096
)

// watcher is a running watch.
type watcher struct {
	query.Watch
	ctx   context.Context
	store *Store
	table *entry
	yield func(query.Update, error) bool

	// plan has been compiled for definition.
	definition *definition
	plan       *plan.Plan
	fences     watch.Fences
	notes

	// next is the entry to read. Results up to resumed have been given before.
	next    uint64
	resumed watch.Cursor
	out     table.Batch
	toldAt  time.Time

	counting, meeting []uint32
	events            []watch.Event
}

var errStopped = errors.New("no more updates are wanted")

// Watch streams events, or rows, as they happen.
func (s *Store) Watch(ctx context.Context, asked query.Watch) iter.Seq2[query.Update, error] {
	return func(yield func(query.Update, error) bool) {
		w := &watcher{Watch: asked, ctx: ctx, store: s, yield: yield, fences: watch.Fences{Zones: asked.Zones, MinStay: asked.MinStay}}
		if err := w.run(); !errors.Is(err, errStopped) {
			yield(query.Update{}, err)
		}
	}
}

func checkWatch(w *query.Watch) error {
	switch invalid := fault.Invalid.Errorf; {
	case w.MinStay < 0:
		return invalid("a least stay cannot be negative")
	case w.Rows && (w.Zones != nil || w.MinStay != 0):
		return invalid("zones and a least stay are for events, and this watch is for rows")
	case !w.Rows && len(w.Columns) > 0:
		return invalid("columns can be chosen only in a watch for rows")
	case !w.Rows && w.Shape == nil && w.Zones == nil:
		return invalid("a watch for events needs a shape or zones")
	}
	return nil
}

func (w *watcher) run() (err error) {
	if err = checkWatch(&w.Watch); err != nil {
		return err
	}
	if w.table, err = w.store.find(w.ctx, w.Table); err != nil {
		return err
	}
	if w.Zones != nil {
		w.Zones.Index()
	}
	if w.Resume == "" {
		err = w.begin()
	} else {
		err = w.resume()
	}
	for err == nil {
		if w.next >= w.resumed.Place {
			w.renew()
		}
		if w.out.Len() > 0 || time.Since(w.toldAt) > quietTime {
			err = w.tell(w.cursor(w.next, 0).String())
		}
		if err == nil {
			err = w.step()
		}
	}
	return err
}

func (w *watcher) read(request region.FeedRequest) ([]region.Arrival, uint64, error) {
	data, err := w.store.home.readFeed(w.ctx, w.table, request)
	if err = cmp.Or(w.ctx.Err(), err); err != nil {
		return nil, 0, err
	}
	return region.DecodeArrivals(data)
}

func (w *watcher) step() error {
	arrivals, next, err := w.read(region.FeedRequest{From: w.next, Wait: true})
	if err == nil && w.note.Written < time.Now().Add(-noteLife).Unix() {
		err = region.ErrExpired // writes may have passed the feed by since
	}
	for i := 0; i < len(arrivals) && err == nil; i++ {
		if a := &arrivals[i]; bytes.Equal(a.Note, region.PurgeNote) {
			err = w.forgetErased()
		} else if a.Rows != nil {
			w.unnoted += a.Next - a.Place
			if err = w.take(a); err != nil && !errors.Is(err, errStopped) && w.out.Len() > 0 {
				cursors := w.out.Columns[len(w.out.Columns)-1].Texts
				err = cmp.Or(w.tell(cursors[len(cursors)-1]), err)
			}
		}
	}
	w.next = next
	return err
}

// cursor never goes back behind the one that the watch was resumed from.
func (w *watcher) cursor(place, given uint64) watch.Cursor {
	if place < w.resumed.Place || place == w.resumed.Place && given < w.resumed.Given {
		place, given = w.resumed.Place, w.resumed.Given
	}
	return watch.Cursor{Note: w.note.Name, Place: place, Given: given}
}

func (w *watcher) tell(cursor string) error {
	if !w.yield(query.Update{Rows: &w.out, Cursor: cursor}, nil) {
		return errStopped
	}
	w.toldAt = time.Now()
	w.out.Reset()
	return nil
}

// compile makes the plan and the output's columns for the table as it is now.
func (w *watcher) compile() (err error) {
	w.definition = w.table.definition.Load()
	q := &query.Query{Table: w.Table, Selection: w.Selection, Columns: w.Columns, TimeZone: w.TimeZone}
	if w.plan, err = plan.NewAt(w.ctx, &w.definition.planned, q, nil, w.note.Began); err != nil {
		return err
	}
	columns := []table.Column{
		{Name: "event", Type: table.Text}, {Name: table.ID, Type: table.Text}, {Name: "zone", Type: table.Text},
		{Name: table.Time, Type: table.Timestamp}, {Name: table.Lon, Type: table.Float}, {Name: table.Lat, Type: table.Float},
	}
	if w.Rows {
		none, err := w.plan.Present(scan.NewBatch(scan.KeyColumns()))
		if err != nil {
			return err
		}
		columns = nil
		for _, c := range none.Columns {
			columns = append(columns, table.Column{Name: c.Name, Type: c.Type})
		}
	}
	name := "cursor"
	for slices.ContainsFunc(columns, func(c table.Column) bool { return table.SameName(c.Name, name) }) {
		name = "watch_" + name
	}
	w.out.Columns = append(columns, table.Column{Name: name, Type: table.Text})
	return nil
}

// isBehind reports whether rows were written under a later definition.
func (d *definition) isBehind(rows *scan.Batch) bool {
	for i := int(scan.FirstAttr); i < len(rows.IDs); i++ {
		j, known := slices.BinarySearchFunc(d.Columns, rows.IDs[i], func(c column, id scan.ColumnID) int { return cmp.Compare(c.ID, id) })
		given := rows.Columns[i].Type
		if rows.IDs[i] >= d.NextColumn || known && given != table.Untyped && given != d.Columns[j].Type && (given != table.Int || d.Columns[j].Type != table.Float) {
			return true
		}
	}
	return false
}

func (w *watcher) keepUp(a *region.Arrival) (err error) {
	if w.table.definition.Load().isBehind(a.Rows) {
		err = w.store.home.refresh(w.ctx)
	}
	if err != nil || w.table.definition.Load() == w.definition {
		return err
	}
	if w.out.Len() > 0 {
		err = w.tell(w.cursor(a.Place, 0).String())
	}
	if err == nil {
		err = w.compile()
	}
	return err
}

// sift finds the rows that have the id and the time, and those of them that meet the shape and the condition.
func (w *watcher) sift(rows *scan.Batch) (err error) {
	from, to := w.During.Micros()
	w.counting = w.counting[:0]
	for row, at := range rows.Times() {
		if from <= at && at < to && (w.ID == "" || w.ID == rows.RowID(row)) {
			w.counting = append(w.counting, uint32(row))
		}
	}
	w.meeting, err = w.plan.Meeting(rows, append(w.meeting[:0], w.counting...))
	return err
}

func (w *watcher) take(a *region.Arrival) error {
	if err := w.keepUp(a); err != nil {
		return err
	} else if err := w.sift(a.Rows); err != nil {
		return err
	}
	var results int
	if w.Rows {
		results = len(w.meeting)
	} else {
		w.events = w.fences.Step(w.events[:0], a.Rows, w.counting, w.meeting, a.Time)
		results = len(w.events)
	}
	if a.Place < w.resumed.Place {
		return nil
	}
	for from := int(min(w.cursor(a.Place, 0).Given, uint64(results))); from < results; {
		to := min(results, from+mostUpdateRows-w.out.Len())
		if err := w.add(a, from, to); err != nil {
			return err
		}
		if from = to; w.out.Len() == mostUpdateRows {
			if err := w.tell(w.cursor(a.Place, uint64(to)).String()); err != nil {
				return err
			}
		}
	}
	return nil
}

// add puts some of an entry's results into the next update.
func (w *watcher) add(a *region.Arrival, from, to int) error {
	c := w.out.Columns
	if w.Rows {
		rows, err := w.plan.Present(a.Rows.Pick(w.meeting[from:to]))
		if err != nil {
			return err
		}
		w.out.Append(rows)
	} else {
		for _, e := range w.events[from:to] {
			kind, zone := query.Enter, plan.AreaName
			if e.Exit {
				kind = query.Exit
			}
			if w.Zones != nil {
				zone = w.Zones.Name(int(e.Zone))
			}
			c[0].Texts, c[1].Texts, c[2].Texts = append(c[0].Texts, kind), append(c[1].Texts, e.ID), append(c[2].Texts, zone)
			c[3].Ints, c[4].Floats, c[5].Floats = append(c[3].Ints, e.Time), append(c[4].Floats, e.Lon), append(c[5].Floats, e.Lat)
		}
	}
	cursors := &c[len(c)-1]
	var text [64]byte
	for given := from + 1; given <= to; given++ {
		cursors.Texts = append(cursors.Texts, string(w.cursor(a.Place, uint64(given)).Append(text[:0])))
	}
	return nil
}
