package server

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/table"
)

func (s *Server) count(ctx context.Context, request *api.QueryRequest) (_ *api.CountResponse, err error) {
	r, err := s.startQuery(ctx, "count", request, nil)
	if err != nil {
		return nil, err
	}
	defer r.finish(&err)
	count, err := r.client.store.Count(r.ctx, r.query)
	if err != nil {
		return nil, err
	}
	return &api.CountResponse{Count: &count, Stats: r.statsFor(request)}, nil
}

// result is a query's answer on its way to the client.
//
// How large a result is shows only as it is made. So a query starts at once, and holds its
// messages back until it either ends or has a place in the large lane. One that outgrows its
// place and finds no other free has sent nothing; it drops its work, and starts again when
// its turn comes. Waiting queries therefore hold no rows, however many there are.
type result struct {
	*running
	stream    *stream
	request   *api.QueryRequest
	inSession bool
	held      []protocol.Packet
	heldBytes int
}

var errNoPlace = errors.New("the result needs a place in a lane")

func (s *Server) query(stream *stream, request *api.QueryRequest, inSession bool) (err error) {
	r := result{stream: stream, request: request, inSession: inSession}
	if r.running, err = s.startQuery(stream.ctx, "rows", request, stream.end); err != nil {
		return err
	}
	defer r.finish(&err)
	for {
		if err = r.attempt(); !errors.Is(err, errNoPlace) {
			return err
		}
		lane := &s.limits.medium
		if r.lane.Load() == lane {
			lane = &s.limits.large
		}
		if err = r.waitFor(lane); err != nil {
			return err
		}
	}
}

func (r *result) attempt() error {
	defer func() {
		for _, packet := range r.held {
			packet.Discard()
		}
		r.held, r.heldBytes = nil, 0
	}()
	rows := 0
	for batch, err := range r.client.store.Query(r.ctx, r.query) {
		if err == nil {
			err = r.add(batch)
		}
		if err != nil {
			return err
		}
		rows += batch.Len()
		r.rows.Store(int64(rows))
	}
	// The newest message is always held, so that a small result is one message with its end.
	last := r.held[len(r.held)-1]
	if stats := r.statsFor(r.request); stats != nil {
		if err := last.Add(r.wrap(&api.QueryResponse{Stats: stats})); err != nil {
			return err
		}
	}
	if address := r.server.betterServer(r.stream); address != "" {
		if err := last.Add(&api.Reply{BetterServer: address}); err != nil {
			return err
		}
	}
	if r.inSession {
		last.EndCall()
	}
	return r.flush(0)
}

func (r *result) add(batch *table.Batch) error {
	if n := batch.Len(); n > 1 && batch.Size() > messageBytes {
		if err := r.add(batch.Slice(0, n/2)); err != nil {
			return err
		}
		return r.add(batch.Slice(n/2, n))
	}
	// Sending a message costs about this many times what encoding it does.
	const sendingFactor = 5
	start := time.Now()
	packet, err := r.encode(batch)
	if r.held, r.heldBytes = append(r.held, packet), r.heldBytes+packet.Len(); err != nil {
		return err
	}
	limits := r.server.limits
	if r.lane.Load() == nil && len(r.held) == 1 && r.heldBytes <= 2*messageBytes {
		return nil
	}
	if err := r.Pace(sendingFactor * time.Since(start)); err != nil {
		return err
	}
	switch {
	case r.tryLane(&limits.large):
		return r.flush(1)
	case r.heldBytes <= mediumBytes && r.tryLane(&limits.medium):
		return nil
	}
	return errNoPlace
}

func (r *result) encode(batch *table.Batch) (protocol.Packet, error) {
	switch {
	case !r.request.GetBatches():
		return protocol.Encode(r.wrap(&api.QueryResponse{Rows: protocol.RowsOfBatch(batch)}), nil, nil)
	case r.inSession:
		return protocol.Encode(nil, protocol.InReply, batch)
	}
	return protocol.Encode(nil, protocol.InQueryResponse, batch)
}

func (r *result) wrap(response *api.QueryResponse) proto.Message {
	if r.inSession {
		return &api.Reply{Query: response}
	}
	return response
}

// flush sends all held messages but the newest few.
func (r *result) flush(keep int) error {
	for len(r.held) > keep {
		packet := r.held[0]
		r.held, r.heldBytes = r.held[1:], r.heldBytes-packet.Len()
		if err := r.whileSending(func() error { return r.stream.SendMsg(packet) }); err != nil {
			return err
		}
	}
	return nil
}
