package replica

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

const (
	// A server is hot above this many times the mean load. A move must leave its new server below gain times the old one's.
	hotFactor, gain = 1.3, 0.8
	// sustain is how long a server must be hot before anything is done, and step the least time between two decisions.
	sustain, step = 2 * time.Second, 400 * time.Millisecond
	// Decisions come in spells of this length. Until the next may begin, only a server above grossFactor times the mean is hot.
	spell, betweenSpells, grossFactor = 5 * time.Second, 15 * time.Second, 2
	// settling is how long after a decision nothing is copied to even things out.
	settling = 30 * time.Second
	// cooling is how long a shard must be cold before it may rejoin its neighbours' region.
	cooling = time.Minute
	// mostCopiesForLoad may be under way at a time.
	mostCopiesForLoad = 4
)

// Remedy is what is done about a hot server.
type Remedy uint8

// The remedies, from the cheapest.
const (
	// Divide passes the leads of some shards to their followers. Like Copy, it takes effect through their pins.
	Divide Remedy = iota
	// Split halves a shard at its load's Middle.
	Split
	// Spread has all of a shard's voters serve its reads.
	Spread
	// Copy gives a shard to a server that has no replica of it.
	Copy
)

// Decision is a remedy for some shards, by their places in the list.
type Decision struct {
	Remedy Remedy
	Shards []int
	Reason string
}

// Name says which shard.
type Name struct{ Table, From uint64 }

// Hold keeps a shard that is or was lately hot where its load wants it.
type Hold struct {
	Leader uint64
	Spread bool
	// warmAt is when it last had load. decidedAt is when Leader was chosen, which may take a copy.
	warmAt, decidedAt time.Duration
	copying           bool
}

// Thermostat decides what to do about load. Its zero value, with a Floor, has seen nothing yet.
type Thermostat struct {
	// Floor is the rate below which no server is hot.
	Floor float64
	Holds map[Name]Hold

	hotSince           map[uint64]time.Duration
	decidedAt, spellAt time.Duration
	// freeAt is when settling last began.
	freeAt time.Duration
}

// IsSettling reports whether a decision that copied nothing is recent.
func (t *Thermostat) IsSettling(now time.Duration) bool {
	return t.freeAt > 0 && now-t.freeAt < settling
}

// heat is the load of each server, as the decisions so far will leave it.
type heat struct {
	*Thermostat
	now         time.Duration
	shards      []Shard
	loads       []Load
	up          map[uint64]bool
	rate, fresh map[uint64]float64
	owners      []uint64
	warm        map[uint64][]int // by owner, in order
	mean        float64
	copies      int
}

// Decide takes the loads at a time since some start, and gives each shard that it holds a Pin, unless that has one.
// Call it a few times a second, and then [Plan].
func (t *Thermostat) Decide(now time.Duration, servers []Server, shards []Shard, loads []Load) (decisions []Decision) {
	h := t.measure(now, servers, shards, loads)
	engaged := t.decidedAt > 0 && now-t.decidedAt < sustain
	var hot []uint64
	for _, s := range servers {
		since, known := t.hotSince[s.ID]
		switch {
		case !h.isHot(s.ID) || h.fresh[s.ID] < h.rate[s.ID]/2:
			delete(t.hotSince, s.ID)
		case engaged || known && now-since >= sustain:
			hot = append(hot, s.ID)
		case !known:
			t.hotSince[s.ID] = now
		}
	}
	gross := slices.ContainsFunc(hot, func(server uint64) bool { return h.rate[server] > grossFactor*h.mean })
	resting := t.spellAt > 0 && now-t.spellAt > spell && now-t.spellAt < spell+betweenSpells
	if now-t.decidedAt >= step && (gross || !resting) {
		slices.SortFunc(hot, func(a, b uint64) int { return int(h.rate[b] - h.rate[a]) })
		for _, server := range hot {
			decisions = append(decisions, h.relieve(server)...)
		}
	}
	for _, d := range decisions {
		if t.decidedAt = now; t.spellAt == 0 || now-t.spellAt > spell {
			t.spellAt = now
		}
		// Small corrections must not keep a new server from getting its share.
		if d.Remedy != Copy && (gross || t.freeAt == 0 || now-t.freeAt > 3*settling) {
			t.freeAt = now
		}
	}
	for i := 0; i < len(shards) && len(t.Holds) > 0; i++ {
		if shards[i].Pin == 0 {
			shards[i].Pin = t.Holds[shards[i].name()].Leader
		}
	}
	return decisions
}

