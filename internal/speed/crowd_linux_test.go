package speed

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
)

// The crowd is 1,000 clients, each with a connection of its own.
const sleepers, scanners, askers = 200, 200, 600

// runHogs starts clients that ask for every row: some never read, and some read all and ask again.
func runHogs(address string) {
	for i := range sleepers + scanners {
		store := must(client.Dial(address))
		go func() {
			for {
				for _, err := range store.Query(ctx, pyro.Query{Table: "trips"}) {
					if check(err); i%2 == 0 {
						select {}
					}
				}
			}
		}()
	}
	fmt.Println("ready")
}

func (s *served) peakMiB() (peak float64) {
	_, line, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Process.Pid)))), "VmHWM:")
	must(fmt.Sscan(line, &peak))
	return peak / 1024
}

// BenchmarkCrowd measures small queries and memory with and without the hogs. Run it with -benchtime 1x.
func BenchmarkCrowd(b *testing.B) {
	const period, budget = 30 * time.Second, 512
	s := serve(b, "--memory", fmt.Sprint(budget, "MiB"))
	stores := make([]pyro.Store, askers)
	for i := range stores {
		stores[i] = must(client.Dial(s.GRPC))
		ask(stores[i], s.ask(&s.Classes[0]), false)
	}
	// Each asker puts a small query about once a second.
	askAll := func() (times []time.Duration) {
		var mu sync.Mutex
		var all sync.WaitGroup
		end := time.Now().Add(period)
		for _, store := range stores {
			all.Go(func() {
				for time.Sleep(rand.N(time.Second)); time.Now().Before(end); time.Sleep(rand.N(2 * time.Second)) {
					mu.Lock()
					q := s.ask(&s.Classes[0])
					mu.Unlock()
					took := timed(func() {
						for _, err := range store.Query(ctx, q) {
							check(err)
						}
					})
					mu.Lock()
					times = append(times, took)
					mu.Unlock()
				}
			})
		}
		all.Wait()
		return times
	}
	for b.Loop() {
		idle := askAll()
		startRole(b, "hogs", s.GRPC)
		crowded := askAll()
		for name, times := range map[string][]time.Duration{"idle": idle, "crowded": crowded} {
			b.ReportMetric(micros(quantile(times, 0.5)), name+"-median-µs")
			b.ReportMetric(micros(quantile(times, 0.99)), name+"-p99-µs")
		}
		if b.ReportMetric(s.peakMiB(), "peak-MiB"); s.peakMiB() > 1.5*budget || quantile(crowded, 0.99) > 10*quantile(idle, 0.99) {
			b.Errorf("%.0f MiB, and a p99 of %v from %v; the targets are 1.5 times the budget and 10 times", s.peakMiB(), quantile(crowded, 0.99), quantile(idle, 0.99))
		}
	}
}
