package main

import (
	"cmp"
	"math"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// questionFlags say what to make of the selected rows. Most of them go straight into the query.
type questionFlags struct {
	query                    query.Query
	nearest, zones, zoneName string
}

// addPicksTo adds the flags that visits lack.
func (f *questionFlags) addPicksTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.query.Latest, "latest", false, "only each id's newest row before --to or now, if that row meets the selection")
	flags.Var((*duration)(&f.query.MaxAge), "max-age", "with --latest, leave out ids that have been silent for longer, like 10m or 2d")
	flags.StringVar(&f.nearest, "nearest", "", "only the K closest rows, `LON,LAT,K`, in order and with their distance_m")
}

func (f *questionFlags) addStepsTo(cmd *cobra.Command) {
	flags, q := cmd.Flags(), &f.query
	flags.StringVar(&f.zones, "zones", "", "a `file` of named polygons: GeoJSON, GeoParquet, or CSV with WKT")
	flags.StringVar(&f.zoneName, "zone-name", "", "the `property` that holds each zone's name")
	flags.StringArrayVar(&q.By, "by", nil, "group by a `key`: a column, an expression, time:15m, hour, weekday, grid:0.002, tile:15, s2:13 or zone")
	flags.StringArrayVar(&q.Aggregates, "agg", nil, "the `aggregates` to compute, like 'count,avg(fare) as mean'")
	flags.StringArrayVar(&q.Columns, "select", nil, "the `columns` or expressions to print, with commas between them")
	flags.StringArrayVar(&q.OrderBy, "order-by", nil, "sort by these `columns` or expressions, like 'fare desc,time'")
	flags.Int64Var(&q.Offset, "offset", 0, "skip the first `N` of the ordered rows")
	flags.Int64Var(&q.Limit, "limit", 0, "stop after `N` rows")
	flags.BoolVar(&q.AnyReplica, "any-replica", false, "in a cluster, let any replica answer, which needs no majority but may miss recent writes")
}

func (f *questionFlags) parse(cmd *cobra.Command) (err error) {
	q := &f.query
	if err := cmp.Or(
		refuseEmpty(cmd, "nearest", "zones", "zone-name"), refuseZero(cmd, "limit", "max-age"),
		needs(cmd, "max-age", "latest"), needs(cmd, "zone-name", "zones"),
		splitEntries("by", &q.By), splitEntries("agg", &q.Aggregates), splitEntries("select", &q.Columns), splitEntries("order-by", &q.OrderBy),
	); err != nil {
		return err
	}
	q.By = joinPairs(q.By)
	switch {
	case q.Offset < 0:
		return usagef("--offset cannot be negative")
	case q.Offset > 0 && q.Visits == nil && !given(cmd, "order-by", "by", "agg", "nearest", "id"):
		return usagef("--offset needs --order-by, since rows have no order of their own")
	case f.zones != "" && q.Visits == nil && !slices.ContainsFunc(q.By, zoneKey.MatchString):
		return usagef("--zones needs --by zone; for the rows in any of the zones, give --within")
	case f.nearest != "":
		if q.Nearest, err = parseNearest(f.nearest); err != nil {
			return err
		}
	}
	if f.zones != "" {
		q.Zones, err = readShape("zones", f.zones, func(text []byte) (*geom.Zones, error) { return geom.ParseZones(text, f.zoneName) })
	}
	return err
}

// splitEntries cuts each value of a repeatable flag at its commas.
func splitEntries(flag string, values *[]string) error {
	var all []string
	for _, value := range *values {
		entries := sql.Split(value)
		if len(entries) == 0 || slices.Contains(entries, "") {
			return usagef("--%s has an empty entry", flag)
		}
		all = append(all, entries...)
	}
	*values = all
	return nil
}

var (
	zoneKey = regexp.MustCompile(`(?i)^zone($|:[^:])`)
	cellKey = regexp.MustCompile(`(?i)^(grid|tile|s2):[^:]`)
	// halfPair is a key that names a column of longitudes, and so goes on after a comma.
	halfPair = regexp.MustCompile(`(?i)^(zone|(grid|tile|s2):[^:]+):[^:]`)
)

// joinPairs mends keys like zone:dropoff_lon,dropoff_lat, which were cut at their comma.
func joinPairs(keys []string) []string {
	for i := 0; i+1 < len(keys); i++ {
		if halfPair.MatchString(keys[i]) {
			keys = slices.Replace(keys, i, i+2, keys[i]+","+keys[i+1])
		}
	}
	return keys
}

// checkZoneKeys refuses to group by zone with neither zones nor a column of that name.
func checkZoneKeys(q *query.Query, attrs []table.Field) error {
	hasColumn := q.Visits != nil || slices.ContainsFunc(attrs, func(f table.Field) bool { return table.SameName(f.Name, "zone") })
	if q.Zones == nil && !hasColumn && slices.ContainsFunc(q.By, zoneKey.MatchString) {
		return usagef("--by zone needs --zones, a GeoJSON file of polygons")
	}
	return nil
}

func parseNearest(text string) (*query.Nearest, error) {
	n, ok := parseNumbers(text, 3)
	if !ok || n[2] != math.Trunc(n[2]) {
		return nil, usagef("--nearest %q is not lon,lat,k, like -73.9855,40.758,5", text)
	} else if n[2] < 1 || n[2] > query.MaxNearest {
		return nil, usagef("--nearest asks for %.0f rows; give 1 to %d", n[2], query.MaxNearest)
	} else if err := table.CheckPosition(n[0], n[1]); err != nil {
		return nil, usagef("--nearest: %w", err)
	}
	return &query.Nearest{Lon: n[0], Lat: n[1], K: int(n[2])}, nil
}

// givesRows reports whether the result is rows of the table, and not groups or visits.
func givesRows(q *query.Query) bool {
	return len(q.By) == 0 && len(q.Aggregates) == 0 && q.Visits == nil
}

// hasOutlines reports whether the result's groups are cells or zones.
func hasOutlines(q *query.Query) bool {
	return slices.ContainsFunc(q.By, cellKey.MatchString) || q.Zones != nil && q.Visits == nil
}

// resultName returns the name of the column that an entry of --select makes.
func resultName(entry string) string {
	expr, name, _ := sql.ParseItem(entry) // what does not parse may be a column's whole name
	if column, ok := expr.(*sql.Column); ok {
		entry = column.Name
	}
	return cmp.Or(name, entry)
}
