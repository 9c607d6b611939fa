package replica

import "slices"

// mostGroups returns how many different sets of three servers the shards should use. With two servers down, so many groups
// keep the share that is out of reach within twice the least that any number could, and make it least likely that any is.
// A hot region needs other servers to pass to, so each server may always be in nine groups.
func mostGroups(servers, shards int) int {
	o := Outage{Servers: servers, Failed: 2, Blocks: shards, Fatal: 2}
	return max(o.FewestGroups(2*o.ExpectedShare()), Copies*servers)
}

// groups counts the shards of each set of servers. Its zero value, for a cluster too small to exceed the limit, counts nothing.
type groups struct {
	most   int
	shards map[home]int
	// thirds lists, for two servers in order, those that have made a group with them.
	thirds map[[2]int][]int
}

func newGroups(servers, shards int) groups {
	if servers > Copies {
		if most := mostGroups(servers, shards); most < min(shards, servers*(servers-1)*(servers-2)/6) {
			return groups{most, map[home]int{}, map[[2]int][]int{}}
		}
	}
	return groups{}
}

func (h home) sorted() home {
	least, most := min(h[0], h[1], h[2]), max(h[0], h[1], h[2])
	return home{least, h[0] + h[1] + h[2] - least - most, most}
}

func (g *groups) move(from, to home) {
	if from, to = from.sorted(), to.sorted(); g.most == 0 || from == to {
		return
	}
	if g.shards[from]--; g.shards[from] <= 0 {
		delete(g.shards, from)
	}
	if to[0] == 0 {
		return
	}
	if g.shards[to]++; g.shards[to] == 1 {
		for slot, third := range to {
			if pair := to.without(slot); !slices.Contains(g.thirds[pair], third) {
				g.thirds[pair] = append(g.thirds[pair], third)
			}
		}
	}
}

func (h home) without(slot int) [2]int {
	h = h.with(slot, 0).sorted()
	return [2]int{h[1], h[2]}
}

// isOneTooMany reports whether a shard that left its home for another would be alone in a group beyond the limit.
func (g *groups) isOneTooMany(now, h home) bool {
	if g.most == 0 || h.has(0) {
		return false
	}
	now, h = now.sorted(), h.sorted()
	others := len(g.shards)
	if g.shards[now] == 1 {
		others--
	}
	return others >= g.most && (g.shards[h] == 0 || h == now && g.shards[h] == 1)
}
