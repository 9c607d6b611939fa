package coord

import (
	"context"
	"errors"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

func (s *Store) change(ctx context.Context, decide func() (*edit, error)) error {
	return s.writing(ctx, func() error { return s.home.change(ctx, decide) })
}

// CreateTable makes an empty table.
func (s *Store) CreateTable(ctx context.Context, schema table.Schema) error {
	return s.change(ctx, func() (*edit, error) {
		if t := s.lookUp(schema.Name); t != nil {
			return nil, fault.Exists.Errorf("table %q already exists", t.definition.Load().Name)
		}
		d, err := newDefinition(schema)
		return &edit{definition: d}, err
	})
}

// AlterTable changes a table's columns or settings.
func (s *Store) AlterTable(ctx context.Context, name string, change query.Alteration) error {
	var t *entry
	err := s.change(ctx, func() (_ *edit, err error) {
		if t, err = s.known(name); err != nil {
			return nil, err
		}
		d := t.definition.Load().clone()
		return &edit{table: t, definition: d}, d.alter(change)
	})
	if err != nil || change.Retain == nil {
		return err
	} else if err := s.home.announce(ctx, t); err != nil {
		return err
	}
	return s.expire(ctx, t, true)
}

// DropTable removes a table and its rows.
func (s *Store) DropTable(ctx context.Context, name string) error {
	return s.change(ctx, func() (*edit, error) {
		t, err := s.known(name)
		return &edit{table: t}, err
	})
}

// Table describes a table.
func (s *Store) Table(ctx context.Context, name string) (query.TableInfo, error) {
	t, err := s.find(ctx, name)
	if err != nil {
		return query.TableInfo{}, err
	}
	return s.info(ctx, t)
}

// Schema is the part of Table that needs no look at the rows.
func (s *Store) Schema(ctx context.Context, name string) (table.Schema, error) {
	t, err := s.find(ctx, name)
	if err != nil {
		return table.Schema{}, err
	}
	return t.definition.Load().schema(), nil
}

// Tables describes every table. One that is too damaged to open is listed without rows.
func (s *Store) Tables(ctx context.Context) ([]query.TableInfo, error) {
	if s.closed.Load() {
		return nil, region.ErrClosed
	}
	var infos []query.TableInfo
	for _, t := range s.sorted() {
		switch info, err := s.info(ctx, t); {
		case err == nil || errors.Is(err, fault.Corrupt):
			infos = append(infos, info)
		case !errors.Is(err, fault.NotFound):
			return nil, err
		}
	}
	return infos, nil
}

func (s *Store) info(ctx context.Context, t *entry) (query.TableInfo, error) {
	f, err := s.home.facts(ctx, t, "")
	return query.TableInfo{
		Schema: t.definition.Load().schema(), Rows: f.Rows, Segments: f.Segments, Bytes: f.Bytes,
		Bounds: f.Summary.Bounds, First: f.Summary.First, Last: f.Summary.Last,
	}, err
}
