package cluster

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/replica"
	"github.com/pyro/pyro/translator"
)

// hotShard is one whose reads go to its leader, or with Spread to any voter, whichever server takes them.
type hotShard struct {
	consensus.ShardID
	Spread bool `json:",omitzero"`
}

func (m *Member) setHot(shards []hotShard) {
	hot := make(map[consensus.ShardID]bool, len(shards))
	for _, s := range shards {
		hot[s.ShardID] = s.Spread
	}
	m.hot.Store(&hot)
}

func (m *Member) hotShards() (shards []hotShard) {
	for id, spread := range *m.hot.Load() {
		shards = append(shards, hotShard{id, spread})
	}
	return shards
}

// hotFloor is about half of the small requests that a server can take in a second.
func (o *Options) hotFloor() float64 {
	const perCore = 2000
	if o.MaxRate > 0 {
		return float64(o.MaxRate) / 2
	}
	return float64(perCore * runtime.GOMAXPROCS(0))
}

// allSamples returns those of every server, as the controller's polls have brought them.
func (m *Member) allSamples() []replica.Sample {
	samples := slices.Clone(m.meter.samples())
	for _, p := range *m.peers.Load() {
		if theirs := p.samples.Load(); theirs != nil {
			samples = append(samples, *theirs...)
		}
	}
	return samples
}

var remedies = map[replica.Remedy]string{
	replica.Divide: "dividing a hot region", replica.Split: "splitting a hot shard",
	replica.Spread: "spreading a shard's reads over its replicas", replica.Copy: "moving a hot shard",
}

// isWarm reports whether there is any load to think about.
func (c *controller) isWarm() bool {
	total := 0.0
	for _, s := range c.allSamples() {
		total += s.Rate
	}
	return !c.config.NoHotSplits && (total > c.thermostat.Floor || len(c.thermostat.Holds) > 0 || len(*c.hot.Load()) > 0)
}

// temper pins the shards that load has a say in, and begins any splits.
func (c *controller) temper(states []replica.Server, places []place, shards []replica.Shard) {
	loads, name := replica.Loads(shards, c.allSamples()), c.namer()
	for _, d := range c.thermostat.Decide(time.Since(c.started), states, shards, loads) {
		var names []string
		for _, i := range d.Shards {
			names = append(names, name(places[i].ID()))
		}
		c.config.Logger.Info(remedies[d.Remedy], "shards", names, "reason", d.Reason)
		if i := d.Shards[0]; d.Remedy == replica.Split {
			c.jobs.Go(func() { c.report("splitting a hot shard", c.splitAt(c.ctx, places[i].Table, loads[i].Middle)) })
		}
	}
	var hot []hotShard
	for id, hold := range c.thermostat.Holds {
		hot = append(hot, hotShard{consensus.ShardID(id), hold.Spread})
	}
	c.setHot(hot)
}

// splitAt returns once a key is the first of a shard.
func (m *Member) splitAt(ctx context.Context, table, key uint64) error {
	var failures []fanout.Failure
	for {
		sites, err := m.RouteWrite(ctx, table, []translator.Span{{From: key, To: key + 1}}, failures)
		if err != nil || sites[0].Spans[0].From == key {
			return err
		}
		err = m.give(ctx, sites[0].Server, order{Shard: consensus.ShardID{Table: table, From: sites[0].Spans[0].From}, SplitAt: key})
		if err == nil || ctx.Err() != nil {
			return err
		}
		failures = append(failures, fanout.Failure{Server: sites[0].Server, Err: err, At: time.Now()})
	}
}

func (m *Member) tableID(ctx context.Context, name string) (uint64, error) {
	info, err := m.Store.Schema(ctx, name)
	for id, outline := range m.outlines() {
		if err == nil && outline.Name == info.Name {
			return id, nil
		}
	}
	if err == nil {
		err = fault.NotFound.Errorf("table %q was dropped", name)
	}
	return 0, err
}

// Split makes each key the first of one of a table's shards.
func (m *Member) Split(ctx context.Context, table string, keys []uint64) error {
	const mostKeys = 10_000
	if len(keys) > mostKeys {
		return fault.Limit.Errorf("%d keys are given to split at; the limit is %d", len(keys), mostKeys)
	} else if i := slices.IndexFunc(keys, func(key uint64) bool { return !translator.Everywhere.Has(key) }); i >= 0 {
		return fault.Invalid.Errorf("%x is no key; they end at %x", keys[i], translator.Everywhere.To)
	}
	id, err := m.tableID(ctx, table)
	for i := 0; i < len(keys) && err == nil; i++ {
		_, exists := m.shards.get(consensus.ShardID{Table: id, From: keys[i]})
		if err = m.splitAt(ctx, id, keys[i]); err == nil && !exists {
			m.config.Logger.Info("split a shard", "new", m.namer()(consensus.ShardID{Table: id, From: keys[i]}), "reason", "a user asked")
		}
	}
	return err
}

// Move pins a shard's lead to a server, or with no server frees it.
func (m *Member) Move(ctx context.Context, table string, from uint64, server string) error {
	id, err := m.tableID(ctx, table)
	if _, known := m.shards.get(consensus.ShardID{Table: id, From: from}); err == nil && !known {
		err = fault.NotFound.Errorf("there is no shard %s@%x; pyro cluster status --shards lists them", table, from)
	}
	if err != nil {
		return err
	}
	return m.update(ctx, func(state *catalog.State, change catalog.Change) error {
		t, pins := state.Tables[id], map[uint64]uint64{}
		maps.Copy(pins, t.Pins)
		if delete(pins, from); server != "" {
			s, err := m.member(server)
			if pins[from] = s.ID; err != nil {
				return err
			} else if s.Draining {
				return fault.Invalid.Errorf("server %d is being drained, so it leads no shard", s.ID)
			}
		}
		t.Pins = pins
		change.SetTable(t)
		return nil
	})
}
