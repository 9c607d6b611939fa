package coord

import (
	"context"
	"encoding/json/v2"
	"errors"
	"maps"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

func (s *Store) changingCatalog(ctx context.Context, change func() error) error {
	return s.writing(ctx, func() error {
		s.catalog.Lock()
		defer s.catalog.Unlock()
		return change()
	})
}

// define stores a table's definition, and makes the table if t is nil. The catalog must be locked.
func (s *Store) define(t *entry, d *definition) (*entry, error) {
	label, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	if t != nil {
		if err := t.shard.SetLabel(label); err != nil {
			return nil, err
		}
		t.use(d)
		return t, nil
	}
	shard, err := s.node.Create(label)
	if err != nil {
		return nil, err
	}
	t, tables := newEntry(shard, d), maps.Clone(*s.tables.Load())
	tables[table.Fold(d.Name)] = t
	s.tables.Store(&tables)
	return t, nil
}

// CreateTable makes an empty table.
func (s *Store) CreateTable(ctx context.Context, schema table.Schema) error {
	return s.changingCatalog(ctx, func() error {
		if t := s.lookUp(schema.Name); t != nil {
			return fault.Exists.Errorf("table %q already exists", t.definition.Load().Name)
		}
		d, err := newDefinition(schema)
		if err == nil {
			_, err = s.define(nil, d)
		}
		return err
	})
}

// AlterTable changes a table's columns or settings.
func (s *Store) AlterTable(ctx context.Context, name string, change query.Alteration) error {
	return s.changingCatalog(ctx, func() error {
		t, err := s.find(name)
		if err != nil {
			return err
		}
		d := t.definition.Load().clone()
		if err = d.alter(change); err == nil {
			_, err = s.define(t, d)
		}
		return err
	})
}

// DropTable removes a table and its rows.
func (s *Store) DropTable(ctx context.Context, name string) error {
	return s.changingCatalog(ctx, func() error {
		t, err := s.find(name)
		if err != nil {
			return err
		}
		if err := t.shard.Drop(); err != nil {
			return err
		}
		tables := maps.Clone(*s.tables.Load())
		delete(tables, table.Fold(name))
		s.tables.Store(&tables)
		return nil
	})
}

// Table describes a table.
func (s *Store) Table(_ context.Context, name string) (query.TableInfo, error) {
	t, err := s.find(name)
	if err != nil {
		return query.TableInfo{}, err
	}
	return t.info()
}

// Tables describes every table. One that is too damaged to open is listed without rows.
func (s *Store) Tables(context.Context) ([]query.TableInfo, error) {
	if s.closed.Load() {
		return nil, region.ErrClosed
	}
	var infos []query.TableInfo
	for _, t := range s.sorted() {
		switch info, err := t.info(); {
		case err == nil || errors.Is(err, fault.Corrupt):
			infos = append(infos, info)
		case !errors.Is(err, fault.NotFound):
			return nil, err
		}
	}
	return infos, nil
}

func (t *entry) info() (query.TableInfo, error) {
	info := query.TableInfo{Schema: t.definition.Load().schema()}
	version, err := t.shard.Pin()
	if err != nil {
		return info, err
	}
	defer version.Release()
	var all scan.Summary
	for _, part := range version.Parts {
		if part.Live() > 0 {
			info.Rows += int64(part.Live())
			all.Add(part.Source.Summary())
		}
	}
	info.Segments, info.Bytes = version.Files()
	info.Bounds, info.First, info.Last = all.Bounds, all.First, all.Last
	return info, nil
}
