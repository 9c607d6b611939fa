package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/translator"
)

const (
	// routePatience outlasts a few elections.
	routePatience = 8 * time.Second
	// A server counts against a majority once it has been down for majorityGrace, so one that has just started has been seen.
	majorityGrace = 500 * time.Millisecond
)

// need is which of a shard's replicas can serve a request.
type need uint8

const (
	// anyVoter serves what it has. The next two first check with the leader, and only theLeader takes writes.
	anyVoter need = iota
	nearVoter
	currentVoter
	theLeader
)

// Route implements fanout.Cluster.
func (m *Member) Route(ctx context.Context, table uint64, wanted []translator.Span, how fanout.Reading, failures []fanout.Failure) ([]fanout.Site, error) {
	if how.AnyReplica {
		return m.route(ctx, table, wanted, anyVoter, failures)
	} else if how.Light {
		return m.route(ctx, table, wanted, nearVoter, failures)
	}
	return m.route(ctx, table, wanted, currentVoter, failures)
}

// RouteWrite implements fanout.Shards.
func (m *Member) RouteWrite(ctx context.Context, table uint64, wanted []translator.Span, failures []fanout.Failure) ([]fanout.Site, error) {
	return m.route(ctx, table, wanted, theLeader, failures)
}

func (m *Member) route(ctx context.Context, table uint64, wanted []translator.Span, need need, failures []fanout.Failure) ([]fanout.Site, error) {
	const longestPause = 50 * time.Millisecond
	failures = lastRun(failures)
	start, cause := time.Now(), "no leader was elected"
	if len(failures) > 0 {
		start, cause = failures[0].At, failures[len(failures)-1].Err.Error()
		pause(ctx, nil, min(time.Millisecond+time.Since(start)/4, longestPause))
	}
	for ctx.Err() == nil {
		changed := m.changed.wait()
		places, unknown := m.shards.overlapping(table, wanted)
		sites, stuck := m.assign(places, need, failures)
		switch late := time.Since(start) > routePatience; {
		case m.isDropped(table):
			return nil, fault.NotFound.Errorf("the table was dropped")
		case need != anyVoter && slices.ContainsFunc(places, m.lacksMajority):
			return nil, protocol.NoMajority("for " + m.list(slices.DeleteFunc(places, func(p place) bool { return !m.lacksMajority(p) })))
		case unknown != nil && (late || m.ServersDown() > 0 && time.Since(start) > pollPatience):
			return nil, protocol.NoMajority(fmt.Sprintf("for shard %s: no server that is up has it", m.namer()(consensus.ShardID{Table: table, From: *unknown})))
		case late && stuck != nil:
			return nil, fault.Unavailable.Errorf("%s: %s", m.list(stuck), cause)
		case late:
			return nil, fault.Unavailable.Errorf("%s: %s", m.list(places), cause)
		case unknown == nil && stuck == nil:
			if need != theLeader && need != anyVoter && len(failures) == 0 {
				m.noteRead(wanted, places)
			}
			hintOf(ctx).note(sites, len(failures) == 0)
			return sites, nil
		}
		pause(ctx, changed, longestPause)
	}
	return nil, ctx.Err()
}

// lastRun returns the failures since a request last made some way. A long query may outlive several servers.
func lastRun(failures []fanout.Failure) []fanout.Failure {
	const gap, mostRuns = 4 * time.Second, 10
	first, runs := 0, 0
	for i := 1; i < len(failures) && runs < mostRuns; i++ {
		if failures[i].At.Sub(failures[i-1].At) > gap {
			first, runs = i, runs+1
		}
	}
	return failures[first:]
}

// assign groups shards by the server to ask, and returns those that have none.
func (m *Member) assign(places []place, need need, failures []fanout.Failure) (sites []fanout.Site, stuck []place) {
	var failed map[uint64]int
	if len(failures) > 0 {
		failed = map[uint64]int{}
		for _, f := range failures {
			failed[f.Server]++
		}
	}
	for _, p := range places {
		// A replica here checks with the leader sooner than the leader could be asked. Much work in several shards is better done in parallel.
		server := m.choose(&p, need, need <= nearVoter || len(places) == 1, failed)
		if server == 0 {
			stuck = append(stuck, p)
			continue
		}
		i := slices.IndexFunc(sites, func(s fanout.Site) bool { return s.Server == server })
		if i < 0 {
			i, sites = len(sites), append(sites, fanout.Site{Server: server, Local: server == m.self.Server})
		}
		sites[i].Spans = append(sites[i].Spans, p.Span)
	}
	return sites, stuck
}

