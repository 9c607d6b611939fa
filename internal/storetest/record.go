package storetest

import (
	"cmp"
	"encoding/json/jsontext"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// record is a row at any step of a query. Its values are typed as [table.Column.Value] returns them.
type record map[string]any

// newRecord returns a row as it reads from a table with these attributes.
func newRecord(row table.Row, attrs []table.Field) record {
	r := record{table.Time: row.Time.UTC(), table.Lon: row.Lon, table.Lat: row.Lat}
	if row.ID != "" {
		r[table.ID] = row.ID
	}
	for _, attr := range attrs {
		value := row.Attrs[attr.Name]
		if t, ok := value.(time.Time); ok {
			value = t.UTC()
		} else if value != nil && attr.Type == table.Float {
			if value = number(value); math.IsNaN(number(value)) {
				value = nil
			}
		}
		r[attr.Name] = value
	}
	return r
}

func (r record) time() time.Time { return r[table.Time].(time.Time) }

func (r record) point() geom.Point {
	p, _ := r.pointIn("")
	return p
}

// pointIn returns the position in the columns prefix+"lon" and prefix+"lat", if it is on the globe.
func (r record) pointIn(prefix string) (geom.Point, bool) {
	lon, hasLon := r[prefix+table.Lon].(float64)
	lat, hasLat := r[prefix+table.Lat].(float64)
	return geom.Point{Lon: lon, Lat: lat}, hasLon && hasLat && math.Abs(lon) <= 180 && math.Abs(lat) <= 90
}

func number(value any) float64 {
	if v, ok := value.(int64); ok {
		return float64(v)
	}
	return value.(float64)
}

// compare orders two values of one type, or two numbers. Nulls come last.
func compare(a, b any) int {
	if a == nil || b == nil {
		return compare(a == nil, b == nil)
	}
	switch a := a.(type) {
	case string:
		return strings.Compare(a, b.(string))
	case time.Time:
		return a.Compare(b.(time.Time))
	case bool:
		return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
	case int64:
		if b, ok := b.(int64); ok {
			return cmp.Compare(a, b)
		}
	}
	return cmp.Compare(number(a), number(b))
}

// byColumns returns the order of records by these columns.
func byColumns(names ...string) func(a, b record) int {
	return func(a, b record) int {
		for _, name := range names {
			if order := compare(a[name], b[name]); order != 0 {
				return order
			}
		}
		return 0
	}
}

// spell returns text that is the same only for equal values of equal types.
func spell(values ...any) string {
	var text []byte
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			text = append(text, "null "...)
		case string:
			text = fmt.Appendf(text, "%q ", v)
		case float64:
			text = fmt.Appendf(text, "%vf ", v+0) // -0 is 0
		case time.Time:
			text = append(v.AppendFormat(text, time.RFC3339Nano), ' ')
		case jsontext.Value:
			text = fmt.Appendf(text, "json(%s) ", v)
		default:
			text = fmt.Appendf(text, "%v ", v)
		}
	}
	return strings.TrimSuffix(string(text), " ")
}
