package cluster_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
)

func TestAPurgeLeavesNoTraceOnAnyReplica(t *testing.T) {
	t.Parallel()
	c := processes(t, "--shard-size", "8KiB")
	c.Grow(3)
	store := c.Dial()
	Erase(t, store, c.Members[0].Dir, c.Members[1].Dir, c.Members[2].Dir)
	c.Members[2].Kill()
	if _, err := store.Delete(t.Context(), "t", query.Selection{ID: "van 1"}, query.Purge); err == nil {
		t.Error("a purge passed over a server that is down")
	}
}

func TestAReplicaThatRotsOrDiffersIsRebuilt(t *testing.T) {
	t.Parallel()
	c, ctx := processes(t), t.Context()
	c.Grow(3)
	victim, m := c.Members[1], Model(NewRandom(1).Rows(500))
	store := c.Dial(victim)
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	heals := func() {
		servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool {
			return servertest.IsSafe(s, 3) && store.Check(ctx, "t") == nil
		})
		m.Agree(t, store, query.Query{Table: "t", AnyReplica: true})
	}
	heals()

	_, err := victim.Stop(syscall.SIGTERM)
	Must(t, err)
	node, err := region.Open(victim.Dir, region.Options{})
	Must(t, err)
	lost := scan.All()
	lost.ID = "bus"
	deleted, err := node.Shards()[0].DeleteIf(ctx, lost, query.RetryKey{}, func() bool { return true })
	if Must(t, errors.Join(err, node.Close())); deleted == 0 {
		t.Fatal("no row was taken from the replica")
	}
	c.Start(victim)
	servertest.Await(t, store, func(*api.ClusterStatusResponse) bool {
		err = store.Check(ctx, "t")
		return errors.Is(err, fault.Corrupt)
	})
	Refused(t, err, fault.Corrupt, "different rows", "server 2 is to be rebuilt")
	heals()

	// Nothing reads the file here but the scrubber, which begins at the start.
	Must(t, store.Compact(ctx, "t"))
	victim.Kill()
	files, err := filepath.Glob(filepath.Join(victim.Dir, "segments", "*.seg"))
	Must(t, err)
	Must(t, os.Truncate(files[0], 100))
	c.Start(victim)
	servertest.Await(t, store, func(*api.ClusterStatusResponse) bool {
		_, err := os.Stat(files[0])
		return err != nil
	})
	heals()

	files, err = filepath.Glob(filepath.Join(victim.Dir, "segments", "*.seg"))
	Must(t, err)
	Must(t, os.Remove(files[0]))
	m.Agree(t, store, query.Query{Table: "t"})
}

func TestABackupPassesOverADamagedReplica(t *testing.T) {
	t.Parallel()
	c, ctx := processes(t), t.Context()
	c.Grow(3)
	store, m := c.Dial(c.Members[0]), Model(NewRandom(1).Rows(500))
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool { return servertest.IsSafe(s, 3) })
	m.Agree(t, store, query.Query{Table: "t"})
	Must(t, store.Compact(ctx, "t"))
	// Which replica is the oldest depends on the placement, so only the last server's stays whole.
	for _, victim := range c.Members[:2] {
		files, err := filepath.Glob(filepath.Join(victim.Dir, "segments", "*.seg"))
		Must(t, err)
		for _, file := range files {
			Must(t, os.Truncate(file, 100))
		}
	}
	backups, err := backup.Create(ctx, backup.Folder(t.TempDir()), "")
	Must(t, err)
	b, err := backups.Take(ctx, store)
	Must(t, err)
	Must(t, backups.Restore(ctx, store, b.Tables[0], "t", query.LoadOptions{Replace: true}))
	m.Agree(t, store, query.Query{Table: "t"})
}

func TestACheckThatLacksAServerSaysSo(t *testing.T) {
	t.Parallel()
	c, ctx := processes(t), t.Context()
	c.Grow(3)
	store := c.Dial(c.Members[0])
	Must(t, store.Append(ctx, "t", Batch(t, NewRandom(1).Rows(10)...)))
	servertest.Await(t, store, func(s *api.ClusterStatusResponse) bool { return servertest.IsSafe(s, 3) })
	_, err := store.Damage(ctx, "t")
	Must(t, errors.Join(err, store.Check(ctx, "t")))
	c.Members[2].Kill()
	Refused(t, store.Check(ctx, "t"), fault.Aborted, "incomplete")
}
