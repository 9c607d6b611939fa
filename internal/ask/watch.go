package ask

import (
	"cmp"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// ParseWatch is Parse for [WatchParams].
func (q *Question) ParseWatch() (err error) {
	if !q.rows {
		if err := q.AsVisits(); err != nil {
			return Usagef("%w; or give --rows", err)
		}
	}
	if err := cmp.Or(q.Given.RefuseEmpty("resume"), q.Given.Needs("select", "rows"), q.Given.Excludes("rows", "zones", "min-stay")); err != nil {
		return err
	}
	if q.Format, err = q.Output.Format(); err == nil && q.Format != Table && q.Format != CSV && q.Format != NDJSON {
		return Usagef("a watch has no end, which %s needs; give --format table, csv or ndjson", q.Format.Name)
	}
	return cmp.Or(err, q.parseSteps(), q.ParseSelection())
}

// Watch returns the watch, once [Question.For] has been called.
func (q *Question) Watch(schema table.Schema) query.Watch {
	w := query.Watch{
		Table: q.Query.Table, Selection: q.Query.Selection, Zones: q.Query.Zones, MinStay: q.visits.MinStay,
		Rows: q.rows, Columns: q.Query.Columns, TimeZone: q.Query.TimeZone, Resume: q.Resume,
	}
	if q.rows && len(w.Columns) == 0 && q.Format != NDJSON {
		// A header stands for all rows, so columns that the table gets later are left out.
		for _, field := range schema.Fields() {
			w.Columns = append(w.Columns, field.Name)
		}
	}
	return w
}

// UpdateWriter returns what appends a watch's rows. With frame, that is called around each one.
func (q *Question) UpdateWriter(frame func(dst []byte, cursor string, row []byte) []byte) func(dst []byte, rows *table.Batch) ([]byte, error) {
	var encoder formats.Encoder
	var line []byte
	return func(dst []byte, rows *table.Batch) (_ []byte, err error) {
		if encoder == nil || q.Format == NDJSON {
			encoder = formats.NewEncoder(formats.Format(q.Format.Name), q.Zone)
			dst, err = encoder.Begin(dst, rows.Columns)
		}
		for row := 0; row < rows.Len() && err == nil; row++ {
			if frame == nil {
				dst, err = encoder.Row(dst, rows.Columns, row)
			} else if line, err = encoder.Row(line[:0], rows.Columns, row); err == nil {
				dst = frame(dst, rows.Columns[len(rows.Columns)-1].Texts[row], line)
			}
		}
		if rows.Len() > 0 {
			dst = encoder.End(dst)
		}
		return dst, err
	}
}
