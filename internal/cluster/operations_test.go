package cluster_test

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// busy starts clients for which no request may fail.
func busy(t *testing.T, store query.Store) *history {
	h := newHistory("busy", false)
	Must(t, h.create(t.Context(), store))
	t.Cleanup(h.stop)
	for i := range uint64(2) {
		h.write(store, rand.New(rand.NewPCG(i, 1)))
		h.read(store, rand.New(rand.NewPCG(i, 2)))
	}
	h.awaitWrites(t)
	return h
}

func (h *history) awaitWrites(t *testing.T) {
	t.Helper()
	for target, start := h.writes.Load()+20, time.Now(); h.writes.Load() < target; time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			h.stop()
			t.Fatal("writes have stopped:", h.problems)
		}
	}
}

func TestNoRequestFailsThroughRestartsAndKills(t *testing.T) {
	t.Parallel()
	c := processes(t, "--shard-size", "8KiB")
	c.Grow(3)
	store := c.Dial()
	h := busy(t, store)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		for _, m := range c.Members {
			c.AwaitSafe(3)
			if log, err := m.Stop(signal); err != nil && signal == syscall.SIGTERM {
				t.Fatal(err, log)
			}
			h.awaitWrites(t)
			c.Start(m)
		}
	}
	Must(t, h.verdict(t.Context(), store))

	c.AwaitSafe(3)
	c.Members[0].Kill()
	c.Members[1].Kill()
	q := query.Query{Table: h.table}
	_, err := store.Count(t.Context(), q)
	Refused(t, err, fault.NoMajority, "busy@0", c.Members[0].Listen, c.Members[1].Listen)
	Refused(t, store.Append(t.Context(), h.table, Batch(t, table.Row{Time: time.Now()})), fault.NoMajority, "busy@")
	rescued, err := exec.Command(c.Program, "query", h.table, "--any-replica", "--server", c.Members[2].Listen).CombinedOutput()
	if err != nil || !strings.Contains(string(rescued), "writer ") {
		t.Errorf("any replica gives %.300s (%v)", rescued, err)
	}
}

func holds(server uint64) func(*api.ShardStatus) bool {
	return func(s *api.ShardStatus) bool { return slices.Contains(s.Voters, server) }
}

func TestASingleServerGrowsIntoAClusterThatHeals(t *testing.T) {
	t.Parallel()
	const rows = 20_000
	c, ctx := processes(t, "--shard-size", "256KiB", "--lost-after", "2s"), t.Context()
	first := c.Add("--zone", "a")
	embedded, err := pyro.Open(first.Dir)
	Must(t, err)
	for batch := range datasets.Taxi(1, rows) {
		Must(t, embedded.Append(ctx, "trips", batch))
	}
	summary := query.Query{Table: "trips", By: []string{"passengers"}, Aggregates: []string{"count", "max(fare)", "count(distinct id)"}}
	want, err := table.Collect(embedded.Query(ctx, summary))
	Must(t, errors.Join(err, embedded.Close()))

	c.Start(first)
	for _, zone := range []string{"b", "c", "a"} {
		c.Start(c.Add("--zone", zone))
	}
	store := c.Dial()
	h := busy(t, store)
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool {
		twice := func(s *api.ShardStatus) bool { return holds(1)(s) == holds(4)(s) }
		return servertest.IsSafe(s, 4) && len(s.Shards) > 6 && s.Servers[3].Replicas > 1 && !slices.ContainsFunc(s.Shards, twice)
	})

	// A lost server's replicas and its part of etcd go to the others.
	c.Members[1].Kill()
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool {
		return servertest.IsSafe(s, 3) && !slices.ContainsFunc(s.Shards, holds(2))
	})
	Refused(t, store.RemoveServer(ctx, "1"), fault.Invalid, "drain")
	Refused(t, store.DrainServer(ctx, "1"), fault.Invalid, "another join")
	Must(t, store.RemoveServer(ctx, c.Members[1].Listen))

	c.Start(c.Add("--zone", "b"))
	Must(t, store.DrainServer(ctx, "1"))
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool { return s.Servers[0].Replicas == 0 && s.Servers[0].Etcd == "" })
	Must(t, c.Dial(c.Members[2]).RemoveServer(ctx, "1"))
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool { return servertest.IsSafe(s, 3) && len(s.Servers) == 3 })

	Must(t, h.verdict(ctx, store))
	got, err := table.Collect(store.Query(ctx, summary))
	if Must(t, err); !reflect.DeepEqual(got, want) {
		t.Errorf("the cluster says %v, and the single server said %v", got, want)
	}
	first.Kill()
	_, err = pyro.Open(first.Dir)
	Refused(t, err, fault.Invalid, "belongs to a cluster")
	refusesToStart(t, c, "was removed", "--dir", c.Members[1].Dir, "--listen", c.Members[1].Listen)
}

func refusesToStart(t *testing.T, c *servertest.Cluster, why string, flags ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	if output, err := exec.CommandContext(ctx, c.Program, append([]string{"serve", "--http", "off"}, flags...)...).CombinedOutput(); err == nil || !strings.Contains(string(output), why) {
		t.Errorf("serve %v ended with %v, and did not say %q:\n%s", flags, err, why, output)
	}
}

