package query

import (
	"iter"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Watch asks to be told when ids enter and leave areas, or of rows as they arrive. docs/watch.md has the details.
type Watch struct {
	Table string
	// Selection means what it does to visits: a row that fails Where is outside.
	Selection
	// Zones are the areas. Without them, Shape is the one area.
	Zones *geom.Zones
	// MinStay holds an enter back until the id's rows inside span so long.
	MinStay time.Duration

	// Rows asks for the selected rows themselves in place of events, with these Columns or else all.
	Rows    bool
	Columns []string

	// TimeZone is the IANA zone in which Where reads times without an offset. Empty means the table's.
	TimeZone string
	// Resume is a cursor from the same watch, after which to go on. Empty means from now.
	Resume string
}

// Query returns the question that finds afterwards what the watch tells at once.
func (w *Watch) Query() Query {
	q := Query{Table: w.Table, Selection: w.Selection, Zones: w.Zones, Columns: w.Columns, TimeZone: w.TimeZone}
	if !w.Rows {
		q.Visits = &Visits{MinStay: w.MinStay}
	}
	return q
}

// Update is what a watch has found since its last one.
type Update struct {
	// Rows has the columns event, id, zone, time, lon and lat, or else those of the table's rows. The last
	// column is each row's cursor. It may have no rows, and is valid until the next step of the loop.
	Rows *table.Batch
	// Cursor resumes the watch after all of these.
	Cursor string
}

// The kinds of event.
const (
	Enter = "enter"
	Exit  = "exit"
)

// Event is an id's first row inside a zone, or its next one outside.
type Event struct {
	Kind, ID, Zone string
	Time           time.Time
	Lon, Lat       float64
	Cursor         string
}

// Events turns the updates of a watch that is not for rows into events. An error comes last.
func Events(updates iter.Seq2[Update, error]) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for update, err := range updates {
			if err != nil {
				yield(Event{}, err)
				return
			}
			for i := range update.Rows.Len() {
				r := table.Record{Batch: update.Rows, Index: i}
				e := Event{ID: r.ID(), Time: r.Time(), Lon: r.Lon(), Lat: r.Lat(), Cursor: r.Batch.Columns[len(r.Batch.Columns)-1].Texts[i]}
				e.Kind, _ = r.Get[string]("event")
				if e.Zone, _ = r.Get[string]("zone"); !yield(e, nil) {
					return
				}
			}
		}
	}
}
