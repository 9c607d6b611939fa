package eval

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

var newYork = func() *time.Location {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		panic(err)
	}
	return zone
}()

// The clocks go forward in the night that follows.
var noon = time.Date(2024, 3, 9, 12, 0, 0, 0, newYork)

func columnOf(name string, values ...any) table.Column {
	c := table.Column{Name: name}
	for _, v := range values {
		if err := c.AppendValue(v); err != nil {
			panic(err)
		}
	}
	return c
}

func sample() *table.Batch {
	return &table.Batch{Columns: []table.Column{
		columnOf("time", noon, noon.Add(12*time.Hour), noon.Add(24*time.Hour)),
		columnOf("dropoff_time", noon.Add(5*time.Minute), noon.Add(13*time.Hour), nil),
		columnOf("lon", 1.0, 20.0, 500.0),
		columnOf("lat", 1.0, 1.0, nil),
		columnOf("n", 0, 4, nil),
		columnOf("Fare", 2.5, 30.0, -1.0),
		columnOf("payment", "CRD", "Çash 100%", nil),
		columnOf("paid", true, false, nil),
		{Name: "meta", Type: table.JSON, Texts: []string{
			` {"x": "}\\\"", "kind" : "bus", "seats": 40, "tags": ["a", {"b": 1}], "id": 9007199254740993}`,
			`{"k\u0069nd":"v\u0061n","seats":"few","on":true,"at":"2024-01-01","tags":[],"id":9007199254740992}`,
			`{"kind":"car","kind":null}`,
		}},
		columnOf("empty", nil, nil, nil),
		columnOf("a.b", 1, 2, 3),
	}}
}

func scopeOf(b *table.Batch, params ...any) *Scope {
	from := &scan.Projection{}
	for i, c := range b.Columns {
		from.Names, from.Columns = append(from.Names, c.Name), append(from.Columns, scan.Column{ID: scan.ColumnID(i), Type: c.Type})
	}
	return &Scope{Table: `table "trips"`, From: from, Params: params, Zone: newYork, Now: noon.UnixMicro()}
}

func pick(b *table.Batch, columns []scan.Column) *table.Batch {
	picked := &table.Batch{}
	for _, c := range columns {
		picked.Columns = append(picked.Columns, b.Columns[c.ID])
	}
	return picked
}

func compile(s *Scope, text string) (*Expr, error) {
	tree, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return s.Compile(text, tree)
}

// evaluate also checks the form of the result.
func evaluate(t *testing.T, st *State, b *table.Batch, text string, params ...any) (*table.Column, error) {
	t.Helper()
	s := scopeOf(b, params...)
	e, err := compile(s, text)
	if err != nil {
		return nil, err
	}
	c, err := e.Eval(st, pick(b, s.Used.Columns), b.Len())
	if err != nil {
		return nil, err
	}
	if c.Type != e.Type() || c.Len() != b.Len() || len(c.Nulls) != 0 && len(c.Nulls) != b.Len() {
		t.Fatalf("%s, of type %s, gave %+v", text, e.Type(), c)
	}
	for i := range b.Len() {
		row := c.Slice(i, i+1)
		isZero := !slices.ContainsFunc(row.Ints, isSet) && !slices.ContainsFunc(row.Floats, isSet) && !slices.ContainsFunc(row.Texts, isSet)
		if isNullAt(c, i) && (!c.IsNull(i) || !isZero) {
			t.Fatalf("%s has a bad null in row %d: %+v", text, i, row)
		}
	}
	return c, nil
}

func isSet[T comparable](v T) bool { return v != *new(T) }

func describe(c *table.Column) string {
	texts := make([]string, c.Len())
	for i := range texts {
		switch v := c.Value(i).(type) {
		case nil:
			texts[i] = "null"
		case time.Time:
			texts[i] = v.In(newYork).Format("2006-01-02T15:04:05.999999-07")
		default:
			texts[i] = fmt.Sprint(v)
		}
	}
	if len(slices.Compact(slices.Clone(texts))) == 1 {
		return texts[0]
	}
	return fmt.Sprint(texts)
}

func within[T value](ranges []scan.Range[T], v T, withHigh bool) bool {
	return slices.ContainsFunc(ranges, func(r scan.Range[T]) bool { return r.Low <= v && (v < r.High || withHigh && v == r.High) })
}

func checkRanges[T value](t *testing.T, text string, ranges []scan.Range[T], most int) {
	t.Helper()
	for i, r := range ranges {
		if i >= most || r.Low > r.High || i > 0 && ranges[i-1].High >= r.Low {
			t.Fatalf("%s has the ranges %v", text, ranges)
		}
	}
}

// filter returns the rows that Keep keeps, and checks the conditions against them.
func filter(t *testing.T, b *table.Batch, text string, params ...any) ([]uint32, error) {
	t.Helper()
	p, err := scopeOf(b, params...).Where(text)
	if err != nil {
		return nil, err
	}
	kept, err := p.Keep(pick(b, p.Columns()), b.Len(), []uint32{99})
	if err != nil {
		return nil, err
	}
	conditions, complete := p.Conditions()
	for _, c := range conditions {
		checkRanges(t, text, c.Ints, scan.MostRanges)
		checkRanges(t, text, c.Floats, scan.MostRanges)
		checkRanges(t, text, c.Texts, scan.MostTextRanges)
	}
	for row := range b.Len() {
		passes := !slices.ContainsFunc(conditions, func(condition scan.Condition) bool {
			switch c := &b.Columns[condition.Column.ID]; {
			case c.IsNull(row):
				return true
			case c.Type.InInts():
				return !within(condition.Ints, c.Ints[row], true)
			case c.Type == table.Float:
				return !within(condition.Floats, c.Floats[row], true)
			default:
				return !within(condition.Texts, c.Texts[row], false)
			}
		})
		if matches := slices.Contains(kept[1:], uint32(row)); matches && !passes || complete && passes && !matches {
			t.Fatalf("%s: row %d matches: %v, but the conditions are %v, complete: %v", text, row, matches, conditions, complete)
		}
	}
	return kept[1:], nil
}
