package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/replica"
)

const (
	// A poll is answered when there is news, or after pollWait. A server that takes pollPatience is down.
	pollWait, pollPatience = 400 * time.Millisecond, 1500 * time.Millisecond
	// mostSkew is well below the hour for which a shard keeps a retry key, by the clocks of those who write to it.
	mostSkew = 10 * time.Minute
	// gather is how long news is left to pile up before it is acted on again.
	gather = 5 * time.Millisecond
)

// neighbour is another server, as this one sees it.
type neighbour struct {
	id      uint64
	address string
	// What must arrive in time has a connection to itself.
	control, bulk *peer.Conn
	stop          context.CancelFunc

	spell           atomic.Pointer[spell]
	polled, leaving atomic.Bool
	// skewed says that its clock is far from this server's.
	skewed  atomic.Bool
	samples atomic.Pointer[[]replica.Sample]
	// revision is that of its copy of the catalog.
	revision atomic.Int64
}

// spell is a time during which a server is up, or down. The context has ended unless it is up.
type spell struct {
	context.Context
	end   context.CancelFunc
	since time.Time
}

func (p *neighbour) isUp() bool { return p.spell.Load().Err() == nil }

// setUp reports whether that is a change.
func (p *neighbour) setUp(up bool) bool {
	old := p.spell.Load()
	if old != nil && p.isUp() == up {
		return false
	}
	next := &spell{since: time.Now()}
	if next.Context, next.end = context.WithCancel(context.Background()); !up {
		next.end()
	}
	if p.spell.Store(next); old != nil {
		old.end()
	}
	return true
}

func (p *neighbour) close() {
	p.stop()
	p.control.Close()
	p.bulk.Close()
}

func (m *Member) peer(server uint64) *neighbour { return (*m.peers.Load())[server] }

func (m *Member) isUp(server uint64) bool {
	p := m.peer(server)
	return server == m.self.Server || p != nil && p.isUp()
}

// isDownFor reports whether a server has been down for a time, or is no member.
func (m *Member) isDownFor(server uint64, duration time.Duration) bool {
	p := m.peer(server)
	return !m.isUp(server) && (p == nil || time.Since(p.spell.Load().since) >= duration)
}

// checkClock fails if more of the servers that are up disagree with this one's clock than agree with it.
func (m *Member) checkClock() error {
	against := 0
	for _, p := range *m.peers.Load() {
		if p.skewed.Load() {
			against++
		} else if p.isUp() {
			against--
		}
	}
	if against > 0 {
		return fault.Unavailable.Errorf("the clock of %s is over %v from the other servers', so it takes no writes", m.config.Advertise, mostSkew)
	}
	return nil
}

// call makes a call to another server, and ends it if that is found to be down.
func (m *Member) call(ctx context.Context, server uint64, call func(context.Context, *neighbour) error) error {
	p := m.peer(server)
	if p == nil || !p.isUp() {
		return fault.Unavailable.Errorf("server %d is down", server)
	}
	while, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.spell.Load().Context, cancel)()
	err := call(while, p)
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil && while.Err() != nil {
		return fault.Unavailable.Errorf("server %d went down", server)
	}
	return err
}

func (m *Member) setPeers(state *catalog.State) (err error) {
	old, next := *m.peers.Load(), map[uint64]*neighbour{}
	var fresh []*neighbour
	for id, server := range state.Servers {
		if server.Removed || id == m.self.Server {
			continue
		}
		if next[id] = old[id]; next[id] == nil {
			p := &neighbour{id: id, address: server.Address}
			for _, conn := range []**peer.Conn{&p.control, &p.bulk} {
				if *conn, err = peer.Dial(m.credentials, m.self, id, port(server.Address, peerPort)); err != nil {
					return err
				}
			}
			p.setUp(false)
			next[id], fresh = p, append(fresh, p)
		}
	}
	for _, p := range fresh {
		var ctx context.Context
		ctx, p.stop = context.WithCancel(m.ctx)
		defer m.jobs.Go(func() { m.follow(ctx, p) })
	}
	m.peers.Store(&next)
	m.host.SetPeers(slices.Collect(maps.Keys(next)))
	for id, p := range old {
		if next[id] == nil {
			p.close()
		}
	}
	return nil
}

// cursor is how much one server has heard from another.
type cursor struct {
	Boot, Version uint64
	Revision      int64
	// Controls asks for the load.
	Controls bool `json:",omitzero"`
}

