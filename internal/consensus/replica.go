package consensus

import (
	"context"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/region"
)

// replica is this server's member of one shard's Raft group.
//
// It has no goroutine of its own. Whoever has a message, a proposal or a tick for it takes its lock, steps
// Raft and hands out what results. Nothing under that lock waits for a sync: entries are stored by one
// worker and applied by another, which run only while they have work.
type replica struct {
	host *Host
	id   ShardID
	self uint64
	ctx  context.Context
	stop context.CancelFunc
	jobs sync.WaitGroup

	// applying is held, before mu, to change the shard's rows or to need them unchanged.
	applying sync.Mutex

	mu      sync.Mutex
	node    *raft.RawNode
	log     *log
	applied applied
	// leader is a replica's number, or 0.
	leader, term    uint64
	stores, applies worker
	proposals       map[uint64]chan outcome

	incoming         *incoming
	dividing, closed bool
	broken           error
	// floor is the last entry that no other replica needs.
	floor uint64
	// A purge needs the log cut up to mustCut. storedCut is how far the disk has followed.
	mustCut, storedCut uint64
	witnessed          atomic.Pointer[witnessed]
	// failedCopy is a replica that could not be sent a snapshot just now.
	failedCopy uint64
	// version is the host's when the replica's status last changed.
	version uint64
	reads
	pulse
}

type outcome struct {
	deleted int64
	err     error
}

// worker is a queue of Raft's local messages.
type worker struct {
	queue   []*raftpb.Message
	running bool
}

// newReplica returns a replica that is not yet registered. One without a shard has nothing, and must be given a snapshot at once.
func (h *Host) newReplica(id ShardID, self uint64, shard *region.Shard, state applied, vote []byte) (_ *replica, err error) {
	r := &replica{host: h, id: id, self: self, applied: state, proposals: map[uint64]chan outcome{}}
	if r.log = (&log{applied: &r.applied}); shard != nil {
		if r.log, err = loadLog(shard, &r.applied, vote); err != nil {
			return nil, err
		}
	}
	promised, err := h.promise(id)
	if err != nil {
		return nil, err
	}
	if v := &r.log.vote; promised.replica == self && (promised.term > v.term || promised.term == v.term && v.candidate == 0) {
		v.term, v.candidate = promised.term, promised.candidate
	}
	r.ctx, r.stop = context.WithCancel(context.Background())
	r.term = r.log.vote.term
	r.node, err = raft.NewRawNode(&raft.Config{
		ID: self, Storage: r.log, Applied: state.Index, AsyncStorageWrites: true, Logger: raftLogger,
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true, StepDownOnRemoval: true,
		DisableProposalForwarding: true, MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 256, MaxInflightBytes: 8 << 20,
		MaxCommittedSizePerReady: 4 << 20,
	})
	return r, err
}

func (r *replica) leading() bool { return r.leader == r.self }

// unavailable returns the error of a request that another attempt may serve.
func (r *replica) unavailable(why string) error {
	return fault.Unavailable.Errorf("the replica on server %d %s", r.host.config.Server, why)
}

// do runs a step under the lock, and then hands out its results.
func (r *replica) do(step func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		step()
		r.advance()
		r.askNext()
	}
}

func (r *replica) advance() {
	for r.node.HasReady() {
		ready := r.node.Ready()
		if ready.HardState != nil && ready.GetTerm() != r.term {
			r.term = ready.GetTerm()
			r.noteLeader(r.leader)
		}
		if ready.SoftState != nil && ready.Lead != r.leader {
			r.noteLeader(ready.Lead)
		}
		for _, m := range ready.Messages {
			r.dispatch(m)
		}
		for _, state := range ready.ReadStates {
			r.confirmRead(state)
		}
	}
}

func (r *replica) noteLeader(leader uint64) {
	r.leader = leader
	r.failProposals("lost the lead before it knew the write's fate")
	r.askAgain()
	r.announce()
}

func (r *replica) failProposals(why string) {
	for id, result := range r.proposals {
		result <- outcome{err: r.unavailable(why)}
		delete(r.proposals, id)
	}
}

func (r *replica) dispatch(m *raftpb.Message) {
	switch {
	case m.GetTo() == raft.LocalAppendThread:
		if m.Snapshot != nil {
			r.incoming.accepted = true
		}
		// A rise of the commit index alone waits for the next write.
		if last := len(r.stores.queue) - 1; last >= 0 && m.Term != nil && onlyCommits(r.stores.queue[last]) {
			r.stores.queue = r.stores.queue[:last]
		}
		if r.stores.queue = append(r.stores.queue, m); !onlyCommits(m) {
			r.run(&r.stores, r.store)
		}
	case m.GetTo() == raft.LocalApplyThread:
		r.applies.queue = append(r.applies.queue, m)
		r.run(&r.applies, r.apply)
	case m.GetType() == raftpb.MsgSnap:
		r.jobs.Go(func() { r.sendSnapshot(m) })
	case m.GetTo() == r.self:
		_ = r.node.Step(m) // Raft refuses only what is out of date
	case m.GetType() != raftpb.MsgHeartbeat || r.only == 0 || r.only == m.GetTo():
		r.host.send(envelope{shard: r.id, message: m, term: r.term, floor: r.floor, sleep: r.asleep})
	}
}

func onlyCommits(m *raftpb.Message) bool {
	return len(m.Entries) == 0 && len(m.Responses) == 0 && m.Snapshot == nil
}

// run starts a worker unless it is running. It gives work all that is queued, and then delivers Raft's responses.
func (r *replica) run(w *worker, work func([]*raftpb.Message) error) {
	if w.running {
		return
	}
	w.running = true
	r.jobs.Go(func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for more := true; more && !r.closed; more = len(w.queue) > 0 {
			messages := w.queue
			w.queue = nil
			r.mu.Unlock()
			err := work(messages)
			if r.mu.Lock(); err != nil {
				r.giveUp(err)
				return
			}
			for i := 0; i < len(messages) && !r.closed; i++ {
				for _, response := range messages[i].Responses {
					r.dispatch(response)
				}
				r.advance()
			}
		}
		w.running = false
	})
}

// giveUp silences a replica that cannot go on. The others elect a leader, and it is replaced.
func (r *replica) giveUp(err error) {
	if !r.closed {
		r.host.config.Logger.Error("a replica has failed", "shard", r.id, "error", err)
		r.wakeOthers()
		r.broken = err
		r.shut()
		r.announce()
	}
}

func (r *replica) shut() {
	r.closed, r.leader = true, 0
	r.stop()
	r.failProposals("has stopped")
}

// close returns once nothing of the replica runs.
func (r *replica) close() {
	r.do(r.shut)
	r.jobs.Wait()
}

// propose returns once an entry has been applied.
func (r *replica) propose(ctx context.Context, id uint64, propose func() error) (int64, error) {
	result := make(chan outcome, 1)
	proposed := false
	r.do(func() {
		if proposed = r.leading() && propose() == nil; proposed {
			r.proposals[id] = result
			r.wake()
		}
	})
	if !proposed {
		return 0, r.unavailable("does not lead")
	}
	select {
	case o := <-result:
		return o.deleted, o.err
	case <-ctx.Done():
		r.do(func() { delete(r.proposals, id) })
		return 0, ctx.Err()
	}
}

func (r *replica) settle(proposal uint64, o outcome) {
	if result := r.proposals[proposal]; result != nil {
		result <- o
		delete(r.proposals, proposal)
	}
}
