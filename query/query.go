// Package query holds the questions that can be put to a store, and the [Store] interface.
package query

import (
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Selection picks rows. A row must meet every part that is set.
type Selection struct {
	Shape  geom.Shape // nil means anywhere
	During TimeRange  // the zero value means at any time
	ID     string     // empty means any id, or none
}

// Query asks for rows of a table. They come in no particular order.
type Query struct {
	Table string
	Selection
	// Columns lists the columns to return. Empty means the keys and then all attributes.
	Columns []string
	// Limit is the most rows to return or count. Zero means no limit.
	Limit int64
	// Stats, if set, is filled in when the query ends.
	Stats *Stats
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
