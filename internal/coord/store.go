// Package coord implements [query.Store] over the shards of a node. It knows tables and
// columns by name, checks every request, and hands shards only what they can apply.
package coord

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// Store is the tables of one data directory.
type Store struct {
	node *region.Node
	// tables maps folded names. It is replaced whole, so a lookup takes no lock.
	tables  atomic.Pointer[map[string]*entry]
	catalog sync.Mutex // held to change tables or a definition
	// open is held shared by every write, so that Close can wait for them.
	open   sync.RWMutex
	closed atomic.Bool
}

var _ query.Store = (*Store)(nil)

// entry is a table.
type entry struct {
	shard      *region.Shard
	definition atomic.Pointer[definition]
}

// Open opens a data directory.
func Open(dir string, options region.Options) (*Store, error) {
	node, err := region.Open(dir, options)
	if err != nil {
		return nil, err
	}
	tables := map[string]*entry{}
	for _, shard := range node.Shards() {
		var d *definition
		label, err := shard.Label()
		if err == nil {
			d, err = decodeDefinition(label)
		}
		if err != nil {
			return nil, errors.Join(err, node.Close())
		}
		tables[table.Fold(d.Name)] = newEntry(shard, d)
	}
	s := &Store{node: node}
	s.tables.Store(&tables)
	return s, nil
}

func newEntry(shard *region.Shard, d *definition) *entry {
	t := &entry{shard: shard}
	t.use(d)
	return t
}

func (t *entry) use(d *definition) {
	t.definition.Store(d)
	t.shard.SetDropped(d.Dropped)
}

// Close waits for writes in progress, and frees the directory.
func (s *Store) Close() error {
	s.open.Lock()
	defer s.open.Unlock()
	s.closed.Store(true)
	return s.node.Close()
}

// writing runs a change that Close must wait for.
func (s *Store) writing(ctx context.Context, change func() error) error {
	s.open.RLock()
	defer s.open.RUnlock()
	if s.closed.Load() {
		return region.ErrClosed
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return change()
}

func (s *Store) lookUp(name string) *entry { return (*s.tables.Load())[table.Fold(name)] }

func (s *Store) find(name string) (*entry, error) {
	if s.closed.Load() {
		return nil, region.ErrClosed
	}
	if t := s.lookUp(name); t != nil {
		return t, nil
	}
	var names []string
	for _, t := range s.sorted() {
		names = append(names, t.definition.Load().Name)
	}
	return nil, &query.UnknownTableError{Name: name, Known: names}
}

func (s *Store) sorted() []*entry {
	var sorted []*entry
	tables := *s.tables.Load()
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		sorted = append(sorted, tables[name])
	}
	return sorted
}

// Compact flushes a table and waits for its merges.
func (s *Store) Compact(ctx context.Context, name string) error {
	t, err := s.find(name)
	if err != nil {
		return err
	}
	return t.shard.Compact(ctx)
}

// Check verifies a table's files.
func (s *Store) Check(ctx context.Context, name string) error {
	t, err := s.find(name)
	if err != nil {
		return err
	}
	return t.shard.Check(ctx)
}
