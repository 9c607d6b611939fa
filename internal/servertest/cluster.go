package servertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
)

// Build builds the command into a folder, with some flags of go build.
func Build(folder string, flags ...string) (program string, err error) {
	program = filepath.Join(folder, "pyro")
	arguments := slices.Concat([]string{"build", "-o", program}, flags, []string{"github.com/pyro/pyro/cmd/pyro"})
	if output, err := exec.Command("go", arguments...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return program, nil
}

// Cluster is servers that run as real processes. Its methods are for the test's own goroutine.
type Cluster struct {
	T       testing.TB
	Program string
	// Flags are given to every server.
	Flags   []string
	Members []*Member
}

// Member is a server, which may be down.
type Member struct {
	*Process
	Dir, Listen, Advertise string
	Flags                  []string
	// Log is that of its runs that were killed.
	Log string
}

const joinSecret = "a-secret-that-only-tests-use"

// Add makes a member without starting it. The first founds the cluster.
func (c *Cluster) Add(flags ...string) *Member {
	m := &Member{Dir: c.T.TempDir(), Listen: FreeAddress(), Flags: flags}
	m.Advertise, c.Members = m.Listen, append(c.Members, m)
	return m
}

// Start starts a member, or starts it again.
func (c *Cluster) Start(m *Member) {
	c.T.Helper()
	flags := []string{"--dir", m.Dir, "--listen", m.Listen, "--advertise", m.Advertise, "--join-secret", joinSecret}
	var others []string
	for _, other := range c.Members {
		if other != m && other.Process != nil {
			others = append(others, other.Advertise)
		}
	}
	if flags = append(flags, "--init"); others != nil {
		flags[len(flags)-1] = "--join=" + strings.Join(others, ",")
	}
	m.Process = Start(c.T, c.Program, slices.Concat(flags, c.Flags, m.Flags)...)
}

// Grow starts more members, and waits until the cluster is safe.
func (c *Cluster) Grow(n int) {
	c.T.Helper()
	for range n {
		c.Start(c.Add())
	}
	c.AwaitSafe(len(c.Members))
}

// Kill ends a member at once.
func (m *Member) Kill() {
	log, _ := m.Stop(syscall.SIGKILL)
	m.Log += log
}

// Wipe empties the directory of a member that is down.
func (m *Member) Wipe() error { return os.RemoveAll(m.Dir) }

// Dial connects to some members, or to all, until the test ends.
func (c *Cluster) Dial(members ...*Member) *client.Client {
	c.T.Helper()
	if members == nil {
		members = c.Members
	}
	var addresses []string
	for _, m := range members {
		addresses = append(addresses, m.Listen)
	}
	store, err := client.Config{}.Dial(addresses...)
	if err != nil {
		c.T.Fatal(err)
	}
	c.T.Cleanup(func() { _ = store.Close() })
	return store
}

// AwaitSafe waits until so many servers are up, and the cluster could lose any one.
func (c *Cluster) AwaitSafe(servers int) *api.ClusterStatusResponse {
	c.T.Helper()
	store := c.Dial()
	defer func() { _ = store.Close() }()
	return Await(c.T, store, func(s *api.ClusterStatusResponse) bool { return IsSafe(s, servers) })
}

// IsSafe reports whether so many servers are up, and the cluster could lose any one.
func IsSafe(s *api.ClusterStatusResponse, servers int) bool {
	up := slices.DeleteFunc(slices.Clone(s.Servers), func(s *api.ServerStatus) bool { return !s.Up })
	return len(up) >= servers && len(s.Risks) == 0
}

// Await returns the first status of a cluster for which something holds.
func Await(t testing.TB, store *client.Client, holds func(*api.ClusterStatusResponse) bool) *api.ClusterStatusResponse {
	t.Helper()
	const patience = 2 * time.Minute
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		status, err := store.ClusterStatus(ctx)
		if cancel(); err == nil && holds(status) {
			return status
		} else if time.Since(start) > patience {
			t.Fatalf("the cluster did not get there (%v); servers: %v; risks: %v; shards: %.2000s", err, status.GetServers(), status.GetRisks(), fmt.Sprint(status.GetShards()))
		}
	}
}
