// Package cluster makes a server one of several: it joins them, finds shards for the coordinator, and keeps replicas where they belong.
//
// Three things are agreed in three ways. Servers, tables and tokens are in etcd. A shard's keys and replicas are in its own Raft
// log. Who is up and who leads is only ever a hint, which each server gathers by polling the others, and which decides no result.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/region"
)

// Member is a running server of a cluster. It is safe for concurrent use.
type Member struct {
	// Store is the cluster's tables. Closing it stops the member.
	Store *coord.Store

	config      Config
	self        peer.Name
	secret      string
	credentials *peer.Credentials
	node        *region.Node
	catalog     *catalog.Catalog
	host        *consensus.Host
	engine      fanout.Engine
	server      *peer.Server
	etcd        etcdRole
	shapes      protocol.ShapeCache

	peers  atomic.Pointer[map[uint64]*neighbour]
	tables atomic.Pointer[map[uint64]coord.Outline]
	shards shardMap
	// changed is raised by every change of the catalog, the shard map, or who is up.
	changed signal
	boot    uint64
	leaving atomic.Bool

	copies   *semaphore.Weighted
	copyRate *rate.Limiter
	copied   atomic.Int64

	meter       meter
	serviceRate *rate.Limiter // nil if there is no limit
	controlling atomic.Bool
	// hot has the shards that the controller holds for their load, and whether their reads are spread.
	hot atomic.Pointer[map[consensus.ShardID]bool]

	ctx     context.Context
	stop    context.CancelFunc
	jobs    sync.WaitGroup
	failed  chan error
	closing sync.Once
}

// Wanted reports whether a node is, or by the options is to become, a member.
func (o *Options) Wanted(node *region.Node) bool {
	return o.Init || len(o.Join) > 0 || node.Has(coord.MemberFile)
}

// Start founds, joins or returns to a cluster. The member owns the node, also if it fails.
func Start(ctx context.Context, node *region.Node, config Config) (_ *Member, err error) {
	config.Advertise = cmp.Or(config.Advertise, config.Listen)
	config.LostAfter = cmp.Or(config.LostAfter, DefaultLostAfter)
	m := &Member{config: config, node: node, boot: rand.Uint64(), failed: make(chan error, 1), copies: semaphore.NewWeighted(copiesPerServer)}
	m.copyRate = rate.NewLimiter(rate.Limit(cmp.Or(config.CopyRate, DefaultCopyRate)), protocol.ChunkBytes)
	if m.setHot(nil); config.MaxRate > 0 {
		m.serviceRate = rate.NewLimiter(rate.Limit(config.MaxRate), 1+config.MaxRate/50)
	}
	m.ctx, m.stop = context.WithCancel(context.Background())
	m.engine, m.shapes.Budget = fanout.Engine{Cluster: m, Memory: node.QueryMemory()}, int(node.QueryMemory().Limit()/4)
	m.Store = coord.OnCluster(m, &m.engine)
	m.peers.Store(&map[uint64]*neighbour{})
	m.tables.Store(new(m.Store.Outlines()))
	if err := m.start(ctx); err != nil {
		return nil, errors.Join(err, m.shutDown())
	}
	return m, nil
}

func (m *Member) start(ctx context.Context) error {
	id, err := m.config.loadIdentity()
	if err = cmp.Or(err, checkAddress(m.config.Advertise), os.MkdirAll(m.config.path(""), 0o700)); err != nil {
		return err
	}
	if id == nil && m.config.Init {
		if id, err = m.newCluster(); err != nil {
			return err
		}
	}
	listener, err := net.Listen("tcp", port(m.config.Listen, peerPort))
	if err != nil {
		return fmt.Errorf("the port for other servers: %w", err)
	}
	context.AfterFunc(m.ctx, func() { _ = listener.Close() })
	if id == nil {
		id, err = m.join(ctx)
	}
	if err == nil {
		err = m.become(ctx, id)
	}
	if err != nil {
		return err
	}
	m.serve(listener)
	m.host.Start()
	for _, job := range []func(){m.tendReplicas, m.tendSplits, m.tendEtcd, m.control, m.scrub, m.expire} {
		m.jobs.Go(job)
	}
	m.awaitFirstPolls(ctx)
	return nil
}

