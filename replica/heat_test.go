package replica

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"
)

// weather is a simulator with one table, whose keys from 0 to 1 have a load.
type weather struct {
	*simulator
	Thermostat
	now time.Duration
	// below is the rate of the requests below a key. With a point, that much more are reads of the key 0.5.
	below     func(key float64) float64
	point     float64
	decisions map[Remedy]int
}

const allKeys = 1 << 60

func newWeather(t testing.TB, servers, shards int) *weather {
	w := &weather{simulator: newSimulator(t, 1, servers, 1), Floor: 100, now: time.Hour, decisions: map[Remedy]int{}}
	for i := range shards {
		// Regions of equal length, whose neighbouring shards have different groups.
		leader := i * servers / shards
		shard := Shard{Table: 1, From: uint64(i) * (allKeys / uint64(shards)), Leader: uint64(leader + 1)}
		for shard.Voters = []uint64{shard.Leader}; len(shard.Voters) < Copies; {
			if id := w.anyServer(); !shard.holds(id) {
				shard.Voters = append(shard.Voters, id)
			}
		}
		w.shards = append(w.shards, shard)
	}
	return w
}

// spot puts an even load of 200 requests on each server, and as many again around one key.
func (w *weather) spot(center, width float64) {
	total := 200 * float64(len(w.servers))
	w.below = func(key float64) float64 { return total * (key + (1+math.Erf((key-center)/width))/2) }
}

func (w *weather) loads() []Load {
	loads := make([]Load, len(w.shards))
	for i, s := range w.shards {
		from, to := float64(s.From)/allKeys, 1.0
		if i+1 < len(w.shards) {
			to = float64(w.shards[i+1].From) / allKeys
		}
		rate, low, high := w.below(to)-w.below(from), from, to
		for n := 0; n < 20 && rate > 50; n++ {
			if key := (low + high) / 2; w.below(key)-w.below(from) < rate/2 {
				low = key
			} else {
				high = key
			}
		}
		if loads[i] = (Load{rate, rate, rate, uint64((low + high) / 2 * allKeys)}); from <= 0.5 && 0.5 < to && w.point > 0 {
			loads[i] = Load{rate + w.point, rate + w.point, rate + w.point, 0}
		}
	}
	return loads
}

// pass lets the controller work for a time.
func (w *weather) pass(duration time.Duration) {
	for end := w.now + duration; w.now < end; w.now += time.Second {
		loads := w.loads()
		var splits []int
		for _, d := range w.Decide(w.now, w.servers, w.shards, loads) {
			if w.decisions[d.Remedy]++; d.Remedy == Split {
				splits = append(splits, d.Shards[0])
			}
		}
		copies := 0
		for _, m := range Plan(w.servers, w.shards) {
			if problem := w.problem(m); problem != "" {
				w.Fatalf("%+v of %+v: %s", m, w.shards[m.Shard], problem)
			}
			if m.Action == Add {
				copies++
			}
			if (!m.Optional || !w.IsSettling(w.now)) && (m.Action != Add || copies <= 4) {
				w.apply(m)
			}
		}
		for i := range w.shards {
			w.shards[i].Pin = 0
		}
		slices.Sort(splits)
		for _, i := range slices.Backward(splits) {
			w.split(i)
			w.shards[i+1].From = loads[i].Middle
		}
	}
}

// busiest returns the highest load of a server over the mean.
func (w *weather) busiest() float64 {
	rates, total := map[uint64]float64{}, 0.0
	for i, l := range w.loads() {
		rates[w.shards[i].Leader] += l.Rate
		total += l.Rate
	}
	return slices.Max(slices.Collect(maps.Values(rates))) / total * float64(len(w.servers))
}

func (w *weather) calm() {
	w.below = func(key float64) float64 { return key }
	w.settle()
	w.copies = 0
}

func TestAHotSpotIsSharedOutAndThenRejoined(t *testing.T) {
	w := newWeather(t, 30, 900)
	w.calm()
	regions := w.census().regions
	for _, center := range []float64{0.31, 0.72} {
		w.spot(center, 0.004)
		before, copies := w.busiest(), w.copies
		w.pass(10 * time.Second)
		if t.Logf("%.1f times the mean, and after 10 s %.1f", before, w.busiest()); w.busiest() > 3 || center < 0.5 && w.copies > copies {
			t.Errorf("after 10 s the busiest has %.1f times the mean, with %d copies", w.busiest(), w.copies-copies)
		}
		w.pass(5 * time.Minute)
		if t.Logf("then %.2f, with %d copies and %d shards", w.busiest(), w.copies-copies, len(w.shards)); w.busiest() > 1.5 {
			t.Errorf("the busiest settles at %.2f times the mean", w.busiest())
		}
		clear(w.decisions)
		if w.pass(time.Minute); len(w.decisions) > 0 {
			t.Errorf("under a steady load it still decides %v", w.decisions)
		}
	}
	w.below = func(float64) float64 { return 0 }
	w.pass(cooling + 3*time.Minute)
	if len(w.Holds) > 0 || w.census().regions > 2*regions {
		t.Errorf("cold again, there are %d holds and %d regions, which were %d", len(w.Holds), w.census().regions, regions)
	}
}

