package ask

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Question is the parameters of a query, of visits or of a watch. Once they are set, call one of the
// Parse methods, and then [Question.For].
type Question struct {
	Given Given
	// Warn is told of what is allowed, but likely a slip.
	Warn func(format string, args ...any)
	// ReadFile, if set, lets a shape be given as the name of a file. Without such a file, its error says why.
	ReadFile func(path string) (text []byte, isFile bool, err error)

	// Most parameters go straight into the query.
	Query        query.Query
	Output       Output
	Count, Track bool
	Purge        bool
	Resume       string
	MaxPoints    int64
	shapes
	from, to, nearest, zones, zoneName string
	visits                             query.Visits
	explain, rows                      bool
	gap                                time.Duration
	slices                             int64

	// Format is set by parsing, and Zone by For.
	Format *Format
	Zone   *time.Location
}

// AsVisits makes the question one for visits. Call it before Parse.
func (q *Question) AsVisits() error {
	if q.Query.Visits = &q.visits; !q.Given.Any("zones") && !q.Given.Any(shapeNames...) {
		return Usagef("give the area to visit, with --zones, --bbox, --circle, --within or --along")
	}
	return nil
}

func (q *Question) parseSteps() (err error) {
	asked := &q.Query
	if err := cmp.Or(
		q.Given.RefuseEmpty("nearest", "zones", "zone-name"), q.Given.RefuseZero("limit", "max-age"),
		q.Given.Needs("max-age", "latest"), q.Given.Needs("zone-name", "zones"),
		splitEntries("by", &asked.By), splitEntries("agg", &asked.Aggregates), splitEntries("select", &asked.Columns), splitEntries("order-by", &asked.OrderBy),
	); err != nil {
		return err
	}
	asked.By = joinPairs(asked.By)
	switch {
	case asked.Offset < 0:
		return Usagef("--offset cannot be negative")
	case asked.Offset > 0 && asked.Visits == nil && !q.Given.Any("order-by", "by", "agg", "nearest", "id"):
		return Usagef("--offset needs --order-by, since rows have no order of their own")
	case q.zones != "" && asked.Visits == nil && !slices.ContainsFunc(asked.By, zoneKey.MatchString):
		return Usagef("--zones needs --by zone; for the rows in any of the zones, give --within")
	case q.nearest != "":
		if asked.Nearest, err = parseNearest(q.nearest); err != nil {
			return err
		}
	}
	if q.zones != "" {
		err = q.parseZones()
	}
	return err
}

// splitEntries cuts each value of a repeatable flag at its commas.
func splitEntries(flag string, values *[]string) error {
	var all []string
	for _, value := range *values {
		entries := sql.Split(value)
		if len(entries) == 0 || slices.Contains(entries, "") {
			return Usagef("--%s has an empty entry", flag)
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

// HasZoneKey reports whether some values of the parameter by group by zone.
func HasZoneKey(by []string) bool {
	return slices.ContainsFunc(sql.Split(strings.Join(by, ",")), zoneKey.MatchString)
}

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
		return Usagef("--by zone needs --zones, a GeoJSON file of polygons")
	}
	return nil
}

func parseNearest(text string) (*query.Nearest, error) {
	n, ok := ParseNumbers(text, 3)
	if !ok || n[2] != math.Trunc(n[2]) {
		return nil, Usagef("--nearest %q is not lon,lat,k, like -73.9855,40.758,5", text)
	} else if n[2] < 1 || n[2] > query.MaxNearest {
		return nil, Usagef("--nearest asks for %.0f rows; give 1 to %d", n[2], query.MaxNearest)
	} else if err := table.CheckPosition(n[0], n[1]); err != nil {
		return nil, Usagef("--nearest: %w", err)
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
