package region

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
)

// Append adds rows.
func (s *Shard) Append(ctx context.Context, rows *scan.Batch, key query.RetryKey) error {
	return s.add(ctx, &command{op: opAppend, key: key, rows: rows})
}

// Put adds rows, and removes those that had the same position, time and id.
func (s *Shard) Put(ctx context.Context, rows *scan.Batch, key query.RetryKey) error {
	keys := exec.NewKeys(rows)
	return s.add(ctx, &command{op: opPut, key: key, rows: keys.Batch, keys: keys})
}

// Delete removes the rows that match, and returns their number.
func (s *Shard) Delete(ctx context.Context, filter *scan.Filter, key query.RetryKey) (int64, error) {
	return s.DeleteIf(ctx, filter, key, func() bool { return true })
}

// ErrOutdated says that a filter was made for a schema that has changed since.
var ErrOutdated = errors.New("the filter is out of date")

// DeleteIf is Delete, but fails with [ErrOutdated] unless the filter is still current when its turn comes.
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
	// A large batch would only pass through the log and the memstore on its way to a segment.
	direct := c.rows.Len() >= s.node.options.DirectRows || size >= s.node.options.memstoreLimit()/4
	noSpace := s.node.checkSpace(size)
	if (direct || noSpace != nil) && c.key.Writer != "" {
		if repeated, err := s.Repeats(c.key); repeated || err != nil {
			return err
		}
	}
	if noSpace != nil {
		return noSpace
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
	// Beyond this, finding the same rows again at the next opening would take noticeably long.
	const manyDeleted = 1 << 14
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		c := s.node.log.begin()
		var changed, filesChanged, checkpoint bool
		for _, r := range group {
			var repeated bool
			if r.deleted, repeated, r.err = s.repeats(&r.key); repeated || r.err != nil {
				continue
			}
			if r.current != nil && !r.current() {
				r.err = ErrOutdated
				continue
			}
			if r.deleted, r.err = s.apply(r.command); r.err != nil {
				continue
			}
			r.applied, changed = true, true
			s.mergeUnsettled = s.mergeUnsettled || r.files != nil || r.deleted > 0
			filesChanged = filesChanged || r.files != nil
			checkpoint = checkpoint || !r.logged() || r.deleted > manyDeleted
			if r.logged() {
				c.set(logKey(keyEntry, s.id, s.applied), r.entry)
			}
		}
		if checkpoint {
			_ = s.commitCheckpoint(c) // it sets s.failure
		} else if changed {
			var indexing sync.WaitGroup
			if memory := s.active().memory; memory.Unindexed() {
				indexing.Go(func() { memory.View() }) // while the disk syncs
			}
			s.failure = s.node.log.commit(c)
			indexing.Wait()
		}
		if changed && s.failure == nil {
			s.publish(filesChanged)
			s.schedule()
		}
	}
	if s.failure != nil {
		for _, r := range group {
			r.deleted, r.err = 0, s.failure
		}
	}
}
