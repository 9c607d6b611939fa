package cluster_test

import (
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var (
	rounds = flag.Int("rounds", len(faults), "the number of faults in the campaign")
	seed   = flag.Uint64("seed", 1, "the campaign's seed")
	plant  = flag.Bool("plant", false, "also run the campaign against builds with a bug")
)

// campaign is four real servers behind a network that can fail, and clients that keep using them.
type campaign struct {
	*servertest.Cluster
	t       *testing.T
	random  *rand.Rand
	network *network
	singles []query.Store // a client of each server
}

const campaignServers = 4

// faults each harm a server, and return what mends it.
var faults = []struct {
	name string
	harm func(c *campaign, victim int) (mend func())
}{
	{"kill", func(c *campaign, victim int) func() {
		c.Members[victim].Kill()
		return func() { c.start(victim) }
	}},
	{"pause", func(c *campaign, victim int) func() {
		Must(c.t, c.Members[victim].Cmd.Process.Signal(syscall.SIGSTOP))
		return func() { Must(c.t, c.Members[victim].Cmd.Process.Signal(syscall.SIGCONT)) }
	}},
	{"partition", func(c *campaign, victim int) func() {
		return c.block(func(caller, callee, _ int, _ bool) bool { return (caller == victim) != (callee == victim) })
	}},
	{"one-way partition", func(c *campaign, victim int) func() {
		deaf := c.random.IntN(2) == 0
		return c.block(func(caller, callee, _ int, answer bool) bool {
			if answer != deaf {
				caller, callee = callee, caller
			}
			return caller == victim && callee != victim
		})
	}},
	{"one broken link", func(c *campaign, victim int) func() {
		other := c.another(victim)
		return c.block(func(caller, callee, _ int, _ bool) bool {
			return caller == victim && callee == other || caller == other && callee == victim
		})
	}},
	{"wipe", func(c *campaign, victim int) func() {
		c.AwaitSafe(campaignServers)
		c.Members[victim].Kill()
		Must(c.t, c.Members[victim].Wipe())
		return func() {
			c.start(victim)
			c.AwaitSafe(campaignServers)
		}
	}},
	{"etcd down", func(c *campaign, _ int) func() {
		return c.block(func(_, _, port int, _ bool) bool { return port >= firstEtcdPort })
	}},
	{"kill several", func(c *campaign, victim int) func() {
		victims := []int{victim, c.another(victim)}
		if c.random.IntN(2) == 0 {
			victims = c.random.Perm(campaignServers)
		}
		for _, victim := range victims {
			c.Members[victim].Kill()
		}
		return func() {
			for _, victim := range victims {
				c.start(victim)
			}
		}
	}},
}

func (c *campaign) another(server int) int {
	return (server + 1 + c.random.IntN(campaignServers-1)) % campaignServers
}

func (c *campaign) block(blocks func(caller, callee, port int, answer bool) bool) func() {
	c.network.set(blocks)
	return func() { c.network.set(nil) }
}

func (c *campaign) start(server int) {
	c.Start(c.Members[server])
	c.network.started(server, c.Members[server].Cmd.Process.Pid)
}

func newCampaign(t *testing.T, cluster *servertest.Cluster, shardSize string) *campaign {
	cluster.Flags = []string{"--shard-size", shardSize, "--lost-after", "2s", "--max-rate", "120"}
	c := &campaign{cluster, t, rand.New(rand.NewPCG(*seed, 0)), newNetwork(), nil}
	for server := range campaignServers {
		c.network.front(t, server, c.Add())
		c.start(server)
		c.singles = append(c.singles, c.Dial(c.Members[server]))
	}
	t.Cleanup(func() { c.network.set(nil) })
	c.AwaitSafe(campaignServers)
	return c
}

// use makes a table, and keeps reading and writing it through each server.
func (c *campaign) use(store query.Store, table string) *history {
	h := newHistory(table, true)
	Must(c.t, h.create(c.t.Context(), store))
	for _, single := range c.singles {
		h.read(single, rand.New(rand.NewPCG(c.random.Uint64(), 0)))
		h.write(single, rand.New(rand.NewPCG(c.random.Uint64(), 0)))
	}
	h.write(store, rand.New(rand.NewPCG(c.random.Uint64(), 0)))
	return h
}

// run gives each few rounds a new table, whose shards are then splitting, and returns the first thing wrong with one's history.
func (c *campaign) run(rounds int) error {
	const roundsPerTable = 4
	store, order := c.Dial(), c.random.Perm(len(faults))
	for round := 0; round < rounds; {
		h := c.use(store, fmt.Sprint("from_round_", round))
		defer h.stop()
		var done []string
		for end := min(rounds, round+roundsPerTable); round < end; round++ {
			if round%len(faults) == 0 {
				order = c.random.Perm(len(faults))
			}
			time.Sleep(time.Duration(c.random.IntN(600)) * time.Millisecond)
			fault, victim := faults[order[round%len(faults)]], c.random.IntN(campaignServers)
			mend := fault.harm(c, victim)
			time.Sleep(time.Duration(300+c.random.IntN(2700)) * time.Millisecond)
			mend()
			done = append(done, fault.name)
		}
		shards := len(c.AwaitSafe(campaignServers).Shards)
		if err := h.verdict(c.t.Context(), store); err != nil {
			return fmt.Errorf("after %s, to round %d: %w", strings.Join(done, ", "), round, err)
		}
		c.t.Logf("round %d (%s): %d writes, %d reads, %d refused, %d shards", round, strings.Join(done, ", "), h.writes.Load(), h.reads.Load(), h.failures.Load(), shards)
		Must(c.t, store.Check(c.t.Context(), h.table))
		Must(c.t, store.DropTable(c.t.Context(), h.table))
	}
	return nil
}

func TestFaultCampaign(t *testing.T) {
	t.Parallel()
	c := newCampaign(t, processes(t), "8KiB")
	Must(t, c.run(*rounds))
	var log string
	for _, m := range c.Members {
		m.Kill()
		log += m.Log
	}
	for _, event := range []string{"split a shard", "splitting a hot shard", "dividing a hot region", "spreading", "received a replica", `"ERROR"`} {
		t.Log(event, strings.Count(log, event))
	}
}

// Shards are too large to split by size here. The victim is the leader of the table's first shard, or the server that gave the order.
func TestKillsInTheMiddleOfASplitForLoad(t *testing.T) {
	t.Parallel()
	c := newCampaign(t, processes(t), "1GiB")
	store := c.Dial()
	for round := range max(1, *rounds/len(faults)) {
		ordered := make(chan int, 1)
		for server, m := range c.Members {
			m.OnLog.Store(new(func(line string) {
				if strings.Contains(line, "splitting a hot shard") && len(ordered) == 0 {
					ordered <- server
				}
			}))
		}
		h := c.use(store, fmt.Sprint("round_", round))
		defer h.stop()
		victim := c.leaderOfTheFirstShard()
		select {
		case controller := <-ordered:
			if round%3 == 2 {
				victim = controller
			}
		case <-time.After(time.Minute):
			c.Members[0].Kill()
			t.Fatal("no shard was split for load:\n", c.Members[0].Log)
		}
		time.Sleep(time.Duration(c.random.IntN(10_000)) * time.Microsecond)
		c.Members[victim].Kill()
		time.Sleep(time.Second)
		c.start(victim)
		status := servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool {
			return len(s.Shards) > 1 && servertest.IsSafe(s, campaignServers)
		})
		Must(t, h.verdict(t.Context(), store))
		t.Logf("round %d: %d writes, %d reads, %d shards", round, h.writes.Load(), h.reads.Load(), len(status.Shards))
		Must(t, errors.Join(store.Check(t.Context(), h.table), store.DropTable(t.Context(), h.table)))
	}
}

