package cluster

import (
	"context"
	"slices"
	"time"

	"github.com/pyro/pyro/internal/catalog"
	"github.com/pyro/pyro/replica"
)

// etcdSeat is a server, which may have a member of the embedded etcd.
type etcdSeat struct {
	catalog.Server
	state replica.State
}

// etcdSeats includes removed servers for as long as they have a member.
func (m *Member) etcdSeats() (seats []etcdSeat) {
	all := m.catalog.State().Servers
	for id := uint64(firstServer); id <= uint64(len(all)); id++ {
		if s := all[id]; !s.Removed || s.Etcd != 0 {
			seats = append(seats, etcdSeat{s, m.stateOf(s)})
		}
	}
	return seats
}

func (s *etcdSeat) url() string { return catalog.URL(port(s.Address, etcdPeerPort)) }

// Etcd allows one learner at a time, so one that is down must not hold up the next for long.
const learnerPatience = 5 * time.Second

// mendEtcd takes one step towards three voters on servers that are to stay, and reports whether none was needed.
func (m *Member) mendEtcd(ctx context.Context) (done bool, err error) {
	if err := m.Refresh(ctx); err != nil {
		return false, err
	}
	// A member is added before its server is told, so one that these seats name is in the list unless it has been removed.
	etcd, seats := m.catalog.Etcd, m.etcdSeats()
	members, err := etcd.Members(ctx)
	if err != nil {
		return false, err
	}
	for _, seat := range seats {
		if seat.Etcd != 0 && !slices.ContainsFunc(members, func(member catalog.Member) bool { return member.ID == seat.Etcd }) {
			return false, m.seat(ctx, seat.Server, 0)
		}
	}
	var staying, going []etcdSeat
	for _, member := range members {
		i := slices.IndexFunc(seats, func(s etcdSeat) bool { return s.Etcd == member.ID })
		if i < 0 {
			i = slices.IndexFunc(seats, func(s etcdSeat) bool { return s.Etcd == 0 && s.url() == member.URL })
			if i >= 0 && !member.Started {
				return false, m.seat(ctx, seats[i].Server, member.ID)
			}
		}
		switch {
		// A lost voter stays unless another can take its place, since it may return, and two voters cannot spare one.
		case i < 0 || seats[i].Etcd == 0 || seats[i].Removed || member.Learner && (seats[i].Draining || m.isDownFor(seats[i].ID, learnerPatience)),
			seats[i].state == replica.Lost && (len(members) > replica.Copies || nextSeat(seats, nil) != nil):
			return false, etcd.RemoveMember(ctx, member.ID)
		case member.Learner:
			return false, etcd.PromoteMember(ctx, member.ID)
		case seats[i].Draining:
			going = append(going, seats[i])
		default:
			staying = append(staying, seats[i])
		}
	}
	if next := nextSeat(seats, staying); next != nil && len(staying) < replica.Copies {
		return false, etcd.AddLearner(ctx, next.url())
	}
	if len(going) > 0 && len(staying) > 0 && !slices.ContainsFunc(staying, func(s etcdSeat) bool { return s.state != replica.Up }) {
		return false, etcd.RemoveMember(ctx, going[0].Etcd)
	}
	return true, nil
}

// nextSeat returns the first server that could take a member, from a zone without one if there is such.
func nextSeat(seats, taken []etcdSeat) (next *etcdSeat) {
	for i, seat := range seats {
		if seat.Etcd != 0 || seat.state != replica.Up {
			continue
		}
		if !slices.ContainsFunc(taken, func(other etcdSeat) bool { return other.Zone == seat.Zone }) {
			return &seats[i]
		} else if next == nil {
			next = &seats[i]
		}
	}
	return next
}

// seat gives a server a member or none, unless another has changed that meanwhile.
func (m *Member) seat(ctx context.Context, server catalog.Server, member uint64) error {
	return m.update(ctx, func(state *catalog.State, change catalog.Change) error {
		if now := state.Servers[server.ID]; now.Etcd == server.Etcd {
			now.Etcd = member
			change.SetServer(now)
		}
		return nil
	})
}
