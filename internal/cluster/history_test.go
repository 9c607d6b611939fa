package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Rows are written at a few spots. All rows of a spot have one key, so they are in one shard however it splits.
const spots = 24

func lonOf(spot int) float64 { return float64(14*spot - 170) }
func latOf(spot int) float64 { return float64(spot*37%140 - 70) }

// content stands for a spot's rows by their number and the sum of their random weights. A row that is lost or doubled changes both.
type content struct{ rows, weight int64 }

// action is a change of a spot's content, or a look at it.
type action struct {
	spot int
	read bool
	content
}

var model = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		bySpot := make([][]porcupine.Operation, spots)
		for _, op := range history {
			bySpot[op.Input.(action).spot] = append(bySpot[op.Input.(action).spot], op)
		}
		return bySpot
	},
	Init: func() any { return content{} },
	Step: func(state, input, _ any) (bool, any) {
		now, a := state.(content), input.(action)
		if a.read {
			return a.content == now, now
		}
		return true, content{now.rows + a.rows, now.weight + a.weight}
	},
}

// history is what clients did to one table, and saw of it.
type history struct {
	table string
	start time.Time
	// tolerant allows requests to fail for want of a server. A write is then repeated under its key.
	tolerant bool

	mu                      sync.Mutex
	operations              []porcupine.Operation
	problems                []error
	writes, reads, failures atomic.Int64

	stopped atomic.Bool
	clients sync.WaitGroup
}

func newHistory(table string, tolerant bool) *history {
	return &history{table: table, tolerant: tolerant, start: time.Now()}
}

func (h *history) now() int64 { return int64(time.Since(h.start)) }

func (h *history) record(call int64, actions []action) {
	end := h.now()
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, a := range actions {
		h.operations = append(h.operations, porcupine.Operation{Input: a, Call: call, Return: end})
	}
}

