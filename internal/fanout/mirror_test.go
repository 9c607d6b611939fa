package fanout_test

import (
	"context"
	"iter"
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// mirror is an embedded store whose queries go to a copy of its one table, in shards on fake servers.
type mirror struct {
	query.Store
	*servers
	t      testing.TB
	node   *region.Node
	shards int
	copy   fanout.Table
	stale  bool
}

func newMirror(t testing.TB, seed uint64, servers, shards int) *mirror {
	options := region.Options{FS: vfs.NewMem(), Logger: slog.New(slog.DiscardHandler)}
	store, err := coord.Open("whole", options)
	storetest.Must(t, err)
	if _, timed := t.(*testing.B); !timed {
		options.Layout = segment.Layout{TileRows: 256, BlockRows: 64}
	}
	node, err := region.Open("shards", options)
	storetest.Must(t, err)
	m := &mirror{Store: store, servers: newServers(servers, seed, node.QueryMemory()), t: t, node: node, shards: shards}
	t.Cleanup(func() {
		m.drop()
		must(t, node.Close())
		must(t, store.Close())
		if left := segmentFiles(options.FS, "shards"); len(left) > 0 {
			t.Errorf("pins were not released, and keep %q", left)
		}
	})
	return m
}

func segmentFiles(fs vfs.FS, path string) (found []string) {
	if strings.HasSuffix(path, ".seg") {
		return []string{path}
	}
	names, _ := fs.List(path)
	for _, name := range names {
		found = append(found, segmentFiles(fs, fs.PathJoin(path, name))...)
	}
	return found
}

func (m *mirror) drop() {
	for _, sh := range m.tables[m.copy.ID] {
		must(m.t, sh.Drop())
	}
}

// table returns the copy, which it makes again after a write. Most rows are in shared files, and the others in memstores.
func (m *mirror) table(name string) fanout.Table {
	if !m.stale {
		return m.copy
	}
	ctx := m.t.Context()
	info, err := m.Table(ctx, name)
	storetest.Must(m.t, err)
	all, err := table.Collect(m.Store.Query(ctx, query.Query{Table: name}))
	storetest.Must(m.t, err)
	m.drop()
	m.copy, m.stale = fanout.Table{ID: m.copy.ID + 1, Revision: 1, Planned: &plan.Table{Title: `table "` + name + `"`, Zone: info.Zone}}, false
	rows, columns := &scan.Batch{}, &m.copy.Planned.Columns
	for i, c := range all.Columns {
		columns.Names, columns.Columns = append(columns.Names, c.Name), append(columns.Columns, scan.Column{ID: scan.ColumnID(i), Type: c.Type})
		if c.Type != table.Untyped {
			rows.Columns, rows.IDs = append(rows.Columns, c), append(rows.IDs, scan.ColumnID(i))
		}
	}
	first, err := m.node.Create(nil)
	storetest.Must(m.t, err)
	m.tables[m.copy.ID] = []*shard{{Shard: first, span: translator.Everywhere, server: m.random.IntN(len(m.engines))}}
	m.write(rows, func(row int) bool { return row%4 > 0 })
	for range m.shards - 1 {
		storetest.Must(m.t, m.split(ctx, m.copy.ID, m.random.IntN(len(m.tables[m.copy.ID]))))
	}
	m.write(rows, func(row int) bool { return row%4 == 0 })
	return m.copy
}

func (m *mirror) write(rows *scan.Batch, which func(row int) bool) {
	for _, sh := range m.tables[m.copy.ID] {
		var own []uint32
		for row := range rows.Len() {
			if which(row) && sh.span.Contains(rows.Point(row)) {
				own = append(own, uint32(row))
			}
		}
		if len(own) > 0 {
			storetest.Must(m.t, sh.Append(m.t.Context(), rows.Pick(own), query.RetryKey{}))
		}
	}
}

func (m *mirror) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	m.stale = true
	return m.Store.Append(ctx, name, rows, options...)
}

func (m *mirror) Put(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	m.stale = true
	return m.Store.Put(ctx, name, rows, options...)
}

func (m *mirror) Delete(ctx context.Context, name string, rows query.Selection, options ...query.WriteOption) (int64, error) {
	m.stale = true
	return m.Store.Delete(ctx, name, rows, options...)
}

const faultsPerQuery = 5

func (m *mirror) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		m.faults = faultsPerQuery
		if err := m.engines[0].Rows(ctx, m.table(q.Table), &q, func(b *table.Batch) bool { return yield(b, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (m *mirror) Count(ctx context.Context, q query.Query) (int64, error) {
	m.faults = faultsPerQuery
	return m.engines[0].Count(ctx, m.table(q.Table), &q)
}
