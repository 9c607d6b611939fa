package coord

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/internal/fanout"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// shakyCatalog is a cluster without shards. One of its commits fails, before or after it is made.
type shakyCatalog struct {
	Cluster
	store           *Store
	tables          map[uint64]Stored
	commits, failAt int64
	made            bool
	committed       func()
}

func (*shakyCatalog) Refresh(context.Context) error                { return nil }
func (*shakyCatalog) Announce(context.Context, fanout.Table) error { return nil }

func (c *shakyCatalog) ChangeTable(_ context.Context, decide func() (*Stored, error)) error {
	stored, err := decide()
	if err != nil || stored == nil {
		return err
	}
	if c.commits++; c.commits == c.failAt {
		if err = errors.New("the line is cut"); !c.made {
			return err
		}
	}
	if stored.Revision = c.commits; stored.ID == 0 {
		stored.ID = uint64(c.commits)
	}
	c.tables[stored.ID] = *stored
	maps.DeleteFunc(c.tables, func(id uint64, t Stored) bool { return id == stored.Displaces || t.Definition == nil })
	defer c.committed()
	return errors.Join(err, c.store.SetTables(slices.Collect(maps.Values(c.tables))))
}

func TestAClusterHasTheTableAllThroughItsReplacement(t *testing.T) {
	for i := range int64(8) {
		c := &shakyCatalog{tables: map[uint64]Stored{}, failAt: 2 + i/2, made: i%2 == 1}
		c.store, c.committed = OnCluster(c, nil), func() {
			if c.store.lookUp("t") == nil {
				t.Errorf("there is no table after commit %d, when commit %d fails", c.commits, c.failAt)
			}
		}
		Must(t, c.store.CreateTable(t.Context(), table.Schema{Name: "t"}))
		old := c.store.lookUp("t")
		definition, err := json.Marshal(old.definition.Load())
		var dumped bytes.Buffer
		Must(t, errors.Join(err, dump.Write(&dumped, dump.Record{Definition: definition})))
		err = c.store.Load(t.Context(), "t", query.LoadOptions{Replace: true}, &dumped)
		if (err == nil) != (c.failAt > c.commits) || err == nil && (c.store.lookUp("t") == old || len(c.tables) != 1) {
			t.Errorf("when commit %d fails, %d tables are left (%v)", c.failAt, len(c.tables), err)
		}
	}
}
