package cluster_test

import (
	"context"
	"log/slog"
	"os"
	"testing"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/server"
)

const secret = "a-secret-that-only-tests-use"

// inProcess starts a server within the test, where the race detector sees it.
func inProcess(t *testing.T, config server.Config) *server.Server {
	t.Helper()
	config.HTTP, config.Logger = server.Off, slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	s, err := server.Start(config)
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Shutdown(context.Background())) })
	return s
}

func dial(t *testing.T, addresses ...string) *client.Client {
	t.Helper()
	c, err := client.Config{}.Dial(addresses...)
	Must(t, err)
	t.Cleanup(func() { Must(t, c.Close()) })
	return c
}

// startCluster has more servers than replicas, so that none has every shard.
func startCluster(t *testing.T, shardBytes int64) (addresses []string) {
	const servers = 4
	for i := range servers {
		options := server.ClusterOptions{Init: i == 0, Join: addresses, Secret: secret, ShardBytes: shardBytes}
		addresses = append(addresses, inProcess(t, server.Config{Dir: t.TempDir(), Listen: servertest.FreeAddress(), Cluster: options}).Addr())
	}
	servertest.Await(t, dial(t, addresses...), func(s *api.ClusterStatusResponse) bool { return servertest.IsSafe(s, servers) })
	return addresses
}

func TestConformance(t *testing.T) {
	addresses := startCluster(t, 32<<10)
	turn, most := 0, 0
	Run(t, func(t *testing.T) query.Store {
		turn++
		t.Cleanup(func() {
			store, ctx := dial(t, addresses...), context.Background()
			status, err := store.ClusterStatus(ctx)
			Must(t, err)
			t.Log(len(status.Shards), "shards")
			most = max(most, len(status.Shards))
			tables, err := store.Tables(ctx)
			Must(t, err)
			for _, info := range tables {
				Must(t, store.DropTable(ctx, info.Name))
			}
		})
		return dial(t, addresses[turn%len(addresses)])
	})
	if most < 10 && !t.Failed() && turn > 5 {
		t.Errorf("no test had more than %d shards", most)
	}
}
