package cluster

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/consensus"
)

// tendReplicas makes this server's replicas of new tables, and removes those that are no longer wanted.
func (m *Member) tendReplicas() {
	const rest = 10 * time.Second
	founded := map[uint64]bool{}
	for {
		changed, start := m.changed.wait(), time.Now()
		for id, t := range m.catalog.State().Tables {
			if !t.Dropped && !founded[id] {
				err := m.host.Found(consensus.First(id, t.First))
				founded[id] = m.report("making a new table's replica", err)
			}
		}
		for _, s := range m.host.Statuses(0) {
			newest, _ := m.shards.get(s.ID())
			if m.isDropped(s.Table) {
				m.report("removing a dropped table's replica", m.host.Discard(s.ID(), math.MaxUint64))
			} else if newest.hasLeft(&s) {
				m.report("removing a replica", m.host.Discard(s.ID(), s.Replica))
			}
		}
		// However many changes there are, this takes a small share of a core.
		if !pause(m.ctx, nil, min(10*time.Since(start), 4*gather)) || !pause(m.ctx, changed, rest) {
			return
		}
	}
}

// report logs a failure, unless it is one that a later attempt is expected to get past. It reports whether there was none.
func (m *Member) report(doing string, err error) bool {
	if err != nil && m.ctx.Err() == nil && !errors.Is(err, fault.Unavailable) && !errors.Is(err, context.DeadlineExceeded) {
		m.config.Logger.Warn(doing+" failed", "error", err)
	}
	return err == nil
}

// tendSplits halves the shards that this server leads, once they are too large.
func (m *Member) tendSplits() {
	const interval = 200 * time.Millisecond
	limit := m.catalog.State().Settings.ShardBytes
	// large has the shards to look at again, and stuck the sizes at which some could not be halved.
	large, stuck := map[consensus.ShardID]bool{}, map[consensus.ShardID]int64{}
	for busy := false; busy || pause(m.ctx, nil, interval); {
		for _, id := range m.host.Written() {
			large[id] = true
		}
		busy = false
		for id := range large {
			pinned, leading, err := m.host.Peek(id)
			if err != nil {
				delete(large, id)
				continue
			}
			var at uint64
			if _, size := pinned.Version.Size(); size <= max(limit, stuck[id]/4*5) {
				delete(large, id)
			} else if leading {
				if at, err = pinned.Version.Middle(m.ctx); at == 0 {
					stuck[id] = size
				}
			}
			if pinned.Version.Release(); m.report("sampling a shard's keys", err) && at != 0 {
				delete(stuck, id)
				busy = m.split(id, at) || busy
			}
		}
	}
}

func (m *Member) split(id consensus.ShardID, at uint64) bool {
	name := m.namer()
	done := m.report("splitting a shard", m.host.Split(m.ctx, id, at))
	if done {
		m.config.Logger.Info("split a shard", "shard", name(id), "new", name(consensus.ShardID{Table: id.Table, From: at}), "reason", "it is too large")
	}
	return done
}

func (m *Member) expire() { m.Store.Expire(m.ctx, m.config.Logger, m.controlling.Load) }
