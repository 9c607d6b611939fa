package consensus

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/region"
)

// Snapshot is a whole replica on its way to another server.
type Snapshot struct {
	// Offer lets the other server refuse before anything is flushed or sent.
	Offer []byte
	// Take returns the header that goes with the files, and a function that writes those. Call it at most once.
	Take func() (header []byte, files func(io.Writer) error, err error)
}

func (r *replica) sendSnapshot(m *raftpb.Message) {
	var image *region.Image
	var offer applied
	r.do(func() { offer = r.applied })
	err := r.host.config.SendSnapshot(r.ctx, ServerOf(m.GetTo()), Snapshot{Offer: offer.encode(), Take: func() (header []byte, _ func(io.Writer) error, err error) {
		header, image, err = r.takeSnapshot(m)
		return header, func(w io.Writer) error { return image.WriteFiles(w) }, err
	}})
	if image != nil && image.Version != nil {
		image.Release()
	}
	status := raft.SnapshotFinish
	if err != nil {
		status = raft.SnapshotFailure
		if !errors.Is(err, fault.Unavailable) && r.ctx.Err() == nil {
			r.copyFailed(m.GetTo(), err)
		}
	}
	r.do(func() { r.node.ReportSnapshot(m.GetTo(), status) })
}

// copyFailed finds out whether this replica's own files are the cause, and else holds the next attempt back.
func (r *replica) copyFailed(to uint64, err error) {
	const rest = 10 * time.Second
	r.host.config.Logger.Warn("a replica could not be copied", "shard", r.id, "to", ServerOf(to), "error", err)
	var shard *region.Shard
	var others bool
	r.do(func() { r.failedCopy, shard, others = to, r.log.shard, len(r.applied.Voters) > 1 })
	if others && !errors.Is(err, fault.NoSpace) {
		if damage := shard.Check(r.ctx); errors.Is(damage, fault.Corrupt) {
			r.do(func() { r.giveUp(damage) })
		}
	}
	select {
	case <-time.After(rest):
	case <-r.ctx.Done():
	}
	r.do(func() { r.failedCopy = 0 })
}

// takeSnapshot describes the shard as it is now, which may be later than Raft's message says.
func (r *replica) takeSnapshot(m *raftpb.Message) (header []byte, image *region.Image, err error) {
	r.applying.Lock()
	defer r.applying.Unlock()
	if image, err = r.log.shard.Image(r.ctx); err != nil {
		return nil, nil, err
	}
	m = proto.CloneOf(m)
	r.do(func() {
		if m.Snapshot, err = r.log.Snapshot(); r.term != m.GetTerm() {
			err = r.unavailable("lost the lead while the copy waited")
		}
	})
	message, encoding := proto.Marshal(m)
	header = wire.AppendBytes(wire.AppendBytes(nil, r.applied.encode()), message)
	return append(header, image.Manifest...), image, cmp.Or(r.ctx.Err(), err, encoding)
}

// incoming is a snapshot whose files have arrived.
type incoming struct {
	shard   *region.Shard
	applied applied
	// accepted is set once Raft has asked for it to be stored, and installed closed once it is.
	accepted  bool
	installed chan struct{}
}

// ReceiveSnapshot makes or replaces a replica. It calls accept, which returns the header and the files, only if there is a place for the offer.
func (h *Host) ReceiveSnapshot(ctx context.Context, offer []byte, accept func() ([]byte, io.Reader, error)) error {
	offered, err := decodeApplied(offer)
	if err != nil {
		return err
	}
	self := offered.ReplicaOn(h.config.Server)
	release, err := h.reserve(&offered.Descriptor, self)
	if err != nil {
		return err
	}
	defer release()
	header, files, err := accept()
	if err != nil {
		return err
	}
	parts, m, in := wire.NewReader(header), &raftpb.Message{}, &incoming{installed: make(chan struct{})}
	if in.applied, err = decodeApplied(parts.Bytes()); err == nil {
		err = proto.Unmarshal(parts.Bytes(), m)
	}
	if err != nil {
		return err
	} else if m.GetTo() != self || in.applied.ReplicaOn(h.config.Server) != self {
		return fault.Unavailable.Errorf("the replicas changed while the copy waited")
	}
	if in.shard, err = h.config.Node.Receive(ctx, parts.Rest(), files); err != nil {
		return err
	}
	r, err := h.find(offered.ID())
	if err != nil {
		h.arising.Lock()
		defer h.arising.Unlock()
		r, err = h.newReplica(offered.ID(), self, nil, applied{}, nil)
	}
	if err != nil || !r.offer(m, in) {
		return errors.Join(err, in.shard.Drop())
	}
	h.config.Logger.Info("received a replica", "shard", r.id, "from", ServerOf(m.GetFrom()))
	return nil
}

// offer lets Raft judge a snapshot, and reports whether it was taken. Meanwhile no entry is applied,
// since Raft takes the snapshot's replicas at once, and an older change of them must not follow.
func (r *replica) offer(m *raftpb.Message, in *incoming) (accepted bool) {
	r.applying.Lock()
	defer r.applying.Unlock()
	r.do(func() {
		r.incoming = in
		_ = r.node.Step(m)
		r.advance()
		if accepted = in.accepted; accepted {
			r.wake()
			r.host.register(r)
		}
	})
	if accepted {
		select {
		case <-in.installed:
		case <-r.ctx.Done():
		}
	}
	return accepted
}

// install makes the incoming shard the replica's.
func (r *replica) install(m *raftpb.Message) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	in, v := r.incoming, r.log.vote.after(m)
	v.cutIndex, v.cutTerm = in.applied.Index, m.GetSnapshot().GetMetadata().GetTerm()
	if err := in.shard.Become(region.Records{Note: in.applied.encode(), Vote: v.encode()}, r.log.shard); err != nil {
		return err
	}
	*r.log = log{shard: in.shard, applied: &r.applied, vote: v}
	r.moveOn(in.applied)
	r.announce()
	close(in.installed)
	return nil
}
