package replica

import (
	"cmp"
	"slices"
)

// mostBalancingMoves is more than are made before the next plan.
const mostBalancingMoves = 64

var termReasons = [terms]string{
	sharedZones:      "replicas share a zone",
	leadsOutOfBounds: "leads are uneven",
	regions:          "a region is in pieces",
	twins:            "neighbours share a group",
	replicas:         "replicas are uneven, or in too many groups",
	leads:            "leads are uneven",
}

// proposal is a better home for a settled shard, with at most one new server.
type proposal struct {
	shard    int
	home     home
	newcomer int // 0 if only the leader changes
	// class orders proposals: zones, then leads that are out of bounds, by the regions that they add, then
	// the rest. Within each, those that copy nothing come first.
	class  [3]int
	change cost
	term   int // the first that changes
}

func (p *proposal) compare(other *proposal) int {
	return cmp.Or(slices.Compare(p.class[:], other.class[:]), p.change.compare(other.change))
}

// search looks for a shard's best proposal.
type search struct {
	spot
	before cost
	best   proposal
	found  bool
}

func (l *layout) search(shard int) search {
	s := search{spot: l.spot(shard), best: proposal{shard: shard}}
	s.before = s.cost(s.now)
	return s
}

func (s *search) try(h home, newcomer int) {
	p := proposal{shard: s.best.shard, home: h, newcomer: newcomer, change: s.cost(h)}
	for term := range p.change {
		p.change[term] -= s.before[term]
	}
	p.term = slices.IndexFunc(p.change[:], func(change int) bool { return change != 0 })
	if p.term < 0 || p.change[p.term] > 0 || newcomer != 0 && !s.isWorthACopy(&p) {
		return
	}
	p.class = [...]int{min(p.term, regions), 0, min(newcomer, 1)}
	if p.term == leadsOutOfBounds {
		p.class[1] = max(0, s.joined(s.now[0])-s.joined(h[0]))
	}
	if !s.found || p.compare(&s.best) < 0 {
		s.best, s.found = p, true
	}
}

// joined returns how many of the neighbours have this leader.
func (s *search) joined(leader int) int {
	runs := s.runs(leader)
	return min(runs[0], 1) + min(runs[1], 1)
}

func (s *search) isWorthACopy(p *proposal) bool {
	switch p.term {
	case regions:
		runs := s.runs(s.now[0])
		return runs[0]+1+runs[1] <= s.shortRun
	case replicas:
		return -p.change[replicas] >= s.replicaSlack
	}
	return p.term < replicas
}

func (s *search) tryLeader(server int) {
	switch slot := slices.Index(s.now[:], server); {
	case s.servers[server].State != Up || slot == 0:
	case slot > 0:
		s.try(s.now.ledBy(slot), 0)
	default:
		for slot := range s.now {
			s.try(s.now.with(slot, server).ledBy(slot), server)
		}
	}
}

func (s *search) tryFollowers() {
	for slot := 1; slot < Copies; slot++ {
		for _, server := range s.groups.thirds[s.now.without(slot)] {
			if s.servers[server].State == Up && !s.now.has(server) {
				s.try(s.now.with(slot, server), server)
			}
		}
		// Each neighbour can rule out one server, by becoming a twin.
		left := 1 + len(s.sides)
		for _, server := range s.light {
			if h := s.now.with(slot, server); left > 0 && !s.now.has(server) {
				if shared := s.sharedZones(h); shared <= s.before[sharedZones] {
					// Where zones are shared, a heavier server may be the one that helps.
					if s.try(h, server); s.before[sharedZones] == 0 {
						left--
					}
				}
			}
		}
	}
}

// propose mends only zones unless the cluster is calm.
func (l *layout) propose(shard int, calm bool) (_ proposal, found bool) {
	if h := l.homes[shard]; !calm && (!l.isAllUp(h) || l.sharedZones(h) == 0) {
		return proposal{}, false
	}
	l.rank()
	s := l.search(shard)
	if s.tryFollowers(); !calm {
		return s.best, s.found && s.best.term == sharedZones
	}
	for _, server := range s.now[1:] {
		s.tryLeader(server)
	}
	for _, server := range [...]int{s.sides[0].home[0], s.sides[1].home[0], l.leastLed} {
		if !s.now.has(server) {
			s.tryLeader(server)
		}
	}
	return s.best, s.found
}

// balancer gathers moves, each of which helps once those before it are made. They are all copies or all
// changes of leader, since a controller takes different numbers of each.
type balancer struct {
	*layout
	busy  []bool
	moves []Move
	done  bool
}

func (l *layout) balance(busy []bool, calm bool) []Move {
	var proposals []*proposal
	for shard := range l.shards {
		if busy[shard] {
			continue
		}
		if p, found := l.propose(shard, calm); found {
			proposals = append(proposals, new(p))
		}
	}
	slices.SortFunc(proposals, func(a, b *proposal) int { return cmp.Or(a.compare(b), a.shard-b.shard) })
	b := balancer{layout: l, busy: busy}
	for _, old := range proposals {
		if b.done {
			break
		} else if busy[old.shard] {
			continue
		}
		if p, found := l.propose(old.shard, calm); found && slices.Compare(p.class[:], old.class[:]) <= 0 {
			newLeader := p.home[0] != l.homes[p.shard][0]
			if b.accept(p); newLeader {
				b.extend(p.shard, 1)
				b.extend(p.shard, -1)
			}
		}
	}
	return b.moves
}

// extend lets a shard's new leader take the next shards too, rather than begin regions elsewhere.
func (b *balancer) extend(from, step int) {
	for shard := from + step; !b.done && b.sameTable(from, shard) && !b.busy[shard]; shard += step {
		s := b.search(shard)
		if s.tryLeader(b.homes[from][0]); !s.found {
			return
		}
		b.accept(s.best)
	}
}

func (b *balancer) accept(p proposal) {
	move := Move{p.shard, Lead, b.servers[p.home[0]].ID, termReasons[p.term], true}
	if p.newcomer != 0 {
		move.Action, move.Server = Add, b.servers[p.newcomer].ID
	}
	if len(b.moves) == 0 || b.moves[0].Action == move.Action {
		b.moves = append(b.moves, move)
	}
	b.set(p.shard, p.home)
	b.busy[p.shard], b.done = true, len(b.moves) == mostBalancingMoves || b.moves[0].Action == Lead && move.Action == Add
}
