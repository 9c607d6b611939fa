package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/replica"
)

// Damaged has the replica with these rows rebuilt, as soon as the shard can spare it.
func (m *Member) Damaged(shard *region.Shard, cause error) {
	if id, found := m.host.Holding(shard); found {
		m.jobs.Go(func() { m.giveUp(id, cause) })
	}
}

// giveUp waits until all other replicas are well, since one with a damaged file still has the rest, and a vote.
func (m *Member) giveUp(id consensus.ShardID, cause error) {
	first, _ := m.shards.get(id)
	// Should two find damage at once, they come at different times.
	for self := first.ReplicaOn(m.self.Server); pause(m.ctx, nil, time.Duration(max(0, slices.Index(first.Voters, self)))*time.Second); {
		p, _ := m.shards.get(id)
		if self == 0 || p.ReplicaOn(m.self.Server) != self {
			return
		}
		if len(p.Voters) >= replica.Copies && len(p.broken) == 0 && !slices.ContainsFunc(servers(p.Voters), func(server uint64) bool { return !m.isUp(server) }) {
			m.host.GiveUp(id, cause)
			return
		} else if !pause(m.ctx, nil, time.Second) {
			return
		}
	}
}

type comparison struct {
	Shard    consensus.ShardID
	Proposal uint64
	Columns  []scan.Column
	// Differs tells the replica that the others agree against it.
	Differs bool
	Gently  bool
}

const digestMethod peer.Method[comparison, uint64] = "Digest"

// gentlePace gives a task a twentieth of a core.
type gentlePace struct{ ctx context.Context }

func (p gentlePace) Pace(worked time.Duration) error {
	pause(p.ctx, nil, min(worked, 50*time.Millisecond)*time.Duration(20*runtime.GOMAXPROCS(0)))
	return p.ctx.Err()
}

func (m *Member) digest(ctx context.Context, _ uint64, c comparison) (uint64, error) {
	if c.Differs {
		m.jobs.Go(func() { m.giveUp(c.Shard, fault.Corrupt.Errorf("its rows differ from those of the other replicas")) })
		return 0, nil
	} else if c.Gently {
		ctx = exec.WithPacer(ctx, gentlePace{ctx})
	}
	return m.host.Digest(ctx, c.Shard, c.Proposal, c.Columns)
}

// compare fails if the replicas of a shard that this server leads have different rows. One that the others outvote is rebuilt.
func (m *Member) compare(ctx context.Context, p place, gently bool) (err error) {
	c := comparison{Shard: p.ID(), Gently: gently}
	if c.Proposal, err = m.host.Witness(ctx, c.Shard); err != nil {
		return err
	}
	// Each replica drops and widens columns in its own time, so they are read as the table has them now.
	if err := m.Refresh(ctx); err != nil {
		return err
	}
	outline, voters := m.outlines()[p.Table], servers(p.Voters)
	c.Columns = outline.Columns
	digests := make([]uint64, len(voters))
	var all errgroup.Group
	for i, server := range voters {
		all.Go(func() (err error) {
			digests[i], err = m.ask(ctx, server, digestMethod, m.digest, c)
			return err
		})
	}
	if err := all.Wait(); err != nil || slices.Min(digests) == slices.Max(digests) {
		return err
	} else if err := m.Refresh(ctx); err != nil || m.outlines()[p.Table].Revision != outline.Revision {
		return err
	}
	err = fault.Corrupt.Errorf("the replicas of shard %s on the servers %v have different rows", m.namer()(c.Shard), voters)
	for i, digest := range digests {
		if others := slices.Delete(slices.Clone(digests), i, i+1); len(others) > 1 && slices.Min(others) == slices.Max(others) && others[0] != digest {
			_, told := m.ask(ctx, voters[i], digestMethod, m.digest, comparison{Shard: c.Shard, Differs: true})
			err = errors.Join(fmt.Errorf("%w; that on server %d is to be rebuilt", err, voters[i]), told)
		}
	}
	return err
}

