package region

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// upkeep is the state of a shard's flushes and merges. One of each can run at a time.
type upkeep struct {
	flush, merge job
	// mergeUnsettled says that segments or marks have changed since no merge was due.
	mergeUnsettled bool
	smallSegments  int
	// merges counts those that have begun.
	merges int
	// changed is closed and replaced whenever a job ends.
	changed     chan struct{}
	merging     context.Context
	cancelMerge context.CancelFunc
}

type job struct {
	running bool
	// After a failure the job rests, until a caller who waits for it asks again.
	err      error
	failedAt time.Time
	// metDamage says that err is about one of the inputs.
	metDamage bool
}

func (j *job) ready() bool {
	return !j.running && (j.err == nil || time.Since(j.failedAt) > time.Second)
}

func (s *Shard) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// await gives up the lock until a job ends.
func (s *Shard) await(ctx context.Context) error {
	changed := s.changed
	s.mu.Unlock()
	defer s.mu.Lock()
	select {
	case <-changed:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// memstoreFull also counts the log, so that replaying it stays quick whatever it holds.
func (s *Shard) memstoreFull() bool {
	const commandBytes = 256 // that take as long to replay as any command does
	limits, active, since := &s.node.options, s.active(), s.flushed
	if waiting := len(s.memstores) - 1; waiting > 0 {
		since = s.memstores[waiting-1].upTo
	}
	return active.memory.Rows() >= limits.MemstoreRows ||
		max(active.memory.Memory(), active.logged+commandBytes*int(s.applied-since)) >= limits.memstoreLimit()
}

// flushLags reports whether new rows have nowhere to go until a flush ends.
func (s *Shard) flushLags() bool { return s.memstoreFull() || len(s.memstores) > 2 }

// schedule starts the jobs that are due, and says whether writers must wait for them.
func (s *Shard) schedule() {
	if s.failure != nil {
		s.stalled.Store(false)
		return
	}
	if len(s.memstores) == 1 && s.memstoreFull() {
		s.startMemstore()
	}
	if len(s.memstores) > 1 && s.flush.ready() {
		s.start(context.Background(), &s.flush, s.memstores[:1:1])
	}
	if s.mergeUnsettled {
		var picked []*part
		picked, s.smallSegments = pickMerge(s.segments, s.node.options.mergeLimit())
		if picked != nil && s.merge.ready() && s.merging.Err() == nil {
			s.merges++
			s.start(s.merging, &s.merge, picked)
		}
		s.mergeUnsettled = picked != nil && !s.merge.running
	}
	s.stalled.Store(s.flushLags() || s.smallSegments > mostSmallSegments && s.merge.running)
}

func (s *Shard) start(ctx context.Context, j *job, inputs []*part) {
	r := newRewrite(inputs)
	pinned, _ := s.Pin() // the shard is not withdrawn, since it has no failure
	j.running = true
	s.node.jobs.Go(func() {
		var err error
		if j == &s.merge {
			err = s.node.inMergeTurn(ctx, func() error { return r.run(ctx, s) })
		} else {
			err = r.run(ctx, s)
		}
		pinned.Release()

		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil {
			err = s.install(r)
		}
		if err != nil && ctx.Err() == nil && s.gone.Load() == nil {
			s.node.options.Logger.Error("rewriting rows into a segment failed", "shard", s.id, "error", err)
		}
		// Marks that came meanwhile may cover the damage.
		if i := slices.Index(inputs, r.unreadable); i >= 0 && r.unreadable.marks == r.was[i].Marks {
			r.unreadable.damaged = true
		}
		*j, s.mergeUnsettled = job{err: err, failedAt: time.Now(), metDamage: r.unreadable != nil}, true
		s.schedule()
		s.announce()
	})
}

// retry starts a job again that has failed, as for lack of space.
func (s *Shard) retry() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flush.err != nil || s.merge.err != nil {
		s.schedule()
	}
}

// waitForRoom holds a writer back while flushes or merges lag.
func (s *Shard) waitForRoom(ctx context.Context) error {
	if !s.stalled.Load() {
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.schedule(); s.stalled.Load(); s.schedule() {
		if s.flushLags() && !s.flush.running {
			return s.flush.err
		}
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// startFlush begins to flush the memstore, however full it is, unless one is being flushed.
func (s *Shard) startFlush() {
	if s.failure == nil && len(s.memstores) == 1 && s.applied > s.flushed {
		s.startMemstore()
	}
	s.schedule()
}

// flushAll returns once all rows written so far are in segments.
func (s *Shard) flushAll(ctx context.Context) error {
	s.flush.err = nil
	for target := s.applied; s.flushed < target; {
		if err := cmp.Or(s.failure, s.flush.err); err != nil {
			return err
		}
		s.startFlush()
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	return s.failure
}

// Compact flushes the memstore, and returns once no merge is due.
func (s *Shard) Compact(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.flushAll(ctx); err != nil {
		return err
	}
	s.merge.err = nil
	for s.schedule(); s.merge.running; {
		if err := s.await(ctx); err != nil {
			return err
		}
	}
	return cmp.Or(s.failure, s.merge.err)
}
