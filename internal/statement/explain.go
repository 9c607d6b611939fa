package statement

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
)

var planColumns = []sqltype.Column{{Name: "QUERY PLAN", Type: sqltype.Text}}

func (b *binder) explain(ctx context.Context, e *sql.Explain) (*Result, error) {
	sel := b.bindSelect(ctx, e.Select)
	if b.err != nil {
		return nil, b.err
	}
	var lines [][]any
	add := func(wanted bool, format string, args ...any) {
		if wanted {
			lines = append(lines, []any{fmt.Sprintf(format, args...)})
		}
	}
	q := &sel.query
	from, to := q.During.Micros()
	at := func(micros int64) string { return time.UnixMicro(micros).In(b.reader.Zone).Format(time.RFC3339Nano) }
	add(true, "Scan %s", q.Table)
	add(q.During != query.TimeRange{}, "  Index by time: from %s, before %s", at(from), at(to))
	add(q.ID != "", "  Index by id: %q", q.ID)
	add(q.Latest, "  Latest row of each id")
	if q.Shape != nil {
		bounds, _ := q.Shape.Clip(geom.Rect(geom.World))
		add(true, "  Index by shape, within %v", bounds)
	}
	add(q.Where != "", "  Filter: %s", q.Where)
	add(q.Nearest != nil, "Index by distance: %+v", q.Nearest)
	add(len(q.By) > 0, "Group: %s", strings.Join(q.By, ", "))
	add(len(q.Aggregates) > 0, "Aggregate: %s", strings.Join(q.Aggregates, ", "))
	add(len(q.OrderBy) > 0, "Sort: %s", strings.Join(q.OrderBy, ", "))
	add(q.Limit > 0, "Limit: %d", q.Limit)
	add(true, "Output: %s", strings.Join(q.Columns, ", "))
	if e.Analyze {
		started, n, stats := time.Now(), 0, &query.Stats{}
		q.Stats = stats
		for rows, err := range b.rows(ctx, sel) {
			if err != nil {
				return nil, err
			}
			n += rows.Len()
		}
		add(true, "Rows: %d returned, %d tested", n, stats.RowsTested)
		add(true, "Searched: %d segments, %d key ranges, %d tiles, %d blocks", stats.Segments, stats.KeyRanges, stats.Tiles, stats.Blocks)
		add(true, "Read: %d pages, %d bytes from files", stats.Pages, stats.Bytes)
		add(true, "Execution Time: %.3f ms", time.Since(started).Seconds()*1000)
	}
	return listed("EXPLAIN", planColumns, lines...)
}
