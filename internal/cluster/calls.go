package cluster

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

const askMethod, writeMethod = "Ask", "Write"

func (m *Member) serve(listener net.Listener) {
	s := peer.NewServer(m.credentials, m.self, m.config.Logger)
	s.Admit = func(from uint64, method string) error {
		if m.catalog.State().Servers[from].Removed {
			return errRemoved
		} else if m.peer(from) == nil && method != string(joinMethod) {
			return fault.Unavailable.Errorf("server %d has not heard of server %d yet", m.self.Server, from)
		}
		return nil
	}
	joinMethod.Handle(s, m.admit)
	pollMethod.Handle(s, m.answerPoll)
	inspectMethod.Handle(s, m.inspect)
	upkeepMethod.Handle(s, m.upkeep)
	moveMethod.Handle(s, m.move)
	surveyMethod.Handle(s, m.survey)
	s.Handle(askMethod, m.answer)
	s.Handle(writeMethod, m.answerWrite)
	digestMethod.Handle(s, m.digest)
	s.Handle(dumpMethod, m.answerDump)
	s.Handle(feedMethod, m.answerFeed)
	s.Handle(snapshotMethod, m.receiveSnapshot)
	for bulk, method := range raftMethods {
		s.Handle(method, func(_ context.Context, from uint64, stream peer.Stream) error {
			return m.host.Listen(from, bulk, stream.Receive)
		})
	}
	m.server = s
	m.jobs.Go(func() {
		if err := s.Serve(listener); m.ctx.Err() == nil {
			m.fail(err)
		}
	})
}

// ask makes a call to any server, which may be this one.
func (m *Member) ask[Request, Response any](ctx context.Context, server uint64, method peer.Method[Request, Response],
	local func(context.Context, uint64, Request) (Response, error), request Request,
) (response Response, err error) {
	if server == m.self.Server {
		return local(ctx, server, request)
	}
	err = m.call(ctx, server, func(ctx context.Context, p *neighbour) (err error) {
		response, err = method.Call(ctx, p.bulk, request)
		return err
	})
	return response, err
}

// Pin implements fanout.Cluster.
func (m *Member) Pin(ctx context.Context, table uint64, spans []translator.Span, anyReplica bool) ([]fanout.Pinned, error) {
	if err := m.takeTurn(ctx); err != nil {
		return nil, err
	}
	return m.host.Pin(ctx, table, spans, anyReplica)
}

// Ask implements fanout.Cluster.
func (m *Member) Ask(ctx context.Context, server uint64, q *query.Query, task []byte, reply func([]byte) error) error {
	request, err := protocol.FromQuery(q)
	if err != nil {
		return err
	}
	frame, err := proto.MarshalOptions{}.MarshalAppend(wire.AppendBytes(make([]byte, 0, len(task)+256), task), request)
	if err != nil {
		return fault.Invalid.Errorf("a name, id or text is not UTF-8")
	}
	return m.call(ctx, server, func(ctx context.Context, p *neighbour) error { return p.bulk.Ask(ctx, askMethod, frame, reply) })
}

func (m *Member) answer(ctx context.Context, _ uint64, stream peer.Stream) error {
	frame, err := stream.Receive()
	if err != nil {
		return err
	}
	parts, request := wire.NewReader(frame), &api.QueryRequest{}
	task := parts.Bytes()
	if err := proto.Unmarshal(parts.Rest(), request); err != nil {
		return err
	}
	q, err := protocol.ToQuery(request, &m.shapes)
	if err != nil {
		return err
	}
	return m.engine.Answer(m.config.Paced(ctx), &q, task, stream.Send)
}

// outdated is what stands for fanout.ErrOutdated in place of a number of rows.
const outdated = -1

