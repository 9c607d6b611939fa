package coord

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// Append adds rows.
func (s *Store) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.add(ctx, name, rows, options, (*region.Shard).Append)
}

// Put adds rows in place of those with the same position, time and id.
func (s *Store) Put(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.add(ctx, name, rows, options, (*region.Shard).Put)
}

func (s *Store) add(ctx context.Context, name string, rows *table.Batch, options []query.WriteOption,
	write func(*region.Shard, context.Context, *scan.Batch, query.RetryKey) error,
) error {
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
		t, fitted, err := s.fit(name, rows, key)
		if err != nil || fitted == nil {
			return err
		}
		return write(t.shard, ctx, fitted, key)
	})
}

// fit makes the table ready for the rows. Its schema is durable before any row that needs it.
// It returns no batch for a repeated write, which must not be judged by a schema that has changed since.
func (s *Store) fit(name string, rows *table.Batch, key query.RetryKey) (*entry, *scan.Batch, error) {
	if t := s.lookUp(name); t != nil {
		d := t.definition.Load()
		if next, fitted, err := d.fit(rows); next == d {
			return t, fitted, err
		}
		if key.Writer != "" {
			if repeated, err := t.shard.Repeats(key); repeated || err != nil {
				return t, nil, err
			}
		}
	}
	s.catalog.Lock()
	defer s.catalog.Unlock()
	var d *definition
	var err error
	t := s.lookUp(name)
	if t != nil {
		d = t.definition.Load()
	} else if d, err = newDefinition(table.Schema{Name: name}); err != nil {
		return nil, nil, err
	}
	next, fitted, err := d.fit(rows)
	if err == nil && (t == nil || next != d) {
		t, err = s.define(t, next)
	}
	return t, fitted, err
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
		t, err := s.find(name)
		for again := err == nil; again; again = errors.Is(err, region.ErrOutdated) {
			deleted, err = t.delete(ctx, rows, key)
		}
		return err
	})
	return deleted, err
}

func (t *entry) delete(ctx context.Context, rows query.Selection, key query.RetryKey) (int64, error) {
	d := t.definition.Load()
	filter, err := plan.Select(&d.planned, rows)
	if err != nil {
		// A retry gets its first answer, whatever has become of the columns that it names.
		if repeated, _ := t.shard.Repeats(key); !repeated {
			return 0, err
		}
		filter = scan.Filter{}
	} else if filter.Where != nil && len(filter.Where.Columns()) == 0 {
		return 0, fault.Invalid.Errorf("the condition names no column, so it would delete all of the selection or none; a name goes in \"double quotes\"")
	}
	return t.shard.DeleteIf(ctx, &filter, key, func() bool { return filter.Where == nil || t.definition.Load() == d })
}

// LastSeq returns the highest sequence number that a table has taken from a writer.
func (s *Store) LastSeq(_ context.Context, name, writer string) (uint64, error) {
	t, err := s.find(name)
	if err != nil {
		return 0, err
	}
	return t.shard.LastSeq(writer)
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