// become takes up an identity, and opens what the directory has.
func (m *Member) become(ctx context.Context, id *identity) (err error) {
	if id.Address != m.config.Advertise {
		return fault.Invalid.Errorf("%s is the cluster's server at %s, and must keep that address; to move, join with an empty directory", m.config.Dir, id.Address)
	}
	m.self, m.secret, m.etcd.identity = peer.Name{Cluster: id.Cluster, Server: id.Server}, id.Secret, id
	if m.credentials, err = peer.NewCredentials(id.Secret); err != nil {
		return err
	}
	if m.catalog, err = catalog.Open(m.config.path(catalogFile), id.Cluster, id.Server); err != nil {
		return err
	}
	m.connectEtcd(id.Founding)
	if id.Founding != nil {
		if err := m.found(ctx, id); err != nil {
			return fmt.Errorf("founding the cluster: %w", err)
		}
	}
	state := m.catalog.State()
	if _, known := state.Servers[id.Server]; !known {
		return fault.Corrupt.Errorf("%s is missing or damaged; empty the directory, and join again", m.config.path(catalogFile))
	}
	m.host, err = consensus.Open(consensus.Config{
		Server: id.Server, Node: m.node, Logger: m.config.Logger, LogBytes: state.Settings.ShardBytes / 2,
		Connect: m.connectRaft, SendSnapshot: m.sendSnapshot, Compile: m.compile, Dropped: m.droppedColumns, Changed: m.learn,
	})
	if err != nil {
		return err
	}
	m.catalog.Changed = m.adopt
	return cmp.Or(m.adopt(state), m.failure())
}

const catalogFile = "catalog.json"

// adopt acts on a new state of the catalog.
func (m *Member) adopt(state *catalog.State) error {
	var tables []coord.Stored
	for _, t := range state.Tables {
		if !t.Dropped {
			tables = append(tables, coord.Stored{ID: t.ID, Revision: t.Revision, Definition: t.Definition})
		}
	}
	if err := errors.Join(m.Store.SetTables(tables), m.config.SetTokens(state.Tokens), m.setPeers(state)); err != nil {
		return err
	}
	m.tables.Store(new(m.Store.Outlines()))
	if state.Servers[m.self.Server].Removed {
		m.fail(errRemoved)
	}
	return nil
}

var errRemoved = fault.Denied.Errorf("this server was removed from its cluster; to use it again, empty its directory and join")

func (m *Member) fail(err error) {
	select {
	case m.failed <- err:
	default:
	}
}

func (m *Member) failure() error {
	select {
	case err := <-m.failed:
		return err
	default:
		return nil
	}
}

// Failed delivers the reason if the member cannot go on.
func (m *Member) Failed() <-chan error { return m.failed }

// Close hands the lead of each shard to another server, and stops.
func (m *Member) Close() (err error) {
	m.closing.Do(func() {
		m.handOver()
		err = m.shutDown()
	})
	return err
}

func (m *Member) handOver() {
	const patience, atOnce = 5 * time.Second, 32
	m.leaving.Store(true)
	m.changed.raise()
	ctx, cancel := context.WithTimeout(m.ctx, patience)
	defer cancel()
	var all errgroup.Group
	all.SetLimit(atOnce)
	for _, s := range m.host.Statuses(0) {
		var heirs []uint64
		for _, i := range rand.Perm(len(s.Voters)) {
			if p := m.peer(consensus.ServerOf(s.Voters[i])); p != nil && p.isUp() && !p.leaving.Load() {
				heirs = append(heirs, p.id)
			}
		}
		if s.Leader == s.Replica && heirs != nil {
			all.Go(func() error { return m.host.Lead(ctx, s.ID(), heirs...) })
		}
	}
	_ = all.Wait() // the others then hold an election
}

func (m *Member) shutDown() error {
	m.stop()
	if m.server != nil {
		m.server.Stop()
	}
	m.jobs.Wait()
	if m.host != nil {
		m.host.Close()
	}
	for _, p := range *m.peers.Load() {
		p.close()
	}
	m.etcd.stop()
	if m.catalog != nil {
		m.catalog.Etcd.Close()
	}
	return m.node.Close()
}
