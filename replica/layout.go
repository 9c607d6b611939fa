package replica

import (
	"cmp"
	"slices"
)

// home is the servers that a shard is to have, the leader first, as places in layout.servers. An empty slot is 0.
type home [Copies]int

func (h home) has(server int) bool { return slices.Contains(h[:], server) }

func (h home) with(slot, server int) home {
	h[slot] = server
	return h
}

func (h home) ledBy(slot int) home {
	h[0], h[slot] = h[slot], h[0]
	return h
}

func (h home) shared(other home) (servers int) {
	for _, server := range h {
		if server != 0 && other.has(server) {
			servers++
		}
	}
	return servers
}

type member struct {
	Server
	zone            int
	replicas, leads int
}

func (m *member) isReachable() bool { return m.State == Up || m.State == Draining }

// layout is the cluster as it will be once the moves chosen so far are made.
type layout struct {
	servers []member // the first stands for all that no list has
	places  map[uint64]int
	shards  []Shard
	homes   []home
	limits
	groups groups

	byReplicas []int // the servers that are up
	// light has the servers with the fewest replicas, in several zones.
	light    []int
	leastLed int
	stale    bool // light and leastLed are out of date
	inZone   []int
}

func newLayout(servers []Server, shards []Shard) *layout {
	l := &layout{
		servers: []member{{State: Lost}}, places: make(map[uint64]int, len(servers)),
		shards: shards, homes: make([]home, len(shards)), stale: true,
	}
	zones := map[string]int{}
	for _, s := range servers {
		if s.State == Lost {
			continue
		} else if s.State == Up {
			l.byReplicas = append(l.byReplicas, len(l.servers))
		}
		zones[s.Zone] = cmp.Or(zones[s.Zone], len(zones)+1)
		l.places[s.ID], l.servers = len(l.servers), append(l.servers, member{Server: s, zone: zones[s.Zone]})
	}
	l.limits, l.inZone = newLimits(len(shards), len(l.byReplicas)), make([]int, len(zones)+1)
	l.groups = newGroups(len(l.byReplicas), len(shards))
	for i := range shards {
		l.set(i, l.kept(&shards[i]))
	}
	slices.SortStableFunc(l.byReplicas, func(a, b int) int { return l.servers[a].replicas - l.servers[b].replicas })
	return l
}

func (l *layout) server(id uint64) *member { return &l.servers[l.places[id]] }

// kept returns a home made of the replicas that may stay.
func (l *layout) kept(s *Shard) (h home) {
	h = l.fill(h, s, s.Voters, Up)
	h = l.fill(h, s, s.Voters, Down)
	return l.fill(h, s, s.Learners, Up)
}

// fill puts whole replicas on servers of some state into a home's empty slots, the leader's first.
func (l *layout) fill(h home, s *Shard, ids []uint64, state State) home {
	take := func(id uint64) {
		slot := slices.Index(h[:], 0)
		if slot < 0 {
			return
		}
		if server := l.places[id]; l.servers[server].State == state && !h.has(server) && !slices.Contains(s.Broken, id) {
			h[slot] = server
		}
	}
	if slices.Contains(ids, s.Leader) {
		take(s.Leader)
	}
	for _, id := range ids {
		take(id)
	}
	return h
}

func (l *layout) set(shard int, h home) {
	old := l.homes[shard]
	for slot := range h {
		l.servers[old[slot]].replicas--
		l.servers[h[slot]].replicas++
	}
	l.groups.move(old, h)
	l.servers[old[0]].leads--
	l.servers[h[0]].leads++
	l.homes[shard], l.stale = h, l.stale || h != old
}

// rank finds the few servers that are worth trying, so that the work for a shard does not grow with the cluster.
func (l *layout) rank() {
	const perZone = 2 * Copies
	if !l.stale {
		return
	}
	// The order has hardly changed, which suits an insertion sort.
	order := l.byReplicas
	for i := range order {
		for j := i; j > 0 && l.servers[order[j]].replicas < l.servers[order[j-1]].replicas; j-- {
			order[j], order[j-1] = order[j-1], order[j]
		}
	}
	clear(l.inZone)
	l.light, l.leastLed, l.stale = l.light[:0], 0, false
	for _, server := range order {
		m := &l.servers[server]
		if l.inZone[m.zone]++; l.inZone[m.zone] <= perZone && len(l.light) < perZone*Copies {
			l.light = append(l.light, server)
		}
		if l.leastLed == 0 || m.leads < l.servers[l.leastLed].leads {
			l.leastLed = server
		}
	}
}

// holds reports whether a server has a replica of any kind.
func (s *Shard) holds(id uint64) bool {
	return slices.Contains(s.Voters, id) || slices.Contains(s.Learners, id)
}
