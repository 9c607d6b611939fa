package coord

import (
	"context"
	"io"
	"time"

	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Cluster is what a store needs of the servers that have its tables.
type Cluster interface {
	fanout.Shards
	// Refresh returns once the store has been given the newest tables.
	Refresh(ctx context.Context) error
	// ChangeTable stores the table that decide returns, if any, with no other change since a refresh. It may ask more than once.
	ChangeTable(ctx context.Context, decide func() (*Stored, error)) error
	// Condition encodes a selection's Where and Params for a delete.
	Condition(t fanout.Table, selection query.Selection, now time.Time) ([]byte, error)
	// Announce returns once every server that is up knows a table's revision.
	Announce(ctx context.Context, t fanout.Table) error
	// Dump writes the records of all a table's shards, and returns the newest revision that any has seen.
	Dump(ctx context.Context, table uint64, known []string, to io.Writer) (int64, error)
	// Unpack is that of region.Node.
	Unpack(ctx context.Context, record *dump.Segment, from io.Reader) (*scan.Batch, error)
	// Purge is that of every replica. It fails if a server is down.
	Purge(ctx context.Context, table uint64) error
	// Compact and Check are those of every replica whose server is up. Check fails if that is not all of them.
	Compact(ctx context.Context, table uint64) error
	Check(ctx context.Context, table uint64) error
	Close() error
}

// Stored is a table in a cluster's catalog. One to store has no ID if it is new, and no definition if it is dropped.
type Stored struct {
	ID         uint64
	Revision   int64
	Definition []byte
	// Displaces is the ID of a table to drop in the same commit, or 0.
	Displaces uint64
}

// OnCluster returns a store without tables; see [Store.SetTables].
func OnCluster(cluster Cluster, engine *fanout.Engine) *Store {
	s := &Store{}
	s.home = &clustered{store: s, cluster: cluster, engine: engine}
	s.tables.Store(&map[string]*entry{})
	return s
}

// SetTables gives the store of a cluster all its tables. Calls must not overlap.
func (s *Store) SetTables(all []Stored) error {
	known, tables := map[uint64]*entry{}, map[string]*entry{}
	for _, t := range *s.tables.Load() {
		known[t.id] = t
	}
	for _, stored := range all {
		t := known[stored.ID]
		if t == nil {
			t = &entry{id: stored.ID}
		}
		if d := t.definition.Load(); d == nil || d.revision != stored.Revision {
			d, err := decodeDefinition(stored.Definition)
			if err != nil {
				return err
			}
			d.revision = stored.Revision
			t.definition.Store(d)
		}
		tables[table.Fold(t.definition.Load().Name)] = t
	}
	s.tables.Store(&tables)
	return nil
}

// Outline is what a cluster's servers need to know of a definition.
type Outline struct {
	Name     string
	Columns  []scan.Column
	Dropped  []scan.ColumnID
	Revision int64
}

// Outlines returns that of each table, by id.
func (s *Store) Outlines() map[uint64]Outline {
	outlines := map[uint64]Outline{}
	for _, t := range *s.tables.Load() {
		d := t.definition.Load()
		outlines[t.id] = Outline{d.Name, d.planned.Columns.Columns, d.Dropped, d.revision}
	}
	return outlines
}