// Write implements fanout.Shards.
func (m *Member) Write(ctx context.Context, server uint64, w fanout.Write, command func([]byte) ([]byte, error)) (deleted int64, err error) {
	entry, err := command(consensus.Head(w))
	if err = cmp.Or(err, m.checkClock()); err != nil {
		return 0, err
	}
	// A write weighs as much as a small read, and as much again for each thousand rows or so.
	const bytesPerRequest = 64 << 10
	if m.meter.note(w.Table, w.Keys, 1+float64(len(entry))/bytesPerRequest, true); server == m.self.Server {
		return m.writeHere(ctx, entry)
	}
	err = m.call(ctx, server, func(ctx context.Context, p *neighbour) error {
		return p.bulk.Ask(ctx, writeMethod, entry, func(frame []byte) error {
			if deleted, _ = binary.Varint(frame); deleted == outdated {
				return fanout.ErrOutdated
			}
			return nil
		})
	})
	if err != nil {
		return 0, err
	}
	return deleted, nil
}

func (m *Member) writeHere(ctx context.Context, entry []byte) (int64, error) {
	if err := m.takeTurn(ctx); err != nil {
		return 0, err
	}
	return m.host.Write(ctx, entry)
}

func (m *Member) answerWrite(ctx context.Context, _ uint64, stream peer.Stream) error {
	entry, err := stream.Receive()
	if err != nil {
		return err
	}
	deleted, err := m.writeHere(ctx, entry)
	if errors.Is(err, fanout.ErrOutdated) {
		deleted = outdated
	} else if err != nil {
		return err
	}
	return stream.Send(binary.AppendVarint(nil, deleted))
}

type inspection struct {
	Table      uint64
	Spans      []translator.Span
	Writer     []byte // which a caller may have made no text
	AnyReplica bool
}

const inspectMethod peer.Method[inspection, []fanout.Facts] = "Inspect"

// Inspect implements fanout.Shards.
func (m *Member) Inspect(ctx context.Context, server, table uint64, spans []translator.Span, writer string, anyReplica bool) ([]fanout.Facts, error) {
	return m.ask(ctx, server, inspectMethod, m.inspect, inspection{table, spans, []byte(writer), anyReplica})
}

func (m *Member) inspect(ctx context.Context, _ uint64, request inspection) (all []fanout.Facts, err error) {
	pinned, err := m.host.Pin(ctx, request.Table, request.Spans, request.AnyReplica)
	for _, p := range pinned {
		facts, failure := fanout.FactsOf(p.Shard, p.Version, string(request.Writer))
		if p.Version.Release(); failure != nil {
			err = fault.Unavailable.Errorf("the replica on server %d: %s", m.self.Server, failure.Error())
		}
		all = append(all, facts)
	}
	return all, err
}

type upkeep struct {
	Table        uint64
	Check, Purge bool
	// Revision, if set, asks only that the server know the table as of then.
	Revision int64
}

const upkeepMethod peer.Method[upkeep, struct{}] = "Upkeep"

// Compact implements coord.Cluster.
func (m *Member) Compact(ctx context.Context, table uint64) error {
	return m.everywhere(ctx, upkeep{Table: table})
}

// Announce implements coord.Cluster.
func (m *Member) Announce(ctx context.Context, t fanout.Table) error {
	return m.everywhere(ctx, upkeep{Table: t.ID, Revision: t.Revision})
}

func (m *Member) everywhere(ctx context.Context, request upkeep) error {
	var all errgroup.Group
	members := m.members()
	problems := make([]error, len(members))
	for i, server := range members {
		all.Go(func() error {
			if _, err := m.ask(ctx, server.ID, upkeepMethod, m.upkeep, request); err != nil && (request.Purge || m.isUp(server.ID)) {
				problems[i] = fmt.Errorf("on %s: %w", server.Address, err)
			}
			return nil
		})
	}
	return errors.Join(append(problems, all.Wait())...)
}

func (m *Member) upkeep(ctx context.Context, _ uint64, request upkeep) (struct{}, error) {
	if m.outlines()[request.Table].Revision < request.Revision {
		return struct{}{}, m.Refresh(ctx)
	} else if request.Revision != 0 {
		return struct{}{}, nil
	}
	if request.Purge {
		return struct{}{}, m.purgeHere(ctx, request.Table)
	}
	err := m.host.EachShard(request.Table, func(shard *region.Shard) error {
		if request.Check {
			return shard.Check(ctx)
		}
		return shard.Compact(ctx)
	})
	if err == nil && request.Check {
		err = m.compareLed(ctx, request.Table, false)
	}
	return struct{}{}, err
}
