package cluster

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/consensus"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/internal/protocol"
)

const (
	snapshotMethod  = "Snapshot"
	copiesPerServer = 2
)

// raftMethods has the stream for entries under true.
var raftMethods = map[bool]string{false: "Raft", true: "RaftEntries"}

func (m *Member) connectRaft(ctx context.Context, server uint64, bulk bool) (func([]byte) error, error) {
	p := m.peer(server)
	if p == nil {
		return nil, fault.Unavailable.Errorf("server %d is no member", server)
	}
	conn := p.control
	if bulk {
		conn = p.bulk
	}
	stream, err := conn.Open(ctx, raftMethods[bulk])
	return stream.Send, err
}

// sendSnapshot sends the offer, and once that is accepted the header and the files.
func (m *Member) sendSnapshot(ctx context.Context, server uint64, snapshot consensus.Snapshot) error {
	return m.call(ctx, server, func(ctx context.Context, p *neighbour) error {
		if err := m.copies.Acquire(ctx, 1); err != nil {
			return err
		}
		defer m.copies.Release(1)
		stream, err := p.bulk.Open(ctx, snapshotMethod)
		if err != nil {
			return err
		}
		_ = stream.Send(snapshot.Offer) // Receive says why
		if _, err := stream.Receive(); err != nil {
			return err
		}
		header, files, err := snapshot.Take()
		if err != nil {
			return err
		}
		chunks := bufio.NewWriterSize(protocol.ChunkWriter(func(chunk []byte) error {
			if err := m.copyRate.WaitN(ctx, len(chunk)); err != nil {
				return err
			}
			m.copied.Add(int64(len(chunk)))
			return stream.Send(bytes.Clone(chunk))
		}), protocol.ChunkBytes)
		if err := errors.Join(stream.Send(header), files(chunks), chunks.Flush()); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		_ = stream.Send(nil) // the end, so that the other side never waits for bytes that a short file lacks
		if _, err := stream.Receive(); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	})
}

func (m *Member) receiveSnapshot(ctx context.Context, _ uint64, stream peer.Stream) error {
	offer, err := stream.Receive()
	if err != nil {
		return err
	}
	return m.host.ReceiveSnapshot(ctx, offer, func() ([]byte, io.Reader, error) {
		_ = stream.Send(nil) // Receive says why
		header, err := stream.Receive()
		return header, protocol.ReadChunks(stream.Receive), err
	})
}
