package coord

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Dump writes a table's files.
func (s *Store) Dump(ctx context.Context, name string, known []string, to io.Writer) error {
	t, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	if err := s.home.dump(ctx, t, known, to); err != nil {
		return err
	}
	// Read last, the definition is at least as wide as every row.
	definition, err := json.Marshal(t.definition.Load())
	if err != nil {
		return err
	}
	return dump.Write(to, dump.Record{Definition: definition})
}

// KnownSet returns some digests as region.Moment.Dump takes them.
func KnownSet(digests []string) map[string]bool {
	set := make(map[string]bool, len(digests))
	for _, digest := range digests {
		set[digest] = true
	}
	return set
}

func (*local) dump(ctx context.Context, t *entry, known []string, to io.Writer) error {
	moment, err := t.shard.Moment()
	if err != nil {
		return err
	}
	defer moment.Release()
	return moment.Dump(ctx, KnownSet(known), to)
}

func (s *clustered) dump(ctx context.Context, t *entry, known []string, to io.Writer) error {
	revision, err := s.cluster.Dump(ctx, t.id, known, to)
	if d := t.definition.Load(); err == nil && d.revision < revision {
		err = s.catchUp(ctx, t, d)
	}
	return err
}

// restoring is a table on its way in.
type restoring struct {
	query.LoadOptions
	name string
	from *bufio.Reader
}

// Load makes a table from a dump.
func (s *Store) Load(ctx context.Context, name string, options query.LoadOptions, from io.Reader) error {
	if err := table.CheckName("table", name); err != nil {
		return err
	}
	r := restoring{options, name, bufio.NewReaderSize(from, 256<<10)}
	return s.writing(ctx, func() error {
		if err := s.home.refresh(ctx); err != nil {
			return err
		} else if _, err := r.displaced(s); err != nil {
			return err
		}
		return s.home.load(ctx, r)
	})
}

// displaced returns the table that must make way, if any.
func (r *restoring) displaced(s *Store) (*entry, error) {
	old := s.lookUp(r.name)
	if old != nil && !r.Replace {
		return nil, fault.Exists.Errorf("table %q already exists", r.name)
	}
	return old, nil
}

func (r *restoring) definition(stored []byte) (*definition, error) {
	d, err := decodeDefinition(stored)
	if err != nil {
		return nil, err
	} else if keys := scan.KeyColumns(); len(d.Columns) < len(keys) || !slices.Equal(d.planned.Columns.Columns[:len(keys)], keys) {
		return nil, fault.Invalid.Errorf("the table's definition lacks the key columns")
	}
	if d.Name, d.Watched = r.name, 0; r.Forever {
		d.Retain, d.Floor = 0, nil
	}
	d.index()
	return d, nil
}

func (l *local) load(ctx context.Context, r restoring) (err error) {
	shard, stored, err := l.node.Load(ctx, r.from)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, shard.Drop())
		}
	}()
	d, err := r.definition(stored)
	if err == nil {
		stored, err = json.Marshal(d)
	}
	if err != nil {
		return err
	}
	l.changing.Lock()
	defer l.changing.Unlock()
	old, err := r.displaced(l.store)
	if err == nil {
		err = shard.Replace(stored, cmp.Or(old, &entry{}).shard)
	}
	if err == nil {
		l.list(d.Name, (&entry{shard: shard}).use(d))
	}
	return err
}

// load writes the rows anew, since a cluster's shards lie elsewhere. The table has another name until it is whole.
func (s *clustered) load(ctx context.Context, r restoring) (err error) {
	partial, err := newDefinition(table.Schema{Name: r.name, Strict: true})
	if err != nil {
		return err
	}
	partial.Name += dump.PartialSuffix
	err = s.change(ctx, func() (*edit, error) {
		return &edit{definition: partial, displaced: s.store.lookUp(partial.Name)}, nil
	})
	if err != nil {
		return err
	}
	t, err := s.store.known(partial.Name)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer cancel()
			// If this fails, the next restore drops it.
			_ = s.change(briefly, func() (*edit, error) {
				if s.store.lookUp(partial.Name) != t {
					return nil, nil // it may have got its name, by a commit whose answer was lost
				}
				return &edit{table: t}, nil
			})
		}
	}()
	contents, err := dump.Each(r.from, func(record *dump.Segment) error {
		rows, err := s.cluster.Unpack(ctx, record, r.from)
		if err != nil {
			return err
		}
		return s.addAll(ctx, t, rows)
	})
	for writer, seq := range contents.Writers {
		if err == nil {
			err = fanout.Add(ctx, s.cluster, t.at(t.definition.Load()), scan.NewBatch(scan.KeyColumns()), false, query.RetryKey{Writer: writer, Seq: seq, Lasting: true})
		}
	}
	if err != nil {
		return err
	}
	d, err := r.definition(contents.Definition)
	if err != nil {
		return err
	}
	err = s.change(ctx, func() (*edit, error) {
		if s.store.lookUp(partial.Name) != t {
			return nil, fault.Aborted.Errorf("the table was dropped while it was being restored")
		}
		old, err := r.displaced(s.store)
		return &edit{table: t, definition: d, displaced: old}, err
	})
	if err == nil {
		_ = s.announce(ctx, t) // the others hear of it soon anyway
	}
	return err
}

// addAll writes a batch of any size.
func (s *clustered) addAll(ctx context.Context, t *entry, rows *scan.Batch) error {
	if n := rows.Len(); n > 1 && rows.Size() > table.MaxBatchBytes/2 {
		if err := s.addAll(ctx, t, &scan.Batch{Batch: *rows.Slice(0, n/2), IDs: rows.IDs}); err != nil {
			return err
		}
		return s.addAll(ctx, t, &scan.Batch{Batch: *rows.Slice(n/2, n), IDs: rows.IDs})
	}
	return s.add(ctx, t, t.definition.Load(), rows, false, query.RetryKey{})
}
