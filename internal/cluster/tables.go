package cluster

import (
	"context"
	"encoding/json/v2"
	"math/rand/v2"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/replica"
	"github.com/pyro/pyro/table"
)

// Refresh implements coord.Cluster.
func (m *Member) Refresh(ctx context.Context) error {
	before := m.catalog.State()
	err := m.catalog.Refresh(ctx)
	if m.catalog.State() != before {
		m.changed.raise()
	}
	return err
}

// ChangeTable implements coord.Cluster.
func (m *Member) ChangeTable(ctx context.Context, decide func() (*coord.Stored, error)) error {
	return m.update(ctx, func(state *catalog.State, change catalog.Change) error {
		stored, err := decide()
		if err != nil || stored == nil {
			return err
		}
		t := state.Tables[stored.ID]
		if stored.ID == 0 {
			t.ID, t.First = rand.Uint64()|1, replica.Place(m.layout())
		}
		t.Definition, t.Dropped = stored.Definition, stored.Definition == nil
		change.SetTable(t)
		if old, ok := state.Tables[stored.Displaces]; ok {
			old.Definition, old.Dropped = nil, true
			change.SetTable(old)
		}
		return nil
	})
}

// ChangeTokens replaces the cluster's tokens by what change makes of the newest.
func (m *Member) ChangeTokens(ctx context.Context, change func([]byte) ([]byte, error)) error {
	return m.update(ctx, func(state *catalog.State, c catalog.Change) error {
		tokens, err := change(state.Tokens)
		c.SetTokens(tokens)
		return err
	})
}

func (m *Member) outlines() map[uint64]coord.Outline { return *m.tables.Load() }

func (m *Member) droppedColumns(table uint64) ([]scan.ColumnID, int64) {
	outline := m.outlines()[table]
	return outline.Dropped, outline.Revision
}

// condition is all that the meaning of a delete's Where depends on.
type condition struct {
	Table     *plan.Table
	Now       int64
	Selection []byte
}

// Condition implements coord.Cluster.
func (m *Member) Condition(t fanout.Table, selection query.Selection, now time.Time) ([]byte, error) {
	message, err := protocol.FromSelection(query.Selection{Where: selection.Where, Params: selection.Params})
	if err != nil {
		return nil, err
	}
	encoded, err := proto.Marshal(message)
	if err != nil {
		return nil, fault.Invalid.Errorf("the condition is not UTF-8")
	}
	data, err := json.Marshal(condition{t.Planned, now.UnixMicro(), encoded})
	if err == nil {
		_, err = m.compile(data) // what enters the log must not fail there
	}
	return data, err
}

func (m *Member) compile(data []byte) (scan.Predicate, error) {
	var c condition
	message := &api.Selection{}
	if err := json.Unmarshal(data, &c); err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(c.Selection, message); err != nil {
		return nil, err
	}
	selection, err := protocol.ToSelection(message, &m.shapes)
	if err != nil {
		return nil, err
	}
	filter, err := plan.Select(c.Table, selection, time.UnixMicro(c.Now))
	return lenient{filter.Where}, err
}

// lenient keeps no row on which a test fails. Replicas lay their rows out differently, and so would not fail alike.
type lenient struct{ scan.Predicate }

func (l lenient) Keep(rows *table.Batch, n int, dst []uint32) ([]uint32, error) {
	if kept, err := l.Predicate.Keep(rows, n, dst); err == nil {
		return kept, nil
	}
	for row := range n {
		if kept, err := l.Predicate.Keep(rows.Slice(row, row+1), 1, nil); err == nil && len(kept) > 0 {
			dst = append(dst, uint32(row))
		}
	}
	return dst, nil
}
