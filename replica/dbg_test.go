package replica

import "testing"

func TestDbg(t *testing.T) {
	seed := uint64(569)
	s := newSimulator(t, seed, 1+int(seed%9), 1+int(seed/9%4))
	s.failures = float64(seed%2) / 4
	defer func() {
		s.failures = 0
		for range 4 {
			m := Plan(s.servers, s.shards)
			t.Log(m, s.servers, s.shards[29:32])
			s.round()
		}
	}()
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
	}
}
