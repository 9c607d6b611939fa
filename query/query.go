// Package query holds the questions that can be put to a store, and the [Store] interface.
package query

import (
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Limits on a query.
const (
	MaxNearest    = 1_000_000
	MaxListValues = 1_000_000
)

// Selection picks rows. A row must meet every part that is set.
type Selection struct {
	Shape  geom.Shape // nil means anywhere
	During TimeRange  // the zero value means at any time
	ID     string     // empty means any id, or none
	// Where is a SQL expression, such as "fare > $1 and payment in ('CRD')".
	Where string
	// Params are the values of $1, $2 and so on, here and in a query's other expressions:
	// numbers, strings, bools, times, durations, nil, slices of those for "in", and shapes for "within".
	Params []any
}

// Query asks for rows of a table, or for figures about them. Its steps run in this order:
// During and ID, Latest, Shape and Where, Nearest or Visits, By and Aggregates, OrderBy, Offset and Limit.
// Rows come in no particular order unless a step gives them one. docs/queries.md has the details.
type Query struct {
	Table string
	Selection

	// Latest keeps only each id's newest row in the time range, whose end defaults to now.
	Latest bool
	// MaxAge, with Latest, leaves out ids that have been silent for longer. Zero means any age.
	MaxAge time.Duration
	// Nearest keeps the closest rows, in order, and adds the column distance_m.
	Nearest *Nearest
	// Visits turns rows into stays in Zones, or else in Shape: id, zone, entered, left and duration.
	Visits *Visits
	// Zones are the areas of Visits, and of the key "zone".
	Zones *geom.Zones

	// By lists the keys to group by: columns, expressions, or "time:15m", "hour", "weekday",
	// "grid:0.002", "tile:15", "s2:13" and "zone". Groups come in order of their keys.
	By []string
	// Aggregates lists what to compute for each group, or for all rows: "count", "avg(fare) as mean".
	Aggregates []string
	// Outlines adds the column geometry: the GeoJSON polygon of each group's cell or zone.
	Outlines bool

	// Columns lists the columns or expressions to return. Empty means the keys and then all attributes.
	Columns []string
	// OrderBy lists what to sort by, such as "fare desc". Ties go by time, id and position.
	OrderBy []string
	// Offset is the number of ordered rows to skip.
	Offset int64
	// Limit is the most rows to return or count. Zero means no limit.
	Limit int64

	// TimeZone is the IANA zone in which days begin and times without an offset are read.
	// Empty means the table's.
	TimeZone string
	// AnyReplica lets a cluster answer from any replica of each shard. That is quicker and needs no
	// majority, but may miss recent writes.
	AnyReplica bool
	// Stats, if set, is filled in when the query ends.
	Stats *Stats
}

// Nearest asks for the K rows closest to a point. Ties go by time, id and position.
type Nearest struct {
	Lon, Lat float64
	K        int
	// Planar measures in degrees, as on a flat chart of longitude and latitude. The added column is then distance_deg.
	Planar bool
}

// Visits asks for runs of one id's consecutive rows inside a zone. A time range picks those that overlap it, and cuts none.
type Visits struct {
	// MinStay drops visits whose rows span less.
	MinStay time.Duration
	// Gap ends a visit at a longer silence. Zero means that silence ends none.
	Gap time.Duration
}

// TimeRange is a half-open range of time, kept to the microsecond like the rows' times.
// The zero value is all time.
type TimeRange struct {
	from, to       int64
	hasFrom, hasTo bool
}

// Between returns the range that includes from and ends just before to.
func Between(from, to time.Time) TimeRange { return Since(from).Before(to) }

// Since returns the range that starts at from and has no end.
func Since(from time.Time) TimeRange { return TimeRange{from: table.Micros(from), hasFrom: true} }

// Before returns the range that has no start and ends just before to.
func Before(to time.Time) TimeRange { return TimeRange{}.Before(to) }

// Before returns r with its end set to just before to.
func (r TimeRange) Before(to time.Time) TimeRange {
	r.to, r.hasTo = table.Micros(to), true
	return r
}

// Ends reports which of the range's ends are set.
func (r TimeRange) Ends() (from, to bool) { return r.hasFrom, r.hasTo }

// Micros returns the range's ends in microseconds since 1970.
// An open end lies beyond every time that can be stored.
func (r TimeRange) Micros() (from, to int64) {
	from, to = table.MinTime, table.MaxTime+1
	if r.hasFrom {
		from = r.from
	}
	if r.hasTo {
		to = r.to
	}
	return from, to
}

// Stats says how much work a query did.
type Stats struct {
	Segments     int64 // segment files searched
	KeyRanges    int64 // runs of neighbouring tiles, and ranges of the memstore, that the shape became
	Tiles        int64 // tiles that the shape and time range touch
	Blocks       int64 // blocks of those tiles that the time range touches
	Pages        int64 // pages used, cached or not
	Reads        int64 // reads from files
	Bytes        int64 // bytes of those reads
	RowsTested   int64 // rows whose position or id had to be looked at
	RowsReturned int64 // rows returned or counted
}

// Add adds o to s.
func (s *Stats) Add(o *Stats) {
	s.Segments += o.Segments
	s.KeyRanges += o.KeyRanges
	s.Tiles += o.Tiles
	s.Blocks += o.Blocks
	s.Pages += o.Pages
	s.Reads += o.Reads
	s.Bytes += o.Bytes
	s.RowsTested += o.RowsTested
	s.RowsReturned += o.RowsReturned
}
