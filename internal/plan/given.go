package plan

import (
	"context"
	"iter"
	"slices"

	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Over runs a query on rows that are at hand and have no keys. Of its selection, only Where counts.
func Over(ctx context.Context, rows *table.Batch, q *query.Query, memory *budget.Pool) iter.Seq2[*table.Batch, error] {
	t, given := &Table{Title: q.Table}, &scan.Batch{Batch: *rows}
	for i, c := range rows.Columns {
		id := scan.ColumnID(len(keyColumns) + i)
		given.IDs = append(given.IDs, id)
		t.Columns.Names = append(t.Columns.Names, c.Name)
		t.Columns.Columns = append(t.Columns.Columns, scan.Column{ID: id, Type: c.Type})
	}
	p := &Plan{ctx: ctx, query: *q, table: t, memory: memory}
	feed := func(columns []scan.Column, open func() exec.Sink) (err error) {
		kept := make([]uint32, rows.Len())
		for i := range kept {
			kept[i] = uint32(i)
		}
		kept, err = p.meetingWhere(given, kept)
		sink := open()
		for some := range slices.Chunk(kept, scan.BlockRows) {
			if err == nil {
				err = sink.Add(project(given.Pick(some), columns), len(some))
			}
		}
		return err
	}
	return func(yield func(*table.Batch, error) bool) {
		err := p.compileSelection()
		if err == nil {
			err = p.compileSteps(&relation{title: t.Title, columns: &t.Columns, feed: feed})
		}
		if err != nil {
			yield(nil, err)
			return
		}
		p.Rows(yield)
	}
}
