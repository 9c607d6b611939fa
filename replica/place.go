package replica

import "slices"

// Place returns the voters of a new table's only shard, the leader first. It prefers servers that are
// up, then other zones, then light load, and takes draining servers only if all are draining.
func Place(servers []Server, shards []Shard) []uint64 {
	l := newLayout(servers, shards)
	free := slices.Clone(l.servers[1:])
	isDraining := func(m member) bool { return m.State == Draining }
	if slices.ContainsFunc(free, func(m member) bool { return !isDraining(m) }) {
		free = slices.DeleteFunc(free, isDraining)
	}
	var voters []uint64
	inZone := map[int]int{}
	burden := func(m member) []int {
		if len(voters) == 0 {
			return []int{int(m.State), m.leads, m.replicas}
		}
		return []int{int(m.State), inZone[m.zone], m.replicas}
	}
	for len(voters) < Copies && len(free) > 0 {
		best := slices.MinFunc(free, func(a, b member) int { return slices.Compare(burden(a), burden(b)) })
		voters, free = append(voters, best.ID), slices.DeleteFunc(free, func(m member) bool { return m.ID == best.ID })
		inZone[best.zone]++
	}
	return voters
}
