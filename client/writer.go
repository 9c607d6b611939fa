package client

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// mostQueuedRows bounds a writer's queue, and so its batches.
const mostQueuedRows = 8192

// Writer appends rows that come one at a time, in batches. It sends a row at once if it is idle,
// and otherwise with all that gather during the write in progress, so it adds no timer's delay.
// A row that the table refuses fails alone. A Writer is safe for concurrent use, and works
// on an embedded store too.
type Writer struct {
	// OnError, if set before the first row, is told of each row from Add that was not stored.
	// Otherwise such a row makes every later Flush fail, so that no caller can miss it.
	OnError func(table.Row, error)
	// Upsert, if set before the first row, writes with Put: a row replaces those with the same position, time and id.
	Upsert bool

	store query.Store
	table string
	room  chan struct{} // has an item for each row that is queued

	mu       sync.Mutex
	queue    []queuedRow
	sending  bool
	failed   int // rows from Add
	firstErr error
}

type queuedRow struct {
	row table.Row
	// result is set if a caller waits. A flush is a place in the queue with no row.
	result  chan error
	isFlush bool
}

// NewWriter returns a writer to a table. Call Flush before closing the store: a [Client] waits for
// queued rows when it is closed, but only Flush says whether they were stored.
func NewWriter(store query.Store, name string) *Writer {
	return &Writer{store: store, table: name, room: make(chan struct{}, mostQueuedRows)}
}

// Add queues a row, and waits only while the queue is full. The row is durable once Flush has
// returned nil, and its Attrs must not change until then. Without OnError, Add fails once rows
// have been lost for any cause but their own.
func (w *Writer) Add(ctx context.Context, row table.Row) error {
	if err := w.failure(); err != nil && !refused(err) {
		return err
	}
	return w.enqueue(ctx, queuedRow{row: row})
}

// Write returns once the row is durable. If ctx ends first, the row may still be written.
func (w *Writer) Write(ctx context.Context, row table.Row) error {
	return w.await(ctx, queuedRow{row: row})
}

// Flush waits for the rows added so far. See OnError for those that fail.
func (w *Writer) Flush(ctx context.Context) error {
	if err := w.await(ctx, queuedRow{isFlush: true}); err != nil {
		return err
	}
	return w.failure()
}

func (w *Writer) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed > 0 {
		return fmt.Errorf("%d of the rows added failed, such as %w", w.failed, w.firstErr)
	}
	return nil
}

func (w *Writer) await(ctx context.Context, item queuedRow) error {
	item.result = make(chan error, 1)
	if err := w.enqueue(ctx, item); err != nil {
		return err
	}
	select {
	case err := <-item.result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *Writer) enqueue(ctx context.Context, item queuedRow) error {
	select {
	case w.room <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	w.mu.Lock()
	idle := !w.sending
	w.queue, w.sending = append(w.queue, item), true
	w.mu.Unlock()
	if idle {
		if c, ok := w.store.(*Client); ok {
			c.draining.RLock()
			go func() {
				defer c.draining.RUnlock()
				w.drain()
			}()
		} else {
			go w.drain()
		}
	}
	return nil
}

func (w *Writer) drain() {
	for {
		w.mu.Lock()
		items := w.queue
		w.queue, w.sending = nil, len(items) > 0
		w.mu.Unlock()
		if len(items) == 0 {
			return
		}
		var rows, flushes []queuedRow
		for _, item := range items {
			if <-w.room; item.isFlush {
				flushes = append(flushes, item)
			} else {
				rows = append(rows, item)
			}
		}
		w.send(rows)
		w.report(flushes, nil)
	}
}

// send halves a batch that is refused, until the rows at fault stand alone.
func (w *Writer) send(items []queuedRow) {
	if len(items) == 0 {
		return
	}
	rows := make([]table.Row, len(items))
	for i := range items {
		rows[i] = items[i].row
	}
	batch, err := table.NewBatch(rows...)
	if err == nil && w.Upsert {
		err = w.store.Put(context.Background(), w.table, batch)
	} else if err == nil {
		err = w.store.Append(context.Background(), w.table, batch)
	}
	if half := len(items) / 2; half > 0 && refused(err) {
		w.send(items[:half])
		w.send(items[half:])
		return
	}
	w.report(items, err)
}

func (w *Writer) report(items []queuedRow, err error) {
	for _, item := range items {
		switch {
		case item.result != nil:
			item.result <- err
		case err == nil:
		case w.OnError != nil:
			w.OnError(item.row, err)
		default:
			w.mu.Lock()
			if w.failed++; w.firstErr == nil || refused(w.firstErr) && !refused(err) {
				w.firstErr = fmt.Errorf("id %q at %s: %w", item.row.ID, item.row.Time.Format(time.RFC3339Nano), err)
			}
			w.mu.Unlock()
		}
	}
}
