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
	waiting  []*waiter
}

// waiter is a caller whose rows have not gone out, or have gone out with others'.
type waiter struct {
	rows   *table.Batch
	size   int
	result chan error
	sent   *gathering
}

// gathering is one write of several callers' rows. It is cancelled if they all leave.
type gathering struct {
	callers int
	cancel  context.CancelFunc
}

type sender func(context.Context, *table.Batch) error

// write sends rows, alone or with others.
func (g *gatherer) write(ctx context.Context, to destination, rows *table.Batch, size int, send sender) (err error) {
	g.mu.Lock()
	q := g.queues[to]
	if q == nil {
		q = &writeQueue{}
		g.queues[to] = q
	}
	if q.inFlight < mostWritesInFlight {
		q.inFlight++
		g.mu.Unlock()
		defer func() { g.passOn(to, q, send, err) }()
		return send(ctx, rows)
	}
	w := &waiter{rows: rows, size: size, result: make(chan error, 1)}
	q.waiting = append(q.waiting, w)
	g.mu.Unlock()

	select {
	case err = <-w.result:
	case <-ctx.Done():
		g.leave(q, w)
		return ctx.Err()
	}
	if refused(err) {
		// Nothing was stored, and the fault may be another caller's.
		return send(ctx, rows)
	}
	return err
}

func refused(err error) bool { return errors.Is(err, fault.Invalid) || errors.Is(err, fault.Limit) }

func (g *gatherer) leave(q *writeQueue, w *waiter) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w.sent == nil {
		q.waiting = slices.DeleteFunc(q.waiting, func(other *waiter) bool { return other == w })
	} else if w.sent.callers--; w.sent.callers == 0 {
		w.sent.cancel()
	}
}

// passOn gives a finished write's turn to the caller who has waited longest, and to those with the same columns.
func (g *gatherer) passOn(to destination, q *writeQueue, send sender, outcome error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if ranOutOfPatience(outcome) {
		// Those in the queue must not each begin theirs anew.
		for _, w := range q.waiting {
			w.result <- outcome
		}
		q.waiting = nil
	}
	if len(q.waiting) == 0 {
		if q.inFlight--; q.inFlight == 0 {
			delete(g.queues, to)
		}
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	sent, columns, size := &gathering{cancel: cancel}, q.waiting[0].rows.Columns, 0
	var rows table.Batch
	var callers []*waiter
	q.waiting = slices.DeleteFunc(q.waiting, func(w *waiter) bool {
		if size+w.size > protocol.SmallWriteBytes || !slices.EqualFunc(columns, w.rows.Columns, sameColumn) {
			return false
		}
		rows.Append(w.rows)
		w.sent, size, callers = sent, size+w.size, append(callers, w)
		return true
	})
	sent.callers = len(callers)
	go func() {
		defer cancel()
		err := send(ctx, &rows)
		for _, w := range callers {
			w.result <- err
		}
		g.passOn(to, q, send, err)
	}()
}

// ranOutOfPatience is false for a shard without a majority, since other rows may go to other shards.
func ranOutOfPatience(err error) bool {
	return errors.Is(err, fault.Unavailable) && !errors.Is(err, fault.NoMajority) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded)
}

func sameColumn(a, b table.Column) bool { return a.Name == b.Name && a.Type == b.Type }
