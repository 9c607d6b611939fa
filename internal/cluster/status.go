package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/replica"
	"github.com/pyro/pyro/translator"
)

// report is all that one server says of itself.
type report struct {
	Replicas []consensus.Detail
	// EtcdVoter says that its member of etcd is one, and EtcdVotes that it is also in touch with the others.
	EtcdVoter, EtcdVotes bool
	Samples              []replica.Sample
	Copied               int64
}

const surveyMethod peer.Method[struct{}, report] = "Survey"

func (m *Member) survey(context.Context, uint64, struct{}) (report, error) {
	r := report{Replicas: m.host.Details(), Samples: m.meter.samples(), Copied: m.copied.Load()}
	r.EtcdVoter, r.EtcdVotes = m.etcd.standing()
	return r, nil
}

// reports returns those of the servers that answer.
func (m *Member) reports(ctx context.Context) map[uint64]report {
	var mu sync.Mutex
	var all sync.WaitGroup
	reports := map[uint64]report{}
	for _, s := range m.members() {
		all.Go(func() {
			if r, err := m.ask(ctx, s.ID, surveyMethod, m.survey, struct{}{}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				reports[s.ID] = r
			}
		})
	}
	all.Wait()
	return reports
}

// Status describes the cluster.
func (m *Member) Status(ctx context.Context) *api.ClusterStatusResponse {
	status, reports := &api.ClusterStatusResponse{}, m.reports(ctx)
	var samples []replica.Sample
	byID, details := map[uint64]*api.ServerStatus{}, map[consensus.ShardID][]consensus.Detail{}
	for _, s := range m.members() {
		r, up := reports[s.ID]
		byID[s.ID] = &api.ServerStatus{Id: s.ID, Address: s.Address, Zone: s.Zone, Up: up, Draining: s.Draining, CopiedBytes: r.Copied}
		samples = append(samples, r.Samples...)
		if status.Servers = append(status.Servers, byID[s.ID]); s.Etcd != 0 {
			byID[s.ID].Etcd = "voter"
			if up && !r.EtcdVoter {
				byID[s.ID].Etcd = "learner"
			}
		}
		for _, d := range r.Replicas {
			m.shards.merge(&d.Status, false)
			details[d.ID()], byID[s.ID].Bytes = append(details[d.ID()], d), byID[s.ID].Bytes+d.Bytes
		}
	}
	var fragile []place
	name, outlines, places := m.namer(), m.outlines(), m.shards.all(m.isDropped)
	shards := m.shardStates(places)
	loads := replica.Loads(shards, samples)
	for i, s := range shards {
		p := places[i]
		shard := &api.ShardStatus{Table: outlines[p.Table].Name, Name: name(p.ID()), From: p.From, To: p.To, Leader: s.Leader, Voters: s.Voters, Learners: s.Learners}
		shard.Load, shard.Pin, shard.Spread = loads[i].Rate, s.Pin, (*m.hot.Load())[p.ID()]
		for _, d := range details[p.ID()] {
			if d.Replica == p.leader || s.Leader == 0 {
				shard.Rows, shard.Bytes = d.Rows, d.Bytes
			}
		}
		for _, server := range slices.Concat(s.Voters, s.Learners) {
			if holder := byID[server]; holder != nil {
				if holder.Replicas++; server == s.Leader {
					holder.Leads++
				}
			}
		}
		if status.Shards = append(status.Shards, shard); !couldLoseOne(working(&p, details[p.ID()]), len(p.Voters)) {
			fragile = append(fragile, p)
		}
	}
	slices.SortStableFunc(status.Shards, func(a, b *api.ShardStatus) int { return cmp.Compare(a.Table, b.Table) })
	if fragile != nil {
		status.Risks = append(status.Risks, "too few replicas are up to date for "+m.list(fragile))
	}
	for id, outline := range outlines {
		if _, unknown := m.shards.overlapping(id, []translator.Span{translator.Everywhere}); unknown != nil {
			status.Risks = append(status.Risks, fmt.Sprintf("no server that is up has shard %s@%x", outline.Name, *unknown))
		}
	}
	if risk := m.etcdRisk(ctx, reports); risk != "" {
		status.Risks = append(status.Risks, risk)
	}
	return status
}

