package speed

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/servertest"
)

func threeServers(b *testing.B, flags ...string) *servertest.Cluster {
	c := &servertest.Cluster{T: b, Program: buildCommand(b), Flags: flags}
	c.Grow(3)
	return c
}

// settle waits until no shard has split or moved for a while.
func settle(b *testing.B, store *client.Client) (status *api.ClusterStatusResponse) {
	layout, since := "", time.Now()
	return servertest.Await(b, store, func(s *api.ClusterStatusResponse) bool {
		now := ""
		for _, server := range s.Servers {
			now += fmt.Sprintln(server.Replicas, server.Leads, server.Bytes)
		}
		if now != layout {
			layout, since = now, time.Now()
		}
		return len(s.Risks) == 0 && time.Since(since) > 3*time.Second
	})
}

// BenchmarkCluster times three servers beside one, which take turns.
func BenchmarkCluster(b *testing.B) {
	one, c := serve(b), threeServers(b, "--shard-size", "128MiB")
	all := c.Dial()
	check(realWorkload(b).Load(ctx, all))
	b.Log(len(settle(b, all).Shards), "shards")
	for _, m := range c.Members {
		ask(c.Dial(m), pyro.Query{Table: "trips", AnyReplica: true}, false)
	}
	for _, class := range realWorkload(b).Classes {
		if !slices.Contains([]string{"box100m-1h", "box1km-1h", "nearest10-1h", "track-1d"}, class.Name) {
			continue
		}
		for _, way := range []struct {
			name       string
			store      pyro.Store
			anyReplica bool
			target     float64
		}{{"all-addresses", all, false, 3}, {"one-address", c.Dial(c.Members[2]), false, 3}, {"any-replica", c.Dial(c.Members[2]), true, 1.2}} {
			b.Run(class.Name+"/"+way.name, func(b *testing.B) {
				const turn = 50
				var times [2][]time.Duration
				for b.Loop() {
					for side, store := range []pyro.Store{one.store, way.store} {
						for range turn {
							q := one.ask(&class)
							q.AnyReplica = way.anyReplica
							times[side] = append(times[side], timed(func() { ask(store, q, false) }))
						}
					}
				}
				alone, spread := quantile(times[0], 0.5), quantile(times[1], 0.5)
				b.ReportMetric(micros(alone), "one-µs")
				b.ReportMetric(micros(spread), "three-µs")
				if b.ReportMetric(float64(spread)/float64(alone), "times"); float64(spread) > way.target*float64(alone) {
					b.Errorf("%v against %v; the target is %v times", spread, alone, way.target)
				}
			})
		}
	}
	trips := generated(1_000_000)
	for _, size := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint("batches-of-", size), func(b *testing.B) {
			var took [2]time.Duration
			for b.Loop() {
				for side, store := range []pyro.Store{one.store, all} {
					// Compacting makes each side pay for its flushes too. A follower's last entries may not be among them.
					took[side] += timed(func() {
						for at := 0; at < trips.Len(); at += size {
							check(store.Append(ctx, "batches", trips.Slice(at, at+size)))
						}
						check(store.Compact(ctx, "batches"))
					})
					check(store.DropTable(ctx, "batches"))
				}
			}
			b.ReportMetric(float64(b.N*trips.Len())/took[0].Seconds(), "one-rows/s")
			b.ReportMetric(float64(b.N*trips.Len())/took[1].Seconds(), "three-rows/s")
			atLeast(b, 100*took[0].Seconds()/took[1].Seconds(), "%", 25)
		})
	}
}

// BenchmarkFailover times the first write after its shard's leader is killed. Run it with -benchtime 10x.
func BenchmarkFailover(b *testing.B) {
	c, row := threeServers(b), generated(1)
	store := c.Dial()
	check(store.Append(ctx, "trips", row))
	var times []time.Duration
	for b.Loop() {
		leader := c.Members[c.AwaitSafe(3).Shards[0].Leader-1]
		check(store.Append(ctx, "trips", row))
		time.Sleep(time.Duration(len(times)%2) * 2 * time.Second) // every other time, the shard is asleep
		times = append(times, timed(func() {
			leader.Kill()
			check(store.Append(ctx, "trips", row))
		}))
		c.Start(leader)
	}
	b.ReportMetric(micros(quantile(times, 0.5))/1000, "median-ms")
	if b.ReportMetric(micros(slices.Max(times))/1000, "worst-ms"); slices.Max(times) > 3*time.Second {
		b.Errorf("it took %v; the target is 3 s", slices.Max(times))
	}
}

func processorTime(c *servertest.Cluster) (total time.Duration) {
	const tick, userField = 10 * time.Millisecond, 13
	for _, m := range c.Members {
		for _, field := range strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", m.Cmd.Process.Pid)))))[userField : userField+2] {
			total += time.Duration(must(strconv.Atoi(field))) * tick
		}
	}
	return total
}

// BenchmarkIdleShards reports the share of a core that three servers take together, without shards and with over 1,000.
func BenchmarkIdleShards(b *testing.B) {
	c := threeServers(b, "--shard-size", "1KiB")
	store := c.Dial()
	share := func() float64 {
		const while = 15 * time.Second
		before := processorTime(c)
		time.Sleep(while)
		return 100 * float64(processorTime(c)-before) / float64(while)
	}
	for b.Loop() {
		empty := share()
		b.ReportMetric(empty, "%-of-a-core-empty")
		check(store.Append(ctx, "trips", generated(12_000)))
		shards := len(settle(b, store).Shards)
		time.Sleep(10 * time.Second)
		b.ReportMetric(float64(shards), "shards")
		idle := share()
		if b.ReportMetric(idle, "%-of-a-core"); idle-empty > 5 || idle/3 > 5 || shards < 1000 {
			b.Errorf("%.1f%% with %d shards, and %.1f%% without; 1,000 may add 5%%, and no server may take more", idle, shards, empty)
		}
	}
}
