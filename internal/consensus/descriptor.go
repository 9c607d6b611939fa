package consensus

import (
	"encoding/binary"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/translator"
)

// ShardID names a shard by its table and its first key. A split leaves the name with the lower half.
type ShardID struct{ Table, From uint64 }

func (id ShardID) String() string { return fmt.Sprintf("%x@%x", id.Table, id.From) }

// ServerOf returns the server of a replica. A replica's number has the server's in its low half, and in its high half
// the epoch at which it was added. So a server that gets a shard again has a higher number, and no memory to lose.
func ServerOf(replica uint64) uint64 { return replica & (1<<32 - 1) }

// Descriptor is a shard's keys and replicas, as its own log has decided them. It is never changed in place.
type Descriptor struct {
	Table uint64
	translator.Span
	// Epoch rises with each split and each change of replicas.
	Epoch            uint64
	Voters, Learners []uint64 `json:",omitempty"`
}

// First returns the descriptor of a new table's only shard.
func First(table uint64, servers []uint64) Descriptor {
	return Descriptor{Table: table, Span: translator.Everywhere, Voters: servers}
}

// ID returns the shard's name.
func (d *Descriptor) ID() ShardID { return ShardID{d.Table, d.From} }

// ReplicaOn returns the number of a server's replica, or 0.
func (d *Descriptor) ReplicaOn(server uint64) uint64 {
	for _, replicas := range [][]uint64{d.Voters, d.Learners} {
		if i := slices.IndexFunc(replicas, func(r uint64) bool { return ServerOf(r) == server }); i >= 0 {
			return replicas[i]
		}
	}
	return 0
}

func (d *Descriptor) confState() *raftpb.ConfState {
	return &raftpb.ConfState{Voters: slices.Clone(d.Voters), Learners: slices.Clone(d.Learners), AutoLeave: new(false)}
}

// with returns the descriptor after a change of replicas.
func (d Descriptor) with(change *raftpb.ConfChange) Descriptor {
	replica := change.GetNodeId()
	without := func(replicas []uint64) []uint64 {
		return slices.DeleteFunc(slices.Clone(replicas), func(r uint64) bool { return r == replica })
	}
	d.Epoch, d.Voters, d.Learners = d.Epoch+1, without(d.Voters), without(d.Learners)
	if kind := change.GetType(); kind == raftpb.ConfChangeAddNode {
		d.Voters = append(d.Voters, replica)
	} else if kind == raftpb.ConfChangeAddLearnerNode {
		d.Learners = append(d.Learners, replica)
	}
	return d
}

// formatVersion begins every stored record, entry and message of this package.
const formatVersion = 1

// applied is what a replica's rows stand for. It is stored as the shard's note.
type applied struct {
	Descriptor
	Index uint64
	// Revision is the newest schema that a write was made under.
	Revision int64
}

func (a *applied) encode() []byte {
	data := wire.AppendUints(make([]byte, 0, 80), formatVersion, a.Table, a.From, a.To, a.Epoch, a.Index)
	data = binary.AppendVarint(data, a.Revision)
	for _, replicas := range [][]uint64{a.Voters, a.Learners} {
		data = wire.AppendUints(wire.AppendUints(data, len(replicas)), replicas...)
	}
	return data
}

func decodeApplied(data []byte) (a applied, err error) {
	r := wire.NewReader(data)
	r.Require(r.Uvarint() == formatVersion)
	a.Table, a.From, a.To, a.Epoch, a.Index, a.Revision = r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Varint()
	for _, replicas := range []*[]uint64{&a.Voters, &a.Learners} {
		for range r.Count() {
			*replicas = append(*replicas, r.Uvarint())
		}
	}
	return a, readWhole(r, "a replica's note")
}

// vote is Raft's hard state, and the place of the entry before the log's first.
type vote struct{ term, candidate, commit, cutIndex, cutTerm uint64 }

func (v vote) encode() []byte {
	return wire.AppendUints(nil, formatVersion, v.term, v.candidate, v.commit, v.cutIndex, v.cutTerm)
}

func decodeVote(data []byte) (vote, error) {
	r := wire.NewReader(data)
	r.Require(r.Uvarint() == formatVersion)
	v := vote{r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint()}
	return v, readWhole(r, "a replica's vote")
}

func readWhole(r *wire.Reader, what string) error {
	if err := r.End(); err != nil {
		return fault.Corrupt.Errorf("%s is damaged, or is of a newer Pyro: %w", what, err)
	}
	return nil
}