// TestCampaignFindsPlantedBugs builds the command from changed source, so the product has no switch for it.
func TestCampaignFindsPlantedBugs(t *testing.T) {
	if !*plant {
		t.Skip("it builds the command twice more; give -plant")
	}
	for name, bug := range map[string]struct{ file, right, wrong string }{
		"a read skips the quorum":    {"../consensus/read.go", "err == nil && !anyReplica", "false"},
		"a retry takes effect again": {"../../region/machine.go", "w, known := m.writers[key.Writer]", "w, known := m.writers[key.Owner]"},
	} {
		t.Run(name, func(t *testing.T) {
			path, err := filepath.Abs(bug.file)
			Must(t, err)
			source, err := os.ReadFile(path)
			if Must(t, err); !strings.Contains(string(source), bug.right) {
				t.Fatalf("%s no longer has %q", path, bug.right)
			}
			folder := t.TempDir()
			changed, overlay := filepath.Join(folder, "changed.go"), filepath.Join(folder, "overlay.json")
			listing, err := json.Marshal(map[string]any{"Replace": map[string]string{path: changed}})
			Must(t, errors.Join(err, os.WriteFile(overlay, listing, 0o600), os.WriteFile(changed, []byte(strings.Replace(string(source), bug.right, bug.wrong, 1)), 0o600)))
			program, err := servertest.Build(folder, "-overlay", overlay)
			Must(t, err)
			err = newCampaign(t, &servertest.Cluster{T: t, Program: program}, "8KiB").run(40)
			if t.Log(err); !errors.Is(err, errNotLinearizable) {
				t.Error("the bug was not found")
			}
		})
	}
}