func TestOnlyThoseWithTheSecretGetIn(t *testing.T) {
	t.Parallel()
	c, ctx := processes(t), t.Context()
	c.Grow(3)
	first := c.Members[0]
	token, err := c.Dial(first).CreateToken(ctx, &api.Token{Name: "ops", Admin: []string{"*"}})
	Must(t, err)
	_, err = c.Dial(c.Members[2]).Tables(ctx)
	Refused(t, err, fault.Unauthenticated)
	admin, err := client.Config{Token: token}.Dial(c.Members[1].Listen)
	Must(t, err)
	defer func() { _ = admin.Close() }()
	Must(t, admin.CreateTable(ctx, table.Schema{Name: "t"}))

	fresh := func(flags ...string) []string {
		return append(flags, "--dir", t.TempDir(), "--listen", servertest.FreeAddress(), "--join", first.Listen)
	}
	refusesToStart(t, c, "needs the cluster's secret", fresh()...)
	refusesToStart(t, c, "is not that of the cluster", fresh("--join-secret", strings.Repeat("wrong", 6))...)

	// No port between servers takes a caller without a certificate.
	host, port, _ := net.SplitHostPort(first.Listen)
	base, _ := strconv.Atoi(port)
	for offset := 3; offset < servertest.Ports; offset++ {
		conn, err := tls.Dial("tcp", net.JoinHostPort(host, strconv.Itoa(base+offset)), &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2", "http/1.1"}})
		if err == nil {
			Must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
			_, err = conn.Read(make([]byte, 1))
			_ = conn.Close()
		}
		if err == nil || !strings.Contains(err.Error(), "certificate required") {
			t.Errorf("port +%d answers %v", offset, err)
		}
	}

	first.Kill()
	refusesToStart(t, c, "must keep that address", "--dir", first.Dir, "--listen", servertest.FreeAddress())
	Must(t, os.RemoveAll(first.Dir))
	refusesToStart(t, c, "in place of --init", "--dir", first.Dir, "--listen", first.Listen, "--init")
}

func TestADamagedReplicaIsReplaced(t *testing.T) {
	t.Parallel()
	c, ctx := processes(t), t.Context()
	c.Grow(3)
	// Compact and Check leave out servers that the one asked does not yet see as up, so the victim itself is asked.
	victim := c.Members[1]
	store := c.Dial(victim)
	var batch *table.Batch
	for batch = range datasets.Taxi(1, 2000) {
		Must(t, store.Append(ctx, "trips", batch))
	}
	// Compact flushes only what a replica has applied, and a read there waits until that is everything.
	_, err := store.Count(ctx, query.Query{Table: "trips"})
	Must(t, errors.Join(err, store.Compact(ctx, "trips")))
	victim.Kill()
	files, err := filepath.Glob(filepath.Join(victim.Dir, "segments", "*.seg"))
	if Must(t, err); len(files) == 0 {
		t.Fatal("the replica has no segment")
	}
	Must(t, os.Truncate(files[0], 100))
	c.Start(victim)
	Refused(t, store.Check(ctx, "trips"), fault.Corrupt, victim.Listen)
	Must(t, store.Put(ctx, "trips", batch))
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool {
		return servertest.IsSafe(s, 3) && store.Check(ctx, "trips") == nil
	})
}

func TestAReplicaThatMissedADeleteAndADropAgreesWithTheOthers(t *testing.T) {
	t.Parallel()
	c, ctx := processes(t), t.Context()
	c.Grow(3)
	store, victim := c.Dial(), c.Members[2]
	var rows []table.Row
	for i := range 40_000 {
		rows = append(rows, table.Row{Time: time.Unix(int64(i), 0), Attrs: map[string]any{"c": i % 2}})
	}
	Must(t, store.CreateTable(ctx, table.Schema{Name: "t"}))
	victim.Kill()
	for range 8 { // enough segments for the victim to merge some as it catches up
		Must(t, store.Append(ctx, "t", Batch(t, rows...)))
	}
	_, err := store.Delete(ctx, "t", query.Selection{Where: "c = 1"})
	Must(t, errors.Join(err, store.AlterTable(ctx, "t", query.Alteration{Drop: []string{"c"}})))
	c.Start(victim)
	if n, err := c.Dial(victim).Count(ctx, query.Query{Table: "t"}); n != 4*int64(len(rows)) {
		t.Errorf("it has %d rows (%v)", n, err)
	}
}

func TestAHotShardIsSharedOutAndCanBeMovedByHand(t *testing.T) {
	t.Parallel()
	c, ctx := processes(t, "--max-rate", "20"), t.Context()
	c.Grow(3)
	store := c.Dial()
	h := newHistory("hot", false)
	Must(t, h.create(ctx, store))
	t.Cleanup(h.stop)
	before := c.AwaitSafe(3)
	for i := range uint64(4) {
		h.write(store, rand.New(rand.NewPCG(i, 3)))
	}
	after := servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool {
		return slices.ContainsFunc(s.Shards, func(shard *api.ShardStatus) bool { return shard.Leader != 0 && shard.Leader != before.Shards[0].Leader })
	})
	if len(after.Shards) < 2 {
		t.Errorf("the shard was passed on whole: %v", after.Shards)
	}
	other := after.Shards[0].Leader%3 + 1
	Must(t, store.MoveShard(ctx, h.table, 0, strconv.FormatUint(other, 10)))
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool {
		return s.Shards[0].Leader == other && s.Shards[0].Pin == other
	})
	Must(t, h.verdict(ctx, store))
}
