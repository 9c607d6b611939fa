// Package storetest tests any [query.Store]: it has a plain model to compare one with,
// random rows and questions, and the conformance suite that every way in must pass.
package storetest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Model is a table as a slice, filtered row by row.
type Model []table.Row

// Matches reports whether a selection picks a row.
func Matches(s query.Selection, row *table.Row) bool {
	from, to := s.During.Micros()
	return row.Time.UnixMicro() >= from && row.Time.UnixMicro() < to && (s.ID == "" || s.ID == row.ID) &&
		(s.Shape == nil || s.Shape.Contains(geom.Point{Lon: row.Lon, Lat: row.Lat}))
}

// Append returns the model with more rows.
func (m Model) Append(rows []table.Row) Model { return slices.Concat(m, rows) }

// Put returns the model with rows in place of those that have their keys.
func (m Model) Put(rows []table.Row) Model {
	next := slices.Clone(m)
	for _, row := range rows {
		next = slices.DeleteFunc(next, func(old table.Row) bool {
			return old.Time.Equal(row.Time) && old.Lon == row.Lon && old.Lat == row.Lat && old.ID == row.ID
		})
		next = append(next, row)
	}
	return next
}

// Delete returns the model without the selected rows.
func (m Model) Delete(s query.Selection) Model {
	return slices.DeleteFunc(slices.Clone(m), func(row table.Row) bool { return Matches(s, &row) })
}

// Select returns the selected rows.
func (m Model) Select(s query.Selection) Model {
	return slices.DeleteFunc(slices.Clone(m), func(row table.Row) bool { return !Matches(s, &row) })
}

// Lines returns the rows as sorted text, in which different values differ. An int that a
// float can hold is written as that float, since its column may have widened.
func (m Model) Lines() []string {
	lines := make([]string, len(m))
	for i, row := range m {
		var line strings.Builder
		fmt.Fprintf(&line, "%d %v %v %q", row.Time.UnixMicro(), row.Lon, row.Lat, row.ID)
		for _, name := range slices.Sorted(maps.Keys(row.Attrs)) {
			value := row.Attrs[name]
			if v, ok := value.(int64); ok && table.FitsFloat(v) {
				value = float64(v)
			} else if v, ok := value.(time.Time); ok {
				value = v.UTC()
			}
			if v, ok := value.(float64); value != nil && (!ok || !math.IsNaN(v)) {
				fmt.Fprintf(&line, " %s=%T(%v)", name, value, value)
			}
		}
		lines[i] = line.String()
	}
	slices.Sort(lines)
	return lines
}

// Read returns the rows of a query.
func Read(t testing.TB, store query.Store, q query.Query) (Model, error) {
	var rows Model
	for record, err := range table.Records(store.Query(t.Context(), q)) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, record.Row())
	}
	return rows, nil
}

// Agree fails the test unless the store's rows and count for a query are the model's.
func (m Model) Agree(t testing.TB, store query.Store, q query.Query) {
	t.Helper()
	rows, err := Read(t, store, q)
	Must(t, err)
	got, want := rows.Lines(), m.Select(q.Selection).Lines()
	if !slices.Equal(got, want) {
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		t.Fatalf("%+v gave %d rows, want %d; the first that differ:\n got %.300q\nwant %.300q",
			q.Selection, len(got), len(want), got[same:min(same+1, len(got))], want[same:min(same+1, len(want))])
	}
	count, err := store.Count(t.Context(), q)
	if err != nil || count != int64(len(want)) {
		t.Fatalf("%+v counted %d (%v), want %d", q.Selection, count, err, len(want))
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Batch turns rows into a batch, or fails the test.
func Batch(t testing.TB, rows ...table.Row) *table.Batch {
	t.Helper()
	batch, err := table.NewBatch(rows...)
	Must(t, err)
	return batch
}
