package storetest

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/golang/geo/s2"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// key is an entry of By.
type key struct {
	text    string
	columns []string
	// parts returns where a record counts: in one place, unless the key is a zone.
	parts    func(record) []part
	outlined bool
}

// part is one key's share of a group.
type part struct {
	values  []any
	order   []any // what it sorts by, if not its values
	outline any
}

func valueKey(text, name string, eval func(record) any) key {
	return key{text: text, columns: []string{name}, parts: func(r record) []part { return []part{{values: []any{eval(r)}}} }}
}

// clockKey returns an hour, a weekday or a time bucket of a column.
func (a *asker) clockKey(name string) key {
	zone, other, prefix := a.zone, ":"+name, name+"_"
	if name == table.Time {
		other, prefix = "", ""
	}
	of := func(f func(time.Time) any) func(record) any {
		return unary("%s", func(t time.Time) any { return f(t.In(zone)) }, column(name)).eval
	}
	switch a.IntN(5) {
	case 0:
		return valueKey("hour"+other, prefix+"hour", of(func(t time.Time) any { return int64(t.Hour()) }))
	case 1:
		return valueKey("weekday"+other, prefix+"weekday", of(func(t time.Time) any { return int64(t.Weekday()+6)%7 + 1 }))
	}
	length := a.OneOf("10s", "15m", "1h", "1h", "6h", "1d", "1d", "1w", "1mo", "3mo", "1y")
	return valueKey("time:"+length+other, name, of(func(t time.Time) any { return bucketStart(t, length) }))
}

// wall returns what t's clock shows, as a time in UTC.
func wall(t time.Time) time.Time { return t.UTC().Add(offset(t)) }

func offset(t time.Time) time.Duration {
	_, seconds := t.Zone()
	return time.Duration(seconds) * time.Second
}

func bucketStart(t time.Time, length string) time.Time {
	year, month, day := t.Date()
	start := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	fixed, _ := time.ParseDuration(length)
	switch length {
	case "1d":
	case "1w":
		start = start.AddDate(0, 0, -(int(start.Weekday())+6)%7)
	case "1mo":
		start = start.AddDate(0, 0, 1-day)
	case "3mo":
		start = start.AddDate(0, -int(month-1)%3, 1-day)
	case "1y":
		start = start.AddDate(0, 1-int(month), 1-day)
	default:
		start = start.Add(wall(t).Sub(start).Truncate(fixed))
	}
	// Walk back through the zone's offsets for as long as the clock stays in the bucket.
	for {
		first := t.Add(-wall(t).Sub(start))
		change, _ := t.ZoneBounds()
		if change.IsZero() || change.Before(first) {
			return time.UnixMicro(max(first.UnixMicro(), table.MinTime)).UTC()
		}
		before := change.Add(-time.Microsecond)
		if wall(before).Before(start) || fixed > 0 && fixed <= time.Hour && offset(before) != offset(t) {
			return change.UTC()
		}
		t = before
	}
}

// placeKey returns a cell or a zone of the position in the columns that start with prefix.
func (a *asker) placeKey(prefix string) key {
	k, locate := a.OneOf(a.gridKey, a.tileKey, a.s2Key, a.zoneKey)()
	if prefix != "" {
		k.text += ":" + prefix + "lon," + prefix + "lat"
	}
	nowhere := []part{{values: make([]any, len(k.columns)), order: []any{nil}}}
	if k.columns[0] == "zone" {
		nowhere = nil
	}
	for i := range k.columns {
		k.columns[i] = prefix + k.columns[i]
	}
	k.outlined, k.parts = true, func(r record) []part {
		if p, ok := r.pointIn(prefix); ok {
			return locate(p)
		}
		return nowhere
	}
	return k
}

func (a *asker) gridKey() (key, func(geom.Point) []part) {
	text := a.OneOf("0.002", "0.01", "0.000025", "0.3", "45")
	size, _ := new(big.Rat).SetString(text)
	edge := func(n int64) float64 {
		degrees, _ := new(big.Rat).Mul(size, big.NewRat(n, 1)).Float64()
		return degrees
	}
	step := edge(1)
	below := func(degrees float64) float64 {
		n := int64(math.Floor(degrees/step)) + 1
		for edge(n) > degrees {
			n--
		}
		return edge(n)
	}
	return key{text: "grid:" + text, columns: []string{table.Lon, table.Lat}}, func(p geom.Point) []part {
		return []part{{values: []any{below(p.Lon), below(p.Lat)}, outline: outlineAround(p)}}
	}
}

func (a *asker) tileKey() (key, func(geom.Point) []part) {
	zoom := a.OneOf(0, 3, 13, 15, 18)
	cut := func(share float64) int64 {
		return int64(min(max(math.Ldexp(share, zoom), 0), math.Ldexp(1, zoom)-1))
	}
	return key{text: fmt.Sprint("tile:", zoom), columns: []string{"tile"}}, func(p geom.Point) []part {
		x, y := cut(p.Lon/360+0.5), cut(0.5-math.Asinh(math.Tan(p.Lat/180*math.Pi))/(2*math.Pi))
		return []part{{[]any{fmt.Sprintf("%d/%d/%d", zoom, x, y)}, []any{x, y}, outlineAround(p)}}
	}
}

func (a *asker) s2Key() (key, func(geom.Point) []part) {
	level := a.OneOf(0, 4, 12, 14, 30)
	return key{text: fmt.Sprint("s2:", level), columns: []string{"s2"}}, func(p geom.Point) []part {
		id := s2.CellIDFromLatLng(s2.LatLngFromDegrees(p.Lat, p.Lon)).Parent(level)
		return []part{{[]any{id.ToToken()}, []any{int64(id >> 1), id.ToToken()}, outline{}}}
	}
}

func (a *asker) zoneKey() (key, func(geom.Point) []part) {
	zones := a.someZones()
	return key{text: "zone", columns: []string{"zone"}}, func(p geom.Point) (parts []part) {
		for _, name := range zonesAt(zones, p) {
			parts = append(parts, part{values: []any{name}, outline: outline{}})
		}
		return parts
	}
}

func zonesAt(zones []geom.Zone, p geom.Point) (names []string) {
	for _, zone := range zones {
		if zone.Shape.Contains(p) && !slices.Contains(names, zone.Name) {
			names = append(names, zone.Name)
		}
	}
	return names
}

// outline stands for any GeoJSON that holds a point, if one is given.
type outline struct{ inside *geom.Point }

func outlineAround(p geom.Point) outline {
	if p.Lon == 180 || math.Abs(p.Lat) > 85 { // where cells are flat, or tiles end
		return outline{}
	}
	return outline{&p}
}