// excuse reports whether an error is one to expect, and otherwise notes it.
func (h *history) excuse(err error) bool {
	if h.tolerant && (errors.Is(err, fault.Unavailable) || errors.Is(err, context.DeadlineExceeded)) {
		h.failures.Add(1)
		return true
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.problems = append(h.problems, err)
	return false
}

func (h *history) run(step func() bool) {
	h.clients.Go(func() {
		for !h.stopped.Load() && step() {
			time.Sleep(15 * time.Millisecond)
		}
	})
}

// insist makes a write until its outcome is known.
func (h *history) insist(actions []action, write func(context.Context) error) bool {
	const patience = 2 * time.Minute
	for call := h.now(); ; {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		err := write(ctx)
		if cancel(); err == nil {
			h.record(call, actions)
			h.writes.Add(1)
			return true
		}
		if time.Duration(h.now()-call) > patience {
			err = fmt.Errorf("a write never got through: %v", err.Error())
		}
		if !h.excuse(err) {
			return false
		}
	}
}

// write starts a client that appends rows, replaces some and deletes some.
func (h *history) write(store query.Store, random *rand.Rand) {
	key := query.RetryKey{Writer: fmt.Sprint("writer ", random.Uint64())}
	var last []table.Row
	h.run(func() bool {
		key.Seq++
		if kind := random.IntN(10); kind < 2 && last != nil {
			old := last
			last = nil
			if kind == 0 {
				return h.delete(store, old, key, random.IntN(2) == 0)
			}
			rows := slices.Clone(old)
			for i := range rows {
				rows[i].Attrs = map[string]any{"weight": random.Int64N(1 << 40)}
			}
			return h.store(store.Put, old, rows, key)
		}
		last = nil
		for _, spot := range random.Perm(spots)[:1+random.IntN(3)] {
			for i := range 1 + random.IntN(4) {
				last = append(last, table.Row{
					Time: time.Unix(int64(key.Seq), int64(i)*1000), Lon: lonOf(spot), Lat: latOf(spot),
					ID: fmt.Sprint(key.Writer, "/", key.Seq), Attrs: map[string]any{"weight": random.Int64N(1 << 40)},
				})
			}
		}
		return h.store(store.Append, nil, last, key)
	})
}

func spotAt(lon float64) int { return int(lon+170) / 14 }

// changes returns an action for each spot that loses or gains rows.
func changes(removed, added []table.Row) (actions []action) {
	for sign, rows := range map[int64][]table.Row{-1: removed, 1: added} {
		for _, row := range rows {
			i := slices.IndexFunc(actions, func(a action) bool { return a.spot == spotAt(row.Lon) })
			if i < 0 {
				i, actions = len(actions), append(actions, action{spot: spotAt(row.Lon)})
			}
			actions[i].rows += sign
			actions[i].weight += sign * row.Attrs["weight"].(int64)
		}
	}
	return actions
}

func (h *history) store(write func(context.Context, string, *table.Batch, ...query.WriteOption) error, old, rows []table.Row, key query.RetryKey) bool {
	batch, err := table.NewBatch(rows...)
	if err != nil {
		return h.excuse(err)
	}
	return h.insist(changes(old, rows), func(ctx context.Context) error { return write(ctx, h.table, batch, key) })
}

func (h *history) delete(store query.Store, rows []table.Row, key query.RetryKey, byCondition bool) bool {
	selection := query.Selection{ID: rows[0].ID}
	if byCondition {
		selection = query.Selection{Where: "id = $1 and weight >= 0", Params: []any{rows[0].ID}}
	}
	return h.insist(changes(rows, nil), func(ctx context.Context) error {
		deleted, err := store.Delete(ctx, h.table, selection, key)
		if err == nil && deleted != int64(len(rows)) {
			return fmt.Errorf("a delete of %d rows says %d", len(rows), deleted)
		}
		return err
	})
}

// read starts a client that looks at runs of spots. It gives up soon, so that it also asks a server that has just been cut off.
func (h *history) read(store query.Store, random *rand.Rand) {
	h.run(func() bool {
		patience, first := 30*time.Second, random.IntN(spots)
		if h.tolerant {
			patience = time.Second
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err := h.look(ctx, store, first, min(spots, first+1+random.IntN(spots/3)), random.IntN(2) == 0)
		return err == nil || h.excuse(err)
	})
}

// look records an action for every spot asked about, so that an answer which lacks a shard does not pass.
func (h *history) look(ctx context.Context, store query.Store, first, end int, grouped bool) error {
	q := query.Query{Table: h.table, Shape: geom.Box{West: lonOf(first), South: -90, East: lonOf(end - 1), North: 90}, Columns: []string{"lon", "1 as n", "weight"}}
	if grouped {
		q.By, q.Aggregates, q.Columns = []string{"lon"}, []string{"count", "sum(weight)"}, nil
	}
	call, seen := h.now(), make([]action, spots)
	for batch, err := range store.Query(ctx, q) {
		if err != nil {
			return err
		}
		for i, lon := range batch.Columns[0].Floats {
			seen[spotAt(lon)].rows += batch.Columns[1].Ints[i]
			seen[spotAt(lon)].weight += batch.Columns[2].Ints[i]
		}
	}
	for spot := range seen {
		seen[spot].spot, seen[spot].read = spot, true
	}
	h.record(call, seen[first:end])
	h.reads.Add(1)
	return nil
}

func (h *history) create(ctx context.Context, store query.Store) error {
	return store.CreateTable(ctx, table.Schema{Name: h.table, Attrs: []table.Field{{Name: "weight", Type: table.Int}}})
}

func (h *history) stop() {
	h.stopped.Store(true)
	h.clients.Wait()
}

// verdict stops the clients, takes a last look at every spot, and returns what is wrong with the history.
func (h *history) verdict(ctx context.Context, store query.Store) error {
	h.stop()
	if err := errors.Join(append(h.problems, h.look(ctx, store, 0, spots, false))...); err != nil {
		return err
	}
	return h.check()
}

var errNotLinearizable = errors.New("the history is not linearizable")

func (h *history) check() error {
	for spot, operations := range model.Partition(h.operations) {
		switch porcupine.CheckOperationsTimeout(model, operations, time.Minute) {
		case porcupine.Illegal:
			return fmt.Errorf("%w at spot %d of %s", errNotLinearizable, spot, h.table)
		case porcupine.Unknown:
			return fmt.Errorf("the history at spot %d of %s is too long to check", spot, h.table)
		case porcupine.Ok:
		}
	}
	return nil
}

func TestCheckerRefusesWrongHistories(t *testing.T) {
	write := porcupine.Operation{Input: action{content: content{2, 50}}, Call: 10, Return: 20}
	for name, test := range map[string]struct {
		call int64
		seen content
		good bool
	}{
		"whole": {30, content{2, 50}, true}, "concurrent": {15, content{}, true},
		"lost": {30, content{}, false}, "doubled": {30, content{4, 100}, false}, "torn": {15, content{1, 20}, false},
	} {
		h := history{operations: []porcupine.Operation{write, {Input: action{read: true, content: test.seen}, Call: test.call, Return: test.call + 1}}}
		if err := h.check(); (err == nil) != test.good {
			t.Errorf("%s: %v", name, err)
		}
	}
}
