package cluster_test

import (
	"context"
	"iter"
	"log/slog"
	"net/url"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/server"
	"github.com/pyro/pyro/table"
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

// splitting lets a table's shards split before the first few queries that follow writes, so that a short test meets many.
type splitting struct {
	*client.Client
	writes, waits atomic.Int64
}

func (s *splitting) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	s.writes.Add(1)
	return s.Client.Append(ctx, name, rows, options...)
}

func (s *splitting) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	if s.writes.Swap(0) > 0 && s.waits.Add(1) <= 2 {
		for before, now := -1, 0; now > before; {
			time.Sleep(250 * time.Millisecond)
			status, _ := s.ClusterStatus(ctx)
			before, now = now, len(status.GetShards())
		}
	}
	return s.Client.Query(ctx, q)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	// The other tests have few rows, and get a shard for each position.
	shardBytes := map[string]int64{
		"StreamsLargeResults": 512 << 10, "RefusesPastLimits": 512 << 10,
		"BacksUpAndRestores": 16 << 10, "WatchesAgreeWithVisits": 16 << 10,
		"AgreesWithTheModel": 16 << 10, "AnswersRandomQuestions": 16 << 10, "HardPlacesAndTimes": 16 << 10, "SharedCases": 16 << 10,
	}
	clusters, turn := map[int64][]string{}, 0
	Run(t, func(test *testing.T) query.Store {
		size := max(1, shardBytes[path.Base(test.Name())])
		if turn++; clusters[size] == nil {
			clusters[size] = startCluster(t, size)
		}
		addresses := clusters[size]
		test.Cleanup(func() {
			store, ctx := dial(test, addresses...), context.Background()
			status, err := store.ClusterStatus(ctx)
			Must(test, err)
			if test.Log(len(status.Shards), "shards"); strings.HasSuffix(test.Name(), "Questions") && len(status.Shards) < 10 {
				test.Error("the shards are too few")
			}
			tables, err := store.Tables(ctx)
			Must(test, err)
			for _, info := range tables {
				Must(test, store.DropTable(ctx, info.Name))
			}
		})
		return &splitting{Client: dial(test, addresses[turn%len(addresses)])}
	})
}

func TestAnOutsideEtcdIsNeededOnlyForChanges(t *testing.T) {
	t.Parallel()
	address, config, ctx := servertest.FreeAddress(), embed.NewConfig(), t.Context()
	clients, peers := []url.URL{{Scheme: "http", Host: address}}, []url.URL{{Scheme: "http", Host: servertest.FreeAddress()}}
	config.Dir, config.ZapLoggerBuilder = t.TempDir(), embed.NewZapLoggerBuilder(zap.NewNop())
	config.ListenClientUrls, config.AdvertiseClientUrls, config.ListenPeerUrls, config.AdvertisePeerUrls = clients, clients, peers, peers
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	etcd, err := embed.StartEtcd(config)
	Must(t, err)
	<-etcd.Server.ReadyNotify()

	first := inProcess(t, server.Config{Dir: t.TempDir(), Listen: servertest.FreeAddress(), Cluster: server.ClusterOptions{Init: true, Secret: secret, Etcd: []string{clients[0].String()}}})
	second := inProcess(t, server.Config{Dir: t.TempDir(), Listen: servertest.FreeAddress(), Cluster: server.ClusterOptions{Join: []string{first.Addr()}, Secret: secret}})
	store, err := client.Config{Patience: time.Millisecond}.Dial(second.Addr())
	Must(t, err)
	defer func() { _ = store.Close() }()
	with := func(column string) *table.Batch {
		return Batch(t, table.Row{Time: time.Now(), Attrs: map[string]any{column: 1}})
	}
	Must(t, store.Append(ctx, "t", with("known")))
	status, err := store.ClusterStatus(ctx)
	if Must(t, err); status.Servers[0].Etcd != "" {
		t.Error("etcd is embedded too")
	}
	etcd.Close()
	Must(t, store.Append(ctx, "t", with("known")))
	if n, err := store.Count(ctx, query.Query{Table: "t"}); n != 2 {
		t.Errorf("%d rows (%v)", n, err)
	}
	Refused(t, store.Append(ctx, "t", with("new")), fault.Unavailable, "etcd")
}
