package replica

import "slices"

// need is why a shard is not at its home, from the most urgent.
type need int

const (
	damaged need = iota
	lost
	tooFew
	draining
	pinned
	halfMoved
)

var needReasons = [...]string{
	damaged:   "a replica is damaged",
	lost:      "a server is lost",
	tooFew:    "too few replicas",
	draining:  "a server is draining",
	pinned:    "load or a user asks for it",
	halfMoved: "it completes a move",
}

func (l *layout) need(s *Shard) need {
	anyVoter := func(state State) bool {
		return slices.ContainsFunc(s.Voters, func(id uint64) bool { return l.server(id).State == state })
	}
	switch {
	case slices.ContainsFunc(s.Voters, func(id uint64) bool { return slices.Contains(s.Broken, id) }):
		return damaged
	case anyVoter(Lost):
		return lost
	case len(s.Voters) < Copies:
		return tooFew
	case anyVoter(Draining):
		return draining
	case s.Pin != 0 && s.Pin != s.Leader:
		return pinned
	}
	return halfMoved
}

// steps returns each shard's next step towards its home, the most urgent first.
func (l *layout) steps(shards []int) []Move {
	type step struct {
		Move
		urgency [3]int
	}
	var steps []step
	for _, shard := range shards {
		s := &l.shards[shard]
		action, id := l.step(s, l.homes[shard])
		if id == 0 {
			continue
		}
		need, unbegun := l.need(s), 0
		if !s.holds(id) {
			unbegun = 1
		}
		// A damaged replica is as missing as a lost one, so repairs go by what is left.
		steps = append(steps, step{Move{shard, action, id, needReasons[need], false}, [...]int{int(max(need, tooFew)), min(l.healthy(s), Copies), unbegun}})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return slices.Compare(a.urgency[:], b.urgency[:]) })
	moves := make([]Move, len(steps))
	for i := range steps {
		moves[i] = steps[i].Move
	}
	return moves
}

// step returns the server 0 if nothing can safely be done.
func (l *layout) step(s *Shard, h home) (Action, uint64) {
	leader := l.servers[h[0]].ID
	if !l.isHealthy(s, s.Leader) {
		// Copies are made from the leader's replica.
		return Lead, first(append([]uint64{leader}, s.Voters...), func(id uint64) bool { return slices.Contains(s.Voters, id) && l.isHealthy(s, id) })
	}
	if id := first(s.Learners, func(id uint64) bool { return !l.isIn(h, id) }); id != 0 {
		return Remove, id
	} else if len(s.Learners) > 0 {
		return Add, s.Learners[0]
	}
	for _, server := range h {
		if id := l.servers[server].ID; id != 0 && !s.holds(id) {
			return Add, id
		}
	}
	if id := first(s.Voters, func(id uint64) bool {
		return !l.isIn(h, id) && !l.isHealthy(s, id) && (!l.server(id).isReachable() || l.hasMajority(s.Voters, id))
	}); id != 0 {
		return Remove, id
	}
	if leader != s.Leader && l.servers[h[0]].isReachable() {
		return Lead, leader
	}
	return Remove, first(s.Voters, func(id uint64) bool { return !l.isIn(h, id) && id != s.Leader && l.healthy(s) > Copies })
}

func first(ids []uint64, matches func(uint64) bool) uint64 {
	if i := slices.IndexFunc(ids, matches); i >= 0 {
		return ids[i]
	}
	return 0
}

func (l *layout) isHealthy(s *Shard, id uint64) bool {
	return l.server(id).isReachable() && !slices.Contains(s.Broken, id)
}

func (l *layout) healthy(s *Shard) (voters int) {
	for _, id := range s.Voters {
		if l.isHealthy(s, id) {
			voters++
		}
	}
	return voters
}

// hasMajority reports whether most of the voters can be reached, leaving one out.
func (l *layout) hasMajority(voters []uint64, without uint64) bool {
	margin := 0
	for _, id := range voters {
		switch {
		case id == without:
		case l.server(id).isReachable():
			margin++
		default:
			margin--
		}
	}
	return margin > 0
}
