package consensus

import (
	"encoding/binary"
	"errors"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/region"
)

// apply takes committed entries. It and the install of a snapshot are all that change r.applied and the log's shard.
func (r *replica) apply(messages []*raftpb.Message) error {
	// A disk that is full or slow to return gets this long before the replica is given up.
	const attempts, pause = 30, time.Second
	r.applying.Lock()
	defer r.applying.Unlock()
	var entries []*raftpb.Entry
	for _, m := range messages {
		entries = append(entries, m.Entries...)
	}
	for failures := 0; r.ctx.Err() == nil; {
		for len(entries) > 0 && entries[0].GetIndex() <= r.applied.Index {
			entries = entries[1:]
		}
		if len(entries) == 0 {
			return nil
		}
		err := r.applyFirst(entries)
		if err == nil {
			continue
		}
		if failures++; failures == attempts || errors.Is(err, fault.Corrupt) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-r.ctx.Done():
		}
	}
	return r.ctx.Err()
}

// applyFirst applies a change of replicas, a split, or a run of other entries.
func (r *replica) applyFirst(entries []*raftpb.Entry) error {
	if entries[0].GetType() == raftpb.EntryConfChange {
		return r.changeReplicas(entries[0])
	}
	var run writeRun
	next := r.applied
	for _, raw := range entries {
		var e entry
		var err error
		if raw.GetType() == raftpb.EntryConfChange {
			break
		} else if len(raw.GetData()) > 0 {
			e, err = decodeEntry(raw.GetData())
		}
		if err != nil {
			return err
		}
		if e.splitAt != 0 && e.Span == next.Span {
			if len(run.steps) > 0 {
				break
			}
			return r.split(raw.GetIndex(), &e)
		}
		next.Index++
		if err := r.addStep(&run, &next, &e); err != nil {
			return err
		}
		if e.witness {
			if err = r.follow(&run, next.Revision); err == nil {
				r.keepRows(e.proposal)
			}
			return err
		}
	}
	return r.follow(&run, next.Revision)
}

// writeRun is entries that the shard takes together.
type writeRun struct {
	steps     []region.Step
	proposals []uint64
	refusals  []error
}

func (r *replica) addStep(run *writeRun, next *applied, e *entry) (err error) {
	var step region.Step
	var refusal error
	switch {
	case e.Span != next.Span:
		refusal = r.unavailable("has split")
	case e.witness:
	case len(e.Condition) > 0 && e.Revision < next.Revision:
		refusal = fanout.ErrOutdated
	case len(e.Condition) > 0:
		step.Command = e.command
		step.Where, err = r.host.config.Compile(e.Condition)
	default:
		step.Command, next.Revision = e.command, max(next.Revision, e.Revision)
	}
	step.Note = next.encode()
	run.steps, run.proposals, run.refusals = append(run.steps, step), append(run.proposals, e.proposal), append(run.refusals, refusal)
	return err
}

func (r *replica) follow(run *writeRun, revision int64) error {
	r.mu.Lock()
	// A reader must never see rows that are newer than the revision it is told.
	r.newest = max(r.newest, revision)
	r.mu.Unlock()
	taken, err := r.log.shard.Follow(r.ctx, run.steps)
	if taken == 0 {
		return err
	}
	next, _ := decodeApplied(run.steps[taken-1].Note) // it was encoded just now
	r.do(func() {
		r.moveOn(next)
		for i, step := range run.steps[:taken] {
			r.settle(run.proposals[i], outcome{step.Deleted, errors.Join(run.refusals[i], step.Err)})
		}
	})
	// Until the log has passed a drop, it may still bring a delete that tests the column.
	if columns, since := r.host.config.Dropped(r.id.Table); next.Revision >= since && len(columns) > 0 {
		r.log.shard.SetDropped(columns)
	}
	r.host.noteWrite(r.id)
	return err
}

// moveOn notes how far the shard has come.
func (r *replica) moveOn(next applied) {
	from, changed := r.applied.Index+1, next.Epoch != r.applied.Epoch
	r.applied = next
	r.log.release(from)
	r.finishReads()
	if changed {
		r.announce()
	}
}

// changeReplicas skips a change that was proposed for another epoch, so every change that Raft sees is valid.
func (r *replica) changeReplicas(raw *raftpb.Entry) error {
	change := &raftpb.ConfChange{}
	if err := proto.Unmarshal(raw.GetData(), change); err != nil {
		return fault.Corrupt.Errorf("a change of replicas in the log: %w", err)
	}
	epoch, _ := binary.Uvarint(change.GetContext())
	next, current := r.applied, epoch == r.applied.Epoch
	if next.Index++; current {
		next.Descriptor = next.with(change)
	}
	if _, err := r.log.shard.Follow(r.ctx, []region.Step{{Note: next.encode()}}); err != nil {
		return err
	}
	// A replica that is removed goes once most others say that they know, so they must not forget.
	if err := r.host.config.Node.Sync(); err != nil {
		return err
	}
	r.do(func() {
		if r.moveOn(next); current {
			r.node.ApplyConfChange(change)
			r.wake()
		}
	})
	return nil
}

// split gives the keys from the entry's on to a new group with the same replicas.
func (r *replica) split(index uint64, e *entry) error {
	if err := r.log.shard.Flush(r.ctx); err != nil { // the slow part, during which reads go on
		return err
	}
	lower := r.applied
	lower.Index, lower.Epoch = index, lower.Epoch+1
	upper := lower
	lower.To, upper.From, upper.Index = e.splitAt, e.splitAt, startIndex
	records := firstRecords(&upper)

	r.do(func() { r.dividing = true })
	defer r.do(func() {
		r.dividing = false
		r.finishReads()
	})
	shard, err := r.log.shard.Split(r.ctx, e.splitAt, lower.encode(), records)
	if err != nil {
		return err
	}
	var leader uint64
	r.do(func() { leader = r.leader })
	// The upper half is in place before the lower one lets go of its keys, so no snapshot comes between.
	if err := r.host.adopt(shard, r.self, records, leader); err != nil {
		return fault.Corrupt.Errorf("starting the upper half of a split: %w", err)
	}
	r.do(func() {
		r.moveOn(lower)
		r.settle(e.proposal, outcome{})
	})
	return nil
}

// firstRecords returns those of a shard whose log is yet to begin.
func firstRecords(state *applied) region.Records {
	return region.Records{Note: state.encode(), Vote: vote{term: startTerm, commit: startIndex, cutIndex: startIndex, cutTerm: startTerm}.encode()}
}