// compareLed compares the shards that this server leads, of one table or with 0 of all. A shard that cannot be compared gives
// fault.Unavailable, unless the work is done gently, which will come round again.
func (m *Member) compareLed(ctx context.Context, table uint64, gently bool) error {
	var problems []error
	for _, p := range m.shards.all(m.isDropped) {
		if consensus.ServerOf(p.leader) == m.self.Server && (table == 0 || p.Table == table) {
			if err := m.compare(ctx, p, gently); errors.Is(err, fault.Corrupt) {
				problems = append(problems, err)
			} else if err != nil && !gently {
				problems = append(problems, fault.Unavailable.Errorf("the replicas of shard %s were not compared: %v", m.namer()(p.ID()), err))
			}
		}
	}
	return errors.Join(append(problems, ctx.Err())...)
}

// Check implements coord.Cluster. It tries again while shards elect, split or move.
func (m *Member) Check(ctx context.Context, table uint64) error {
	const patience = 15 * time.Second
	for start := time.Now(); ; {
		unready := m.whyUnchecked(table)
		err := m.everywhere(ctx, upkeep{Table: table, Check: true})
		if errors.Is(err, fault.Corrupt) || err != nil && !errors.Is(err, fault.Unavailable) {
			return err
		}
		// A server that went down meanwhile was passed over.
		if err = cmp.Or(m.whyUnchecked(table), unready, err); !errors.Is(err, fault.Unavailable) {
			return err
		} else if time.Since(start) > patience || !pause(ctx, nil, 200*time.Millisecond) {
			return cmp.Or(ctx.Err(), fault.Aborted.Errorf("the check is incomplete: %v", err))
		}
	}
}

// whyUnchecked says why a shard of a table would not have all its replicas checked.
func (m *Member) whyUnchecked(table uint64) error {
	for _, p := range m.shards.all(m.isDropped) {
		if p.Table != table {
			continue
		}
		for _, server := range servers(p.Voters) {
			if !m.isUp(server) {
				return fault.Aborted.Errorf("the check is incomplete: server %d is down, so the replicas of shard %s were not compared", server, m.namer()(p.ID()))
			}
		}
		if p.leader == 0 {
			return fault.Unavailable.Errorf("shard %s has no leader", m.namer()(p.ID()))
		}
	}
	return nil
}

// scrub begins at a random time, so that a server that restarts daily still gets to it.
func (m *Member) scrub() {
	for wait := rand.N(m.config.ScrubEvery); pause(m.ctx, nil, wait); wait = m.config.ScrubEvery {
		if err := m.compareLed(m.ctx, 0, true); err != nil && m.ctx.Err() == nil {
			m.config.Logger.Error("replicas differ", "error", err)
		}
	}
}

// Purge implements coord.Cluster.
func (m *Member) Purge(ctx context.Context, table uint64) error {
	const patience = 30 * time.Second
	// A replica that is copied or split off during one round is met by the next.
	for rounds, start := 0, time.Now(); rounds < 2; {
		for _, server := range m.members() {
			if !m.isUp(server.ID) {
				return fault.Aborted.Errorf("the rows are deleted, but %s is down and may still have their bytes; purge again once it is back or removed", server.Address)
			}
		}
		if err := m.everywhere(ctx, upkeep{Table: table, Purge: true}); err == nil {
			rounds, start = rounds+1, time.Now()
		} else if !errors.Is(err, fault.Unavailable) || time.Since(start) > patience || !pause(ctx, nil, 200*time.Millisecond) {
			return err
		}
	}
	return nil
}

// purgeHere must come after the replicas of dropped tables have gone, as one of those tables may have had the same rows.
func (m *Member) purgeHere(ctx context.Context, table uint64) error {
	if err := m.Refresh(ctx); err != nil {
		return err
	}
	lingers := func(*region.Shard) error { return fault.Unavailable.Errorf("a dropped table is still being removed") }
	for id, t := range m.catalog.State().Tables {
		if t.Dropped {
			if err := m.host.EachShard(id, lingers); err != nil {
				return err
			}
		}
	}
	return m.host.Purge(ctx, table)
}