func TestAShortBurstChangesNothing(t *testing.T) {
	w := newWeather(t, 6, 30)
	w.calm()
	for range 5 {
		w.spot(0.4, 0.01)
		w.pass(2 * time.Second)
		w.below = func(key float64) float64 { return key }
		w.pass(2 * time.Second)
	}
	if len(w.decisions) > 0 || w.copies > 0 {
		t.Errorf("it decided %v, and made %d copies", w.decisions, w.copies)
	}
}

func TestOneHotPointIsSpread(t *testing.T) {
	w := newWeather(t, 6, 30)
	w.calm()
	w.point = 5000
	if w.pass(2 * time.Minute); !maps.Equal(w.decisions, map[Remedy]int{Spread: 1}) {
		t.Errorf("it decided %v", w.decisions)
	}
}

func TestASpreadOrWronglyPinnedShardStillSplitsForWrites(t *testing.T) {
	servers := []Server{{ID: 1}, {ID: 2}, {ID: 3}}
	for _, c := range []struct {
		pin   uint64
		first Load
	}{{0, Load{Rate: 300, Fresh: 300, Reads: 300}}, {9, Load{}}} {
		thermostat, last := Thermostat{Floor: 50}, Divide
		for now := time.Second; now < 20*time.Second && last != Split; now += time.Second {
			if now > 8*time.Second {
				c.first = Load{Rate: 300, Fresh: 300, Middle: 7}
			}
			for _, d := range thermostat.Decide(now, servers, []Shard{{Leader: 1, Voters: []uint64{1, 2, 3}, Pin: c.pin}}, []Load{c.first}) {
				last = d.Remedy
			}
		}
		if last != Split {
			t.Errorf("with the pin %d, the last remedy is %d", c.pin, last)
		}
	}
}

func TestLoadsFindAMiddleOnlyWhereRequestsFallApart(t *testing.T) {
	shards := []Shard{{Table: 1}, {Table: 1, From: 1000}, {Table: 2}}
	var samples []Sample
	for i := range uint64(100) {
		samples = append(samples, Sample{Table: 1, From: 10 * i, To: 10*i + 5, Rate: 1, Write: i%2 == 0}, Sample{Table: 1, From: 1000 + i, To: 5000, Rate: 2, Age: 1})
	}
	loads := Loads(shards, append(samples, Sample{Table: 9, Rate: 1}))
	if l := loads[0]; l.Rate != 100 || l.Reads != 50 || l.Middle < 450 || l.Middle > 550 || loads[1] != (Load{Rate: 200, Reads: 200}) || loads[2] != (Load{}) {
		t.Errorf("the loads are %+v", loads)
	}
}

// BenchmarkThousandServers times one decision and plan, and then lets the cluster settle.
func BenchmarkThousandServers(b *testing.B) {
	w := newWeather(b, 1000, 100_000)
	// The spot has as many requests as twenty servers, in a fifth of one's keys.
	w.below = func(key float64) float64 { return 200_000*key + 4000*(1+math.Erf((key-0.3105)/0.0001))/2 }
	b.ReportMetric(w.busiest(), "times-the-mean-before")
	var deciding, planning time.Duration
	for b.Loop() {
		w.pass(45 * time.Second)
		loads, start := w.loads(), time.Now()
		w.Decide(w.now, w.servers, w.shards, loads)
		deciding = time.Since(start)
		Plan(w.servers, w.shards)
		planning = time.Since(start) - deciding
	}
	b.ReportMetric(deciding.Seconds(), "s/decision")
	b.ReportMetric(planning.Seconds(), "s/plan")
	if b.ReportMetric(w.busiest(), "times-the-mean"); w.busiest() > 1.5 || deciding+planning > time.Second {
		b.Errorf("%.2f times the mean, and %v and %v to decide and plan; the targets are 1.5 and a second", w.busiest(), deciding, planning)
	}
}
