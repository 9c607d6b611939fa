package consensus

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"

	"github.com/pyro/pyro/fault"
)

// changePatience is how long a change that moves no data may take. Raft drops some without a word.
const changePatience = 2 * electionTicks * tick

// until repeats a step, under the lock, until it reports that it is done. The replica must lead meanwhile.
func (r *replica) until(ctx context.Context, step func() (done bool)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, tick) {
		var leading, done bool
		r.do(func() {
			if leading = r.leading(); leading {
				r.wake()
				done = step()
			}
		})
		if !leading {
			return r.unavailable("does not lead")
		} else if done {
			return nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// change makes a change of replicas, if the shard is still at an epoch.
func (r *replica) change(ctx context.Context, epoch uint64, kind raftpb.ConfChangeType, replica uint64) error {
	ctx, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	var proposed time.Time
	return r.until(ctx, func() bool {
		if r.applied.Epoch == epoch && time.Since(proposed) > tick {
			proposed = time.Now()
			_ = r.node.ProposeConfChange(&raftpb.ConfChange{Type: &kind, NodeId: &replica, Context: binary.AppendUvarint(nil, epoch)})
		}
		return r.applied.Epoch != epoch
	})
}

// caughtUp reports whether a replica follows the log closely.
func (r *replica) caughtUp(replica uint64) (caughtUp bool) {
	const nearBytes = 8 << 20
	r.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) {
		if id == replica {
			lag := r.log.bytesThrough(r.applied.Index) - r.log.bytesThrough(min(p.Match, r.applied.Index))
			caughtUp = p.State == tracker.StateReplicate && p.Match >= r.log.vote.cutIndex && lag <= nearBytes && r.host.hears(ServerOf(id))
		}
	})
	return caughtUp
}

func (r *replica) behind() []uint64 {
	if !r.leading() {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.applied.Voters), r.caughtUp)
}

// Add gives a server a replica of a shard that this one leads. It votes only once it has caught up.
func (h *Host) Add(ctx context.Context, id ShardID, server uint64) error {
	r, err := h.find(id)
	for err == nil {
		d := r.descriptor()
		switch replica := d.ReplicaOn(server); {
		case replica == 0:
			err = r.change(ctx, d.Epoch, raftpb.ConfChangeAddLearnerNode, (d.Epoch+1)<<32|server)
		case slices.Contains(d.Voters, replica):
			return nil
		default:
			failed := false
			err = r.until(ctx, func() bool {
				failed = r.failedCopy == replica
				return failed || r.caughtUp(replica) || r.applied.Epoch != d.Epoch
			})
			if failed {
				return r.unavailable("could not be copied")
			} else if err == nil {
				err = r.change(ctx, d.Epoch, raftpb.ConfChangeAddNode, replica)
			}
		}
	}
	return err
}

// Remove takes another server's replica from a shard that this one leads, unless too few that work would be left.
func (h *Host) Remove(ctx context.Context, id ShardID, epoch, server uint64) error {
	r, err := h.find(id)
	if err != nil {
		return err
	}
	var replica uint64
	r.do(func() {
		left := slices.DeleteFunc(slices.Clone(r.applied.Voters), func(v uint64) bool { return ServerOf(v) == server })
		behind := slices.DeleteFunc(slices.Clone(left), r.caughtUp)
		if r.applied.Epoch == epoch && server != h.config.Server && len(left)-len(behind) > len(left)/2 {
			replica = r.applied.ReplicaOn(server)
		}
	})
	if replica == 0 {
		return fault.Unavailable.Errorf("the shard's replicas have changed, or too few would be left")
	}
	return r.change(ctx, epoch, raftpb.ConfChangeRemoveNode, replica)
}

// Lead passes the lead of a shard to the first of some servers that has a voter which has caught up.
func (h *Host) Lead(ctx context.Context, id ShardID, servers ...uint64) error {
	r, err := h.find(id)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, changePatience)
	defer cancel()
	asked := false
	err = r.until(ctx, func() bool {
		for i := 0; i < len(servers) && !asked; i++ {
			replica := r.applied.ReplicaOn(servers[i])
			if asked = replica != r.self && slices.Contains(r.applied.Voters, replica) && r.caughtUp(replica); asked {
				r.node.TransferLeader(replica)
			}
		}
		return !asked
	})
	if !asked {
		return fault.Unavailable.Errorf("no replica is ready to lead")
	} else if ctx.Err() != nil {
		return err
	}
	return nil
}

// Split divides a shard that this server leads at a key, which becomes the first of the upper half.
func (h *Host) Split(ctx context.Context, id ShardID, at uint64) error {
	r, err := h.find(id)
	if err != nil {
		return err
	}
	span := r.descriptor().Span
	if at <= span.From || at >= span.To {
		return fault.Invalid.Errorf("key %x is not within the shard", at)
	}
	_, err = h.Write(ctx, (&entry{Table: id.Table, Span: span, splitAt: at}).encode())
	return err
}
