package region

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/internal/cache"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
)

const (
	// latestLag is how far before its making an index still answers, for queries that were under way.
	latestLag = 100 * time.Millisecond
	// latestIdleSeconds is how long writes keep up an index that nobody asks.
	latestIdleSeconds = 600
	// latestRest is the pause after an index has failed.
	latestRest = time.Minute
	// latestShare divides the memory budget into the room of all shards' indexes when they are new.
	latestShare = 5
)

// Latest returns parts that hold each id's newest row of v in a half-open time range, or only that of
// id if it is not empty. They may hold older rows too, and are for filters with the same range and id.
// The caller must call release when it has done with them.
func (s *Shard) Latest(ctx context.Context, v *Version, from, to int64, id string, stats *query.Stats) (parts []exec.Part, release func(), err error) {
	switch now := time.Now(); {
	case id != "":
	case v.latest != nil && v.latest.Reaches(to):
		s.latest.noteQuery(now)
		return v.latest.Parts(to), func() {}, nil
	case v.latest == nil && v.endsBy(to, now) && s.latest.noteQuery(now):
		// The first query builds nothing, since a command asks no second one.
		s.mu.Lock()
		if s.latest.index == nil {
			s.buildLatest(s.current.Load())
		}
		s.mu.Unlock()
	}
	parts, err = latest.Search(ctx, v.Parts, from, to, id, *s.dropped.Load(), stats)
	return parts, func() {}, err
}

// HasLatest reports whether an index has each id's newest row before a time, or will once it has been asked.
func (v *Version) HasLatest(to int64) bool {
	return v.latest != nil && v.latest.Reaches(to) || v.endsBy(to, time.Now())
}

// endsBy reports whether a time is the present, or as good as it.
func (v *Version) endsBy(to int64, now time.Time) bool {
	return to > now.Add(-latestLag).UnixMicro() ||
		!slices.ContainsFunc(v.Parts, func(p exec.Part) bool { return p.Source.Summary().Last >= to })
}

// latestState is a shard's index of newest rows. Writes keep it up to date, and each version has a
// snapshot of it. All but the atomics is guarded by the shard's lock.
type latestState struct {
	asked    atomic.Int64 // in seconds
	reserved atomic.Int64
	cache    *cache.Cache

	index *latest.Index
	// While an index is built, backlog gathers the commands that it will have missed.
	building     bool
	backlog      []*command
	backlogBytes int
	room         int
	failedAt     time.Time
}

// noteQuery reports whether there was another lately.
func (l *latestState) noteQuery(now time.Time) bool {
	last := l.asked.Load()
	if last != now.Unix() {
		l.asked.Store(now.Unix())
	}
	return now.Unix()-last < latestIdleSeconds
}

// follow takes note of a command that was applied.
func (l *latestState) follow(c *command) {
	if l.index != nil {
		c.tell(l.index)
	}
	if !l.building || l.backlogBytes > l.room {
		return
	}
	// The caller gets its rows and its filter back.
	kept := &command{op: c.op}
	if c.op == opDelete {
		kept.filter, l.backlogBytes = new(*c.filter), l.backlogBytes+c.size
	} else {
		kept.rows, l.backlogBytes = &scan.Batch{IDs: slices.Clone(c.rows.IDs)}, l.backlogBytes+c.rows.Size()
		kept.rows.Append(&c.rows.Batch)
	}
	l.backlog = append(l.backlog, kept)
}

func (c *command) tell(index *latest.Index) {
	switch c.op {
	case opDelete:
		index.Delete(c.filter)
	case opPut:
		index.Put(c.rows)
	default:
		index.Append(c.rows)
	}
}

// replace sets the index, which may be nil, and brings its part of the budget up to date.
func (l *latestState) replace(index *latest.Index) {
	bytes := int64(l.backlogBytes)
	if l.index = index; index != nil {
		if bytes += int64(index.Memory()); l.building {
			bytes += int64(index.Memory() / 2)
		}
	}
	if change := bytes - l.reserved.Swap(bytes); change != 0 {
		l.cache.Reserve(change)
	}
}

// snapshotLatest returns the index's snapshot for the version that is being published, or nil.
func (s *Shard) snapshotLatest(parts []exec.Part) *latest.Snapshot {
	l := &s.latest
	defer func() { l.replace(l.index) }()
	if l.index == nil {
		return nil
	}
	snapshot, err := l.index.Snapshot(parts)
	switch {
	case err != nil:
		s.abandonLatest(err)
	case !l.index.Overgrown():
	case time.Now().Unix()-l.asked.Load() >= latestIdleSeconds:
		l.index = nil
		return nil
	default:
		s.buildLatest(s.current.Load())
	}
	return snapshot
}

// abandonLatest leaves queries to search the parts, where they meet any damage themselves.
func (s *Shard) abandonLatest(reason error) {
	s.latest.index = nil
	if !errors.Is(reason, latest.ErrStale) && s.merging.Err() == nil {
		s.latest.failedAt = time.Now()
		s.node.options.Logger.Warn("latest is answered without its index, and more slowly", "shard", s.id, "reason", reason)
	}
}

// forgetLatest discards the index and any that is being built, since a dropped column may have settled their ties.
func (s *Shard) forgetLatest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest.discard() && s.failure == nil {
		s.publish(false)
	}
}

// discard reports whether there was an index.
func (l *latestState) discard() bool {
	if l.building {
		l.backlogBytes = max(l.backlogBytes, l.room+1)
	}
	had := l.index != nil
	l.index = nil
	return had
}

// buildLatest starts to build an index: from the one there is, or else from the current version.
func (s *Shard) buildLatest(current *Version) {
	l := &s.latest
	if l.building || s.failure != nil || time.Since(l.failedAt) < latestRest {
		return
	}
	current.files.pin() // the shard's own pin holds while it has no failure
	basis := latest.BasisOf(current.Parts)
	if l.index != nil {
		basis = l.index.Basis()
	}
	l.building, l.cache, l.room = true, s.node.disk.Cache, int(s.node.options.Memory/latestShare)
	options := latest.Options{Floor: time.Now().Add(-latestLag).UnixMicro(), Room: l.room, Dropped: *s.dropped.Load()}
	s.node.jobs.Go(func() {
		for _, other := range s.node.Shards() {
			if other != s {
				options.Room -= int(other.latest.reserved.Load())
			}
		}
		index, err := basis.Build(s.merging, options)
		current.Release()
		s.installLatest(index, err)
	})
}

func (s *Shard) installLatest(index *latest.Index, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.announce()
	l := &s.latest
	backlog, complete := l.backlog, l.backlogBytes <= l.room
	l.building, l.backlog, l.backlogBytes = false, nil, 0
	switch {
	case s.failure != nil:
		l.replace(nil)
		return
	case err != nil:
		s.abandonLatest(err)
	case complete:
		for _, c := range backlog {
			c.tell(index)
		}
		l.index = index
	}
	s.publish(false)
}
