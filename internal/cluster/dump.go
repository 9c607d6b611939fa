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
	for from := uint64(0); from < translator.Everywhere.To; {
		sites, err := m.Route(ctx, table, []translator.Span{{From: from, To: from + 1}}, fanout.Reading{}, failures)
		if err != nil {
			return 0, err
		}
		server := sites[0].Server
		if p, ok := m.shards.get(consensus.ShardID{Table: table, From: from}); ok && len(failures) == 0 && m.isUp(consensus.ServerOf(slices.Min(p.Voters))) {
			server = consensus.ServerOf(slices.Min(p.Voters))
		}
		var head *dumpHead
		err = m.askDump(ctx, server, dumpRequest{table, from, known}, func(frame []byte) (err error) {
			if head == nil {
				return json.Unmarshal(frame, &head)
			}
			_, err = to.Write(frame)
			return err
		})
		if head == nil && errors.Is(err, fault.Unavailable) {
			failures = append(failures, fanout.Failure{Server: server, Err: err, At: time.Now()})
			continue
		} else if err != nil {
			return 0, err
		}
		from, revision, failures = head.To, max(revision, head.Revision), nil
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
	head, err := json.Marshal(dumpHead{pinned.Span.To, pinned.Revision})
	if err == nil {
		err = send(head)
	}
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(protocol.ChunkWriter(send), protocol.ChunkBytes)
	if err := moment.Dump(ctx, coord.KnownSet(request.Known), out); err != nil {
		return err
	}
	return out.Flush()
}

// Unpack implements coord.Cluster.
func (m *Member) Unpack(ctx context.Context, record *dump.Segment, from io.Reader) (*scan.Batch, error) {
	return m.node.Unpack(ctx, record, from)
}
