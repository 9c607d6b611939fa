package consensus

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/region"
)

// A shard's log begins as if cut at this index and term, so that a replica with nothing needs a snapshot.
const startIndex, startTerm = 10, 1

// mostHeldBytes bounds the entries that a replica holds in memory until it has applied them.
const mostHeldBytes = 80 << 20

// log is what Raft reads of a replica's stored entries. The replica's lock guards it.
type log struct {
	shard   *region.Shard
	applied *applied
	vote    vote
	slots   []slot // from vote.cutIndex+1
	// cutBytes is the end of the last slot that was cut.
	cutBytes int64
}

type slot struct {
	term uint64
	end  int64 // the bytes of all entries up to and with this one
	held *raftpb.Entry
}

func loadLog(shard *region.Shard, state *applied, stored []byte) (*log, error) {
	v, err := decodeVote(stored)
	if err != nil {
		return nil, err
	}
	v.commit = max(v.commit, state.Index) // a change of commit alone is not stored
	l := &log{shard: shard, applied: state, vote: v}
	err = shard.EachEntry(v.cutIndex+1, math.MaxUint64, func(index uint64, data []byte) error {
		e, err := decodeStored(index, data)
		if err == nil && index == l.last()+1 {
			l.add(e, false)
		}
		return err
	})
	if err == nil && (l.last() < v.commit || state.Index < v.cutIndex) {
		err = fault.Corrupt.Errorf("the log of shard %v has entries %d to %d, and needs %d to %d", state.ID(), v.cutIndex+1, l.last(), state.Index+1, v.commit)
	}
	return l, err
}

func storedHead(e *raftpb.Entry) []byte {
	return wire.AppendUints(make([]byte, 0, binary.MaxVarintLen64+2), formatVersion, e.GetTerm(), uint64(e.GetType()))
}

func decodeStored(index uint64, data []byte) (*raftpb.Entry, error) {
	r := wire.NewReader(data)
	r.Require(r.Uvarint() == formatVersion)
	e := &raftpb.Entry{Index: &index, Term: new(r.Uvarint()), Type: raftpb.EntryType(r.Int(int(raftpb.EntryConfChange))).Enum(), Data: r.Rest()}
	return e, readWhole(r, "an entry of a shard's log")
}

func (l *log) last() uint64 { return l.vote.cutIndex + uint64(len(l.slots)) }

func (l *log) at(index uint64) *slot { return &l.slots[index-l.vote.cutIndex-1] }

// bytesThrough returns the size of the entries that are kept, up to and with one.
func (l *log) bytesThrough(index uint64) int64 {
	if index <= l.vote.cutIndex {
		return 0
	}
	return l.at(index).end - l.cutBytes
}

// add notes an entry that has been stored, in place of any from its index on.
func (l *log) add(e *raftpb.Entry, hold bool) {
	const overhead = 32
	l.slots = l.slots[:e.GetIndex()-l.vote.cutIndex-1]
	before := l.bytesThrough(l.last())
	s := slot{term: e.GetTerm(), end: l.cutBytes + before + overhead + int64(len(e.GetData()))}
	if hold && s.end-l.cutBytes-l.bytesThrough(l.applied.Index) <= mostHeldBytes {
		s.held = e
	}
	l.slots = append(l.slots, s)
}

// release lets go of the entries from one index to the last that has been applied.
func (l *log) release(from uint64) {
	for index := max(from, l.vote.cutIndex+1); index <= l.applied.Index; index++ {
		l.at(index).held = nil
	}
}

// cut forgets the entries up to and with one.
func (l *log) cut(index uint64) {
	last := *l.at(index)
	l.slots = slices.Clone(l.slots[index-l.vote.cutIndex:])
	l.vote.cutIndex, l.vote.cutTerm, l.cutBytes = index, last.term, last.end
}

// InitialState implements raft.Storage.
func (l *log) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	return &raftpb.HardState{Term: new(l.vote.term), Vote: new(l.vote.candidate), Commit: new(l.vote.commit)}, l.applied.confState(), nil
}

// Entries implements raft.Storage.
func (l *log) Entries(from, to, mostBytes uint64) (entries []*raftpb.Entry, err error) {
	if from <= l.vote.cutIndex {
		return nil, raft.ErrCompacted
	}
	end := from + 1
	for end < to && uint64(l.bytesThrough(end)-l.bytesThrough(from-1)) <= mostBytes {
		end++
	}
	entries = make([]*raftpb.Entry, 0, end-from)
	for index := from; index < end && l.at(index).held != nil; index++ {
		entries = append(entries, l.at(index).held)
	}
	if next := from + uint64(len(entries)); next < end {
		err = l.shard.EachEntry(next, end, func(index uint64, data []byte) error {
			e, err := decodeStored(index, bytes.Clone(data))
			entries = append(entries, e)
			return err
		})
	}
	if err == nil && len(entries) != int(end-from) {
		err = errors.New("entries are missing from a shard's log")
	}
	return entries, err
}

// Term implements raft.Storage.
func (l *log) Term(index uint64) (uint64, error) {
	switch {
	case index < l.vote.cutIndex:
		return 0, raft.ErrCompacted
	case index == l.vote.cutIndex:
		return l.vote.cutTerm, nil
	case index > l.last():
		return 0, raft.ErrUnavailable
	}
	return l.at(index).term, nil
}

// LastIndex implements raft.Storage.
func (l *log) LastIndex() (uint64, error) { return l.last(), nil }

// FirstIndex implements raft.Storage.
func (l *log) FirstIndex() (uint64, error) { return l.vote.cutIndex + 1, nil }

// Snapshot implements raft.Storage. It only describes one; the files are sent apart.
func (l *log) Snapshot() (*raftpb.Snapshot, error) {
	term, err := l.Term(l.applied.Index)
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{ConfState: l.applied.confState(), Index: new(l.applied.Index), Term: &term}}, err
}
