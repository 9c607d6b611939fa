package replica

import "slices"

// Plan returns the next moves, the most urgent first and at most one for each shard. The shards must be
// sorted by table and From. Make the first few moves and plan again, until there are none. A move may
// fail or be left half done, and a copy that is under way is listed again.
//
// Repairs come first. Balancing waits until they have all begun, and while a server is down.
func Plan(servers []Server, shards []Shard) []Move {
	l := newLayout(servers, shards)
	var unsettled []int
	busy := make([]bool, len(shards))
	calm := !slices.ContainsFunc(servers, func(s Server) bool { return s.State == Down })
	for i := range shards {
		if s := &shards[i]; s.Leader == 0 || l.server(s.Leader).State == Down {
			// An election will change the number of each server's leads.
			busy[i], calm = true, calm && !l.hasMajority(s.Voters, 0)
			continue
		}
		l.complete(i)
		l.honourPin(i)
		if busy[i] = !l.isSettled(i); busy[i] {
			unsettled = append(unsettled, i)
		}
	}
	l.chooseAmongHolders(unsettled)
	moves := l.steps(unsettled)
	if slices.ContainsFunc(moves, func(m Move) bool { return m.Action == Add && !shards[m.Shard].holds(m.Server) }) {
		return moves
	}
	return append(moves, l.balance(busy, calm)...)
}
