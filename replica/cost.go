package replica

import "slices"

// cost is what a shard's home adds to one measure of the whole layout, whose terms count in this order.
// Every move lowers that measure, which is why plans come to an end.
type cost [terms]int

const (
	unfitLeader = iota // it is not Up, or the shard is pinned to another
	sharedZones
	leadsOutOfBounds
	regions
	twins    // neighbours on the very same servers
	replicas // the sum of squares of each server's number, and a price for each group too many
	leads    // likewise
	overlap  // servers shared with neighbours
	terms
)

// groupPrice, in units of replicaSlack, is how uneven the replicas may get before a group too many is made.
const groupPrice = 6

func (c cost) compare(other cost) int { return slices.Compare(c[:], other[:]) }

// limits say how uneven a layout may be. The slack keeps regions whole, and small changes cheap.
type limits struct {
	fewestLeads, mostLeads int
	// A region shorter than longRun gives way to a longer neighbour. Only one within shortRun is worth copying for.
	longRun, shortRun int
	// replicaSlack is by how many replicas two servers may differ.
	replicaSlack int
}

func newLimits(shards, servers int) limits {
	servers = max(servers, 1)
	share := shards / servers
	return limits{
		fewestLeads: 5 * shards / (6 * servers), mostLeads: (7*shards + 6*servers - 1) / (6 * servers),
		longRun: min(2+share/2, 64), shortRun: min(1+share/8, 16),
		replicaSlack: max(1, Copies*share/12),
	}
}

// ofRegion grows ever more slowly with the length, so that few long regions cost the least.
func (l limits) ofRegion(length int) int {
	length = min(length, l.longRun)
	return length * (2*l.longRun - length)
}

// spot is a shard among its neighbours. It is valid until the layout changes.
type spot struct {
	*layout
	now   home
	pin   int
	sides [2]side
}

type side struct {
	home home
	run  int // how many shards in a row have the neighbour's leader, up to longRun
}

func (l *layout) spot(shard int) spot {
	s := spot{layout: l, now: l.homes[shard], pin: l.pinOf(shard)}
	for i, step := range [...]int{-1, 1} {
		side := &s.sides[i]
		for j := shard + step; l.sameTable(shard, j) && side.run < l.longRun && l.homes[j][0] == l.homes[shard+step][0]; j += step {
			side.run++
		}
		if side.run > 0 {
			side.home = l.homes[shard+step]
		}
	}
	return s
}

func (l *layout) sameTable(shard, other int) bool {
	return other >= 0 && other < len(l.shards) && l.shards[other].Table == l.shards[shard].Table
}

// runs returns the lengths of a leader's regions on either side.
func (s *spot) runs(leader int) (lengths [2]int) {
	for i, side := range s.sides {
		if side.home[0] == leader {
			lengths[i] = side.run
		}
	}
	return lengths
}

func (s *spot) cost(h home) (c cost) {
	leader := &s.servers[h[0]]
	if leader.State != Up || s.pin != 0 && s.pin != h[0] {
		c[unfitLeader] = 1
	}
	if c[leads] = leader.leads; h[0] == s.now[0] {
		c[leads]--
	}
	if c[leads] < s.fewestLeads {
		c[leadsOutOfBounds] = -1
	} else if c[leads] >= s.mostLeads {
		c[leadsOutOfBounds] = 1
	}
	runs := s.runs(h[0])
	c[regions] = s.ofRegion(runs[0]+1+runs[1]) - s.ofRegion(runs[0]) - s.ofRegion(runs[1])
	for _, side := range s.sides {
		shared := h.shared(side.home)
		c[overlap] += shared
		c[twins] += shared / Copies
	}
	c[sharedZones], c[replicas] = s.sharedZones(h), -h.shared(s.now)
	if s.groups.isOneTooMany(s.now, h) {
		c[replicas] += groupPrice * s.replicaSlack
	}
	for _, server := range h {
		if server != 0 {
			c[replicas] += s.servers[server].replicas
		}
	}
	return c
}

func (l *layout) sharedZones(h home) (repeats int) {
	for slot, server := range h {
		if server != 0 && slices.ContainsFunc(h[:slot], func(other int) bool { return l.servers[other].zone == l.servers[server].zone }) {
			repeats++
		}
	}
	return repeats
}
