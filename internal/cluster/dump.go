package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/translator"
)

const dumpMethod = "Dump"

type dumpRequest struct {
	Table, From uint64
	Known       []string
}

// dumpHead is the first frame of an answer. The others are the records.
type dumpHead struct {
	To       uint64
	Revision int64
}

// Dump implements coord.Cluster. Replicas have different files, so it asks the same one each time, if it can: the oldest.
func (m *Member) Dump(ctx context.Context, table uint64, known []string, to io.Writer) (revision int64, err error) {
	var failures []fanout.Failure
	var damaged []uint64 // the servers whose replicas of this shard are
	var damage error
	for from := uint64(0); from < translator.Everywhere.To; {
		sites, err := m.Route(ctx, table, []translator.Span{{From: from, To: from + 1}}, fanout.Reading{}, failures)
		if err != nil {
			return 0, err
		}
		server := sites[0].Server
		p, _ := m.shards.get(consensus.ShardID{Table: table, From: from})
		sound := slices.DeleteFunc(servers(slices.Sorted(slices.Values(p.Voters))), func(server uint64) bool { return !m.isUp(server) || slices.Contains(damaged, server) })
		if len(sound) > 0 && (len(failures) == 0 || slices.Contains(damaged, server)) {
			server = sound[0]
		} else if slices.Contains(damaged, server) {
			return 0, damage
		}
		var head *dumpHead
		err = m.askDump(ctx, server, dumpRequest{table, from, known}, func(frame []byte) (err error) {
			if head == nil {
				return json.Unmarshal(frame, &head)
			}
			_, err = to.Write(frame)
			return err
		})
		switch {
		case err == nil:
			from, revision = head.To, max(revision, head.Revision)
			failures, damaged, damage = nil, nil, nil
		case head == nil && errors.Is(err, fault.Unavailable):
			failures = append(failures, fanout.Failure{Server: server, Err: err, At: time.Now()})
		case head == nil && errors.Is(err, fault.Corrupt):
			damaged, damage = append(damaged, server), errors.Join(damage, err)
		default:
			return 0, err
		}
	}
	return revision, nil
}

func (m *Member) askDump(ctx context.Context, server uint64, request dumpRequest, reply func([]byte) error) error {
	if server == m.self.Server {
		return m.dumpShard(ctx, request, reply)
	}
	frame, err := json.Marshal(request)
	if err != nil {
		return err
	}
	return m.call(ctx, server, func(ctx context.Context, p *neighbour) error { return p.bulk.Ask(ctx, dumpMethod, frame, reply) })
}

func (m *Member) answerDump(ctx context.Context, _ uint64, stream peer.Stream) error {
	var request dumpRequest
	frame, err := stream.Receive()
	if err = cmp.Or(err, json.Unmarshal(frame, &request)); err != nil {
		return err
	}
	return m.dumpShard(ctx, request, func(frame []byte) error { return stream.Send(bytes.Clone(frame)) })
}

func (m *Member) dumpShard(ctx context.Context, request dumpRequest, send func([]byte) error) error {
	moment, pinned, err := m.host.Moment(ctx, consensus.ShardID{Table: request.Table, From: request.From})
	if err != nil {
		return err
	}
	defer moment.Release()
	// Once a record has gone out, no other replica can take over.
	known := coord.KnownSet(request.Known)
	if err := moment.Verify(ctx, known); err != nil {
		return err
	}
	head, err := json.Marshal(dumpHead{pinned.Span.To, pinned.Revision})
	if err == nil {
		err = send(head)
	}
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(protocol.ChunkWriter(send), protocol.ChunkBytes)
	if err := moment.Dump(ctx, known, out); err != nil {
		return err
	}
	return out.Flush()
}

// Unpack implements coord.Cluster.
func (m *Member) Unpack(ctx context.Context, record *dump.Segment, from io.Reader) (*scan.Batch, error) {
	return m.node.Unpack(ctx, record, from)
}
