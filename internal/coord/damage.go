package coord

import (
	"context"
	"errors"
	"io"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
)

var errMendsItself = fault.Invalid.Errorf("a cluster mends a damaged replica by itself, from the others; if none is whole, restore the table")

// onlyShard returns a table's shard on a single server.
func (s *Store) onlyShard(ctx context.Context, name string) (*region.Shard, error) {
	t, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	} else if t.shard == nil {
		return nil, errMendsItself
	}
	return t.shard, nil
}

// Damage lists a table's damaged files. A cluster has none for a caller to mend, so there it is Check.
func (s *Store) Damage(ctx context.Context, name string) ([]query.Damage, error) {
	t, err := s.find(ctx, name)
	if err != nil {
		return nil, err
	} else if t.shard != nil {
		return t.shard.Damage(ctx)
	}
	if err = s.home.check(ctx, t); errors.Is(err, fault.Corrupt) {
		err = fault.Corrupt.Errorf("%v\n%v", err, errMendsItself)
	}
	return nil, err
}

// Mend replaces a damaged file.
func (s *Store) Mend(ctx context.Context, name, file string, from io.Reader) error {
	shard, err := s.onlyShard(ctx, name)
	if err != nil {
		return err
	}
	return s.writing(ctx, func() error { return shard.Mend(file, from) })
}

// SetAside gives up the unreadable rows of a file.
func (s *Store) SetAside(ctx context.Context, name, file string) (lost query.Damage, err error) {
	shard, err := s.onlyShard(ctx, name)
	if err != nil {
		return lost, err
	}
	err = s.writing(ctx, func() (err error) {
		lost, err = shard.SetAside(ctx, file)
		return err
	})
	return lost, err
}
