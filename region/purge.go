package region

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pyro/pyro/fault"
)

// Purge returns once no segment, and no entry of the shard's own log, has a row that was deleted or replaced before the call.
// It also removes the feed up to its last [PurgeNote]. [Node.PurgeLog] must follow.
func (s *Shard) Purge(ctx context.Context) error {
	if err := s.rewriteMarked(ctx); err != nil {
		return err
	}
	err := s.whileOpen(func() error {
		c := s.node.log.begin()
		c.clear(logKey(keyArrival, s.id), logKey(keyArrival, s.id, s.feed.Purged))
		s.feed.First = max(s.feed.First, s.feed.Purged)
		s.saveFeed(c)
		return s.node.log.commit(c)
	})
	if err != nil {
		return err
	}
	return s.node.awaitRemovals(ctx, []uint64{s.id}, func(name string) bool {
		return s.withSegment(name, func(*part) error { return nil }) == nil
	})
}

func (s *Shard) rewriteMarked(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.flushAll(ctx)
	// A merge that began before the delete would put its rows into a new file.
	for merges := s.merges; err == nil && s.merge.running && s.merges == merges; {
		err = s.await(ctx)
	}
	if err != nil {
		return err
	}
	for _, p := range s.segments {
		if p.marks.Count() > 0 {
			p.doomed, p.damaged = true, false
		}
	}
	if err := s.rewriteDoomed(ctx); err != nil {
		return err
	}
	var problems []error
	for _, p := range s.segments {
		if p.doomed {
			problems = append(problems, fault.Corrupt.Errorf("segment file %s is damaged, and still has deleted rows; repair it, and purge again", p.file.path))
		}
	}
	return errors.Join(problems...)
}

// rewriteDoomed gives up the lock until each doomed segment has been replaced, or has proved too damaged for that.
func (s *Shard) rewriteDoomed(ctx context.Context) error {
	s.merge.err, s.mergeUnsettled = nil, true
	for s.schedule(); slices.ContainsFunc(s.segments, (*part).awaitsRewrite); {
		if err := cmp.Or(s.failure, s.merge.err); err != nil {
			return err
		} else if err := s.await(ctx); err != nil {
			return err
		}
		if s.merge.metDamage && !s.merge.running {
			s.merge = job{} // the other segments need not suffer for it
			s.schedule()
		}
	}
	return s.failure
}

func (p *part) awaitsRewrite() bool { return p.doomed && !p.damaged }

// awaitRemovals waits for the queries that still read the old files of some shards, and removes those that were set aside.
func (n *Node) awaitRemovals(ctx context.Context, shards []uint64, inUse func(name string) bool) error {
	disk := n.disk.FS
	theirs := func(folder string) ([]string, error) {
		names, err := disk.List(folder)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return slices.DeleteFunc(names, func(name string) bool {
			shard, _, ok := parseSegmentName(name)
			return !ok || !slices.Contains(shards, shard)
		}), err
	}
	aside := disk.PathJoin(n.dir, asideFolder)
	names, err := theirs(aside)
	for _, name := range names {
		err = cmp.Or(err, disk.Remove(disk.PathJoin(aside, name)))
	}
	if err == nil && len(names) > 0 {
		err = syncDir(disk, aside)
	}
	if err == nil {
		names, err = theirs(n.segmentDir)
	}
	for _, name := range names {
		for err == nil && n.Has(disk.PathJoin(segmentFolder, name)) && !inUse(name) {
			if err = pause(ctx); n.closed.Load() {
				return ErrClosed
			}
		}
	}
	return cmp.Or(err, syncDir(disk, n.segmentDir))
}

// droppedShards returns the ids of all that the directory has ever dropped.
func (n *Node) droppedShards() (ids []uint64, err error) {
	n.reading.RLock()
	defer n.reading.RUnlock()
	if n.closed.Load() {
		return nil, ErrClosed
	}
	err = n.log.each(logKey(keyCheckpoint), logKey(keyCheckpoint+1), func(id uint64, data []byte) error {
		state, err := decodeCheckpoint(id, data)
		if err == nil && state.Dropped {
			ids = append(ids, id)
		}
		return err
	})
	return ids, err
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(10 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// PurgeLog returns once no file of the log has the bytes of an entry that one of these shards has removed.
// It also waits until nothing is left of any dropped shard, since one of those may have had the same rows.
func (n *Node) PurgeLog(ctx context.Context, shards []*Shard) error {
	ids, err := n.droppedShards()
	if err == nil {
		err = n.awaitRemovals(ctx, ids, func(string) bool { return false })
	}
	if err != nil {
		return err
	}
	for _, s := range shards {
		ids = append(ids, s.id)
	}
	return n.compactLog(ctx, ids)
}

func (n *Node) compactLog(ctx context.Context, shards []uint64) (err error) {
	n.reading.RLock()
	defer n.reading.RUnlock()
	l := n.log
	if n.closed.Load() {
		return ErrClosed
	}
	defer l.catch(&err)
	// Pebble writes over its old logs, and leaves their tails. Each flush retires one, which is now not used again.
	l.fs.afresh.Add(1)
	defer l.fs.afresh.Add(-1)
	old, err := l.fs.List(l.path)
	old = slices.DeleteFunc(old, func(name string) bool { return !strings.HasSuffix(name, ".log") })
	for _, name := range old {
		for err == nil && n.Has(l.fs.PathJoin(logFolder, name)) {
			err = cmp.Or(l.db.Flush(), pause(ctx))
		}
	}
	for _, id := range shards {
		for _, kind := range []byte{keyArrival, keyEntry, keyRecord} {
			if err == nil {
				err = l.db.Compact(ctx, logKey(kind, id), logKey(kind, id+1), false)
			}
		}
	}
	for lingers := func(m *pebble.Metrics) bool { return m.Table.ZombieCount+m.Table.ObsoleteCount > 0 }; err == nil && lingers(l.db.Metrics()); {
		err = pause(ctx)
	}
	return cmp.Or(err, syncDir(l.fs, l.path))
}
