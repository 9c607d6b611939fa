package region

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
)

const (
	feedVersion = 2
	// FeedLife is how long the feed keeps an entry, and how long after a note it takes rows.
	FeedLife = 26 * time.Hour
	// The feed keeps feedBytes, which leaves a gibibyte after the largest replay. It is cut in steps.
	feedBytes, feedStep = 1<<30 + 128<<20, 64 << 20
	// feedWait is short, so that a watch soon finds out if its replica has been cut off.
	feedWait = 2 * time.Second
	// FeedEnd stands for the place that the next entry will have.
	FeedEnd = math.MaxUint64
)

// ErrExpired says that the feed no longer has an entry, or never had it.
var ErrExpired = fault.NotFound.Errorf("the cursor has expired: a watch can be resumed for 24 hours, or until 1 GiB more has been written")

// feed is a table's writes in the order of their arrival, and its watches' notes between them.
// An entry is a command, and its place is the size of all before it, so places are the same on every replica.
type feed struct {
	First, Next uint64
	// Until is the time, in seconds, up to which the shard's own writes go in.
	Until int64
	// Purged is the place of the last PurgeNote.
	Purged uint64
}

func (s *Shard) saveFeed(c changes) {
	c.set(logKey(keyFeed, s.id), binary.AppendVarint(wire.AppendUints(nil, feedVersion, s.feed.First, s.feed.Next, s.feed.Purged), s.feed.Until))
}

func (s *Shard) loadFeed() error {
	data, err := s.node.log.get(logKey(keyFeed, s.id))
	if data == nil {
		return err
	}
	r := wire.NewReader(data)
	version := r.Uvarint()
	if version > feedVersion {
		return fmt.Errorf("the feed of shard %d in %s has version %d, and this Pyro reads up to %d: use a newer one", s.id, s.node.log.path, version, feedVersion)
	}
	r.Require(version > 0)
	s.feed = feed{First: r.Uvarint(), Next: r.Uvarint()}
	// Version 1 may lack Purged, and then has just one number more.
	if _, size := binary.Uvarint(data[len(data)-r.Len():]); version > 1 || size < r.Len() {
		s.feed.Purged = r.Uvarint()
	}
	if s.feed.Until = r.Varint(); r.End() != nil {
		return fault.Corrupt.Errorf("the record of the feed of shard %d in %s is damaged", s.id, s.node.log.path)
	}
	return nil
}

// PurgeNote tells watches to forget the ids that the table no longer has.
var PurgeNote = []byte{0}

// Note puts some bytes into the feed, which then takes the shard's writes for [FeedLife]. Unless they are none or
// PurgeNote, they begin with three varints, of which the last is the place that they describe.
func (s *Shard) Note(note []byte) error {
	if err := s.node.CheckSpace(len(note)); err != nil && len(note) > len(PurgeNote) {
		return err
	}
	return s.submit(&command{op: opNote, note: note}).err
}

// IsWatched reports whether the feed takes the shard's writes.
func (s *Shard) IsWatched() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.feed.Until > time.Now().Unix()
}

// AppendNote appends the command of [Shard.Note], for replicas to follow.
func AppendNote(dst, note []byte, key query.RetryKey) []byte {
	dst, _ = (&command{op: opNote, key: key, note: note, stamp: time.Now().Unix()}).appendTo(dst) // only a shape can fail to encode
	return dst
}

// AppendArrival appends the command that puts rows into the feed alone, for replicas to follow.
func AppendArrival(dst []byte, rows *scan.Batch, replace bool, key query.RetryKey) []byte {
	if replace {
		rows = exec.NewKeys(rows).Batch
	}
	dst, _ = (&command{op: opArrival, key: key, rows: rows, stamp: time.Now().Unix()}).appendTo(dst)
	return dst
}