func (s *Shard) name() Name { return Name{s.Table, s.From} }

func (t *Thermostat) measure(now time.Duration, servers []Server, shards []Shard, loads []Load) *heat {
	if t.Holds == nil {
		t.Holds, t.hotSince = map[Name]Hold{}, map[uint64]time.Duration{}
	}
	maps.DeleteFunc(t.Holds, func(_ Name, hold Hold) bool { return now-hold.warmAt > cooling })
	h := &heat{
		Thermostat: t, now: now, shards: shards, loads: loads, owners: make([]uint64, len(shards)),
		up: map[uint64]bool{}, rate: map[uint64]float64{}, fresh: map[uint64]float64{}, warm: map[uint64][]int{},
	}
	for _, s := range servers {
		if s.State == Up {
			h.up[s.ID] = true
		}
	}
	for i := range shards {
		if pin := shards[i].Pin; pin != 0 && !h.up[pin] {
			shards[i].Pin = 0
		}
		if h.owners[i] = h.owner(i); loads[i].Rate > 0 {
			h.charge(i, 1)
			h.warm[h.owners[i]], h.mean = append(h.warm[h.owners[i]], i), h.mean+loads[i].Rate/float64(max(1, len(h.up)))
		}
	}
	// What a busy server leads is held too, or evening out the numbers of leads would move load about.
	for server, warm := range h.warm {
		for _, i := range warm {
			if hold, held := t.Holds[shards[i].name()]; loads[i].Rate > min(t.Floor, h.mean)/100 && (held && h.rate[server] > t.Floor/4 || h.rate[server] > t.Floor) {
				hold.Leader, hold.warmAt = server, now
				t.Holds[shards[i].name()] = hold
			}
		}
	}
	return h
}

// owner returns the server that leads a shard, or is about to.
func (h *heat) owner(i int) uint64 {
	const passing, copying = 5 * time.Second, 10 * time.Minute
	s := &h.shards[i]
	hold, held := h.Holds[s.name()]
	if !held || hold.Leader == s.Leader && !hold.copying {
		return s.Leader
	}
	waited := h.now - hold.decidedAt
	if h.up[hold.Leader] && hold.Leader != s.Leader && hold.decidedAt > 0 && (waited < passing || hold.copying && waited < copying) {
		if hold.copying {
			h.copies++
		}
		return hold.Leader
	}
	hold.Leader, hold.copying, hold.decidedAt = s.Leader, false, 0
	h.Holds[s.name()] = hold
	return s.Leader
}

// charge adds a shard's load to its servers, or with -1 takes it off.
func (h *heat) charge(i int, sign float64) {
	s, l := &h.shards[i], h.loads[i]
	if h.Holds[s.name()].Spread {
		for _, voter := range s.Voters {
			h.rate[voter] += sign * l.Reads / float64(len(s.Voters))
		}
		l.Rate -= l.Reads
	}
	h.rate[h.owners[i]] += sign * l.Rate
	h.fresh[h.owners[i]] += sign * l.Fresh
}

func (h *heat) isHot(server uint64) bool {
	return h.up[server] && h.rate[server] > max(h.Floor, hotFactor*h.mean)
}

// relieve tries the remedies from the cheapest, and stops at the first that applies.
func (h *heat) relieve(server uint64) (decisions []Decision) {
	why := fmt.Sprintf("server %d has %.0f requests a second, and the mean is %.0f", server, h.rate[server], h.mean)
	for h.isHot(server) {
		passed := h.divide(server)
		if passed == nil {
			break
		}
		decisions = append(decisions, Decision{Divide, passed, why})
	}
	if decisions != nil {
		return decisions
	}
	for _, i := range h.warm[server] {
		// Spreading its reads has left the shard's writes here.
		if l, hold := h.loads[i], h.Holds[h.shards[i].name()]; hold.Spread && l.Middle != 0 && l.Rate-l.Reads > h.rate[server]/2 {
			h.hold(i, server, nil)
			return []Decision{{Split, []int{i}, why}}
		}
	}
	own := h.movable(server)
	if len(own) == 0 {
		return nil
	}
	slices.SortFunc(own, func(a, b int) int { return int(1000 * (h.loads[b].Rate - h.loads[a].Rate)) })
	hottest, l, settled := own[0], h.loads[own[0]], h.now-max(h.freeAt, h.hotSince[server]) >= settling
	switch _, halfFits := h.taker(hottest, l.Rate/2); {
	case l.Middle != 0 && halfFits && l.Rate > h.rate[server]/10:
		return []Decision{{Split, own[:1], why}}
	case l.Middle == 0 && l.Reads > h.rate[server]/2:
		h.hold(hottest, server, func(hold *Hold) { hold.Spread = true })
		return []Decision{{Spread, own[:1], why + ", most of them reads of one place"}}
	case !settled:
		return nil
	case l.Middle != 0 && l.Rate > max(h.Floor, h.mean):
		return []Decision{{Split, own[:1], why}}
	}
	return h.copyOne(server, own, why)
}

