package coord

import (
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"
	"sync"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// clustered is the home of a cluster's tables.
type clustered struct {
	store   *Store
	cluster Cluster
	engine  *fanout.Engine
	// writers has retry keys for writes that come without one.
	writers sync.Pool
}

func (t *entry) at(d *definition) fanout.Table {
	return fanout.Table{ID: t.id, Revision: d.revision, Planned: &d.planned, Kept: d.kept()}
}

func (s *clustered) refresh(ctx context.Context) error { return s.cluster.Refresh(ctx) }

func (s *clustered) change(ctx context.Context, decide func() (*edit, error)) error {
	return s.cluster.ChangeTable(ctx, func() (*Stored, error) {
		e, err := decide()
		if err != nil || e == nil {
			return nil, err
		}
		stored := &Stored{}
		if e.table != nil {
			stored.ID = e.table.id
		}
		if e.displaced != nil {
			stored.Displaces = e.displaced.id
		}
		if e.definition != nil {
			stored.Definition, err = json.Marshal(e.definition)
		}
		return stored, err
	})
}

// keyed runs a write under a retry key, since a shard's first answer may be lost.
func (s *clustered) keyed(key query.RetryKey, write func(query.RetryKey) error) error {
	if key.Writer != "" {
		return write(key)
	}
	own, ok := s.writers.Get().(*query.RetryKey)
	if !ok {
		own = &query.RetryKey{Writer: rand.Text()}
	}
	own.Seq++
	defer s.writers.Put(own)
	return write(*own)
}

func (s *clustered) add(ctx context.Context, t *entry, d *definition, rows *scan.Batch, replace bool, key query.RetryKey) error {
	if d.isWatched() {
		// A caller who gives up must not leave rows stored that the feed lacks.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
	}
	return s.keyed(key, func(key query.RetryKey) error {
		// The rows are stored first, so a watch tells of none that a query would not find.
		if err := fanout.Add(ctx, s.cluster, t.at(d), rows, replace, key); err != nil || rows.Len() == 0 || !t.definition.Load().isWatched() {
			return err
		}
		return fanout.Publish(ctx, s.cluster, t.at(d), key, true, func(dst []byte, key query.RetryKey) []byte { return region.AppendArrival(dst, rows, replace, key) })
	})
}

func (d *definition) isWatched() bool { return d.Watched != 0 && d.Watched >= time.Now().Unix() }

func (s *clustered) note(ctx context.Context, t *entry, note []byte) (err error) {
	if until := time.Now().Add(region.FeedLife); t.definition.Load().Watched < until.Unix() {
		err = s.change(ctx, func() (*edit, error) {
			d := t.definition.Load().clone()
			if s.store.lookUp(d.Name) != t {
				return nil, fault.NotFound.Errorf("table %q was dropped", d.Name)
			}
			d.Watched = until.Add(2 * noteEvery).Unix()
			return &edit{table: t, definition: d}, nil
		})
	}
	if err == nil {
		err = s.announce(ctx, t)
	}
	if err != nil {
		return err
	}
	return s.publishNote(ctx, t, note)
}

func (s *clustered) announce(ctx context.Context, t *entry) error {
	return s.cluster.Announce(ctx, t.at(t.definition.Load()))
}

func (s *clustered) purge(ctx context.Context, t *entry) error {
	if err := s.publishNote(ctx, t, region.PurgeNote); err != nil {
		return err
	} else if t.definition.Load().isWatched() {
		time.Sleep(watchersGrace)
	}
	return s.cluster.Purge(ctx, t.id)
}

func (s *clustered) publishNote(ctx context.Context, t *entry, note []byte) error {
	return s.keyed(query.RetryKey{}, func(key query.RetryKey) error {
		return fanout.Publish(ctx, s.cluster, t.at(t.definition.Load()), key, len(note) > len(region.PurgeNote), func(dst []byte, key query.RetryKey) []byte { return region.AppendNote(dst, note, key) })
	})
}

func (s *clustered) readFeed(ctx context.Context, t *entry, request region.FeedRequest) ([]byte, error) {
	return fanout.ReadFeed(ctx, s.cluster, t.id, request)
}

func (s *clustered) delete(ctx context.Context, t *entry, d *definition, what deletion, key query.RetryKey) (deleted int64, err error) {
	var condition []byte
	if what.filter.Where != nil {
		// A replica cannot fail on a row, as others might not come upon it. So a faulty condition is found here.
		if _, err = s.count(ctx, t, &query.Query{Table: d.Name, Selection: what.Selection}); err == nil {
			condition, err = s.cluster.Condition(t.at(d), what.Selection, what.now)
		}
		if err != nil {
			return 0, err
		}
	}
	err = s.keyed(key, func(key query.RetryKey) (err error) {
		deleted, err = fanout.Delete(ctx, s.cluster, t.at(d), &what.filter, condition, key)
		return err
	})
	if errors.Is(err, fanout.ErrOutdated) {
		if err = s.catchUp(ctx, t, d); err == nil {
			err = region.ErrOutdated
		}
	}
	return deleted, err
}

// catchUp returns once a table has a newer definition than one that a shard has found outdated.
func (s *clustered) catchUp(ctx context.Context, t *entry, d *definition) error {
	if t.definition.Load() != d {
		return nil
	}
	if err := s.refresh(ctx); err != nil || t.definition.Load() != d {
		return err
	}
	return fault.NotFound.Errorf("table %q was dropped", d.Name)
}

func (s *clustered) repeats(ctx context.Context, t *entry, rows *scan.Batch, shape geom.Shape, key query.RetryKey) (bool, error) {
	if d := t.definition.Load(); rows != nil && d.isWatched() {
		// If the rows fit a newer definition, the repeat must go on to the feed.
		if err := s.refresh(ctx); err != nil || t.definition.Load() != d {
			return false, err
		}
	}
	return fanout.Repeats(ctx, s.cluster, t.id, rows, shape, key)
}

// read runs a query, and again if the table's definition proves outdated.
func (s *clustered) read(ctx context.Context, t *entry, run func(fanout.Table) error) error {
	for {
		d := t.definition.Load()
		if err := run(t.at(d)); !errors.Is(err, fanout.ErrOutdated) {
			return err
		}
		if err := s.catchUp(ctx, t, d); err != nil {
			return err
		}
	}
}

func (s *clustered) rows(ctx context.Context, t *entry, q *query.Query, yield func(*table.Batch, error) bool) error {
	wanted := true
	err := s.read(ctx, t, func(t fanout.Table) error {
		return s.engine.Rows(ctx, t, q, func(batch *table.Batch) bool {
			wanted = yield(batch, nil)
			return wanted
		})
	})
	if !wanted {
		return nil
	}
	return err
}

func (s *clustered) count(ctx context.Context, t *entry, q *query.Query) (n int64, err error) {
	err = s.read(ctx, t, func(t fanout.Table) (err error) {
		n, err = s.engine.Count(ctx, t, q)
		return err
	})
	return n, err
}

func (s *clustered) facts(ctx context.Context, t *entry, writer string) (fanout.Facts, error) {
	facts, err := fanout.Inspect(ctx, s.cluster, t.id, writer)
	// Programs describe a table before they query it, also with any replica or in shards that are well.
	if writer == "" && errors.Is(err, fault.NoMajority) {
		return fanout.InspectAny(ctx, s.engine.Cluster, s.cluster, t.id)
	}
	return facts, err
}

// everyReplica first makes sure that every shard can be reached.
func (s *clustered) everyReplica(ctx context.Context, t *entry, do func(context.Context, uint64) error) error {
	if _, err := fanout.Inspect(ctx, s.cluster, t.id, ""); err != nil {
		return err
	}
	return do(ctx, t.id)
}

func (s *clustered) compact(ctx context.Context, t *entry) error {
	return s.everyReplica(ctx, t, s.cluster.Compact)
}

func (s *clustered) check(ctx context.Context, t *entry) error {
	return s.everyReplica(ctx, t, s.cluster.Check)
}

func (s *clustered) close() error { return s.cluster.Close() }