// addToFeed is called for every command that has been applied.
func (s *Shard) addToFeed(c changes, r *request) {
	switch {
	case r.op == opNote && bytes.Equal(r.note, PurgeNote):
		s.feed.Purged = s.feed.Next
	case r.op == opNote:
		s.feed.Until = r.stamp + int64(FeedLife.Seconds())
		head := wire.NewReader(r.note)
		if _, _, place := head.Uvarint(), head.Uvarint(), head.Uvarint(); len(r.note) > 0 && place <= s.feed.Purged && s.feed.Purged > 0 {
			return // it may name an id that has been erased; its watch will soon write another
		}
	case r.op != opArrival && (!r.fed || r.stamp >= s.feed.Until || r.rows.Len() == 0):
		return
	}
	entry := r.entry
	if entry == nil {
		entry, _ = r.encode()
	}
	c.set(logKey(keyArrival, s.id, s.feed.Next), entry)
	s.feed.Next += uint64(len(entry))
	if s.feed.Next-s.feed.First > feedBytes+feedStep {
		s.cutFeed(c, 0)
	}
	s.saveFeed(c)
	s.wakeFeed()
}

func (s *Shard) wakeFeed() {
	if s.feedGrown != nil {
		close(s.feedGrown)
		s.feedGrown = nil
	}
}

var errEnough = errors.New("no more entries are wanted")

// cutFeed removes the entries that are beyond the size, or from before a time, and reports whether there were any.
func (s *Shard) cutFeed(c changes, before int64) bool {
	first := s.feed.First
	from := max(first, s.feed.Next-min(s.feed.Next, feedBytes))
	// After a failure the entries stay for the next time.
	_ = s.node.log.each(logKey(keyArrival, s.id, from), logKey(keyArrival, s.id+1), func(place uint64, entry []byte) error {
		if head, _, err := decodeHead(entry); err != nil || head.stamp >= before {
			first = place
			return errEnough
		}
		first = place + uint64(len(entry))
		return nil
	})
	if first == s.feed.First {
		return false
	}
	c.clear(logKey(keyArrival, s.id), logKey(keyArrival, s.id, first))
	s.feed.First = first
	return true
}

// expireFeed removes the entries that are older than FeedLife.
func (s *Shard) expireFeed(now time.Time) error {
	return s.whileOpen(func() error {
		c := s.node.log.begin()
		if s.feed.First == s.feed.Next || !s.cutFeed(c, now.Add(-FeedLife).Unix()) {
			return nil
		}
		s.saveFeed(c)
		return s.node.log.write(c, pebble.NoSync)
	})
}

// sendFeed writes each entry after its size.
func (s *Shard) sendFeed(w io.Writer, state feed) (err error) {
	var out []byte
	for from := state.First; from < state.Next && err == nil; out = out[:0] {
		if from, err = s.eachArrival(from, state.Next, func(entry []byte) { out = wire.AppendBytes(out, entry) }); err == nil {
			_, err = w.Write(out)
		}
	}
	return err
}

// receiveFeed stores what sendFeed wrote. A checkpoint must follow.
func (s *Shard) receiveFeed(r *bufio.Reader, state feed) error {
	if state == (feed{}) {
		return nil
	} else if err := s.node.CheckSpace(int(state.Next - state.First)); err != nil {
		return err
	}
	c := s.node.log.begin()
	for place := state.First; place < state.Next; {
		size, err := binary.ReadUvarint(r)
		if err != nil || size == 0 || size > state.Next-place {
			return errors.Join(err, errors.New("the copy of a shard's feed is cut short"))
		}
		entry := make([]byte, size)
		if _, err := io.ReadFull(r, entry); err != nil {
			return err
		}
		if c.set(logKey(keyArrival, s.id, place), entry); c.batch.Len() > 1<<20 {
			if err := s.node.log.write(c, pebble.NoSync); err != nil {
				return err
			}
			c = s.node.log.begin()
		}
		place += size
	}
	s.feed = state
	s.saveFeed(c)
	return s.node.log.write(c, pebble.NoSync)
}