// movable returns the warm shards of a server that no user has pinned, and whose reads are not spread.
func (h *heat) movable(server uint64) []int {
	return slices.DeleteFunc(slices.Clone(h.warm[server]), func(i int) bool {
		s := &h.shards[i]
		return h.owners[i] != server || s.Leader != server || s.Pin != 0 || h.Holds[s.name()].Spread
	})
}

// divide cuts a server's hottest region where that halves its load, and passes what it can of one side on.
func (h *heat) divide(server uint64) (passed []int) {
	own := h.movable(server)
	lower, upper := h.halve(h.hottestRegion(own))
	for _, daughter := range [][]int{upper, lower, own} {
		for _, i := range daughter {
			rate := h.loads[i].Rate
			if to, fits := h.taker(i, rate); fits && rate > h.rate[server]/500 && h.rate[server]-rate/2 > h.mean {
				h.hold(i, to, nil)
				passed = append(passed, i)
			}
		}
		if passed != nil {
			break
		}
	}
	return passed
}

func (h *heat) total(shards []int) (rate float64) {
	for _, i := range shards {
		rate += h.loads[i].Rate
	}
	return rate
}

// hottestRegion returns the warm shards of the run of neighbours with the most load.
func (h *heat) hottestRegion(own []int) (hottest []int) {
	for most := 0.0; len(own) > 0; {
		n := 1
		for n < len(own) && h.areOneRegion(own[n-1], own[n]) {
			n++
		}
		if rate := h.total(own[:n]); rate > most {
			hottest, most = own[:n], rate
		}
		own = own[n:]
	}
	return hottest
}

func (h *heat) areOneRegion(first, last int) bool {
	return h.shards[first].Table == h.shards[last].Table && !slices.ContainsFunc(h.owners[first:last], func(owner uint64) bool { return owner != h.owners[last] })
}

func (h *heat) halve(region []int) (lower, upper []int) {
	n, left := 0, h.total(region)/2
	for ; n < len(region) && h.loads[region[n]].Rate/2 < left; n++ {
		left -= h.loads[region[n]].Rate
	}
	return region[:n], region[n:]
}

// taker returns a shard's least loaded follower, and whether that would be clearly better off with some more load than the owner is now.
func (h *heat) taker(i int, more float64) (to uint64, fits bool) {
	s := &h.shards[i]
	for _, voter := range s.Voters {
		if h.up[voter] && voter != h.owners[i] && !slices.Contains(s.Broken, voter) && (to == 0 || h.rate[voter] < h.rate[to]) {
			to = voter
		}
	}
	return to, to != 0 && h.rate[to]+more <= gain*h.rate[h.owners[i]]
}

// copyOne gives the least loaded server the hottest shard that suits it.
func (h *heat) copyOne(server uint64, own []int, why string) []Decision {
	to := server
	for other := range h.up {
		if h.rate[other] < h.rate[to] || h.rate[other] == h.rate[to] && other < to {
			to = other
		}
	}
	for _, i := range own {
		if rate := h.loads[i].Rate; h.copies < mostCopiesForLoad && h.rate[to]+rate <= gain*h.rate[server] && rate > h.rate[server]/100 {
			h.hold(i, to, func(hold *Hold) { hold.copying = true })
			h.copies++
			return []Decision{{Copy, []int{i}, why + ", and its followers have no room"}}
		}
	}
	return nil
}

func (h *heat) hold(i int, leader uint64, change func(*Hold)) {
	h.charge(i, -1)
	hold := Hold{Leader: leader, warmAt: h.now, decidedAt: h.now}
	if change != nil {
		change(&hold)
	}
	h.Holds[h.shards[i].name()], h.owners[i] = hold, leader
	h.charge(i, 1)
}
