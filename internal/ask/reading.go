package ask

import (
	"cmp"
	"encoding/csv"
	"strings"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/internal/unpack"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Reading is the parameters that say how to read a file of rows.
type Reading struct {
	importer.Options
	Upsert bool

	id, epoch, timeFormat, encoding, writer string
	columns                                 []string
	dayFirst, monthFirst                    bool
	maxRejects, seq                         int64
}

// ReadingParams are those of an import, and WriteParams those of a write over HTTP.
var (
	ReadingParams = []Param[Reading]{
		{"time", "the `column` with the time, or its parts, like date,hour", func(r *Reading) any { return &r.Time }},
		{"lon", "the `column` with the longitude", func(r *Reading) any { return &r.Lon }},
		{"lat", "the `column` with the latitude", func(r *Reading) any { return &r.Lat }},
		{"point", "the `column` with the position as WKT, WKB or GeoJSON", func(r *Reading) any { return &r.Point }},
		{"id", "the `column` that identifies the vehicle or sensor; '' for none", func(r *Reading) any { return &r.id }},
		{"tz", "the time `zone` of times without an offset, and of a new table", func(r *Reading) any { return &r.Zone }},
		{"day-first", "read 01/02/2024 as 1 February", func(r *Reading) any { return &r.dayFirst }},
		{"month-first", "read 01/02/2024 as 2 January", func(r *Reading) any { return &r.monthFirst }},
		{"epoch", "the `unit` of epoch times: s, ms, us or ns", func(r *Reading) any { return &r.epoch }},
		{"time-format", "how times are written: a `pattern` like '%d/%m/%y %H.%M', or excel for day numbers", func(r *Reading) any { return &r.timeFormat }},
		{"columns", "the `names` of the columns of a CSV file that has no header", func(r *Reading) any { return &r.columns }},
		{"encoding", "the `encoding` of text that is not UTF-8, like windows-1252", func(r *Reading) any { return &r.encoding }},
		{"upsert", "replace rows that have the same position, time and id", func(r *Reading) any { return &r.Upsert }},
		{"max-rejects", "fail if more than `N` rows are bad (default: ten, or a tenth if that is more)", func(r *Reading) any { return &r.maxRejects }},
	}
	WriteParams = append([]Param[Reading]{
		{"writer", "", func(r *Reading) any { return &r.writer }},
		{"seq", "", func(r *Reading) any { return &r.seq }},
	}, ReadingParams...)
)

// Parse completes the options.
func (r *Reading) Parse(given Given) (err error) {
	if err := cmp.Or(
		given.RefuseEmpty("time", "lon", "lat", "tz", "epoch", "point", "time-format", "encoding"), given.RefuseZero("seq"),
		given.Excludes("point", "lon", "lat"), given.Excludes("time-format", "epoch"), given.Excludes("day-first", "month-first"),
		given.Needs("writer", "seq"), given.Needs("seq", "writer"),
	); err != nil {
		return err
	}
	if names := strings.Join(r.columns, ","); names != "" {
		r.Columns, err = csv.NewReader(strings.NewReader(names)).Read()
	} else if given.Any("columns") {
		return Usagef("--columns is empty")
	}
	if err == nil {
		_, err = table.Schema{Zone: r.Zone}.Location()
	}
	if err == nil && r.timeFormat != "" {
		r.TimeFormat, err = formats.ParseTimeFormat(r.timeFormat, r.Zone != "")
	}
	if err == nil && r.encoding != "" {
		r.Encoding, err = unpack.Encoding(r.encoding)
	}
	if err == nil && r.epoch != "" {
		r.EpochUnit, err = formats.ParseEpochUnit(r.epoch)
	}
	if err != nil {
		return UsageError{err}
	}
	if given.Any("id") {
		r.ID = &r.id
	}
	if given.Any("max-rejects") {
		if r.MaxRejects = &r.maxRejects; r.maxRejects < 0 {
			return Usagef("--max-rejects cannot be negative")
		}
	}
	if r.dayFirst {
		r.DayOrder = formats.DayFirst
	} else if r.monthFirst {
		r.DayOrder = formats.MonthFirst
	}
	return nil
}

// Key returns the write's retry key, which may be the zero one.
func (r *Reading) Key() query.RetryKey { return query.RetryKey{Writer: r.writer, Seq: uint64(r.seq)} }
