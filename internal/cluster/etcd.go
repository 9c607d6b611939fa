package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/internal/private"
)

const etcdFolder = "etcd"

// etcdRole is this server's member of the embedded etcd, if the catalog gives it one.
type etcdRole struct {
	identity *identity
	running  atomic.Pointer[embed.Etcd]
}

func (r *etcdRole) stop() {
	if e := r.running.Swap(nil); e != nil {
		// Stop waits long to hand its lead to members that are stopping too. Close alone waits for one that never became ready.
		defer time.AfterFunc(time.Second, e.Server.HardStop).Stop()
		e.Server.Stop()
		e.Close()
	}
}

// standing reports whether the member is a voter, and whether it is also in touch with the others.
func (r *etcdRole) standing() (voter, ready bool) {
	e := r.running.Load()
	if e == nil || isClosed(e.Server.StopNotify()) {
		return false, false
	}
	self := e.Server.Cluster().Member(e.Server.MemberID()) // nil once it has been removed
	voter = self != nil && !self.IsLearner
	return voter, voter && isClosed(e.Server.ReadyNotify()) && e.Server.Lead() != 0
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (m *Member) connectEtcd(founding *founding) {
	outside := m.catalog.State().Settings.Etcd
	if founding != nil {
		outside = founding.Etcd
	}
	if len(outside) > 0 {
		// The command line may know a newer place than the catalog.
		if len(m.config.Etcd) > 0 {
			outside = m.config.Etcd
		}
		m.catalog.Etcd = &catalog.Client{TLS: m.config.EtcdTLS, Endpoints: func() []string { return outside }}
		return
	}
	m.catalog.Etcd = &catalog.Client{TLS: m.credentials.TLS(), Endpoints: func() (urls []string) {
		if m.etcd.running.Load() != nil {
			urls = append(urls, catalog.URL(port(m.config.Advertise, etcdClientPort)))
		}
		for _, s := range m.members() {
			if s.Etcd != 0 && s.ID != m.self.Server && !m.isDownFor(s.ID, majorityGrace) {
				urls = append(urls, catalog.URL(port(s.Address, etcdClientPort)))
			}
		}
		return urls
	}}
}

func (m *Member) embedsEtcd() bool { return len(m.catalog.State().Settings.Etcd) == 0 }

func etcdName(id uint64) string { return strconv.FormatUint(id, 16) }

// startEtcd joins the members listed, or without any founds an etcd. A folder that has data needs neither.
func (m *Member) startEtcd(name string, members []string) (*embed.Etcd, error) {
	c := &m.config
	files := transport.TLSInfo{
		TrustedCAFile: c.path("peer-ca.pem"), CertFile: c.path("peer.pem"), KeyFile: c.path("peer-key.pem"),
		ClientCertAuth: true, ServerName: peer.MemberName, SkipClientSANVerify: true,
	}
	err := errors.Join(private.WriteFile(files.TrustedCAFile, m.credentials.CA), private.WriteFile(files.CertFile, m.credentials.Certificate), private.WriteFile(files.KeyFile, m.credentials.Key))
	if err != nil {
		return nil, err
	}
	e, err := catalog.Embedded{
		Dir: c.path(etcdFolder), Name: name, Cluster: etcdName(m.self.Cluster), Members: members, TLS: files, Logger: c.Logger,
		ListenPeers: port(c.Listen, etcdPeerPort), Peers: port(c.Advertise, etcdPeerPort),
		ListenClients: port(c.Listen, etcdClientPort), Clients: port(c.Advertise, etcdClientPort),
	}.Start()
	if err != nil {
		return nil, fmt.Errorf("starting etcd: %w", err)
	}
	m.etcd.running.Store(e)
	return e, nil
}

func (m *Member) foundEtcd(ctx context.Context) error {
	e, err := m.startEtcd("first", nil)
	if err != nil {
		return err
	}
	select {
	case <-e.Server.ReadyNotify():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	m.etcd.identity.Etcd = uint64(e.Server.MemberID())
	return nil
}

// tendEtcd runs the member that the catalog gives this server, and on the controller keeps etcd's members where they belong.
func (m *Member) tendEtcd() {
	const soon, seldom = 100 * time.Millisecond, time.Second
	var settled []etcdSeat
	for round := 0; ; round++ {
		state, wait := m.catalog.State(), seldom
		changed, states := m.changed.wait(), m.serverStates()
		if m.embedsEtcd() && !m.report("running etcd", m.runEtcd(state.Servers[m.self.Server].Etcd)) {
			wait = soon
		}
		if seats := m.etcdSeats(); m.embedsEtcd() && m.controls(states) && !slices.Equal(seats, settled) {
			if done, err := m.mendEtcd(m.ctx); m.report("changing etcd's members", err) && done {
				settled = seats
			} else {
				wait = soon
			}
		}
		if m.controls(states) && round%5 == 4 {
			// A server may have stopped between making a change and passing it on.
			m.report("reading the catalog", m.Refresh(m.ctx))
		}
		m.report("storing this server's zone", m.setZone(state))
		if !pause(m.ctx, nil, soon) || wait != soon && !pause(m.ctx, changed, wait) {
			return
		}
	}
}

func (m *Member) setZone(state *catalog.State) error {
	if zone := m.config.Zone; zone == "" || zone == state.Servers[m.self.Server].Zone {
		return nil
	}
	return m.update(m.ctx, func(state *catalog.State, change catalog.Change) error {
		self := state.Servers[m.self.Server]
		self.Zone = m.config.Zone
		change.SetServer(self)
		return nil
	})
}

func (m *Member) runEtcd(wanted uint64) error {
	id, folder := m.etcd.identity, m.config.path(etcdFolder)
	if e := m.etcd.running.Load(); e != nil && (wanted != id.Etcd || isClosed(e.Server.StopNotify())) {
		m.etcd.stop()
	}
	if wanted != id.Etcd {
		next := *id
		next.Etcd = wanted
		if err := cmp.Or(os.RemoveAll(folder), m.config.saveIdentity(&next)); err != nil {
			return err
		}
		*id = next
	}
	if wanted == 0 || m.etcd.running.Load() != nil {
		return nil
	}
	members := []string{etcdName(wanted) + "=" + catalog.URL(port(m.config.Advertise, etcdPeerPort))}
	if !wal.Exist(datadir.ToWALDir(folder)) {
		listed, err := m.catalog.Etcd.Members(m.ctx)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(listed, func(member catalog.Member) bool { return member.ID == wanted }); i < 0 {
			return fault.Unavailable.Errorf("the member has been removed again")
		} else if listed[i].Started {
			return fault.Corrupt.Errorf("%s has lost its data; stop this server, empty its directory, and join again", folder)
		}
		for _, member := range listed {
			if member.ID != wanted {
				members = append(members, etcdName(member.ID)+"="+member.URL)
			}
		}
	}
	_, err := m.startEtcd(etcdName(wanted), members)
	return err
}