type news struct {
	Boot, Version uint64
	Seconds       int64
	Statuses      []consensus.Status `json:",omitempty"`
	Catalog       []catalog.Record   `json:",omitempty"`
	Samples       []replica.Sample   `json:",omitempty"`
	// Hot is set by the controller.
	Hot     *[]hotShard `json:",omitzero"`
	Leaving bool        `json:",omitzero"`
}

const pollMethod peer.Method[cursor, news] = "Poll"

// follow polls a server until the context ends.
func (m *Member) follow(ctx context.Context, p *neighbour) {
	defer p.setUp(false)
	for heard := (cursor{}); ctx.Err() == nil; {
		heard.Revision, heard.Controls = m.catalog.State().Revision, m.controlling.Load()
		attempt, cancel := context.WithTimeout(ctx, pollPatience)
		n, err := pollMethod.Call(attempt, p.control, heard)
		cancel()
		if errors.Is(err, fault.Denied) {
			m.fail(errRemoved)
		}
		for _, status := range n.Statuses {
			m.learn(status)
		}
		if err := m.catalog.Learn(n.Catalog); err != nil {
			m.fail(err)
		}
		if p.samples.Store(&n.Samples); n.Hot != nil {
			m.setHot(*n.Hot)
		}
		p.skewed.Store(err == nil && time.Since(time.Unix(n.Seconds, 0)).Abs() > mostSkew)
		changed := p.setUp(err == nil)
		if changed && ctx.Err() == nil {
			m.logSpell(p, err)
		}
		if p.leaving.Swap(n.Leaving) != n.Leaving || !p.polled.Swap(true) || changed || n.Catalog != nil {
			m.changed.raise()
		}
		if heard.Boot, heard.Version = n.Boot, n.Version; err != nil {
			pause(ctx, nil, 10*gather)
		} else if len(n.Statuses) > 1 || n.Leaving {
			pause(ctx, nil, gather)
		}
	}
}

func (m *Member) logSpell(p *neighbour, err error) {
	if err == nil {
		m.config.Logger.Info("a server is up", "server", p.id, "address", p.address)
	} else if !p.leaving.Load() {
		m.config.Logger.Warn("a server is down", "server", p.id, "address", p.address, "error", err)
	}
}

func (m *Member) answerPoll(ctx context.Context, from uint64, heard cursor) (news, error) {
	if p := m.peer(from); p != nil && p.revision.Swap(heard.Revision) != heard.Revision {
		m.changed.raise()
	}
	if heard.Boot != m.boot {
		heard.Version = 0
	}
	ctx, cancel := context.WithTimeout(ctx, pollWait)
	defer cancel()
	for {
		changed := m.changed.wait()
		n := news{Seconds: time.Now().Unix(), Boot: m.boot, Version: m.host.Version(), Catalog: m.catalog.State().Since(heard.Revision), Leaving: m.leaving.Load()}
		if n.Boot != heard.Boot || n.Version != heard.Version || n.Catalog != nil || n.Leaving || !pause(ctx, changed, pollWait) {
			if n.Statuses = m.host.Statuses(heard.Version); heard.Controls {
				n.Samples = m.meter.samples()
			}
			if m.controlling.Load() {
				n.Hot = new(m.hotShards())
			}
			return n, nil
		}
	}
}

// awaitPeers returns once something holds for all other servers, or after a poll's patience.
func (m *Member) awaitPeers(ctx context.Context, holds func(*neighbour) bool) {
	ctx, cancel := context.WithTimeout(ctx, pollPatience)
	defer cancel()
	for _, p := range *m.peers.Load() {
		for changed := m.changed.wait(); !holds(p) && pause(ctx, changed, pollWait); {
			changed = m.changed.wait()
		}
	}
}

// awaitFirstPolls lets a server hear what has changed while it was down, before it takes a request.
func (m *Member) awaitFirstPolls(ctx context.Context) {
	m.awaitPeers(ctx, func(p *neighbour) bool { return p.polled.Load() })
}

// update changes the catalog, and returns once the servers that are up know it. So a client can turn to any of them at once.
func (m *Member) update(ctx context.Context, decide func(*catalog.State, catalog.Change) error) error {
	err := m.catalog.Update(ctx, decide)
	m.changed.raise()
	if revision := m.catalog.State().Revision; err == nil {
		m.awaitPeers(ctx, func(p *neighbour) bool { return !p.isUp() || p.revision.Load() >= revision })
	}
	return err
}
