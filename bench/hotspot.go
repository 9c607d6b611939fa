package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

const (
	hotServers, hotShards, hotCallers = 6, 48, 32
	// serverRate caps each server's shards, since six servers on a few cores could not otherwise do more than one.
	serverRate = 150
	// copyRate makes one of these small shards take about as long to copy as a full one does by default.
	copyRate = "256KiB"
	// A hot spot stays for a phase. Throughput is taken after the deadline by which it must have been shared out.
	phase, deadline, phases = 15 * time.Second, 10 * time.Second, 2
	noticed                 = 3 * time.Second
)

// hotMode is a way to meet a hot spot.
type hotMode string

const (
	noSplit   hotMode = "no split"
	copySplit hotMode = "split by copying"
	freeSplit hotMode = "Pyro"
)

// hotRun is what one mode's run saw.
type hotRun struct {
	mu sync.Mutex
	// times has the latencies of the requests that ended in each second.
	times  [phases * phase / time.Second][]time.Duration
	failed int
	// settled is, for the slower phase, when the last shard split or changed its leader.
	settled time.Duration
	copied  int64
}

// throughputs returns the requests a second of each phase, after its deadline.
func (r *hotRun) throughputs() (rates []float64) {
	for seconds := range slices.Chunk(r.times[:], int(phase/time.Second)) {
		rates = append(rates, float64(len(slices.Concat(seconds[deadline/time.Second:]...)))/(phase-deadline).Seconds())
	}
	return rates
}

func hotspot(ctx context.Context, o *options) error {
	data, err := o.data()
	if err == nil {
		err = o.buildCommand(ctx)
	}
	modes, runs := []hotMode{noSplit, copySplit, freeSplit}, map[hotMode]*hotRun{}
	for i := 0; i < len(modes) && err == nil; i++ {
		log.Printf("a hot spot that moves: %s", modes[i])
		runs[modes[i]], err = o.runHot(ctx, data, modes[i])
	}
	if err != nil {
		return err
	}
	summary := &report{
		title: "a hot spot that moves", columns: []string{"Way", "Requests a second", "…after the move", "Seconds to split", "Bytes copied", "Failed"},
		note: fmt.Sprintf("Each of %d servers is held to %d requests a second by --max-rate, and copies %s a second.", hotServers, serverRate, copyRate),
	}
	latency := &report{title: "latency at a hot spot", unit: "median ms", columns: []string{"Second"}, charted: len(modes)}
	for _, mode := range modes {
		r := runs[mode]
		summary.rows = append(summary.rows, []any{string(mode), r.throughputs()[0], r.throughputs()[1], r.settled.Seconds(), float64(r.copied), float64(r.failed)})
		latency.columns = append(latency.columns, string(mode))
	}
	for second := range len(runs[noSplit].times) {
		row := []any{strconv.Itoa(second)}
		if second == int(phase/time.Second) {
			row[0] = "the spot moves, " + strconv.Itoa(second)
		}
		for _, mode := range modes {
			times := slices.Sorted(slices.Values(append(runs[mode].times[second], time.Second))) // a second without an answer counts as one
			row = append(row, float64(times[len(times)/2])/float64(time.Millisecond))
		}
		latency.rows = append(latency.rows, row)
	}
	own := runs[freeSplit]
	return errors.Join(o.show(summary), o.show(latency), writeJSON(o.JSON, map[string]any{
		"throughput_before": slices.Max(runs[noSplit].throughputs()), "throughput_after": slices.Min(own.throughputs()),
		"seconds_to_split": own.settled.Seconds(), "bytes_moved_at_split": own.copied, "failed_requests": own.failed,
	}))
}

// hotCluster is a loaded cluster.
type hotCluster struct {
	*systems.Cluster
	data   *workload.Data
	random *rand.Rand
}

func (o *options) runHot(ctx context.Context, data *workload.Data, mode hotMode) (run *hotRun, err error) {
	cluster, err := systems.StartCluster(ctx, o.Command, filepath.Join(o.Dir, string(mode)), hotServers,
		"--max-rate", strconv.Itoa(serverRate), "--copy-rate", copyRate, "--no-hot-splits="+strconv.FormatBool(mode != freeSplit), "--memory", "512MiB")
	defer func() { err = errors.Join(err, cluster.Close()) }()
	c := hotCluster{Cluster: cluster, data: data, random: rand.New(rand.NewPCG(o.Seed, 8))}
	if err == nil {
		err = c.load(ctx)
	}
	run = &hotRun{}
	var last uint64
	for i := 0; i < phases && err == nil; i++ {
		last, err = c.heat(ctx, mode, run, i, last)
	}
	return run, err
}

func keysOf(places []geom.Point) (keys []uint64) {
	for _, p := range places {
		keys = append(keys, translator.ShardKey(p))
	}
	return keys
}

func (c *hotCluster) load(ctx context.Context) error {
	err := c.CreateTable(ctx, table.Schema{Name: workload.Table})
	if err == nil {
		err = c.SplitShards(ctx, workload.Table, translator.Cuts(keysOf(c.data.Places), hotShards)...)
	}
	// The shards find their servers while they are empty.
	for before, since := "", time.Now(); err == nil && time.Since(since) < 3*time.Second; time.Sleep(200 * time.Millisecond) {
		var status *api.ClusterStatusResponse
		if status, err = c.ClusterStatus(ctx); err == nil && (layoutOf(status, true) != before || !servertest.IsSafe(status, hotServers)) {
			before, since = layoutOf(status, true), time.Now()
		}
	}
	if err != nil {
		return err
	}
	return c.data.Load(ctx, c.Client)
}

