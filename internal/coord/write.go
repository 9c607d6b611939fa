package coord

import (
	"context"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// Append adds rows.
func (s *Store) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.add(ctx, name, rows, options, false)
}

// Put adds rows in place of those with the same position, time and id.
func (s *Store) Put(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.add(ctx, name, rows, options, true)
}

func (s *Store) add(ctx context.Context, name string, rows *table.Batch, options []query.WriteOption, replace bool) error {
	key, err := retryKey(options)
	if err != nil {
		return err
	}
	if rows == nil {
		return fault.Invalid.Errorf("the batch is nil")
	}
	if rows, err = rows.Normalize(); err != nil {
		return err
	}
	return s.writing(ctx, func() error {
		// A schema is durable before any row that needs it.
		for {
			if t := s.lookUp(name); t != nil {
				d := t.definition.Load()
				if next, fitted, _ := d.fit(rows); next == d {
					return s.home.add(ctx, t, d, fitted, replace, key)
				}
				// A repeated write must not be judged by a schema that has changed since.
				if repeated, err := s.repeats(ctx, t, &scan.Batch{Batch: *rows}, nil, key); repeated || err != nil {
					return err
				}
			}
			if err := s.home.change(ctx, func() (*edit, error) { return s.makeRoom(name, rows) }); err != nil {
				return err
			}
		}
	})
}

func (s *Store) repeats(ctx context.Context, t *entry, rows *scan.Batch, shape geom.Shape, key query.RetryKey) (bool, error) {
	if key.Writer == "" {
		return false, nil
	}
	return s.home.repeats(ctx, t, rows, shape, key)
}

// makeRoom returns the edit, if one is needed, after which a table takes some rows.
func (s *Store) makeRoom(name string, rows *table.Batch) (_ *edit, err error) {
	var d *definition
	t := s.lookUp(name)
	if t != nil {
		d = t.definition.Load()
	} else if d, err = newDefinition(table.Schema{Name: name}); err != nil {
		return nil, err
	}
	next, _, err := d.fit(rows)
	if t != nil && next == d {
		return nil, nil
	}
	return &edit{table: t, definition: next}, err
}

// Delete removes the selected rows.
func (s *Store) Delete(ctx context.Context, name string, rows query.Selection, options ...query.WriteOption) (deleted int64, err error) {
	key, err := retryKey(options)
	if err != nil {
		return 0, err
	}
	if rows.Shape == nil && rows.ID == "" && rows.During == (query.TimeRange{}) && rows.Where == "" {
		return 0, fault.Invalid.Errorf("the selection is empty; to delete every row, select a box around the whole world")
	}
	err = s.writing(ctx, func() error {
		t, err := s.find(ctx, name)
		for again := err == nil; again; again = errors.Is(err, region.ErrOutdated) {
			deleted, err = s.delete(ctx, t, rows, key)
		}
		if err == nil && query.NewWriteOptions(options).Purge {
			err = s.home.purge(ctx, t)
		}
		return err
	})
	return deleted, err
}

func (s *Store) delete(ctx context.Context, t *entry, rows query.Selection, key query.RetryKey) (_ int64, err error) {
	d, what := t.definition.Load(), deletion{Selection: rows, now: time.Now()}
	if what.filter, err = plan.Select(&d.planned, rows, what.now); err != nil {
		// A retry gets its first answer, whatever has become of the columns that it names.
		if repeated, _ := s.repeats(ctx, t, nil, what.filter.Shape, key); !repeated {
			return 0, err
		}
		what = deletion{}
	} else if where := what.filter.Where; where != nil && len(where.Columns()) == 0 {
		return 0, fault.Invalid.Errorf("the condition names no column, so it would delete all of the selection or none; a name goes in \"double quotes\"")
	}
	return s.home.delete(ctx, t, d, what, key)
}

// LastSeq returns the highest sequence number that a table has taken from a writer.
func (s *Store) LastSeq(ctx context.Context, name, writer string) (uint64, error) {
	finished, _, err := s.progress(ctx, name, writer)
	return finished, err
}

// UnfinishedSeq returns the number of a lasting writer's write that only some shards have taken, or 0.
func (s *Store) UnfinishedSeq(ctx context.Context, name, writer string) (uint64, error) {
	finished, begun, err := s.progress(ctx, name, writer)
	if begun == finished {
		return 0, err
	}
	return begun, err
}

func (s *Store) progress(ctx context.Context, name, writer string) (finished, begun uint64, err error) {
	t, err := s.find(ctx, name)
	if err != nil {
		return 0, 0, err
	}
	facts, err := s.home.facts(ctx, t, writer)
	if facts.Lasting {
		return facts.LeastSeq, facts.Seq, err
	}
	return facts.Seq, facts.Seq, err
}

func retryKey(options []query.WriteOption) (query.RetryKey, error) {
	key := query.NewWriteOptions(options).Key
	switch {
	case max(len(key.Writer), len(key.Owner)) > table.MaxNameBytes:
		return key, fault.Limit.Errorf("a name in the retry key has %d bytes; the limit is %d", max(len(key.Writer), len(key.Owner)), table.MaxNameBytes)
	case (key.Writer == "") != (key.Seq == 0) || !utf8.ValidString(key.Writer) || !utf8.ValidString(key.Owner):
		return key, fault.Invalid.Errorf("a retry key needs a writer, in UTF-8, and a sequence number from 1")
	}
	return key, nil
}
