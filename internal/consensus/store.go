package consensus

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
)

const (
	// A log is cut in steps, since each leaves a tombstone that reads must pass. An idle one is cut sooner.
	cutBytes, idleCutBytes = 4 << 20, 64 << 10
	// slackBytes is how far beyond its limit a log is kept for replicas that are up.
	slackBytes = 512 << 20
)

// store writes what Raft's messages ask for, with one sync for them all.
func (r *replica) store(messages []*raftpb.Message) error {
	if i := slices.IndexFunc(messages, func(m *raftpb.Message) bool { return m.Snapshot != nil }); i >= 0 {
		if err := r.storeEntries(messages[:i]); err != nil {
			return err
		}
		if err := r.install(messages[i]); err != nil {
			return err
		}
		messages = messages[i:]
	}
	return r.storeEntries(messages)
}

func (r *replica) storeEntries(messages []*raftpb.Message) error {
	r.mu.Lock()
	before, shard := r.log.vote, r.log.shard
	r.cutLog()
	next, last := r.log.vote, r.log.last()
	r.mu.Unlock()

	sync := false
	for _, m := range messages {
		next, sync = next.after(m), sync || len(m.Entries) > 0
	}
	if sync = sync || next.term != before.term || next.candidate != before.candidate; sync || next.cutIndex > before.cutIndex {
		change := shard.ChangeLog()
		if next.cutIndex > before.cutIndex {
			change.Clear(0, next.cutIndex+1)
		}
		for _, m := range messages {
			if len(m.Entries) > 0 && m.Entries[0].GetIndex() <= last {
				change.Clear(m.Entries[0].GetIndex(), last+1)
			}
			for _, e := range m.Entries {
				last = e.GetIndex()
				change.Set(last, storedHead(e), e.GetData())
			}
		}
		if err := change.Commit(next.encode(), sync); err != nil {
			return err
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.log.vote, r.storedCut = next, next.cutIndex
	for _, m := range messages {
		for _, e := range m.Entries {
			r.log.add(e, true)
		}
	}
	return nil
}

func (v vote) after(m *raftpb.Message) vote {
	if m.Term != nil {
		v.term, v.candidate, v.commit = m.GetTerm(), m.GetVote(), m.GetCommit()
	}
	return v
}

// cutLog forgets applied entries that no replica needs, or that are past the limit whoever needs them.
func (r *replica) cutLog() {
	// Raft hears of applied entries a whole batch at a time, and until then may read them again.
	applied := min(r.applied.Index, r.node.BasicStatus().Applied)
	through, step := min(r.floor, applied), int64(cutBytes)
	if r.log.bytesThrough(applied) > r.host.config.LogBytes+slackBytes {
		through = applied
	}
	if r.asleep {
		step = idleCutBytes
	}
	if r.log.vote.cutIndex < r.mustCut && r.mustCut <= applied {
		r.log.cut(max(through, r.mustCut))
	} else if r.log.bytesThrough(through) >= min(step, r.host.config.LogBytes/4+1) {
		r.log.cut(through)
	}
}

// raiseFloor is the leader's reckoning of which entries are still needed. Once the log is over its limit,
// a replica whose server is down no longer counts, and will need a snapshot.
func (r *replica) raiseFloor() {
	full := r.log.bytesThrough(r.log.last()) > r.host.config.LogBytes
	r.floor = r.applied.Index
	r.node.WithProgress(func(replica uint64, _ raft.ProgressType, p tracker.Progress) {
		if !full || r.host.hears(ServerOf(replica)) {
			r.floor = min(r.floor, p.Match)
		}
	})
}
