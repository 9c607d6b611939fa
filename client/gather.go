package client

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/table"
)

// Up to mostWritesInFlight small writes to a table go out at once, each by itself. Further
// ones would only wait at the server for a sync, so they wait here, and go as one batch.
const (
	mostWritesInFlight = 4
	mostGatheredBytes  = protocol.SmallWriteBytes / 16
)

// destination is where and how rows are written.
type destination struct {
	table   string
	replace bool
}

// gatherer joins the small writes of concurrent callers.
type gatherer struct {
	mu     sync.Mutex
	queues map[destination]*writeQueue
}

type writeQueue struct {
	inFlight int
	waiting  []*gathering
}

// gathering is the rows of several callers that have the same columns.
type gathering struct {
	rows table.Batch
	size int
	done chan struct{}
	err  error
}

func (g *gathering) takes(rows *table.Batch, size int) bool {
	return g.size+size <= protocol.SmallWriteBytes &&
		slices.EqualFunc(g.rows.Columns, rows.Columns, func(a, b table.Column) bool { return a.Name == b.Name && a.Type == b.Type })
}

// write sends rows through send, alone or with others.
func (g *gatherer) write(ctx context.Context, to destination, rows *table.Batch, size int, send func(context.Context, *table.Batch) error) error {
	g.mu.Lock()
	q := g.queues[to]
	if q == nil {
		q = &writeQueue{}
		g.queues[to] = q
	}
	if q.inFlight < mostWritesInFlight {
		q.inFlight++
		g.mu.Unlock()
		defer g.passOn(to, q, send)
		return send(ctx, rows)
	}
	i := slices.IndexFunc(q.waiting, func(others *gathering) bool { return others.takes(rows, size) })
	if i < 0 {
		i, q.waiting = len(q.waiting), append(q.waiting, &gathering{done: make(chan struct{})})
	}
	others := q.waiting[i]
	others.rows.Append(rows)
	others.size += size
	g.mu.Unlock()

	select {
	case <-others.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if refused(others.err) {
		// Nothing was stored, and the fault may be another caller's.
		return send(ctx, rows)
	}
	return others.err
}

func refused(err error) bool { return errors.Is(err, fault.Invalid) || errors.Is(err, fault.Limit) }

// passOn gives a finished write's turn to the gathering that has waited longest.
func (g *gatherer) passOn(to destination, q *writeQueue, send func(context.Context, *table.Batch) error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(q.waiting) == 0 {
		if q.inFlight--; q.inFlight == 0 {
			delete(g.queues, to)
		}
		return
	}
	next := q.waiting[0]
	q.waiting = slices.Delete(q.waiting, 0, 1)
	go func() {
		next.err = send(context.Background(), &next.rows)
		close(next.done)
		g.passOn(to, q, send)
	}()
}
