package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/translator"
)

// place is the newest that any replica has said of a shard.
type place struct {
	consensus.Descriptor
	// leader and broken are numbers of replicas.
	term, leader uint64
	broken       []uint64
	// knowing lists the voters that have reported this epoch.
	knowing []uint64
}

// hasLeft reports whether a replica was removed, and most voters know it. Until they do, they may need its vote.
func (p *place) hasLeft(s *consensus.Status) bool {
	return p.Epoch >= s.Epoch && p.ReplicaOn(consensus.ServerOf(s.Replica)) != s.Replica && 2*len(p.knowing) > len(p.Voters)
}

// shardMap is where the shards are. Shards only split and epochs only rise, so reports can be merged in any order.
type shardMap struct {
	mu     sync.RWMutex
	tables map[uint64][]place // in order of keys
	// version rises with each report.
	version uint64
}

func search(places []place, from uint64) (int, bool) {
	return slices.BinarySearchFunc(places, from, func(p place, from uint64) int { return cmp.Compare(p.From, from) })
}

func (m *Member) learn(s consensus.Status) {
	m.shards.merge(&s, true)
	m.changed.raise()
}

// merge takes a report. Only one that is in order, after all earlier ones of its replica, can take something back.
func (s *shardMap) merge(status *consensus.Status, inOrder bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.version++; s.tables == nil {
		s.tables = map[uint64][]place{}
	}
	i, known := search(s.tables[status.Table], status.From)
	if !known {
		s.tables[status.Table] = slices.Insert(s.tables[status.Table], i, place{Descriptor: status.Descriptor})
	}
	p := &s.tables[status.Table][i]
	if status.Epoch > p.Epoch {
		p.Descriptor, p.knowing = status.Descriptor, nil
	}
	if status.Epoch == p.Epoch && slices.Contains(p.Voters, status.Replica) && !slices.Contains(p.knowing, status.Replica) {
		p.knowing = append(slices.Clip(p.knowing), status.Replica)
	}
	// A replica that knows no leader says nothing against one, unless it was that leader.
	if status.Term > p.term || status.Term == p.term && (status.Leader != 0 || inOrder && status.Replica == p.leader) {
		p.term, p.leader = status.Term, status.Leader
	}
	if inOrder && slices.Contains(p.broken, status.Replica) != status.Broken {
		if p.broken = slices.DeleteFunc(slices.Clone(p.broken), func(r uint64) bool { return r == status.Replica }); status.Broken {
			p.broken = append(p.broken, status.Replica)
		}
	}
}

// overlapping returns the shards that have keys of some sorted spans. If it does not know them all, it also returns a key that it lacks.
func (s *shardMap) overlapping(table uint64, wanted []translator.Span) (found []place, unknown *uint64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	places, next := s.tables[table], uint64(0)
	for _, span := range wanted {
		for next = max(next, span.From); next < span.To; {
			i, _ := search(places, next+1)
			if i == 0 || places[i-1].To <= next {
				return found, new(next)
			}
			p := places[i-1]
			if i < len(places) {
				p.To = min(p.To, places[i].From) // the upper half of a split may be heard of first
			}
			found, next = append(found, p), p.To
		}
	}
	return found, nil
}

func (s *shardMap) get(id consensus.ShardID) (place, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if i, known := search(s.tables[id.Table], id.From); known {
		return s.tables[id.Table][i], true
	}
	return place{}, false
}

// all returns the shards by table and key, after forgetting those of dropped tables.
func (s *shardMap) all(dropped func(table uint64) bool) (places []place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.tables, func(table uint64, _ []place) bool { return dropped(table) })
	for _, table := range slices.Sorted(maps.Keys(s.tables)) {
		places = append(places, s.tables[table]...)
	}
	return places
}

func (s *shardMap) currentVersion() uint64 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.version
}

// Starts implements fanout.Shards.
func (m *Member) Starts(table uint64) []uint64 {
	m.shards.mu.RLock()
	defer m.shards.mu.RUnlock()
	starts := append(make([]uint64, 0, len(m.shards.tables[table])+1), 0)
	for _, p := range m.shards.tables[table] {
		if p.From > 0 {
			starts = append(starts, p.From)
		}
	}
	return starts
}

func (m *Member) isDropped(table uint64) bool { return m.catalog.State().Tables[table].Dropped }

// namer returns a function that names shards as users see them.
func (m *Member) namer() func(consensus.ShardID) string {
	outlines := m.outlines()
	return func(id consensus.ShardID) string { return fmt.Sprintf("%s@%x", outlines[id.Table].Name, id.From) }
}

func servers(replicas []uint64) []uint64 {
	ids := make([]uint64, len(replicas))
	for i, replica := range replicas {
		ids[i] = consensus.ServerOf(replica)
	}
	return ids
}
