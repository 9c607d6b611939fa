package storetest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// asker makes one random question about a table of trips.
type asker struct {
	*Random
	t       testing.TB
	schema  table.Schema
	types   map[string]table.Type
	records []record

	q      question
	zone   *time.Location
	params []any
}

func (a *asker) chance(oneIn int) bool { return a.IntN(oneIn) == 0 }

func (a *asker) shape() geom.Shape {
	if a.chance(4) {
		corridor, err := geom.NewCorridor([]geom.Point{a.townPoint(), a.townPoint(), a.townPoint()}, a.OneOf[float64](0, 50, 600))
		Must(a.t, err)
		return corridor
	}
	for {
		if shape := a.Selection(a.t).Shape; shape != nil {
			return shape
		}
	}
}

func (a *asker) townPoint() geom.Point {
	for {
		if p := a.Point(); p.Lon < -73 && p.Lon > -75 {
			return p
		}
	}
}

// someZones returns the question's zones, which overlap and may share names.
func (a *asker) someZones() []geom.Zone {
	if a.q.zones == nil {
		for range a.OneOf(1, 3, 8) {
			a.q.zones = append(a.q.zones, geom.Zone{Name: fmt.Sprint(a.OneOf("Z", "a", "é"), a.IntN(4)), Shape: a.shape()})
		}
		var err error
		a.q.Zones, err = geom.NewZones(a.q.zones)
		Must(a.t, err)
	}
	return a.q.zones
}

// selection sets the parts of the question that a delete has too.
func (a *asker) selection(filtered bool) {
	q := &a.q
	if a.chance(2) {
		q.Selection = a.Selection(a.t)
	} else if a.chance(4) {
		q.Shape = a.shape()
	}
	if filtered {
		filter := a.filter(a.OneOf(0, 0, 1, 1, 2, 3))
		q.Where, q.where, q.Params = filter.sql, filter.eval, a.params
	}
}

func (a *asker) question() *question {
	q := &a.q
	if a.chance(2) {
		q.TimeZone = a.OneOf("UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe")
		a.zone = location(a.t, q.TimeZone)
	}
	a.selection(a.chance(2))
	if a.chance(8) {
		a.askVisits()
	} else {
		a.askRows()
	}
	if a.chance(3) {
		q.Limit = a.OneOf[int64](1, 5, 40, 5000)
	}
	if q.ordered() && a.chance(4) {
		q.Offset = a.OneOf[int64](1, 7, 100)
	}
	q.Params = a.params
	return q
}

func (a *asker) askRows() {
	q := &a.q
	var names []string
	for _, field := range a.schema.Fields() {
		names = append(names, field.Name)
	}
	if q.Latest = a.chance(5); q.Latest && a.chance(2) {
		q.During = query.Before(a.Time())
		q.MaxAge = a.OneOf(0, time.Minute, time.Hour, 100*time.Hour)
	}
	numbers, values := func() expr {
		if a.chance(2) {
			return column(a.column("fare", "seats", "mixed", lateColumn, "lon"))
		}
		return a.OneOf(a.integer, a.float)(a.IntN(3))
	}, a.value
	if a.chance(5) {
		p := a.Point()
		q.Nearest = &query.Nearest{Lon: p.Lon, Lat: p.Lat, K: a.OneOf(1, 3, 20, 300, 100_000), Planar: a.chance(3)}
		name := distanceColumn(q.Nearest)
		names, numbers, values = append(names, name), a.orColumn(name, numbers), a.orColumn(name, values)
	}
	if a.chance(2) {
		a.askResult(names, values)
		return
	}
	a.askGroups(numbers, values,
		func() key { return a.clockKey("time") }, func() key { return a.clockKey("seen") },
		func() key { return a.placeKey("") }, func() key { return a.placeKey("to_") },
		func() key {
			name := a.column("kind", "kind", "id", "seats", "ok", "mixed", "n", "wild", "note", lateColumn)
			return valueKey(name, name, column(name).eval)
		},
		func() key {
			e := values()
			return valueKey(e.sql+" as k", "k", e.eval)
		})
}

