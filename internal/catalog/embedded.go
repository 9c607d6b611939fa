package catalog

import (
	"log/slog"
	"net/url"
	"strings"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Embedded configures a member of etcd within this process.
type Embedded struct {
	Dir, Name, Cluster string
	// The addresses are HOST:PORT: those to bind, and those that others call.
	ListenPeers, ListenClients, Peers, Clients string
	// Members lists "name=URL" for all members of a cluster to join. Without any, a new Dir founds one.
	Members []string
	// TLS is used for both ports, and required of callers.
	TLS    transport.TLSInfo
	Logger *slog.Logger
}

// The catalog is small, and etcd would set aside two log files of 64 MB.
func init() { wal.SegmentSizeBytes = 4 << 20 } //nolint:gochecknoinits // etcd has no other way to set it

// URL returns that of a port of an embedded member.
func URL(address string) string { return "https://" + address }

// Start does not wait for the member to be ready, which takes a majority.
func (e Embedded) Start() (*embed.Etcd, error) {
	urls := func(address string) []url.URL { return []url.URL{{Scheme: "https", Host: address}} }
	config := embed.NewConfig()
	config.Dir, config.Name, config.InitialClusterToken = e.Dir, e.Name, e.Cluster
	config.ListenPeerUrls, config.AdvertisePeerUrls = urls(e.ListenPeers), urls(e.Peers)
	config.ListenClientUrls, config.AdvertiseClientUrls = urls(e.ListenClients), urls(e.Clients)
	if config.InitialCluster = e.Name + "=" + URL(e.Peers); e.Members != nil {
		config.InitialCluster, config.ClusterState = strings.Join(e.Members, ","), embed.ClusterStateFlagExisting
	}
	config.PeerTLSInfo, config.ClientTLSInfo, config.EnableGRPCGateway = e.TLS, e.TLS, false
	config.TickMs = config.ElectionMs / 5 // the fewest heartbeats that etcd allows
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModeRevision, "1000"
	// Members join as learners, which is safe without the five seconds that this check waits after each change.
	config.StrictReconfigCheck = false
	// Etcd logs many errors that only mean a peer is down. What ends the process must be seen.
	fatal := zapcore.AddSync(slog.NewLogLogger(e.Logger.With("from", "etcd").Handler(), slog.LevelError).Writer())
	config.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zapcore.EncoderConfig{MessageKey: "msg"}), fatal, zap.DPanicLevel)))
	return embed.StartEtcd(config)
}
