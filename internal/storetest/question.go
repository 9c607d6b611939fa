package storetest

import (
	"math"
	"slices"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// question is a query, and beside each of its texts what that means.
type question struct {
	query.Query
	where      func(record) any
	zones      []geom.Zone
	keys       []key
	aggregates []aggregate
	order      []sorting
	names      []string // of the result's columns
	columns    []func(record) any
}

// sorting is an entry of OrderBy.
type sorting struct {
	eval                   func(record) any
	descending, nullsFirst bool
}

func (q *question) grouped() bool { return len(q.aggregates) > 0 }

func (q *question) ordered() bool {
	return len(q.order) > 0 || q.grouped() || q.Nearest != nil || q.Visits != nil
}

// answer takes the query's steps one by one, short of Limit, and returns the result's rows.
func (q *question) answer(records []record) [][]any {
	if q.Visits == nil {
		records = keep(records, q.inRange)
	}
	if q.Latest {
		records = q.latest(records)
	}
	// Each step leaves the records in the order that settles ties in the next.
	if q.Visits != nil {
		records = q.visits(records)
	} else if records = keep(keep(records, q.passes), q.inShape); q.ordered() {
		slices.SortFunc(records, byKey)
	}
	if q.Nearest != nil {
		records = q.nearest(records)
	}
	if q.grouped() {
		records = q.groups(records)
	}
	slices.SortStableFunc(records, q.compare)
	var rows [][]any
	for _, r := range records[min(int(q.Offset), len(records)):] {
		row := make([]any, len(q.columns))
		for i, eval := range q.columns {
			row[i] = eval(r)
		}
		rows = append(rows, row)
	}
	return rows
}

func keep(records []record, test func(record) bool) []record {
	return slices.DeleteFunc(slices.Clone(records), func(r record) bool { return !test(r) })
}

var byKey = byColumns(table.Time, table.ID, table.Lon, table.Lat)

func (q *question) inRange(r record) bool {
	from, to := q.During.Micros()
	return r.time().UnixMicro() >= from && r.time().UnixMicro() < to && (q.ID == "" || q.ID == r[table.ID])
}

func (q *question) passes(r record) bool  { return q.where == nil || q.where(r) == true }
func (q *question) inShape(r record) bool { return q.Shape == nil || q.Shape.Contains(r.point()) }

// tracks returns each id's records in order.
func tracks(records []record) map[any][]record {
	byID := map[any][]record{}
	for _, r := range slices.SortedFunc(slices.Values(records), byKey) {
		if id := r[table.ID]; id != nil {
			byID[id] = append(byID[id], r)
		}
	}
	return byID
}

func (q *question) latest(records []record) (newest []record) {
	end := time.Now()
	if _, hasTo := q.During.Ends(); hasTo {
		_, to := q.During.Micros()
		end = time.UnixMicro(to)
	}
	for _, track := range tracks(keep(records, func(r record) bool { return r.time().Before(end) })) {
		if last := track[len(track)-1]; q.MaxAge == 0 || end.Sub(last.time()) <= q.MaxAge {
			newest = append(newest, last)
		}
	}
	return newest
}

func distanceColumn(n *query.Nearest) string {
	if n.Planar {
		return "distance_deg"
	}
	return "distance_m"
}

func (q *question) nearest(records []record) []record {
	for _, r := range records {
		n, p := q.Nearest, r.point()
		if r[distanceColumn(n)] = geom.Distance(geom.Point{Lon: n.Lon, Lat: n.Lat}, p); n.Planar {
			x, y := n.Lon-p.Lon, n.Lat-p.Lat
			r[distanceColumn(n)] = math.Sqrt(float64(x*x) + float64(y*y))
		}
	}
	slices.SortStableFunc(records, byColumns(distanceColumn(q.Nearest)))
	if records = records[:min(q.Nearest.K, len(records))]; len(q.order) > 0 {
		slices.SortFunc(records, byKey)
	}
	return records
}

func (q *question) visits(records []record) (visits []record) {
	from, to := q.During.Micros()
	zones, horizon := q.zones, time.Now()
	if zones == nil {
		zones = []geom.Zone{{Name: "area", Shape: q.Shape}}
	}
	for _, track := range tracks(records) {
		inside := make([][]string, len(track))
		for i, r := range track {
			if q.inShape(r) && q.passes(r) && (q.ID == "" || q.ID == r[table.ID]) {
				inside[i] = zonesAt(zones, r.point())
			}
		}
		silentAfter := func(i int) bool {
			next := horizon
			if i+1 < len(track) {
				next = track[i+1].time()
			}
			return q.Visits.Gap > 0 && next.Sub(track[i].time()) > q.Visits.Gap
		}
		staysAfter := func(i int, zone string) bool {
			return i >= 0 && i+1 < len(track) && slices.Contains(inside[i], zone) && slices.Contains(inside[i+1], zone) && !silentAfter(i)
		}
		for first, entry := range track {
			for _, zone := range inside[first] {
				if staysAfter(first-1, zone) {
					continue
				}
				last := first
				for staysAfter(last, zone) {
					last++
				}
				visit := record{table.ID: entry[table.ID], "zone": zone, "entered": entry.time()}
				if silentAfter(last) || last+1 < len(track) {
					left := track[last].time()
					if !silentAfter(last) {
						left = track[last+1].time()
					}
					visit["left"], visit["duration"] = left, float64(left.UnixMicro()-entry.time().UnixMicro())/1e6
				}
				left, hasLeft := visit["left"].(time.Time)
				overlaps := entry.time().UnixMicro() < to && (!hasLeft || left.UnixMicro() > from || track[last].time().UnixMicro() >= from)
				if overlaps && track[last].time().Sub(entry.time()) >= q.Visits.MinStay {
					visits = append(visits, visit)
				}
			}
		}
	}
	slices.SortFunc(visits, byColumns("entered", table.ID, "zone", "left"))
	return visits
}

func (q *question) compare(a, b record) int {
	for _, by := range q.order {
		x, y := by.eval(a), by.eval(b)
		order := compare(x, y)
		if hasNull := x == nil || y == nil; hasNull && by.nullsFirst || !hasNull && by.descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}
