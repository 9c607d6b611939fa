package replica

import "slices"

// cheapest is a search for a shard's best home.
type cheapest struct {
	spot
	best  home
	least cost
}

// try considers a home under each leader that it could have. A tie goes to the present leader, or two could take turns.
func (c *cheapest) try(h home) {
	for slot, server := range h {
		if slot > 0 && c.servers[server].State != Up {
			continue
		}
		cost := c.cost(h.ledBy(slot))
		if order := cost.compare(c.least); c.best == (home{}) || order < 0 || order == 0 && server == c.now[0] && c.best[0] != server {
			c.best, c.least = h.ledBy(slot), cost
		}
	}
}

// complete fills the empty slots of a shard's home, with draining servers as the last resort.
func (l *layout) complete(shard int) {
	s := &l.shards[shard]
	for l.homes[shard].has(0) {
		l.rank()
		c := cheapest{spot: l.spot(shard)}
		slot := slices.Index(c.now[:], 0)
		try := func(server int, state State) {
			if m := &l.servers[server]; m.State == state && !c.now.has(server) && !s.holds(m.ID) {
				c.try(c.now.with(slot, server))
			}
		}
		tryAll := func(state State) {
			for server := range l.servers {
				try(server, state)
			}
		}
		// A copy that is needed anyway may as well extend a region.
		for _, server := range slices.Concat([]int{c.sides[0].home[0], c.sides[1].home[0], l.leastLed}, l.light, l.groups.thirds[c.now.without(slot)]) {
			try(server, Up)
		}
		if c.best == (home{}) {
			tryAll(Up)
		}
		if c.best == (home{}) {
			if c.best = l.fill(l.fill(c.now, s, s.Voters, Draining), s, s.Learners, Draining); c.best == c.now {
				c.best = home{}
				tryAll(Draining)
			}
		}
		if c.best == (home{}) {
			return
		}
		l.set(shard, c.best)
	}
}

// pinOf returns the server that is to lead a shard, or 0.
func (l *layout) pinOf(shard int) int {
	if s := &l.shards[shard]; s.Pin != 0 && l.server(s.Pin).State == Up && !slices.Contains(s.Broken, s.Pin) {
		return l.places[s.Pin]
	}
	return 0
}

// honourPin makes a shard's home one that its pinned server leads. It copies nothing while a replica is missing or down.
func (l *layout) honourPin(shard int) {
	pin, h := l.pinOf(shard), l.homes[shard]
	if pin == 0 || pin == h[0] {
		return
	}
	if slot := slices.Index(h[:], pin); slot >= 0 {
		l.set(shard, h.ledBy(slot))
	} else if l.isAllUp(h) {
		c := cheapest{spot: l.spot(shard)}
		for slot := range h {
			c.try(h.with(slot, pin))
		}
		l.set(shard, c.best)
	}
}

// isSettled reports whether a shard is at its home, under a leader that is up.
func (l *layout) isSettled(shard int) bool {
	s, h := &l.shards[shard], l.homes[shard]
	return len(s.Learners) == 0 && len(s.Voters) == h.shared(h) && l.servers[h[0]].ID == s.Leader && l.servers[h[0]].State == Up &&
		!slices.ContainsFunc(s.Voters, func(id uint64) bool { return !l.isIn(h, id) })
}

func (l *layout) isIn(h home, id uint64) bool { return l.places[id] != 0 && h.has(l.places[id]) }

// chooseAmongHolders picks the leaders of shards that are on the move, and which replica a shard with
// too many gives up. Nothing records why a copy was begun, but the same costs lead to the same choice.
func (l *layout) chooseAmongHolders(shards []int) {
	for changed := true; changed; {
		changed = false
		for _, shard := range shards {
			s, c := &l.shards[shard], cheapest{spot: l.spot(shard)}
			c.try(c.now)
			if l.isAllUp(c.now) {
				for _, id := range slices.Concat(s.Voters, s.Learners) {
					if spare := l.places[id]; l.servers[spare].State == Up && !c.now.has(spare) && !slices.Contains(s.Broken, id) {
						for slot := range c.now {
							c.try(c.now.with(slot, spare))
						}
					}
				}
			}
			changed = changed || c.best != c.now
			l.set(shard, c.best)
		}
	}
}

func (l *layout) isAllUp(h home) bool {
	return !slices.ContainsFunc(h[:], func(server int) bool { return l.servers[server].State != Up })
}
