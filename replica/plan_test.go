package replica

import (
	"flag"
	"fmt"
	"slices"
	"testing"
)

var seeds = flag.Uint64("seeds", 100, "how many random histories to run")

func TestPlace(t *testing.T) {
	loaded := []Shard{{Leader: 1, Voters: []uint64{1, 2, 3}}}
	for _, c := range []struct {
		servers []Server
		want    []uint64
	}{
		{nil, nil},
		{[]Server{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4}, {ID: 5}}, []uint64{4, 5, 1}},
		{[]Server{{1, "a", Up}, {2, "b", Up}, {3, "c", Up}, {4, "a", Up}, {5, "a", Up}}, []uint64{4, 2, 3}},
		{[]Server{{1, "a", Up}, {4, "b", Down}, {5, "c", Draining}, {6, "d", Lost}}, []uint64{1, 4}},
		{[]Server{{1, "a", Draining}, {2, "a", Lost}}, []uint64{1}},
	} {
		if got := Place(c.servers, loaded); !slices.Equal(got, c.want) {
			t.Errorf("among %v: got %v, want %v", c.servers, got, c.want)
		}
	}
}

func TestTheMostEndangeredShardComesFirst(t *testing.T) {
	servers := []Server{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 4, State: Draining}}
	var got []string
	for _, m := range Plan(servers, []Shard{
		{Table: 1, Leader: 1, Voters: []uint64{1, 2, 4}},
		{Table: 2, Leader: 1, Voters: []uint64{1, 2, 99}},
		{Table: 3, Leader: 1, Voters: []uint64{1}},
		{Table: 4, Voters: []uint64{1, 98, 99}},
	}) {
		got = append(got, fmt.Sprint(m.Shard, " ", m.Reason))
	}
	if want := []string{"2 too few replicas", "1 a server is lost", "0 a server is draining"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// disturb does one random thing that loses no shard for good.
func (s *simulator) disturb() {
	id, i := s.anyServer(), s.random.IntN(len(s.shards))
	canLose := func(shard Shard) bool {
		return !shard.holds(id) || s.healthy(&shard) >= Copies && len(s.live(shard.Voters)) == len(shard.Voters)
	}
	othersUp := slices.ContainsFunc(s.servers, func(other Server) bool { return other.ID != id && other.State == Up })
	switch event := s.random.IntN(20); {
	case event == 0:
		s.join()
	case event == 1:
		s.createTable()
	case event > 8:
		s.split(i)
	case s.state(id) == Lost:
	case event == 2 && othersUp && !slices.ContainsFunc(s.shards, func(shard Shard) bool { return !canLose(shard) }):
		s.set(id, Lost)
	case event == 3 && othersUp:
		s.set(id, Draining)
	case event == 4 && othersUp:
		s.set(id, Down)
	case event == 5 && s.shards[i].holds(id) && canLose(s.shards[i]) && !slices.Contains(s.shards[i].Broken, id):
		s.shards[i].Broken = append(s.shards[i].Broken, id)
	case event == 6 && !s.shards[i].holds(id):
		s.shards[i].Learners = append(s.shards[i].Learners, id)
	case event > 6:
		s.set(id, Up)
	}
}

func TestRandomHistoriesAreSafeAndSettle(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			s := newSimulator(t, seed, 1+int(seed%9), 1+int(seed/9%4))
			s.failures = float64(seed%2) / 4
			s.scatter(1 + s.random.IntN(30))
			for range 3 {
				for range 30 {
					s.disturb()
					for range s.random.IntN(3) {
						s.round()
					}
				}
				s.settle()
				for _, server := range s.servers {
					if server.State == Down {
						s.set(server.ID, Up)
					}
				}
				s.settle()
				s.checkSettled()
			}
		})
	}
}

func TestChangesMoveLittleAndKeepRegions(t *testing.T) {
	const shards = 240
	for _, c := range []struct{ servers, zones int }{{3, 1}, {4, 1}, {5, 1}, {6, 3}, {10, 1}, {12, 3}, {30, 1}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			s := newSimulator(t, 1, c.servers, c.zones)
			check := func(event string, copies, most int) {
				t.Helper()
				s.checkSettled()
				regions := s.census().regions
				t.Logf("%s: %d copies (at most %d), %d regions", event, copies, most, regions)
				if copies > most || regions > 4*len(s.servers) {
					t.Errorf("%s took %d copies, want at most %d, and left %d regions", event, copies, most, regions)
				}
			}
			s.grow(shards)
			check("growing", s.copies, 3*shards)
			s.split(shards / 2)
			check("a split", s.settle(), 6)

			s.set(2, Down)
			if moves := Plan(s.servers, s.shards); len(moves) > 0 {
				t.Errorf("a server that is down causes %+v", moves)
			}
			s.set(2, Up)
			check("a restart", s.settle(), 6)

			joined := s.join()
			copies := s.settle()
			check("a join", copies, s.census().replicas[joined]*3/2)
			for _, state := range []State{Draining, Lost} {
				id := uint64(state) - 1
				held := s.census().replicas[id]
				s.set(id, state)
				check("leaving", s.settle(), 2*held) // keeping to few groups takes some more
				s.join()
				s.settle()
			}
		})
	}
}

func TestScatteredShardsFormRegions(t *testing.T) {
	for _, servers := range []int{3, 5, 10} {
		s := newSimulator(t, 1, servers, 1)
		s.scatter(300)
		s.settle()
		s.checkSettled()
		if regions := s.census().regions; regions > 6*servers {
			t.Errorf("%d servers have %d regions", servers, regions)
		}
	}
}

func TestSmallTablesSpread(t *testing.T) {
	s := newSimulator(t, 1, 5, 1)
	for range 60 {
		s.createTable()
	}
	if copies := s.settle(); copies > 0 {
		t.Errorf("new tables took %d copies", copies)
	}
	s.join()
	s.settle()
	s.checkSettled()
}

func BenchmarkPlan(b *testing.B) {
	for _, c := range []struct{ servers, shards int }{{3, 1000}, {10, 1000}, {1000, 100_000}} {
		b.Run(fmt.Sprintf("%+v", c), func(b *testing.B) {
			s := newSimulator(b, 1, c.servers, 3)
			s.scatter(c.shards)
			for b.Loop() {
				Plan(s.servers, s.shards)
			}
		})
	}
}
