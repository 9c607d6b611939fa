package region

import (
	"encoding/binary"

	"github.com/cockroachdb/pebble/v2"
)

// Records is what a replica keeps beside its rows and its log's entries. A shard that is no replica has neither.
type Records struct {
	// Note says how far the rows have come, and changes together with them.
	Note []byte
	// Vote is the state of the replicated log, and changes together with its entries.
	Vote []byte
}

// Records returns the shard's records.
func (s *Shard) Records() (r Records, err error) {
	if r.Note, err = s.node.log.get(logKey(keyNote, s.id)); err == nil {
		r.Vote, err = s.node.log.get(logKey(keyVote, s.id))
	}
	return r, err
}

func (s *Shard) addRecords(c changes, r Records) {
	c.set(logKey(keyNote, s.id), r.Note)
	c.set(logKey(keyVote, s.id), r.Vote)
}

// Become makes the shard a replica. If it takes the place of another, that one is dropped in the same commit.
func (s *Shard) Become(r Records, old *Shard) error {
	if old != nil {
		return old.dropWith(func(c changes) { s.addRecords(c, r) })
	}
	c := s.node.log.begin()
	s.addRecords(c, r)
	return s.node.log.commit(c)
}

// Retire drops the shard, and notes that this server's replicas of it are gone for good, up to a number.
func (s *Shard) Retire(table, from, replica uint64) error {
	return s.dropWith(func(c changes) { c.set(logKey(keyRetired, table, from), binary.AppendUvarint(nil, replica)) })
}

// Retired returns the number that [Shard.Retire] last noted, or 0.
func (n *Node) Retired(table, from uint64) (uint64, error) {
	data, err := n.log.get(logKey(keyRetired, table, from))
	replica, _ := binary.Uvarint(data)
	return replica, err
}

// SetPromise stores the vote of a replica that has no shard here yet.
func (n *Node) SetPromise(table, from uint64, promise []byte) error {
	c := n.log.begin()
	c.set(logKey(keyPromise, table, from), promise)
	return n.log.commit(c)
}

// Promise returns what [Node.SetPromise] last stored, or nil.
func (n *Node) Promise(table, from uint64) ([]byte, error) {
	return n.log.get(logKey(keyPromise, table, from))
}

// Sync makes all that shards have followed durable.
func (n *Node) Sync() error {
	c := n.log.begin()
	_ = c.batch.LogData([]byte{0}, nil) // an empty batch would not be synced
	return n.log.commit(c)
}

// LogChange is a change to a replica's copy of the replicated log. Its methods take effect in order.
type LogChange struct {
	shard *Shard
	changes
}

// ChangeLog begins a change, which must be committed.
func (s *Shard) ChangeLog() LogChange { return LogChange{s, s.node.log.begin()} }

// Set writes an entry that is given in two parts.
func (c LogChange) Set(index uint64, head, body []byte) {
	key := logKey(keyRecord, c.shard.id, index)
	op := c.batch.SetDeferred(len(key), len(head)+len(body))
	copy(op.Key, key)
	copy(op.Value[copy(op.Value, head):], body)
	_ = op.Finish() // only an indexed batch can fail
}

// Clear removes the entries from one index up to another.
func (c LogChange) Clear(from, to uint64) {
	c.clear(logKey(keyRecord, c.shard.id, from), logKey(keyRecord, c.shard.id, to))
}

// Commit makes the change, and replaces the shard's Vote.
func (c LogChange) Commit(vote []byte, sync bool) error {
	c.set(logKey(keyVote, c.shard.id), vote)
	return c.shard.node.log.write(c.changes, &pebble.WriteOptions{Sync: sync})
}

// EachEntry visits the replicated log from one index up to another. An entry is valid during the call.
func (s *Shard) EachEntry(from, to uint64, visit func(index uint64, entry []byte) error) error {
	return s.node.log.each(logKey(keyRecord, s.id, from), logKey(keyRecord, s.id, to), visit)
}
