// Package region keeps the shards of one data directory.
//
// A shard is a state machine over a log. A write is a command that is applied, synced to the
// log and then shown to readers as a new immutable [Version]. New rows gather in a memstore
// until a flush moves them to a segment; merges join small segments and drop deleted rows.
//
// What is durable is the log and one checkpoint per shard, both in Pebble. A segment is
// written and synced, with its folder, before a checkpoint names it, and removed only after
// one has ceased to. So a crash leaves at worst some files that nothing names.
package region

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/cache"
	"github.com/pyro/pyro/internal/segment"
)

// ErrClosed is the error of any use after closing.
var ErrClosed = fault.Closed.Errorf("the store is closed")

// Node is an open data directory. It is safe for concurrent use.
type Node struct {
	options    Options
	dir        string
	segmentDir string
	lock       io.Closer
	log        *log
	disk       segment.Disk
	// closed is set when closing begins, and released when the directory is about to be freed.
	closed, released atomic.Bool

	// reading is held shared to read the log without a shard's lock.
	reading     sync.RWMutex
	stopTending context.CancelFunc

	jobs          sync.WaitGroup
	mergeTurn     chan struct{}
	memstoreBytes atomic.Int64
	space         spaceCheck
	suspects      suspects
	profiled      atomic.Bool
	queryMemory   *budget.Pool
	spills        atomic.Uint64

	mu        sync.Mutex
	shards    []*Shard
	lastShard uint64
}

// Open opens a data directory, and makes it if need be.
func Open(dir string, options Options) (*Node, error) {
	options = options.withDefaults()
	if options.Memory < LeastMemory {
		return nil, fault.Invalid.Errorf("a memory budget of %d bytes is too small; the least is 32 MiB", options.Memory)
	}
	n := &Node{options: options, dir: dir, segmentDir: options.FS.PathJoin(dir, segmentFolder), mergeTurn: make(chan struct{}, 1)}
	n.disk.FS, n.disk.Cache = options.FS, cache.New(options.Memory)
	n.suspects.wake, n.disk.OnDamage = make(chan struct{}, 1), n.suspects.add
	n.disk.Cache.Reserve(2 * int64(options.logMemtable()))
	n.queryMemory = budget.NewPool(options.Memory/4, n.disk.Cache.Reserve, n.newSpill)
	if err := n.openDirectory(dir); err != nil {
		return nil, err
	}
	if err := n.load(); err != nil {
		return nil, errors.Join(err, n.log.close(), n.lock.Close())
	}
	var ctx context.Context
	ctx, n.stopTending = context.WithCancel(context.Background())
	n.jobs.Go(func() { n.tend(ctx) })
	return n, nil
}

// tend does what is due by the clock.
func (n *Node) tend(ctx context.Context) {
	for {
		for _, s := range n.Shards() {
			_ = s.expireFeed(time.Now()) // a shard's failure reaches its writers
			s.retry()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Second):
			n.log.fs.keepReserve()
		}
	}
}

func (n *Node) load() error {
	states := map[uint64]*checkpoint{}
	err := n.log.each(logKey(keyCheckpoint), logKey(keyCheckpoint+1), func(id uint64, data []byte) (err error) {
		states[id], err = decodeCheckpoint(id, data)
		n.lastShard = id
		return err
	})
	if err == nil {
		err = n.removeUnnamed(states)
	}
	if err == nil {
		err = n.loadProfile()
	}
	if err != nil {
		return err
	}
	for id := range n.lastShard + 1 {
		if state := states[id]; state != nil && !state.Dropped {
			s := n.newShard(id)
			// Damage to one shard's rows must not keep the others from opening.
			if err := s.restore(state); err != nil {
				s.withdraw(err)
			} else {
				s.publish(true)
			}
			n.shards = append(n.shards, s)
		}
	}
	return nil
}

func (n *Node) newShard(id uint64) *Shard {
	s := &Shard{node: n, id: id, changed: make(chan struct{}), mergeUnsettled: true}
	s.merging, s.cancelMerge = context.WithCancel(context.Background())
	s.SetDropped(nil)
	return s
}

// Shards returns the shards, oldest first.
func (n *Node) Shards() []*Shard {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.shards = slices.DeleteFunc(n.shards, func(s *Shard) bool {
		reason := s.gone.Load()
		return reason != nil && errors.Is(*reason, fault.NotFound)
	})
	return slices.Clone(n.shards)
}

// Create makes an empty shard with a label.
func (n *Node) Create(label []byte) (*Shard, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed.Load() {
		return nil, ErrClosed
	}
	n.lastShard++
	s := n.newShard(n.lastShard)
	s.machine = machine{layout: n.options.Layout, writers: map[string]writer{}}
	s.startMemstore()
	c := n.log.begin()
	c.set(logKey(keyLabel, s.id), label)
	if err := s.commitCheckpoint(c); err != nil {
		return nil, err
	}
	s.publish(true)
	n.shards = append(n.shards, s)
	return s, nil
}

// Close closes the shards and frees the directory. No write may be in progress.
func (n *Node) Close() error {
	if n.closed.Swap(true) {
		return nil
	}
	n.stopTending()
	n.log.fs.patient.Store(false)
	var problems []error
	for _, s := range n.Shards() {
		problems = append(problems, s.close())
	}
	n.jobs.Wait()
	n.reading.Lock()
	defer n.reading.Unlock()
	n.released.Store(true)
	return errors.Join(errors.Join(problems...), n.log.close(), n.lock.Close())
}

// reserve takes the memory for handling a batch of this size from the cache, until done is called.
func (n *Node) reserve(size int) (done func()) {
	n.disk.Cache.Reserve(int64(size))
	return func() { n.disk.Cache.Reserve(-int64(size)) }
}

// inMergeTurn lets one merge run at a time, which bounds their memory and leaves cores to queries.
func (n *Node) inMergeTurn(ctx context.Context, merge func() error) error {
	select {
	case n.mergeTurn <- struct{}{}:
		defer func() { <-n.mergeTurn }()
		return merge()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// relieveMemory flushes the largest memstore when all together exceed their share of the budget.
func (n *Node) relieveMemory(ctx context.Context) {
	if n.memstoreBytes.Load() <= n.options.Memory/4 {
		return
	}
	if shards := n.Shards(); len(shards) > 0 {
		s := slices.MaxFunc(shards, func(a, b *Shard) int { return cmp.Compare(a.memory.Load(), b.memory.Load()) })
		s.mu.Lock()
		defer s.mu.Unlock()
		// The writer waits, or many tables could fill faster than they flush. A failure is logged by the flush.
		_ = s.flushAll(ctx)
	}
}