func TestAWatchMissesNothingThroughFaults(t *testing.T) {
	t.Parallel()
	c := newCampaign(t, processes(t), "8KiB")
	store, fleet := c.Dial(), &Fleet{Random: rand.New(rand.NewPCG(*seed, 9))}
	Must(t, store.CreateTable(t.Context(), table.Schema{Name: "vans"}))
	w := Begin(t, store, query.Watch{Table: "vans", Zones: fleet.Zones(t), MinStay: 3 * time.Second})
	var events []string
	var clients errgroup.Group
	var over atomic.Bool
	patient, err := client.Config{Patience: 2 * time.Minute}.Dial(c.Members[0].Listen, c.Members[1].Listen, c.Members[2].Listen)
	Must(t, err)
	defer func() { Must(t, patient.Close()) }()
	clients.Go(func() (err error) {
		events, err = EventsUpToTheLast(t.Context(), patient, w, 200)
		return err
	})
	clients.Go(func() error {
		for key, last := (query.RetryKey{Writer: "fleet"}), false; !last; time.Sleep(20 * time.Millisecond) {
			rows := fleet.Next(t)
			if last = over.Load(); last {
				rows = fleet.Last(t)
			}
			key.Seq++
			err := store.Append(t.Context(), w.Table, rows, key)
			for ; errors.Is(err, fault.Unavailable) && t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
				err = store.Append(t.Context(), w.Table, rows, key)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for round := range max(3, *rounds/4) {
		// The victim leads the shard that has the feed. The first faults are a kill, a wipe and a partition.
		harm := faults[round*5%len(faults)].harm
		mend := harm(c, c.leaderOfTheFirstShard())
		time.Sleep(time.Duration(300+c.random.IntN(1500)) * time.Millisecond)
		mend()
	}
	over.Store(true)
	Must(t, clients.Wait())
	t.Logf("%d events, %d shards", len(events), len(c.AwaitSafe(campaignServers).Shards))
	SameEvents(t, events, VisitEvents(t, store, w))
}

func (c *campaign) leaderOfTheFirstShard() int {
	status := c.AwaitSafe(campaignServers)
	leader := status.Servers[slices.IndexFunc(status.Servers, func(s *api.ServerStatus) bool { return s.Id == status.Shards[0].Leader })]
	return slices.IndexFunc(c.Members, func(m *servertest.Member) bool { return m.Advertise == leader.Address })
}
