package replica

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// simulator is a cluster and its controller. It fails the test on any unsafe move.
type simulator struct {
	testing.TB
	random  *rand.Rand
	zones   int
	servers []Server
	shards  []Shard
	tables  uint64
	// failures is the share of moves that fail.
	failures float64
	copies   int // that were begun
}

func newSimulator(t testing.TB, seed uint64, servers, zones int) *simulator {
	s := &simulator{TB: t, random: rand.New(rand.NewPCG(seed, 1)), zones: zones}
	for range servers {
		s.join()
	}
	return s
}

func (s *simulator) join() uint64 {
	id := uint64(len(s.servers) + 1)
	s.servers = append(s.servers, Server{ID: id, Zone: fmt.Sprint(int(id) % s.zones)})
	return id
}

func (s *simulator) createTable() {
	voters := Place(s.servers, s.shards)
	s.tables++
	s.shards = append(s.shards, Shard{Table: s.tables, Leader: voters[0], Voters: slices.Sorted(slices.Values(voters))})
	s.elect()
}

func (s *simulator) split(i int) {
	half := s.shards[i]
	half.Voters, half.Learners, half.Broken = slices.Clone(half.Voters), slices.Clone(half.Learners), slices.Clone(half.Broken)
	s.shards = slices.Insert(s.shards, i+1, half)
}

// grow makes a table that splits at random until there are so many shards.
func (s *simulator) grow(shards int) {
	for s.createTable(); len(s.shards) < shards; s.round() {
		s.split(s.random.IntN(len(s.shards)))
	}
	s.settle()
}

// scatter adds a table whose replicas are anywhere.
func (s *simulator) scatter(shards int) {
	s.tables++
	for range shards {
		shard := Shard{Table: s.tables}
		for len(shard.Voters) < min(Copies, len(s.servers)) {
			if id := s.anyServer(); !shard.holds(id) {
				shard.Leader, shard.Voters = id, append(shard.Voters, id)
			}
		}
		s.shards = append(s.shards, shard)
	}
}

func (s *simulator) anyServer() uint64       { return s.servers[s.random.IntN(len(s.servers))].ID }
func (s *simulator) state(id uint64) State   { return s.servers[id-1].State }
func (s *simulator) isLive(id uint64) bool   { return s.state(id) == Up || s.state(id) == Draining }
func (s *simulator) set(id uint64, to State) { s.servers[id-1].State = to; s.elect() }

func (s *simulator) live(ids []uint64) []uint64 {
	return slices.DeleteFunc(slices.Clone(ids), func(id uint64) bool { return !s.isLive(id) })
}

func (s *simulator) healthy(shard *Shard) int {
	return len(slices.DeleteFunc(s.live(shard.Voters), func(id uint64) bool { return slices.Contains(shard.Broken, id) }))
}

func (s *simulator) elect() {
	for i := range s.shards {
		shard := &s.shards[i]
		if live := s.live(shard.Voters); 2*len(live) <= len(shard.Voters) {
			shard.Leader = 0
		} else if !slices.Contains(live, shard.Leader) {
			shard.Leader = live[s.random.IntN(len(live))]
		}
	}
}

// round makes the first few moves of a plan, and returns how many it had.
func (s *simulator) round() int {
	moves := Plan(s.servers, s.shards)
	seen, room := map[int]bool{}, map[Action]int{Add: 4, Remove: 16, Lead: 16}
	for _, m := range moves {
		if problem := s.problem(m); problem != "" || seen[m.Shard] || m.Reason == "" {
			s.Fatalf("%+v of %+v among %v: %s", m, s.shards[m.Shard], s.servers, problem)
		}
		seen[m.Shard] = true
		if room[m.Action]--; room[m.Action] >= 0 && s.random.Float64() >= s.failures {
			s.apply(m)
		}
	}
	return len(moves)
}

