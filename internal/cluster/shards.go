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
	m.shards.merge(&s)
	m.changed.raise()
}

func (s *shardMap) merge(status *consensus.Status) {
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
		p.Descriptor = status.Descriptor
	}
	// A replica that knows no leader says nothing against one, unless it was that leader.
	if status.Term > p.term || status.Term == p.term && (status.Leader != 0 || status.Replica == p.leader) {
		p.term, p.leader = status.Term, status.Leader
	}
	if slices.Contains(p.broken, status.Replica) != status.Broken {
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
	outlines := m.Store.Outlines()
	return func(id consensus.ShardID) string { return fmt.Sprintf("%s@%x", outlines[id.Table].Name, id.From) }
}

func servers(replicas []uint64) []uint64 {
	ids := make([]uint64, len(replicas))
	for i, replica := range replicas {
		ids[i] = consensus.ServerOf(replica)
	}
	return ids
}
