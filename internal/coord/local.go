package coord

import (
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// MemberFile is the file, within a data directory, that makes it a cluster's.
const MemberFile = "cluster/member.json"

// local is the home of one machine's tables. Each is a shard, with its definition for a label.
type local struct {
	store    *Store
	node     *region.Node
	changing sync.Mutex
}

// Open opens a data directory.
func Open(dir string, options region.Options) (*Store, error) {
	node, err := region.Open(dir, options)
	if err != nil {
		return nil, err
	}
	if node.Has(MemberFile) {
		return nil, errors.Join(fault.Invalid.Errorf("%s belongs to a cluster, and has only its share of the rows; start its server, or give another's address", dir), node.Close())
	}
	return OnNode(node)
}

// OnNode returns the store of a node that is in no cluster. It owns the node, also if it fails.
func OnNode(node *region.Node) (*Store, error) {
	tables := map[string]*entry{}
	for _, shard := range node.Shards() {
		var d *definition
		label, err := shard.Label()
		if records, failure := shard.Records(); err == nil && failure == nil && label == nil && records.Note == nil {
			if err = shard.Drop(); err == nil { // a restore was cut short
				continue
			}
		}
		if err == nil {
			d, err = decodeDefinition(label)
		}
		if err != nil {
			return nil, errors.Join(err, node.Close())
		}
		tables[table.Fold(d.Name)] = (&entry{shard: shard}).use(d)
	}
	s := &Store{}
	s.home = &local{store: s, node: node}
	s.tables.Store(&tables)
	var expiring sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	expiring.Go(func() { s.Expire(ctx, node.Logger(), func() bool { return true }) })
	s.stopExpiring = func() {
		cancel()
		expiring.Wait()
	}
	return s, nil
}

func (t *entry) use(d *definition) *entry {
	t.definition.Store(d)
	t.shard.SetDropped(d.Dropped)
	return t
}

func (*local) refresh(context.Context) error { return nil }

func (l *local) change(_ context.Context, decide func() (*edit, error)) error {
	l.changing.Lock()
	defer l.changing.Unlock()
	e, err := decide()
	if err != nil || e == nil {
		return err
	}
	if e.definition == nil {
		if err = e.table.shard.Drop(); err == nil {
			l.list(e.table.definition.Load().Name, nil)
		}
		return err
	}
	label, err := json.Marshal(e.definition)
	if err != nil {
		return err
	}
	if e.table != nil {
		if err = e.table.shard.SetLabel(label); err == nil {
			e.table.use(e.definition)
		}
		return err
	}
	shard, err := l.node.Create(label)
	if err == nil {
		l.list(e.definition.Name, (&entry{shard: shard}).use(e.definition))
	}
	return err
}

// list gives a name to a table, or to none.
func (l *local) list(name string, t *entry) {
	tables := maps.Clone(*l.store.tables.Load())
	if tables[table.Fold(name)] = t; t == nil {
		delete(tables, table.Fold(name))
	}
	l.store.tables.Store(&tables)
}

func (*local) add(ctx context.Context, t *entry, _ *definition, rows *scan.Batch, replace bool, key query.RetryKey) error {
	if replace {
		return t.shard.Put(ctx, rows, key)
	}
	return t.shard.Append(ctx, rows, key)
}

func (*local) delete(ctx context.Context, t *entry, d *definition, what deletion, key query.RetryKey) (int64, error) {
	return t.shard.DeleteIf(ctx, &what.filter, key, func() bool { return what.filter.Where == nil || t.definition.Load() == d })
}

func (*local) repeats(_ context.Context, t *entry, _ *scan.Batch, _ geom.Shape, key query.RetryKey) (bool, error) {
	return t.shard.Repeats(key)
}

// withPlan compiles a query, and keeps its rows in place while it runs.
func (l *local) withPlan(ctx context.Context, t *entry, q *query.Query, run func(*plan.Plan) error) error {
	version, err := t.shard.Pin()
	if err != nil {
		return err
	}
	defer version.Release()
	// Read after the pin, the schema is at least as wide as the version's rows.
	return l.onVersion(ctx, t.shard, version, t.definition.Load(), q, run)
}

func (l *local) onVersion(ctx context.Context, shard *region.Shard, version *region.Version, d *definition, q *query.Query, run func(*plan.Plan) error) error {
	p, err := plan.New(ctx, &d.planned, q, l.node.QueryMemory())
	if err != nil {
		return err
	}
	if p.Parts = version.Parts; q.Latest {
		var release func()
		if p.Parts, release, err = shard.Latest(ctx, version, p.Filter.From, p.Filter.To, p.Filter.ID, q.Stats); err != nil {
			return err
		}
		defer release()
	} else if q.Visits != nil {
		p.Kept, p.Ask = d.kept(), func(q *query.Query, yield func(*table.Batch) bool) error {
			return l.onVersion(ctx, shard, version, d, q, func(p *plan.Plan) error { return p.Each(yield) })
		}
	}
	return run(p)
}

func (l *local) rows(ctx context.Context, t *entry, q *query.Query, yield func(*table.Batch, error) bool) error {
	return l.withPlan(ctx, t, q, func(p *plan.Plan) error {
		p.Rows(yield)
		return nil
	})
}

func (l *local) count(ctx context.Context, t *entry, q *query.Query) (n int64, err error) {
	err = l.withPlan(ctx, t, q, func(p *plan.Plan) (err error) {
		n, err = p.Count()
		return err
	})
	return n, err
}

func (*local) facts(_ context.Context, t *entry, writer string) (fanout.Facts, error) {
	version, err := t.shard.Pin()
	if err != nil {
		return fanout.Facts{}, err
	}
	defer version.Release()
	return fanout.FactsOf(t.shard, version, writer)
}

func (l *local) note(ctx context.Context, t *entry, note []byte) error {
	return l.store.writing(ctx, func() error { return t.shard.Note(note) })
}

func (*local) readFeed(ctx context.Context, t *entry, request region.FeedRequest) ([]byte, error) {
	return t.shard.ReadFeed(ctx, request)
}

func (*local) announce(context.Context, *entry) error { return nil }

func (l *local) purge(ctx context.Context, t *entry) error {
	if err := t.shard.Note(region.PurgeNote); err != nil {
		return err
	} else if t.shard.IsWatched() {
		time.Sleep(watchersGrace)
	}
	if err := t.shard.Purge(ctx); err != nil {
		return err
	}
	return l.node.PurgeLog(ctx, []*region.Shard{t.shard})
}

func (*local) compact(ctx context.Context, t *entry) error { return t.shard.Compact(ctx) }
func (*local) check(ctx context.Context, t *entry) error   { return t.shard.Check(ctx) }
func (l *local) close() error                              { return l.node.Close() }
