package region

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
)

// Append adds rows.
func (s *Shard) Append(ctx context.Context, rows *scan.Batch, key query.RetryKey) error {
	return s.add(ctx, &command{op: opAppend, key: key, rows: rows, fed: true})
}

// Put adds rows, and removes those that had the same position, time and id.
func (s *Shard) Put(ctx context.Context, rows *scan.Batch, key query.RetryKey) error {
	c := &command{op: opPut, key: key, rows: rows, fed: true}
	c.findKeys()
	return s.add(ctx, c)
}

// ErrOutdated says that a filter was made for a schema that has changed since.
var ErrOutdated = errors.New("the filter is out of date")

// DeleteIf removes the rows that match, and returns their number.
// It fails with [ErrOutdated] unless the filter is still current when its turn comes.
func (s *Shard) DeleteIf(ctx context.Context, filter *scan.Filter, key query.RetryKey, current func() bool) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	r := s.submit(&command{op: opDelete, key: key, filter: filter, ctx: ctx, current: current})
	return r.deleted, r.err
}

func (s *Shard) add(ctx context.Context, c *command) error {
	if err := s.waitForRoom(ctx); err != nil {
		return err
	}
	size := c.rows.Size()
	direct, full := s.isLarge(c.rows.Len(), size), s.node.CheckSpace(size)
	if (direct || full != nil) && c.key.Writer != "" {
		if repeated, err := s.Repeats(c.key); repeated || err != nil {
			return err
		}
	}
	if full != nil {
		return full
	}
	if direct {
		written, err := s.writeFiles(ctx, c.rows)
		if err != nil {
			return err
		}
		c.files = written.files
	}
	r := s.submit(c)
	if !r.applied {
		removeAll(c.files)
	}
	s.node.relieveMemory(ctx)
	return r.err
}

// isLarge reports whether a batch would only pass through the log and the memstore on its way to a segment.
func (s *Shard) isLarge(rows, size int) bool {
	return rows >= s.node.options.DirectRows || size >= s.node.options.memstoreLimit()/4
}

// request is a command on its way through the queue.
type request struct {
	*command
	entry []byte
	// wake tells a waiting writer that its request is done, or that it is to commit the next group.
	wake chan struct{}
	done bool

	applied bool // though perhaps not durably, if there is an error
	deleted int64
	err     error
}

// writeQueue gathers the writes that arrive during one sync, so that they share the next.
type writeQueue struct {
	mu      sync.Mutex
	waiting []*request
	busy    bool
}

// submit returns once the command is durable and visible, or has failed.
func (s *Shard) submit(c *command) *request {
	c.stamp = time.Now().Unix()
	r := &request{command: c, wake: make(chan struct{}, 1)}
	if c.logged() {
		if r.entry, r.err = c.encode(); r.err != nil {
			return r
		}
		c.size = len(r.entry)
	}
	q := &s.queue
	q.mu.Lock()
	q.waiting = append(q.waiting, r)
	if q.busy {
		q.mu.Unlock()
		if <-r.wake; r.done {
			return r
		}
		q.mu.Lock()
	}
	group := q.take()
	q.busy = true
	q.mu.Unlock()

	s.commit(group)

	for _, other := range group {
		other.done = true
		other.wake <- struct{}{}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.busy = len(q.waiting) > 0; q.busy {
		q.waiting[0].wake <- struct{}{}
	}
	return r
}

// take removes a group, of a size that Pebble handles well, from the front of the queue.
func (q *writeQueue) take() []*request {
	const mostBytes = 8 << 20
	n := 0
	for size := 0; n < len(q.waiting) && size < mostBytes; n++ {
		size += len(q.waiting[n].entry)
	}
	group := q.waiting[:n:n]
	q.waiting = append([]*request(nil), q.waiting[n:]...)
	return group
}

// commit applies a group, logs it and then shows it. Applying comes first so that a command
// which cannot be applied, say for a damaged segment, never enters the log.
func (s *Shard) commit(group []*request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		staged := staged{changes: s.node.log.begin()}
		for _, r := range group {
			s.stage(&staged, r)
		}
		s.show(&staged, pebble.Sync)
	}
	if s.failure != nil {
		for _, r := range group {
			r.deleted, r.err = 0, s.failure
		}
	}
}

// staged is the commands that have been applied, and are not yet logged or shown.
type staged struct {
	changes
	changed, filesChanged, checkpoint bool
}

// stage applies a request unless it is a repeat. It reports false if the command could not be applied.
func (s *Shard) stage(staged *staged, r *request) bool {
	// Beyond this, finding the same rows again at the next opening would take noticeably long.
	const manyDeleted = 1 << 14
	var repeated bool
	if r.deleted, repeated, r.err = s.repeats(&r.key); repeated || r.err != nil {
		return true
	}
	if r.current != nil && !r.current() {
		r.err = ErrOutdated
		return false
	}
	c, entry := r.command, r.entry
	if c.op == opNote || c.op == opArrival {
		// The feed has the contents, so the log needs only the retry key.
		c = &command{op: opNote, key: c.key, stamp: c.stamp}
		entry, _ = c.encode()
	}
	if r.deleted, r.err = s.apply(c); r.err != nil {
		return false
	}
	s.addToFeed(staged.changes, r)
	r.applied, staged.changed = true, true
	s.mergeUnsettled = s.mergeUnsettled || r.files != nil || r.deleted > 0
	staged.filesChanged = staged.filesChanged || r.files != nil
	staged.checkpoint = staged.checkpoint || !r.logged() || r.deleted > manyDeleted
	if r.logged() {
		staged.set(logKey(keyEntry, s.id, s.applied), entry)
	}
	return true
}

// show logs what is staged and publishes it, or else sets the shard's failure.
func (s *Shard) show(staged *staged, options *pebble.WriteOptions) {
	if staged.checkpoint {
		_ = s.commitCheckpoint(staged.changes) // it sets s.failure
	} else if !staged.batch.Empty() {
		var indexing sync.WaitGroup
		if memory := s.active().memory; memory.Unindexed() && options.Sync {
			indexing.Go(func() { memory.View() }) // while the disk syncs
		}
		s.failure = s.node.log.write(staged.changes, options)
		indexing.Wait()
	}
	if staged.changed && s.failure == nil {
		s.publish(staged.filesChanged)
		s.schedule()
	}
}
