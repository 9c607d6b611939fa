package consensus

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/translator"
)

// reads is the quorum checks of a replica. Readers that come during one share the next.
type reads struct {
	next, asked *check
	// confirmed wait for the replica to apply their index.
	confirmed []*check
	// witness is the follower that last confirmed a read. While only is set, no other gets a heartbeat.
	witness, only uint64
	// newest is at least the revision of every row that can be seen.
	newest int64
}

type check struct {
	token []byte
	age   int // in ticks since it was last asked
	index uint64
	done  chan struct{}
}

// check returns a channel that is closed once the replica has all that was committed before the call.
func (r *replica) check() (done <-chan struct{}) {
	r.do(func() {
		if r.next == nil {
			r.next = &check{token: binary.LittleEndian.AppendUint64(nil, rand.Uint64()), done: make(chan struct{})}
		}
		done = r.next.done
		r.wake()
	})
	return done
}

func (r *replica) askNext() {
	if r.asked == nil && r.next != nil && !r.closed {
		r.asked, r.next = r.next, nil
		// One follower makes a majority. Should it not answer, the next tick asks all.
		if r.isMajorityWith(r.witness) && r.host.hears(ServerOf(r.witness)) {
			r.only = r.witness
		}
		r.askAgain()
		r.advance()
		r.only = 0
	}
}

func (r *replica) isMajorityWith(other uint64) bool {
	return len(r.applied.Voters) <= 3 && slices.Contains(r.applied.Voters, other) && slices.Contains(r.applied.Voters, r.self)
}

// answerCheck takes a follower's check, which says what term the follower was in once its read had begun. If that is
// this leader's, and the two are a majority, then no later leader can have committed anything before the read.
// That is all which Raft's round of heartbeats would show.
func (r *replica) answerCheck(m *raftpb.Message, term uint64) {
	if r.leading() && term == r.term && r.knowsCommit() && r.isMajorityWith(m.GetFrom()) {
		r.dispatch(&raftpb.Message{Type: raftpb.MsgReadIndexResp.Enum(), From: m.To, To: m.From, Term: &term, Index: r.node.BasicStatus().Commit, Entries: m.Entries})
	} else if r.mayConfirm() {
		_ = r.node.Step(m) // Raft refuses only what is out of date
	}
}

// askAgain is needed because Raft drops a check without a word.
func (r *replica) askAgain() {
	if r.asked != nil && r.mayConfirm() {
		r.asked.age = 0
		r.node.ReadIndex(r.asked.token)
	}
}

// mayConfirm closes a gap in Raft: a leader without peers answers at once, though after a restart it has yet to learn what it had committed.
func (r *replica) mayConfirm() bool {
	return len(r.applied.Voters) > 1 || !r.leading() || r.knowsCommit()
}

// knowsCommit reports whether an entry of this term has been applied, and so all that earlier leaders committed.
func (r *replica) knowsCommit() bool {
	term, _ := r.log.Term(r.applied.Index)
	return term == r.term
}

func (r *replica) confirmRead(state raft.ReadState) {
	if r.asked != nil && bytes.Equal(state.RequestCtx, r.asked.token) {
		r.asked.index = state.Index
		r.confirmed, r.asked = append(r.confirmed, r.asked), nil
		r.finishReads()
	}
}

func (r *replica) finishReads() {
	r.confirmed = slices.DeleteFunc(r.confirmed, func(c *check) bool {
		finished := c.index <= r.applied.Index && !r.dividing
		if finished {
			close(c.done)
		}
		return finished
	})
}

// readPatience is how long a replica may take to confirm a read, before another is tried.
const readPatience = 15 * tick

// Pin implements that of fanout.Cluster.
func (h *Host) Pin(ctx context.Context, table uint64, spans []translator.Span, anyReplica bool) (pinned []fanout.Pinned, err error) {
	replicas, err := h.tile(table, spans)
	if err == nil && !anyReplica {
		err = confirm(ctx, replicas)
	}
	for i := 0; i < len(replicas) && err == nil; i++ {
		var p fanout.Pinned
		if p, err = replicas[i].pin(replicas[i].span); err == nil {
			pinned = append(pinned, p)
		}
	}
	if err != nil {
		for _, p := range pinned {
			p.Version.Release()
		}
		return nil, err
	}
	return pinned, nil
}

// tiling is a replica, and the span that it is expected to have.
type tiling struct {
	*replica
	span translator.Span
}

func (h *Host) tile(table uint64, spans []translator.Span) (replicas []tiling, err error) {
	for _, span := range spans {
		for from := span.From; from < span.To; {
			r, err := h.find(ShardID{table, from})
			if err != nil {
				return nil, err
			}
			// One that has yet to apply a split may do so while the read is confirmed.
			own := translator.Span{From: from, To: min(r.descriptor().To, span.To)}
			if own.To <= from {
				return nil, r.unavailable("is being built")
			}
			replicas, from = append(replicas, tiling{r, own}), own.To
		}
	}
	return replicas, nil
}

func confirm(ctx context.Context, replicas []tiling) error {
	checks := make([]<-chan struct{}, len(replicas))
	for i, r := range replicas {
		checks[i] = r.check()
	}
	timer := time.NewTimer(readPatience)
	defer timer.Stop()
	for i, r := range replicas {
		select {
		case <-checks[i]:
		case <-r.ctx.Done():
			return r.unavailable("has stopped")
		case <-timer.C:
			return r.unavailable("could not confirm that it is up to date")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (r *replica) pin(span translator.Span) (p fanout.Pinned, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || r.dividing || r.applied.Span != span {
		return p, r.unavailable("has split or stopped")
	}
	p = fanout.Pinned{Span: span, Shard: r.log.shard, Revision: max(r.newest, r.applied.Revision)}
	if p.Version, err = p.Shard.Pin(); err != nil {
		return p, fault.Unavailable.Errorf("the replica on server %d is being replaced: %s", r.host.config.Server, err.Error())
	}
	return p, nil
}
