package storetest

import (
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// lateColumn comes halfway through a table's life, when "mixed" widens.
const lateColumn = "Late Fee"

// trips is a table that random questions can be asked about, and its model.
type trips struct {
	*Random
	t       *testing.T
	store   query.Store
	schema  table.Schema
	rows    Model
	records []record // one for each row
}

// Question makes writes of up to most rows to a new table, and after each compares
// the store's answers to random queries with a plain model's.
func Question(t *testing.T, store query.Store, seed uint64, writes, most, queries int) {
	m := &trips{Random: NewRandom(seed), t: t, store: store}
	m.around = []time.Time{ // when clocks changed in Berlin, New York and on Lord Howe
		time.Date(2023, 10, 29, 1, 0, 0, 0, time.UTC), time.Date(2023, 3, 12, 7, 0, 0, 0, time.UTC), time.Date(2023, 4, 1, 15, 0, 0, 0, time.UTC),
	}[:1+seed%3]
	m.schema = table.Schema{Name: fmt.Sprint("trips", seed), Zone: "Europe/Berlin", Attrs: []table.Field{
		{Name: "n", Type: table.Int}, {Name: "seats", Type: table.Int}, {Name: "fare", Type: table.Float}, {Name: "wild", Type: table.Float},
		{Name: "kind", Type: table.Text}, {Name: "note", Type: table.Text}, {Name: "ok", Type: table.Bool}, {Name: "seen", Type: table.Timestamp},
		{Name: "to_lon", Type: table.Float}, {Name: "to_lat", Type: table.Float}, {Name: "meta", Type: table.JSON},
	}}
	Must(t, store.CreateTable(t.Context(), m.schema))
	for step := range writes {
		m.Widen = step > writes/2
		if m.write(most); m.IntN(5) == 0 {
			Must(t, store.Compact(t.Context(), m.schema.Name))
		}
		if step%3 == 2 {
			m.delete()
		}
		for range queries {
			q := m.asker().question()
			err := q.check(t.Context(), store, m.records)
			if err == nil && !q.ordered() && !q.Latest && q.Limit == 0 && m.IntN(3) == 0 {
				err = q.checkSlices(t.Context(), store, m.records, m.OneOf(1, 2, 5))
			}
			if err != nil {
				t.Errorf("after write %d: %v%s", step, err, q)
			}
		}
		if t.Failed() {
			return
		}
	}
}

func location(t testing.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	Must(t, err)
	return zone
}

func (m *trips) asker() *asker {
	a := &asker{Random: m.Random, t: m.t, schema: m.schema, records: m.records, types: map[string]table.Type{}, zone: location(m.t, m.schema.Zone)}
	for _, field := range m.schema.Fields() {
		a.types[field.Name] = field.Type
	}
	a.q.Table = m.schema.Name
	return a
}

func (m *trips) newRows(n int) []table.Row {
	rows := m.Rows(n)
	for _, row := range rows {
		to := m.Point()
		maps.Copy(row.Attrs, map[string]any{
			"seats": m.Int64N(9) - 2, "to_lon": m.OneOf[any](to.Lon, to.Lon, to.Lon, to.Lon, to.Lon, to.Lon, to.Lon, 181.0, nil), "to_lat": to.Lat,
			"meta": m.OneOf[any](nil, jsontext.Value(fmt.Sprintf(`{%s"level":%d}`, m.OneOf(``, `"kind":"cash",`, `"kind":"van",`), m.IntN(5)))),
		})
		if m.IntN(n) == 0 {
			row.Attrs["seats"] = nil // rarely, so that most blocks have no null
		}
		if m.Widen {
			row.Attrs[lateColumn] = float64(m.IntN(400)) / 100
		}
	}
	return rows
}

func (m *trips) write(most int) {
	rows := m.newRows(most/m.OneOf(1, 2, 10) + 1)
	if m.IntN(3) == 0 {
		Must(m.t, m.store.Put(m.t.Context(), m.schema.Name, Batch(m.t, rows...)))
		m.set(m.rows.Put(rows))
		return
	}
	// Which of several rows with one key is the latest or the nearest is not defined, so they are made equal.
	attrs := map[string]map[string]any{}
	all := m.rows.Append(rows)
	for i, row := range all {
		key := spell(row.Time.UTC(), row.Lon, row.Lat, row.ID)
		if attrs[key] == nil {
			attrs[key] = row.Attrs
		}
		all[i].Attrs = attrs[key]
	}
	Must(m.t, m.store.Append(m.t.Context(), m.schema.Name, Batch(m.t, all[len(m.rows):]...)))
	m.set(all)
}

// delete removes up to a third of the rows by a filter.
func (m *trips) delete() {
	for {
		a := m.asker()
		a.selection(true)
		var kept Model
		for i, r := range m.records {
			if !a.q.inRange(r) || !a.q.inShape(r) || !a.q.passes(r) {
				kept = append(kept, m.rows[i])
			}
		}
		if want := len(m.rows) - len(kept); want <= len(m.rows)/3 {
			if deleted, err := m.store.Delete(m.t.Context(), m.schema.Name, a.q.Selection); err != nil || deleted != int64(want) {
				m.t.Fatalf("deleted %d rows (%v), want %d%s", deleted, err, want, &a.q)
			}
			m.set(kept)
			return
		}
	}
}

func (m *trips) set(rows Model) {
	info, err := m.store.Table(m.t.Context(), m.schema.Name)
	Must(m.t, err)
	m.schema, m.rows, m.records = info.Schema, rows, slices.Grow(m.records[:0], len(rows))
	for _, row := range rows {
		m.records = append(m.records, newRecord(row, m.schema.Attrs))
	}
}