// ShardsAtRisk counts those that could not lose another server, by what this one knows without asking.
func (m *Member) ShardsAtRisk() (n int) {
	for _, s := range m.shardStates(m.shards.all(m.isDropped)) {
		failed := func(server uint64) bool { return !m.isUp(server) || slices.Contains(s.Broken, server) }
		if voters := len(s.Voters); !couldLoseOne(len(slices.DeleteFunc(s.Voters, failed)), voters) {
			n++
		}
	}
	return n
}

func couldLoseOne(working, voters int) bool { return working-1 > voters/2 }

// working counts the voters that have answered, and that follow a leader closely.
func working(p *place, details []consensus.Detail) (n int) {
	leader := slices.IndexFunc(details, func(d consensus.Detail) bool { return d.Replica == p.leader && d.Leader == p.leader })
	for _, d := range details {
		if leader >= 0 && d.Epoch == p.Epoch && !d.Broken && slices.Contains(p.Voters, d.Replica) && !slices.Contains(details[leader].Behind, d.Replica) {
			n++
		}
	}
	return n
}

func (m *Member) etcdRisk(ctx context.Context, reports map[uint64]report) string {
	ctx, cancel := context.WithTimeout(ctx, pollPatience)
	defer cancel()
	members, err := m.catalog.Etcd.Members(ctx)
	if err != nil {
		return "etcd cannot be reached, so tables, columns, tokens and servers cannot be changed"
	}
	voters, voting := len(slices.DeleteFunc(members, func(member catalog.Member) bool { return member.Learner })), 0
	for _, r := range reports {
		if r.EtcdVotes {
			voting++
		}
	}
	if m.embedsEtcd() && !couldLoseOne(min(voting, voters), voters) {
		return fmt.Sprintf("etcd needs three voters that are up, and has %d", voting)
	}
	return ""
}

// Secret returns what a server needs to join.
func (m *Member) Secret() string { return m.secret }

// member returns the one that has an id or an address.
func (m *Member) member(name string) (catalog.Server, error) {
	for _, s := range m.members() {
		if s.Address == name || strconv.FormatUint(s.ID, 10) == name {
			return s, nil
		}
	}
	return catalog.Server{}, fault.NotFound.Errorf("the cluster has no server %.80q; pyro cluster status lists their ids and addresses", name)
}

func (m *Member) changeServer(ctx context.Context, name string, edit func(*catalog.Server) error) error {
	return m.update(ctx, func(_ *catalog.State, change catalog.Change) error {
		s, err := m.member(name)
		if err == nil {
			err = edit(&s)
		}
		change.SetServer(s)
		return err
	})
}

// Drain sets whether a server is to lose all its replicas.
func (m *Member) Drain(ctx context.Context, name string, draining bool) error {
	return m.changeServer(ctx, name, func(s *catalog.Server) error {
		others := slices.DeleteFunc(m.members(), func(other catalog.Server) bool {
			return other.ID == s.ID || other.Draining || m.stateOf(other) == replica.Lost
		})
		if s.Draining = draining; draining && len(others) < replica.Copies {
			return fault.Invalid.Errorf("only %d other servers could take the replicas of server %d, and each shard needs %d; let another join first", len(others), s.ID, replica.Copies)
		}
		return nil
	})
}

// Remove takes a server out for good, unless a shard could not do without it.
func (m *Member) Remove(ctx context.Context, name string) error {
	return m.changeServer(ctx, name, func(s *catalog.Server) error {
		held := slices.DeleteFunc(m.shards.all(m.isDropped), func(p place) bool { return p.ReplicaOn(s.ID) == 0 })
		if s.Removed = true; m.isUp(s.ID) && (!s.Draining || len(held) > 0 || s.Etcd != 0) {
			return fault.Invalid.Errorf("server %d is up and has not been drained; run pyro cluster drain %d first", s.ID, s.ID)
		}
		needy := slices.DeleteFunc(held, func(p place) bool {
			return 2*len(slices.DeleteFunc(servers(p.Voters), m.isUp)) < len(p.Voters)
		})
		if len(needy) > 0 {
			return fault.Invalid.Errorf("without server %d there might never again be a majority for %s; bring it or another back first", s.ID, m.list(needy))
		}
		return nil
	})
}
