package ask

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var selectionNames = slices.Concat(shapeNames, []string{"from", "to", "id", "where"})

// Selects reports whether any part of a selection is given.
func (q *Question) Selects() bool { return q.Given.Any(selectionNames...) }

// ParseSelection checks all that can be checked of [SelectionParams] without the table.
func (q *Question) ParseSelection() error {
	_, _, err := q.ends(time.UTC)
	if err = cmp.Or(q.Given.RefuseEmpty(selectionNames...), q.Given.RefuseEmpty("tz"), err); err != nil {
		return err
	}
	if _, err := (table.Schema{Zone: q.Query.TimeZone}).Location(); err != nil {
		return Usagef("--tz: %w", err)
	}
	if q.Query.Where != "" {
		if _, err := sql.ParseExpr(q.Query.Where); err != nil {
			return Usagef("--where: %w", err)
		}
	}
	return q.parseShape()
}

// For completes the query with its table, in whose zone the times are read.
func (q *Question) For(schema table.Schema) (err error) {
	q.Query.Table, schema.Zone = schema.Name, cmp.Or(q.Query.TimeZone, schema.Zone)
	if q.Zone, err = schema.Location(); err != nil {
		return err
	}
	from, to, err := q.ends(q.Zone)
	if q.from != "" {
		q.Query.During = query.Since(from)
	}
	if q.to != "" {
		q.Query.During = q.Query.During.Before(to)
	}
	if err == nil && q.from != "" && q.to != "" && !from.Before(to) {
		err = Usagef("--to %q is not after --from %q; a range ends just before --to", q.to, q.from)
	}
	return cmp.Or(err, checkZoneKeys(&q.Query, schema.Attrs))
}

// DeleteOptions returns what [DeleteParams] say besides the selection.
func (q *Question) DeleteOptions() []query.WriteOption {
	if q.Purge {
		return []query.WriteOption{query.Purge}
	}
	return nil
}

func (q *Question) ends(zone *time.Location) (from, to time.Time, err error) {
	if from, err = parseTime("from", q.from, zone); err == nil {
		to, err = parseTime("to", q.to, zone)
	}
	return from, to, err
}

func parseTime(flag, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	trimmed := []byte(strings.TrimSpace(text))
	if formats.IsHourStamp(trimmed) {
		return time.Time{}, Usagef("--%s %q could be a date and hour, or epoch seconds: write it like '2024-02-13 08:00'", flag, text)
	}
	micros, form, err := formats.NewTimeParser(zone).Parse(trimmed)
	if err != nil && form != 0 {
		return time.Time{}, Usagef("--%s %q %w: write it like 2024-02-13 or '2024-02-13 08:00:00'", flag, text, err)
	} else if err != nil {
		return time.Time{}, Usagef("--%s %q %w", flag, text, err)
	}
	return time.UnixMicro(micros), nil
}
