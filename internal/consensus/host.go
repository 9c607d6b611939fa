// Package consensus keeps a server's replicas in step with those on other servers. Each shard is a Raft group.
//
// A replica arises in three ways only: empty, with a new table; from a split; or from a whole snapshot. A server
// never has two replicas with a key in common. One that it has given up leaves a tombstone, so that a late message
// or an old log cannot bring it back without its vote.
package consensus

import (
	"context"
	"errors"
	"io"
	stdlog "log"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

// raftLogger keeps only Raft's panics. What an operator needs is logged where it has a shard's name.
var raftLogger = &raft.DefaultLogger{Logger: stdlog.New(io.Discard, "", 0)}

// Config is what a host needs.
type Config struct {
	Server uint64
	Node   *region.Node
	Logger *slog.Logger
	// LogBytes is how much of a shard's log is kept for a replica whose server is down.
	LogBytes int64

	// Connect opens a stream to another server's [Host.Listen]. It ends with the context.
	Connect func(ctx context.Context, server uint64, bulk bool) (send func(frame []byte) error, err error)
	// SendSnapshot delivers to another server's [Host.ReceiveSnapshot].
	SendSnapshot func(ctx context.Context, server uint64, snapshot Snapshot) error
	// Compile turns a delete's condition into a test that never fails, and is the same on every server.
	Compile func(condition []byte) (scan.Predicate, error)
	// Dropped returns the columns that a table no longer has, and a revision of its schema that lacks them.
	Dropped func(table uint64) ([]scan.ColumnID, int64)
	// Changed is told of each change of a replica's status. It must not wait, or call the host.
	Changed func(Status)
}

// Host is the replicas of one server. It is safe for concurrent use.
type Host struct {
	config  Config
	ctx     context.Context
	stop    context.CancelFunc
	jobs    sync.WaitGroup
	version atomic.Uint64
	links   links

	// arising is held, before any other lock but applying, to make a replica or to vote for one that is absent.
	arising sync.Mutex
	// mu is taken after a replica's.
	mu       sync.RWMutex
	replicas map[ShardID]*replica
	// reserved are the keys of replicas that are being made or removed.
	reserved map[ShardID]translator.Span
	ticking  map[*replica]struct{}
	written  map[ShardID]struct{}
	early    map[ShardID][]envelope
}

// Open starts the replicas of a node. It removes shards that a crash left half made.
func Open(config Config) (*Host, error) {
	h := &Host{
		config: config, replicas: map[ShardID]*replica{}, reserved: map[ShardID]translator.Span{},
		ticking: map[*replica]struct{}{}, written: map[ShardID]struct{}{}, early: map[ShardID][]envelope{},
	}
	h.ctx, h.stop = context.WithCancel(context.Background())
	for _, shard := range config.Node.Shards() {
		if err := h.load(shard); err != nil {
			h.Close()
			return nil, err
		}
	}
	return h, nil
}

// Start lets time pass for the replicas.
func (h *Host) Start() { h.jobs.Go(h.keepTime) }

func (h *Host) load(shard *region.Shard) error {
	records, err := shard.Records()
	if err != nil {
		return err
	}
	if records.Note == nil {
		if label, err := shard.Label(); err != nil || label != nil {
			return errors.Join(err, errors.New("the directory has a table that is not part of the cluster"))
		}
		return shard.Drop()
	}
	state, err := decodeApplied(records.Note)
	if err != nil {
		return err
	}
	if self := state.ReplicaOn(h.config.Server); self != 0 {
		return h.adopt(shard, self, records, 0)
	}
	return shard.Retire(state.Table, state.From, state.Epoch<<32) // it has applied its own removal
}

// adopt starts a replica on a shard that has its records, unless this server has given that replica up.
func (h *Host) adopt(shard *region.Shard, self uint64, records region.Records, firstLeader uint64) error {
	state, err := decodeApplied(records.Note)
	if err != nil {
		return err
	}
	h.arising.Lock()
	defer h.arising.Unlock()
	if h.gaveUp(state.ID(), self) {
		return shard.Drop()
	}
	r, err := h.newReplica(state.ID(), self, shard, state, records.Vote)
	if err != nil {
		return err
	}
	r.do(func() {
		early := h.register(r)
		r.announce()
		if r.wake(); firstLeader != 0 || len(state.Voters) == 1 {
			r.beEager(firstLeader)
		}
		for _, e := range early {
			if e.message.GetTo() == self {
				r.receive(e)
			}
		}
	})
	h.noteWrite(r.id)
	return nil
}

// register returns the messages that came before the replica.
func (h *Host) register(r *replica) (early []envelope) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.replicas[r.id], early = r, h.early[r.id]
	delete(h.early, r.id)
	return early
}