func (a *asker) orColumn(name string, other func() expr) func() expr {
	return func() expr { return a.OneOf(other, other, func() expr { return column(name) })() }
}

func (a *asker) askVisits() {
	q := &a.q
	q.Visits = &query.Visits{MinStay: a.OneOf(0, 0, time.Second, 5*time.Minute), Gap: a.OneOf(0, time.Minute, time.Hour)}
	if q.Shape == nil || a.chance(3) {
		a.someZones()
	}
	names := []string{"id", "zone", "entered", "left", "duration"}
	values := func() expr { return column(a.OneOf(names...)) }
	if !a.chance(3) {
		a.askResult(names, values)
		return
	}
	a.askGroups(func() expr { return column("duration") }, values, func() key { return a.clockKey("entered") },
		func() key { return valueKey("id", "id", column("id").eval) }, func() key { return valueKey("zone", "zone", column("zone").eval) })
}

func (a *asker) askGroups(numbers, values func() expr, keys ...func() key) {
	q := &a.q
	var names []string
	for _, i := range a.Perm(len(keys))[:a.OneOf(0, 1, 1, 1, 2, 2, 3)] {
		k := keys[i]()
		q.By, q.keys, names = append(q.By, k.text), append(q.keys, k), append(names, k.columns...)
		q.Outlines = q.Outlines || k.outlined && a.chance(4)
	}
	sortable := slices.Clone(names)
	for i := range max(a.IntN(4), 1-len(q.keys)) {
		g := a.newAggregate(numbers, values)
		if a.chance(3) || slices.Contains(names, g.name) {
			g.name = fmt.Sprint("g", i)
			g.text += " as " + g.name
		}
		q.Aggregates, q.aggregates, names = append(q.Aggregates, g.text), append(q.aggregates, g), append(names, g.name)
		if !g.rough {
			sortable = append(sortable, g.name)
		}
	}
	if !q.grouped() {
		q.aggregates, names, sortable = []aggregate{countRows}, append(names, "count"), append(sortable, "count")
	}
	if q.Outlines {
		names = append(names, outlineColumn)
	}
	if len(sortable) == 0 || q.Outlines {
		a.returns(names)
		return
	}
	a.askResult(names, func() expr {
		name := a.OneOf(sortable...)
		if strings.ContainsAny(name, " '$") {
			return expr{`"` + strings.ReplaceAll(name, `"`, `""`) + `"`, column(name).eval}
		}
		return column(name)
	})
}

// askResult may order the result, and may pick other columns than all of names.
func (a *asker) askResult(names []string, values func() expr) {
	q := &a.q
	for range a.OneOf(0, 0, 1, 1, 2) {
		e, direction, nulls := values(), a.OneOf("", " asc", " desc", " DESC"), a.OneOf("", "", " nulls first", " nulls last")
		q.OrderBy = append(q.OrderBy, e.sql+direction+nulls)
		q.order = append(q.order, sorting{e.eval, strings.EqualFold(direction, " desc"), nulls == " nulls first"})
	}
	if a.chance(2) {
		a.returns(names)
		return
	}
	for _, i := range a.Perm(len(names))[:1+a.IntN(min(len(names), 3))] {
		if a.chance(2) {
			q.Columns = append(q.Columns, names[i])
			a.returns(names[i : i+1])
		} else {
			e, name := values(), fmt.Sprint("c", i)
			q.Columns, q.names, q.columns = append(q.Columns, e.sql+" as "+name), append(q.names, name), append(q.columns, e.eval)
		}
	}
}

func (a *asker) returns(names []string) {
	for _, name := range names {
		a.q.names, a.q.columns = append(a.q.names, name), append(a.q.columns, column(name).eval)
	}
}