func layoutOf(status *api.ClusterStatusResponse, withFollowers bool) (layout string) {
	for _, s := range status.Shards {
		if layout += fmt.Sprintln(s.From, s.Leader); withFollowers {
			layout += fmt.Sprintln(s.Voters, s.Learners)
		}
	}
	return layout
}

func copiedBytes(status *api.ClusterStatusResponse) (bytes int64) {
	for _, s := range status.Servers {
		bytes += s.CopiedBytes
	}
	return bytes
}

func shardAt(status *api.ClusterStatusResponse, key uint64) *api.ShardStatus {
	return status.Shards[slices.IndexFunc(status.Shards, func(s *api.ShardStatus) bool { return key < s.To })]
}

// chooseSpot returns places near one another that all have one leader, other than the last spot's.
func (c *hotCluster) chooseSpot(status *api.ClusterStatusResponse, not uint64) (spot []geom.Point, leader uint64) {
	const meters, fewest = 1000, 200
	leaderOf := func(p geom.Point) uint64 { return shardAt(status, translator.ShardKey(p)).Leader }
	for leader == not || len(spot) < min(fewest, len(c.data.Places)/100) {
		center := c.data.Places[c.random.IntN(len(c.data.Places))]
		leader = leaderOf(center)
		spot = slices.DeleteFunc(slices.Clone(c.data.Places), func(p geom.Point) bool { return geom.Distance(p, center) > meters || leaderOf(p) != leader })
	}
	return spot, leader
}

// heat runs one phase, and returns the server that the spot began on.
func (c *hotCluster) heat(ctx context.Context, mode hotMode, run *hotRun, number int, not uint64) (uint64, error) {
	first, err := c.ClusterStatus(ctx)
	info, infoErr := c.Table(ctx, workload.Table)
	if err = errors.Join(err, infoErr); err != nil {
		return 0, err
	}
	spot, leader := c.chooseSpot(first, not)
	start := time.Now()
	var callers sync.WaitGroup
	for range hotCallers {
		random := rand.New(rand.NewPCG(c.random.Uint64(), 0))
		callers.Go(func() {
			for began := time.Now(); began.Sub(start) < phase && ctx.Err() == nil; began = time.Now() {
				err := c.request(ctx, spot[random.IntN(len(spot))], time.UnixMicro(info.First+random.Int64N(info.Last-info.First)), random.IntN(5) == 0)
				run.mu.Lock()
				if second := (time.Duration(number)*phase + time.Since(start)) / time.Second; err != nil {
					run.failed++
				} else if time.Since(start) < phase {
					run.times[second] = append(run.times[second], time.Since(began))
				}
				run.mu.Unlock()
			}
		})
	}
	defer callers.Wait()
	if mode == copySplit {
		time.Sleep(noticed)
		err = c.splitByCopying(ctx, spot)
	}
	for status := first; err == nil && time.Since(start) < phase; time.Sleep(250 * time.Millisecond) {
		before := status
		if status, err = c.ClusterStatus(ctx); err == nil {
			if run.copied += copiedBytes(status) - copiedBytes(before); layoutOf(status, false) != layoutOf(before, false) {
				run.settled = max(run.settled, time.Since(start))
			}
		}
	}
	return leader, err
}

// request writes one row, or asks for those of an hour in a small box.
func (c *hotCluster) request(ctx context.Context, at geom.Point, when time.Time, write bool) error {
	const degrees = 0.0002
	if write {
		row, err := pyro.NewBatch(pyro.Row{Time: when, Lon: at.Lon, Lat: at.Lat})
		if err != nil {
			return err
		}
		// An option keeps the SDK from joining the callers' writes, which would count as fewer requests at the servers.
		return c.Append(ctx, workload.Table, row, pyro.RetryKey{})
	}
	box := geom.Box{West: at.Lon - degrees, South: at.Lat - degrees, East: at.Lon + degrees, North: at.Lat + degrees}
	for _, err := range c.Query(ctx, pyro.Query{Table: workload.Table, Shape: box, During: pyro.Between(when, when.Add(time.Hour))}) {
		if err != nil {
			return err
		}
	}
	return nil
}

// splitByCopying is what a store must do whose replicas are not where the parts of a region are to go.
func (c *hotCluster) splitByCopying(ctx context.Context, spot []geom.Point) error {
	keys := keysOf(spot)
	cuts := translator.Cuts(keys, hotServers-2)
	if err := c.SplitShards(ctx, workload.Table, cuts...); err != nil {
		return err
	}
	status, err := c.ClusterStatus(ctx)
	if err != nil {
		return err
	}
	given := map[uint64]int{}
	for _, s := range status.Shards {
		from, _ := slices.BinarySearch(keys, s.From)
		to, _ := slices.BinarySearch(keys, s.To)
		if from == to || s.From < cuts[0] || err != nil {
			continue
		}
		strangers := slices.DeleteFunc(slices.Clone(status.Servers), func(server *api.ServerStatus) bool { return slices.Contains(s.Voters, server.Id) })
		taker := slices.MinFunc(strangers, func(a, b *api.ServerStatus) int { return given[a.Id] - given[b.Id] })
		given[taker.Id] += to - from
		err = c.MoveShard(ctx, workload.Table, s.From, taker.Address)
	}
	return err
}
