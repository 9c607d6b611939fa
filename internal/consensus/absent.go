package consensus

import (
	"go.etcd.io/raft/v3/raftpb"

	"github.com/pyro/pyro/internal/wire"
)

// answerForAbsent speaks for a replica that this server is yet to get, as one with an empty log would.
// So its leader sends a snapshot, and a shard that split while this server was down can still elect one.
func (h *Host) answerForAbsent(e envelope) (madeMeanwhile *replica) {
	m := e.message
	reply := envelope{shard: e.shard, message: &raftpb.Message{From: m.To, To: m.From, Term: m.Term}}
	switch m.GetType() {
	case raftpb.MsgApp:
		// A refusal now would have the leader send files that a split is about to link.
		if h.covers(e.shard) {
			return nil
		}
		reply.message.Type, reply.message.Index, reply.message.Reject = raftpb.MsgAppResp.Enum(), m.Index, new(true)
	case raftpb.MsgHeartbeat:
		reply.message.Type = raftpb.MsgHeartbeatResp.Enum()
	case raftpb.MsgPreVote, raftpb.MsgVote:
		return h.keepOrVote(e, reply)
	default:
		return nil
	}
	if !h.gaveUp(e.shard, m.GetTo()) {
		h.send(reply)
	}
	return nil
}

// covers reports whether a replica here still has the first key of a shard, and so has a split to apply.
func (h *Host) covers(id ShardID) bool {
	var before *replica
	h.mu.RLock()
	for other, r := range h.replicas {
		if other.Table == id.Table && other.From <= id.From && (before == nil || other.From > before.id.From) {
			before = r
		}
	}
	h.mu.RUnlock()
	return before != nil && before.descriptor().Has(id.From)
}

// keepOrVote keeps a request for a moment where a split is about to make its replica, which saves a sync.
func (h *Host) keepOrVote(e, reply envelope) (madeMeanwhile *replica) {
	const mostKept = 4
	soon := h.covers(e.shard)
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case h.replicas[e.shard] != nil || h.ctx.Err() != nil:
	case !soon:
		h.jobs.Go(func() { h.voteForAbsent(e, reply) })
	case len(h.early[e.shard]) < mostKept:
		h.early[e.shard] = append(h.early[e.shard], e)
	}
	return h.replicas[e.shard]
}

// promise is the vote of an absent replica, which it starts with once it is made.
type promise struct{ replica, term, candidate uint64 }

func (h *Host) promise(id ShardID) (promise, error) {
	data, err := h.config.Node.Promise(id.Table, id.From)
	if data == nil || err != nil {
		return promise{}, err
	}
	r := wire.NewReader(data)
	r.Require(r.Uvarint() == formatVersion)
	p := promise{r.Uvarint(), r.Uvarint(), r.Uvarint()}
	return p, readWhole(r, "an absent replica's vote")
}

// voteForAbsent gives one vote in each term. A replica that never was has acknowledged no entry, so any log is as good as its own.
func (h *Host) voteForAbsent(e, reply envelope) {
	h.arising.Lock()
	defer h.arising.Unlock()
	m := e.message
	if r, _ := h.find(e.shard); r != nil {
		h.deliver(e)
		return
	}
	asked := promise{m.GetTo(), m.GetTerm(), m.GetFrom()}
	last, err := h.promise(e.shard)
	if err != nil || h.gaveUp(e.shard, asked.replica) || asked.replica < last.replica {
		return
	}
	reply.message.Type = raftpb.MsgVoteResp.Enum()
	if m.GetType() == raftpb.MsgPreVote {
		reply.message.Type = raftpb.MsgPreVoteResp.Enum()
	}
	if asked.replica == last.replica && asked.term <= last.term && asked != last {
		reply.message.Term, reply.message.Reject = &last.term, new(true)
	} else if m.GetType() == raftpb.MsgVote {
		err = h.config.Node.SetPromise(e.shard.Table, e.shard.From, wire.AppendUints(nil, formatVersion, asked.replica, asked.term, asked.candidate))
	}
	if err == nil {
		h.send(reply)
	}
}
