// Package coord implements [query.Store], over the shards of one node or those of a cluster. It knows
// tables and columns by name, checks every request, and hands shards only what they can apply.
package coord

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// Store is a set of tables.
type Store struct {
	home home
	// tables maps folded names. It is replaced whole, so a lookup takes no lock.
	tables atomic.Pointer[map[string]*entry]
	// open is held shared by every write, so that Close can wait for them.
	open   sync.RWMutex
	closed atomic.Bool
	// stopExpiring, on one machine, returns once Expire has.
	stopExpiring func()
}

var _ query.Store = (*Store)(nil)

// entry is a table. On one machine it has a shard, and in a cluster an id.
type entry struct {
	shard      *region.Shard
	id         uint64
	definition atomic.Pointer[definition]
}

// home is where the tables' definitions and rows are kept. It keeps Store.tables up to date.
type home interface {
	// refresh learns of tables that were made elsewhere.
	refresh(ctx context.Context) error
	// change makes the edit that decide works out from the newest tables, with no other in between. It may ask more than once.
	change(ctx context.Context, decide func() (*edit, error)) error

	add(ctx context.Context, t *entry, d *definition, rows *scan.Batch, replace bool, key query.RetryKey) error
	// delete fails with region.ErrOutdated if the filter must be made again for a newer definition.
	delete(ctx context.Context, t *entry, d *definition, what deletion, key query.RetryKey) (int64, error)
	// repeats reports whether a write has been made, for a batch with these positions or else for a shape.
	repeats(ctx context.Context, t *entry, rows *scan.Batch, shape geom.Shape, key query.RetryKey) (bool, error)

	rows(ctx context.Context, t *entry, q *query.Query, yield func(*table.Batch, error) bool) error
	count(ctx context.Context, t *entry, q *query.Query) (int64, error)
	facts(ctx context.Context, t *entry, writer string) (fanout.Facts, error)

	// note puts a watch's note into the table's feed. All writes that return later go there too, for region.FeedLife.
	note(ctx context.Context, t *entry, note []byte) error
	readFeed(ctx context.Context, t *entry, request region.FeedRequest) ([]byte, error)

	// announce returns once every server knows a table as this one does.
	announce(ctx context.Context, t *entry) error
	purge(ctx context.Context, t *entry) error
	dump(ctx context.Context, t *entry, known []string, to io.Writer) error
	load(ctx context.Context, r restoring) error

	compact(ctx context.Context, t *entry) error
	check(ctx context.Context, t *entry) error
	close() error
}

// edit gives a table a definition. Without a table it makes one, and without a definition it drops the table.
type edit struct {
	table      *entry
	definition *definition
	// displaced, in a cluster, is dropped in the same commit.
	displaced *entry
}

// deletion is a selection, and its filter as of a time.
type deletion struct {
	query.Selection
	filter scan.Filter
	now    time.Time
}

// Close waits for writes in progress, and frees the directory.
func (s *Store) Close() error {
	if s.stopExpiring != nil {
		s.stopExpiring()
	}
	s.open.Lock()
	defer s.open.Unlock()
	s.closed.Store(true)
	return s.home.close()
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

// find is lookUp for a table that must exist.
func (s *Store) find(ctx context.Context, name string) (*entry, error) {
	if s.closed.Load() {
		return nil, region.ErrClosed
	}
	if t := s.lookUp(name); t != nil {
		return t, nil
	}
	if err := s.home.refresh(ctx); err != nil {
		return nil, err
	}
	return s.known(name)
}

func (s *Store) known(name string) (*entry, error) {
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
	t, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	return s.home.compact(ctx, t)
}

// Check verifies a table's files.
func (s *Store) Check(ctx context.Context, name string) error {
	t, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	return s.home.check(ctx, t)
}
