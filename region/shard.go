package region

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/query"
)

// Shard holds the rows of one table, or in a cluster those of one span of it. It is safe for concurrent use, and readers take no lock.
type Shard struct {
	node *Node
	id   uint64

	current  atomic.Pointer[Version]
	gone     atomic.Pointer[error] // why current is nil
	memory   atomic.Int64
	nextFile atomic.Uint64
	stalled  atomic.Bool
	// dropped lists columns whose values a rewrite leaves out.
	dropped atomic.Pointer[[]scan.ColumnID]

	queue writeQueue

	mu sync.Mutex
	machine
	checkpointed uint64
	failure      error // why no write is taken
	upkeep
	latest latestState
	feed   feed
	// feedGrown, if anyone waits for it, is closed with the next entry.
	feedGrown chan struct{}
}

// apply applies a command to the machine, and to the index that is derived from it.
func (s *Shard) apply(c *command) (deleted int64, err error) {
	if deleted, err = s.machine.apply(c); err == nil && c.op != opNote {
		s.latest.follow(c)
	}
	return deleted, err
}

// Label returns the bytes that were last stored with the shard.
func (s *Shard) Label() ([]byte, error) { return s.node.log.get(logKey(keyLabel, s.id)) }

// SetLabel stores bytes with the shard, such as its table's schema.
func (s *Shard) SetLabel(label []byte) error {
	return s.whileOpen(func() error {
		c := s.node.log.begin()
		c.set(logKey(keyLabel, s.id), label)
		return s.node.log.commit(c)
	})
}

// SetDropped names all columns that will never be read again, so that merges can free their space.
func (s *Shard) SetDropped(columns []scan.ColumnID) {
	if old := s.dropped.Swap(&columns); old != nil && len(*old) != len(columns) {
		s.forgetLatest()
	}
}

// LastSeq returns the highest sequence number taken from a writer, and whether the writer is a lasting one.
func (s *Shard) LastSeq(writer string) (seq uint64, lasting bool, err error) {
	err = s.whileOpen(func() error {
		seq, lasting = s.writers[writer].Seq, s.writers[writer].Lasting
		return nil
	})
	return seq, lasting, err
}

// Repeats reports whether a write with this key would be skipped, or why it would fail.
func (s *Shard) Repeats(key query.RetryKey) (repeated bool, err error) {
	err = s.whileOpen(func() error {
		_, repeated, err = s.repeats(&key)
		return err
	})
	return repeated, err
}

func (s *Shard) whileOpen(do func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return s.failure
	}
	return do()
}

// Files returns the number of a version's segments, and their size on the disk.
func (v *Version) Files() (count int, bytes int64) {
	for _, f := range v.files.files {
		bytes += f.FileSize
	}
	return len(v.files.files), bytes
}

func (s *Shard) newFile(number uint64, meta segment.Meta) *file {
	path := s.node.segmentPath(s.id, number)
	return &file{Reader: segment.NewReader(&s.node.disk, path, meta), node: s.node, number: number, path: path}
}

// Drop removes the shard and its rows. Queries that have begun run to their end.
func (s *Shard) Drop() error { return s.dropWith(func(changes) {}) }

// dropWith commits other changes together with the drop.
func (s *Shard) dropWith(others func(changes)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.node.closed.Load() {
		return ErrClosed
	}
	c := s.node.log.begin()
	others(c)
	for _, kind := range []byte{keyFeed, keyLabel, keyNote, keyVote} {
		c.remove(logKey(kind, s.id))
	}
	for _, kind := range []byte{keyArrival, keyEntry, keyMarks, keyRecord} {
		c.clear(logKey(kind, s.id), logKey(kind, s.id+1))
	}
	tombstone := checkpoint{Version: checkpointVersion, Dropped: true}
	if err := tombstone.addTo(c, s.id); err != nil {
		return err
	}
	if err := s.node.log.commit(c); err != nil {
		return err
	}
	for _, p := range s.segments {
		p.file.obsolete.Store(true)
	}
	s.cancelMerge()
	s.withdraw(fault.NotFound.Errorf("the table was dropped"))
	s.segments, s.memstores = nil, nil
	return nil
}

// close leaves the shard quick to open.
func (s *Shard) close() error {
	// So little replays in a few milliseconds, and would make a needlessly small segment.
	const fewRows, fewBytes = 4096, 1 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancelMerge()
	var err error
	if s.failure == nil && (len(s.memstores) > 1 || s.active().memory.Rows() > fewRows || s.applied-s.flushed > fewRows || s.active().logged > fewBytes) {
		// The rows are safe in the log, so a full disk is no reason for closing to fail.
		if err := s.flushAll(context.Background()); err != nil {
			s.node.options.Logger.Warn("recent rows stay in the log", "shard", s.id, "error", err)
		}
	}
	if s.failure == nil && s.checkpointed != s.applied {
		err = s.commitCheckpoint(s.node.log.begin())
	}
	s.withdraw(ErrClosed)
	return err
}