func (s *simulator) problem(m Move) string {
	shard := &s.shards[m.Shard]
	votes, broken := slices.Contains(shard.Voters, m.Server), slices.Contains(shard.Broken, m.Server)
	switch {
	case shard.Leader == 0 || m.Server == shard.Leader:
		return "there is no leader, or it is the leader"
	case m.Action != Remove && (broken || !s.isLive(m.Server)):
		return "the server is unfit"
	case m.Action == Add && (votes || slices.Contains(shard.Broken, shard.Leader)):
		return "it cannot be copied"
	case m.Action == Lead && !votes, m.Action == Remove && !shard.holds(m.Server):
		return "the server has no such replica"
	case m.Action != Remove || !votes:
	case s.state(m.Server) == Down && !broken && len(shard.Voters) <= Copies:
		return "the server is expected back"
	case s.isLive(m.Server) && !broken && s.healthy(shard) <= Copies:
		return "too few healthy voters would be left"
	case s.isLive(m.Server) && 2*(len(s.live(shard.Voters))-1) <= len(shard.Voters)-1:
		return "no majority would be left"
	}
	return ""
}

func (s *simulator) apply(m Move) {
	shard := &s.shards[m.Shard]
	without := func(ids []uint64) []uint64 {
		return slices.DeleteFunc(ids, func(id uint64) bool { return id == m.Server })
	}
	switch m.Action {
	case Lead:
		shard.Leader = m.Server
	case Remove:
		shard.Voters, shard.Learners, shard.Broken = without(shard.Voters), without(shard.Learners), without(shard.Broken)
	case Add:
		if !shard.holds(m.Server) {
			shard.Learners = append(shard.Learners, m.Server)
			s.copies++
		}
		if s.random.IntN(2) == 0 { // or else the copy outlasts this round
			shard.Voters, shard.Learners = append(shard.Voters, m.Server), without(shard.Learners)
			slices.Sort(shard.Voters)
		}
	}
}

// settle runs until no move is left, and returns the copies that it took.
func (s *simulator) settle() int {
	before := s.copies
	for rounds := 0; s.round() > 0; rounds++ {
		if rounds > 100+20*len(s.shards) {
			s.Fatalf("no end of moves, such as %+v", Plan(s.servers, s.shards))
		}
	}
	return s.copies - before
}

// census describes a layout.
type census struct {
	replicas, leads map[uint64]int
	regions, twins  int
}

func (s *simulator) census() census {
	c := census{replicas: map[uint64]int{}, leads: map[uint64]int{}}
	for i, shard := range s.shards {
		c.leads[shard.Leader]++
		for _, id := range shard.Voters {
			c.replicas[id]++
		}
		if i == 0 || s.shards[i-1].Table != shard.Table || s.shards[i-1].Leader != shard.Leader {
			c.regions++
		} else if !slices.ContainsFunc(shard.Voters, func(id uint64) bool { return !s.shards[i-1].holds(id) }) {
			c.twins++
		}
	}
	return c
}

// checkSettled checks what must hold once no move is left and no server is down.
func (s *simulator) checkSettled() {
	s.Helper()
	up, zones, draining := []Server{}, map[string]bool{}, 0
	for _, server := range s.servers {
		if server.State == Up {
			up, zones[server.Zone] = append(up, server), true
		}
		if server.State == Draining {
			draining++
		}
	}
	for _, shard := range s.shards {
		own, onUp := map[string]bool{}, 0
		for _, id := range shard.Voters {
			if s.state(id) == Up {
				own[s.servers[id-1].Zone] = true
				onUp++
			}
		}
		want := min(Copies, len(up)+draining)
		if len(shard.Voters) != want || s.healthy(&shard) != want || onUp != min(Copies, len(up)) || len(shard.Learners) > 0 || len(own) != min(Copies, len(zones)) {
			s.Fatalf("%+v is misplaced among %v", shard, s.servers)
		}
	}
	c, share := s.census(), float64(len(s.shards))/float64(len(up))
	for _, a := range up {
		if leads := float64(c.leads[a.ID]); leads < share*0.8-1 || leads > share*1.2+1 {
			s.Fatalf("leads are uneven: %v", c.leads)
		}
		for _, b := range up {
			// Zones of unequal size cannot have equal loads.
			if a.Zone == b.Zone && float64(c.replicas[a.ID]-c.replicas[b.ID]) > 3+share/2 {
				s.Fatalf("replicas are uneven: %v among %v", c.replicas, s.servers)
			}
		}
	}
	if len(zones) == 1 && len(up) > Copies && c.twins > 0 {
		s.Fatalf("%d neighbours share a group", c.twins)
	}
}
