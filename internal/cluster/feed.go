package cluster

import (
	"context"
	"encoding/json/v2"
	"errors"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/peer"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

const feedMethod = "Feed"

type feedRequest struct {
	Table uint64
	Span  translator.Span
	region.FeedRequest
}

// ReadFeed implements fanout.Shards.
func (m *Member) ReadFeed(ctx context.Context, server, table uint64, span translator.Span, request region.FeedRequest) (data []byte, err error) {
	if server == m.self.Server {
		return m.readFeed(ctx, feedRequest{table, span, request})
	}
	frame, err := json.Marshal(feedRequest{table, span, request})
	if err != nil {
		return nil, err
	}
	err = m.call(ctx, server, func(ctx context.Context, p *neighbour) error {
		return p.bulk.Ask(ctx, feedMethod, frame, func(reply []byte) error {
			data = append(data, reply...)
			return nil
		})
	})
	return data, err
}

func (m *Member) answerFeed(ctx context.Context, _ uint64, stream peer.Stream) error {
	var request feedRequest
	frame, err := stream.Receive()
	if err == nil {
		err = json.Unmarshal(frame, &request)
	}
	if err == nil {
		frame, err = m.readFeed(ctx, request)
	}
	if err != nil {
		return err
	}
	return stream.Send(frame)
}

// readFeed confirms the replica first, so one that is cut off cannot leave a watch waiting.
func (m *Member) readFeed(ctx context.Context, request feedRequest) ([]byte, error) {
	pinned, err := m.host.Pin(ctx, request.Table, []translator.Span{request.Span}, false)
	if err != nil {
		return nil, err
	}
	for _, p := range pinned {
		p.Version.Release()
	}
	data, err := pinned[0].Shard.ReadFeed(ctx, request.FeedRequest)
	if err != nil && !errors.Is(err, region.ErrExpired) && ctx.Err() == nil {
		err = fault.Unavailable.Errorf("the replica on server %d: %s", m.self.Server, err.Error())
	}
	return data, err
}