// choose returns the server that has failed the request least often, and among those the best placed; or 0.
func (m *Member) choose(p *place, need need, here bool, failed map[uint64]int) (best uint64) {
	least, favourite := 0, p.leader
	if m.serviceRate != nil && m.serviceRate.Tokens() < 1 {
		here = false
	}
	if spread, hot := (*m.hot.Load())[p.ID()]; hot && need != anyVoter {
		if here = false; spread {
			favourite = p.Voters[rand.N(len(p.Voters))]
		}
	}
	for _, replica := range p.Voters {
		server := consensus.ServerOf(replica)
		if !m.isUp(server) || slices.Contains(p.broken, replica) || need == theLeader && replica != p.leader {
			continue
		}
		cost := 4*failed[server] + 3
		switch {
		case server == m.self.Server && here:
			cost -= 3
		case replica == favourite:
			cost -= 2
		case server == m.self.Server:
			cost--
		}
		if best == 0 || cost < least {
			best, least = server, cost
		}
	}
	return best
}

// lacksMajority gives a leader elsewhere the benefit of the doubt, since it may reach servers that this one cannot.
func (m *Member) lacksMajority(p place) bool {
	if leader := consensus.ServerOf(p.leader); leader != m.self.Server && m.isUp(leader) {
		return false
	}
	down := 0
	for _, replica := range p.Voters {
		if m.isDownFor(consensus.ServerOf(replica), majorityGrace) || slices.Contains(p.broken, replica) {
			down++
		}
	}
	return 2*down >= len(p.Voters)
}

// ServersDown counts the other servers that this one cannot reach.
func (m *Member) ServersDown() (down int) {
	for _, p := range *m.peers.Load() {
		if !p.isUp() {
			down++
		}
	}
	return down
}

// list names some shards for a message, and those of their servers that are down.
func (m *Member) list(places []place) string {
	const mostNames = 3
	name := m.namer()
	var names, down []string
	for _, p := range places {
		names = append(names, name(p.ID()))
		for _, server := range servers(p.Voters) {
			if address := m.catalog.State().Servers[server].Address; !m.isUp(server) && !slices.Contains(down, address) {
				down = append(down, address)
			}
		}
	}
	text := "shards " + strings.Join(names, ", ")
	if len(names) == 1 {
		text = "shard " + names[0]
	} else if len(names) > mostNames {
		text = fmt.Sprintf("%d shards, such as %s", len(names), strings.Join(names[:mostNames], ", "))
	}
	if slices.Sort(down); down != nil {
		text += " (down: " + strings.Join(down, ", ") + ")"
	}
	return text
}

// Hint learns whether one other server did all of a request's work.
type Hint struct {
	context.Context
	// server is 0 before the first route, and mixed once there is no such server.
	server atomic.Uint64
}

const mixed = 1 << 63

type hintKey struct{}

// Value implements context.Context.
func (h *Hint) Value(key any) any {
	if key == (hintKey{}) {
		return h
	}
	return h.Context.Value(key)
}

func hintOf(ctx context.Context) *Hint {
	h, _ := ctx.Value(hintKey{}).(*Hint)
	return h
}

func (h *Hint) note(sites []fanout.Site, usual bool) {
	if h != nil && (!usual || len(sites) != 1 || !h.server.CompareAndSwap(0, sites[0].Server) && h.server.Load() != sites[0].Server) {
		h.server.Store(mixed)
	}
}

// TakeHint returns the address of the server that a hint has learnt, or nothing, and makes it ready for another request.
func (m *Member) TakeHint(h *Hint) string {
	if p := m.peer(h.server.Swap(0)); p != nil {
		return p.address
	}
	return ""
}
