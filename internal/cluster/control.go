package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/replica"
)

// members returns the servers that have not been removed, in order.
func (m *Member) members() []catalog.Server {
	members := slices.SortedFunc(maps.Values(m.catalog.State().Servers), func(a, b catalog.Server) int { return cmp.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(members, func(s catalog.Server) bool { return s.Removed })
}

func (m *Member) stateOf(s catalog.Server) replica.State {
	p := m.peer(s.ID)
	switch up := m.isUp(s.ID); {
	case s.Removed || m.isDownFor(s.ID, m.config.LostAfter) || s.Draining && m.isDownFor(s.ID, pollPatience):
		return replica.Lost
	case !up || p != nil && p.leaving.Load() || p == nil && m.leaving.Load():
		return replica.Down
	case s.Draining:
		return replica.Draining
	}
	return replica.Up
}

func (m *Member) serverStates() (states []replica.Server) {
	for _, s := range m.members() {
		states = append(states, replica.Server{ID: s.ID, Zone: s.Zone, State: m.stateOf(s)})
	}
	return states
}

func (m *Member) shardStates(places []place) []replica.Shard {
	shards, tables := make([]replica.Shard, len(places)), m.catalog.State().Tables
	for i, p := range places {
		shards[i] = replica.Shard{Table: p.Table, From: p.From, Voters: servers(p.Voters), Learners: servers(p.Learners), Pin: tables[p.Table].Pins[p.From]}
		if leader := consensus.ServerOf(p.leader); m.isUp(leader) && slices.Contains(p.Voters, p.leader) {
			shards[i].Leader = leader
		}
		for _, broken := range p.broken {
			if server := consensus.ServerOf(broken); p.ReplicaOn(server) == broken {
				shards[i].Broken = append(shards[i].Broken, server)
			}
		}
	}
	return shards
}

// layout is the cluster as package replica sees it.
func (m *Member) layout() ([]replica.Server, []replica.Shard) {
	return m.serverStates(), m.shardStates(m.shards.all(m.isDropped))
}

// layoutVersion rises with each change of the shard map or the catalog.
func (m *Member) layoutVersion() uint64 {
	return m.shards.currentVersion() + uint64(m.catalog.State().Revision)
}

// controls reports whether this server is the one that moves replicas: the first that is up.
// For a moment two may think so. That wastes work at worst, since each move goes through the shard's log.
func (m *Member) controls(states []replica.Server) bool {
	// To a server that has just started, all others are down.
	first := slices.IndexFunc(states, func(s replica.Server) bool { return !m.isDownFor(s.ID, pollPatience) })
	return first >= 0 && states[first].ID == m.self.Server && !m.leaving.Load()
}

// controller is the moves in progress.
type controller struct {
	*Member
	running map[consensus.ShardID]replica.Action
	resting map[consensus.ShardID]time.Time
	ended   chan moveEnd

	started    time.Time
	thermostat replica.Thermostat
	// evenedAt is when a replica was last copied only to even things out.
	evenedAt time.Time
}

type moveEnd struct {
	shard  consensus.ShardID
	failed bool
}

// control plans whenever anything has changed.
func (m *Member) control() {
	const interval, rest = 200 * time.Millisecond, 500 * time.Millisecond
	c := controller{
		Member: m, running: map[consensus.ShardID]replica.Action{}, resting: map[consensus.ShardID]time.Time{}, ended: make(chan moveEnd),
		started: time.Now(), thermostat: replica.Thermostat{Floor: m.config.hotFloor()},
	}
	var planned []replica.Server
	var version uint64
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for unfinished := false; ; {
		select {
		case end := <-c.ended:
			if delete(c.running, end.shard); end.failed {
				c.resting[end.shard] = time.Now().Add(rest)
			}
			if len(c.running) > 0 && m.layoutVersion() < version+mostCopies {
				continue
			}
		case <-ticker.C:
		case <-m.ctx.Done():
			return
		}
		states, current := m.serverStates(), m.layoutVersion()
		if m.controlling.Store(m.controls(states)); m.controlling.Load() && (unfinished || c.isWarm() || current != version || !slices.Equal(states, planned)) {
			planned, version, unfinished = states, current, c.plan(states)
		}
	}
}

// At most so many replicas are copied at a time in the whole cluster, and so many moves made in all.
const mostCopies, mostMoves = 4, 32

// plan starts as many moves as may run, and reports whether there are any.
func (c *controller) plan(states []replica.Server) bool {
	places := c.shards.all(c.isDropped)
	shards := c.shardStates(places)
	if !c.config.NoHotSplits {
		c.temper(states, places, shards)
	}
	moves, name, copies := replica.Plan(states, shards), c.namer(), 0
	maps.DeleteFunc(c.resting, func(_ consensus.ShardID, until time.Time) bool { return time.Now().After(until) })
	for _, action := range c.running {
		if action == replica.Add {
			copies++
		}
	}
	for _, move := range moves {
		p := places[move.Shard]
		_, running := c.running[p.ID()]
		if running || !c.resting[p.ID()].IsZero() || len(c.running) == mostMoves || move.Action == replica.Add && copies == mostCopies {
			continue
		}
		if move.Optional && !c.mayEvenOut(move.Action, p.Table) {
			continue
		}
		if c.running[p.ID()] = move.Action; move.Action == replica.Add {
			copies++
		}
		c.jobs.Go(func() {
			err := c.give(c.ctx, shards[move.Shard].Leader, order{Shard: p.ID(), Epoch: p.Epoch, Action: move.Action, Server: move.Server})
			if c.report("moving a replica", err) {
				c.config.Logger.Info(moved[move.Action], "shard", name(p.ID()), "server", move.Server, "reason", move.Reason)
			}
			select {
			case c.ended <- moveEnd{p.ID(), err != nil}:
			case <-c.ctx.Done():
			}
		})
	}
	return len(moves) > 0
}

// mayEvenOut lets a table's layout be mended only slowly while it has hot shards, and not at all just after a hot region has split.
func (c *controller) mayEvenOut(action replica.Action, table uint64) bool {
	const slowly = 5 * time.Second
	held := slices.ContainsFunc(c.hotShards(), func(s hotShard) bool { return s.Table == table })
	switch {
	case c.thermostat.IsSettling(time.Since(c.started)):
		return false
	case action != replica.Add || !held:
		return true
	case time.Since(c.evenedAt) < slowly:
		return false
	}
	c.evenedAt = time.Now()
	return true
}

var moved = map[replica.Action]string{replica.Add: "added a replica", replica.Remove: "removed a replica", replica.Lead: "passed a shard's lead"}

type order struct {
	Shard  consensus.ShardID
	Epoch  uint64
	Action replica.Action
	Server uint64
	// SplitAt, if set, is asked for in place of the action.
	SplitAt uint64
}

const moveMethod peer.Method[order, []consensus.Status] = "Move"

// give has a shard's leader carry out an order, and notes what that changed.
func (m *Member) give(ctx context.Context, leader uint64, o order) error {
	statuses, err := m.ask(ctx, leader, moveMethod, m.move, o)
	for _, s := range statuses {
		m.shards.merge(&s, false)
	}
	return err
}

// move is done by a shard's leader. It returns what has changed, so that the next plan does not ask for the same.
func (m *Member) move(ctx context.Context, _ uint64, o order) (_ []consensus.Status, err error) {
	before := m.host.Version()
	switch {
	case o.SplitAt != 0:
		err = m.host.Split(ctx, o.Shard, o.SplitAt)
	case o.Action == replica.Add:
		err = m.call(ctx, o.Server, func(ctx context.Context, _ *neighbour) error { return m.host.Add(ctx, o.Shard, o.Server) })
	case o.Action == replica.Remove:
		err = m.host.Remove(ctx, o.Shard, o.Epoch, o.Server)
	case o.Action == replica.Lead:
		err = m.host.Lead(ctx, o.Shard, o.Server)
	}
	return m.host.Statuses(before), err
}
