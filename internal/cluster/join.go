package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/internal/private"
)

const firstServer = 1

// newCluster gives the directory the identity of a first member.
func (m *Member) newCluster() (*identity, error) {
	// Members call one that is down more often than this.
	const listenFor = 700 * time.Millisecond
	c := &m.config
	id := &identity{
		Cluster: rand.Uint64() | 1, Server: firstServer, Address: c.Advertise, Secret: cmp.Or(c.Secret, peer.NewSecret()),
		Founding: &founding{ShardBytes: cmp.Or(c.ShardBytes, DefaultShardBytes), Etcd: c.Etcd},
	}
	if _, err := peer.NewCredentials(id.Secret); err != nil {
		return nil, err
	}
	// A first member whose disk was wiped is started with the same command line, and must not begin anew beside the others.
	if called, err := peer.IsCalled(port(c.Listen, peerPort), listenFor); err != nil {
		return nil, err
	} else if called {
		return nil, fault.Invalid.Errorf("the servers of a cluster are calling %s, so it was one of them; start it with --join and one of theirs, in place of --init", c.Advertise)
	}
	if len(c.Etcd) > 0 {
		outside := catalog.Client{TLS: c.EtcdTLS, Endpoints: func() []string { return c.Etcd }}
		defer outside.Close()
		if _, err := outside.Members(m.ctx); err != nil {
			return nil, err
		}
	}
	return id, c.saveIdentity(id)
}

// found stores the first member and its tables in etcd. After a crash it is done again, with the same result.
func (m *Member) found(ctx context.Context, id *identity) error {
	if len(id.Founding.Etcd) == 0 {
		if err := m.foundEtcd(ctx); err != nil {
			return err
		}
	}
	shards := m.node.Shards()
	tableID := func(i int) uint64 { return id.Cluster + uint64(2*i) }
	err := m.catalog.Update(ctx, func(_ *catalog.State, change catalog.Change) error {
		change.SetSettings(catalog.Settings{ShardBytes: id.Founding.ShardBytes, Etcd: id.Founding.Etcd})
		change.SetServer(catalog.Server{ID: id.Server, Address: id.Address, Zone: m.config.Zone, Etcd: id.Etcd})
		change.SetTokens(m.config.Tokens)
		return nil
	})
	for i := 0; i < len(shards) && err == nil; i++ {
		err = m.catalog.Update(ctx, func(_ *catalog.State, change catalog.Change) error {
			label, err := shards[i].Label()
			change.SetTable(catalog.Table{ID: tableID(i), Definition: label})
			return err
		})
		if err == nil {
			err = consensus.Enlist(shards[i], tableID(i), id.Server)
		}
	}
	if err != nil {
		return err
	}
	id.Founding = nil
	m.config.Logger.Info("founded a cluster", "tables", len(shards))
	return m.config.saveIdentity(id)
}

type joinRequest struct{ Address, Zone string }

type joinResponse struct {
	peer.Name
	Catalog []catalog.Record
	Files   map[string][]byte
}

const joinMethod peer.Method[joinRequest, joinResponse] = "Join"

// join asks until a member answers, since servers are often started together.
func (m *Member) join(ctx context.Context) (*identity, error) {
	c := &m.config
	if len(m.node.Shards()) > 0 {
		return nil, fault.Invalid.Errorf("%s has tables, and only an empty directory can join a cluster; export them, or make this the first server with --init", c.Dir)
	}
	credentials, err := peer.NewCredentials(c.Secret)
	for _, address := range c.Join {
		err = cmp.Or(err, checkAddress(address))
	}
	if err != nil {
		return nil, err
	}
	for attempt, warnAt := 0, time.Now().Add(2*time.Second); ; attempt++ {
		through := c.Join[attempt%len(c.Join)]
		response, err := m.askToJoin(ctx, credentials, through)
		switch {
		case err == nil:
			return m.settleIn(&response)
		case strings.Contains(err.Error(), "x509:"):
			return nil, fault.Invalid.Errorf("the join secret is not that of the cluster at %s; pyro cluster secret prints it", through)
		case !errors.Is(err, fault.Unavailable):
			return nil, err
		case time.Now().After(warnAt):
			warnAt = time.Now().Add(30 * time.Second)
			c.Logger.Warn("waiting to join", "through", through, "error", err)
		}
		if !pause(ctx, nil, 200*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
	}
}

func (m *Member) askToJoin(ctx context.Context, credentials *peer.Credentials, through string) (joinResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	conn, err := peer.Dial(credentials, peer.Name{}, 0, port(through, peerPort))
	if err != nil {
		return joinResponse{}, err
	}
	defer conn.Close()
	return joinMethod.Call(ctx, conn, joinRequest{m.config.Advertise, m.config.Zone})
}

// settleIn stores the identity last, so a directory that has one has the rest.
func (m *Member) settleIn(response *joinResponse) (*identity, error) {
	c := &m.config
	for _, name := range c.Shared {
		if data, path := response.Files[name], filepath.Join(c.Dir, name); data != nil {
			if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), private.WriteFile(path, data)); err != nil {
				return nil, err
			}
		}
	}
	if err := os.RemoveAll(c.path(catalogFile)); err != nil {
		return nil, err
	}
	copied, err := catalog.Open(c.path(catalogFile), response.Cluster, response.Server)
	if err == nil {
		err = copied.Learn(response.Catalog)
	}
	if err != nil {
		return nil, err
	}
	id := &identity{Cluster: response.Cluster, Server: response.Server, Address: c.Advertise, Secret: c.Secret}
	c.Logger.Info("joined the cluster", "server", id.Server)
	return id, c.saveIdentity(id)
}

// admit gives a new server a number. A member that had its address has lost its directory, and is removed.
func (m *Member) admit(ctx context.Context, _ uint64, request joinRequest) (response joinResponse, err error) {
	response.Cluster, response.Files = m.self.Cluster, map[string][]byte{}
	for _, name := range m.config.Shared {
		if response.Files[name], err = os.ReadFile(filepath.Join(m.config.Dir, name)); errors.Is(err, fs.ErrNotExist) {
			delete(response.Files, name)
		} else if err != nil {
			return response, err
		}
	}
	err = m.update(ctx, func(state *catalog.State, change catalog.Change) error {
		for _, other := range state.Servers {
			if other.Address != request.Address || other.Removed {
				continue
			}
			if m.isUp(other.ID) {
				return fault.Unavailable.Errorf("server %d is up at the address %s", other.ID, other.Address)
			}
			other.Removed = true
			change.SetServer(other)
		}
		response.Server = uint64(len(state.Servers)) + 1
		change.SetServer(catalog.Server{ID: response.Server, Address: request.Address, Zone: request.Zone})
		return checkAddress(request.Address)
	})
	if response.Catalog = m.catalog.State().Since(0); err == nil {
		m.config.Logger.Info("a server has joined", "server", response.Server, "address", request.Address)
	}
	return response, err
}