func (h *Host) gaveUp(id ShardID, self uint64) bool {
	retired, err := h.config.Node.Retired(id.Table, id.From)
	return self <= retired || err != nil
}

// Enlist makes a single server's shard the only replica of a new table's. Do that before Open.
func Enlist(shard *region.Shard, table, server uint64) error {
	return shard.Become(firstRecords(&applied{Descriptor: First(table, []uint64{server}), Index: startIndex}), nil)
}

// Found makes this server's replica of a new table, unless it has or has had one.
func (h *Host) Found(first Descriptor) error {
	self := first.ReplicaOn(h.config.Server)
	if _, err := h.find(first.ID()); err == nil || self == 0 {
		return nil
	}
	release, err := h.reserve(&first, self)
	if err != nil {
		return nil // the table has moved on, and a snapshot will come if one is needed
	}
	defer release()
	if _, err := h.find(first.ID()); err == nil {
		return nil
	}
	shard, err := h.config.Node.Create(nil)
	if err != nil {
		return err
	}
	records := firstRecords(&applied{Descriptor: first, Index: startIndex})
	if err := shard.Become(records, nil); err != nil {
		return err
	}
	return h.adopt(shard, self, records, first.Voters[0])
}

// reserve keeps a shard's keys from other replicas until release. It fails if any is in the way.
func (h *Host) reserve(d *Descriptor, self uint64) (release func(), err error) {
	id := d.ID()
	h.mu.Lock()
	free := h.ctx.Err() == nil
	for other, span := range h.reserved {
		free = free && (other.Table != d.Table || !span.Overlaps(d.Span))
	}
	if free {
		h.reserved[id] = d.Span
		h.jobs.Add(1)
	}
	h.mu.Unlock()
	if !free {
		return nil, fault.Unavailable.Errorf("another copy is under way")
	}
	release = func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.reserved, id)
		h.jobs.Done()
	}
	// A split adds a replica before it shrinks one, so a second look finds what the first may pass.
	for range 2 {
		for _, r := range h.all() {
			if r.id.Table == d.Table && (r.id != id || r.self != self) && r.descriptor().Overlaps(d.Span) {
				free = false
			}
		}
	}
	if !free || self == 0 || h.gaveUp(id, self) {
		release()
		return nil, fault.Unavailable.Errorf("an older replica is in the way")
	}
	return release, nil
}

// Discard removes this server's replica of a shard, if it has one with a number up to this.
func (h *Host) Discard(id ShardID, upTo uint64) error {
	r, err := h.find(id)
	if err != nil || r.self > upTo {
		return nil // there is nothing to remove
	}
	release, err := h.reserve(new(r.descriptor()), r.self)
	if err != nil {
		return err
	}
	defer release()
	r.close()
	if r.log.shard != nil {
		if err := r.log.shard.Retire(id.Table, id.From, r.self); err != nil {
			return err
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.replicas, id)
	delete(h.ticking, r)
	return nil
}

func (h *Host) find(id ShardID) (*replica, error) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if r := h.replicas[id]; r != nil {
		return r, nil
	}
	return nil, fault.Unavailable.Errorf("server %d has no replica of it", h.config.Server)
}

func (h *Host) all() []*replica {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.Collect(maps.Values(h.replicas))
}

// Write proposes an entry to a shard that this server leads, and returns the number of rows that it removed.
// After an error of the kind fault.Unavailable, it may or may not take effect. The entry must not be changed.
func (h *Host) Write(ctx context.Context, data []byte) (deleted int64, err error) {
	e, err := decodeEntry(data)
	if err != nil {
		return 0, err
	}
	r, err := h.find(ShardID{e.Table, e.Span.From})
	if err == nil && e.NewRows {
		err = h.config.Node.CheckSpace(len(data))
	}
	if err != nil {
		return 0, err
	}
	return r.propose(ctx, e.proposal, func() error { return r.node.Propose(data) })
}

// Close stops the replicas. The node stays open.
func (h *Host) Close() {
	h.mu.Lock()
	h.links.mu.Lock()
	h.stop()
	h.links.mu.Unlock()
	h.mu.Unlock()
	// A split or a snapshot that is under way may add one more.
	for range 2 {
		for _, r := range h.all() {
			r.close()
		}
		h.jobs.Wait()
	}
}
