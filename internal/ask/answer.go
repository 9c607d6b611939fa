package ask

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Parse checks all that can be checked of a query without its table.
func (q *Question) Parse() error {
	if err := cmp.Or(
		q.Given.RefuseZero("gap", "slices"),
		q.Given.Excludes("track", "latest", "nearest", "by", "agg", "select", "order-by", "offset", "count", "slices"),
		q.Given.Excludes("slices", "latest", "nearest", "by", "agg", "order-by", "offset", "limit", "count", "explain"),
	); err != nil {
		return err
	}
	if q.gap > 0 && !q.Track {
		return Usagef("--gap needs --track, or the command 'pyro visits'")
	} else if q.slices > query.MaxSlices {
		return Usagef("--slices can be at most %d", query.MaxSlices)
	}
	if err := cmp.Or(q.parseFormat(), q.parseSteps()); err != nil {
		return err
	}
	if q.Query.Outlines && !hasOutlines(&q.Query) {
		return Usagef("--outlines needs --by with grid, tile, s2 or zone")
	}
	q.fitToOutput()
	if q.explain {
		q.Query.Stats = &query.Stats{}
	}
	return q.ParseSelection()
}

func (q *Question) parseFormat() (err error) {
	if named := formatOfFile(q.Output.Path); q.Track && (named == nil || named == JSON) {
		q.Output.Name = cmp.Or(q.Output.Name, GeoJSON.Name)
	}
	if q.Count && q.Output.Name == "" {
		q.Format = CSV
		return nil
	}
	switch q.Format, err = q.Output.Format(); {
	case err != nil:
	case q.Count:
		q.Format = CSV // a bare number, whatever was asked for
	case q.Track && q.Format.tracks == nil:
		return Usagef("--track writes GeoJSON or GPX, but --format or -o asks for %s; for rows, give --order-by id,time", q.Format.Name)
	case q.slices > 0 && q.Format.NeedsPositions():
		return Usagef("--slices has no positions for %s; give another --format or -o", q.Format.Name)
	}
	return err
}

// fitToOutput asks for the columns and the order that the output needs.
func (q *Question) fitToOutput() {
	asked := &q.Query
	switch {
	case q.Count || q.slices > 0:
	case q.Track && q.Format == GeoJSON:
		asked.Columns = formats.TrackColumns()
	case hasOutlines(asked) && q.Format.Outlines != nil:
		asked.Outlines = true
	case givesRows(asked) && len(asked.Columns) > 0:
		for _, key := range q.Format.keys {
			if !slices.ContainsFunc(asked.Columns, func(entry string) bool { return table.SameName(resultName(entry), key) }) {
				asked.Columns = append(asked.Columns, key)
			}
		}
	}
	if (q.Track || q.Format == GPX) && givesRows(asked) && asked.Nearest == nil && len(asked.OrderBy) == 0 {
		asked.OrderBy = []string{table.ID, table.Time}
	}
	if asked.ID != "" && givesRows(asked) && asked.Nearest == nil && len(asked.OrderBy) == 0 && q.slices == 0 && (!q.Count || asked.Offset > 0) {
		asked.OrderBy = []string{table.Time}
	}
}

// Answer writes the result, and returns the number of its rows.
func (q *Question) Answer(ctx context.Context, store query.Store, w io.Writer) (rows int64, err error) {
	switch asked := q.Query; {
	case q.Count:
		if rows, err = store.Count(ctx, asked); err == nil {
			_, err = fmt.Fprintln(w, rows)
		}
		return rows, err
	case q.slices > 0:
		return q.Format.Write(w, q.Zone, Single(listSlices(ctx, store, asked, int(q.slices))))
	case q.Track:
		return q.Format.tracks(w, q.Zone, q.gap, store.Query(ctx, asked))
	case asked.Outlines && q.Format.Outlines != nil:
		return q.Format.Outlines(w, q.Zone, store.Query(ctx, asked))
	default:
		return q.Format.Write(w, q.Zone, store.Query(ctx, asked))
	}
}

// listSlices lists the ends of a query's slices, with null for one that is open.
func listSlices(ctx context.Context, store query.Store, q query.Query, n int) (*table.Batch, error) {
	parts, err := query.Slices(ctx, store, q, n)
	if err != nil {
		return nil, err
	}
	return ListOf(parts, []string{"from", "to"}, func(part query.Query) []any {
		from, to := part.During.Micros()
		hasFrom, hasTo := part.During.Ends()
		ends := make([]any, 2)
		if hasFrom {
			ends[0] = time.UnixMicro(from)
		}
		if hasTo {
			ends[1] = time.UnixMicro(to)
		}
		return ends
	})
}
