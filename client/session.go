package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/table"
)

// session is a long-lived stream that carries one call at a time. So a slow reader holds up
// no other call, and ending the stream is all it takes to cancel one.
type session struct {
	stream grpc.ClientStream
	cancel context.CancelFunc
	reply  api.Reply
	in     protocol.WithBatch
}

// call sends a call, with a batch if it is a write, and passes each reply to use until that returns false.
func (c *Client) call(ctx context.Context, a attempt, call *api.Call, batch *table.Batch, use func(*session) bool) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	packet, err := protocol.Encode(call, protocol.InCall, batch)
	if err != nil {
		return fault.Invalid.Errorf("a name, id or text cannot be sent: %w", err)
	}
	s, pooled := a.sessions.pop()
	var streamCtx context.Context
	if !pooled {
		s = &session{}
		s.in.Message, s.in.Path = &s.reply, protocol.InReply
		streamCtx, s.cancel = context.WithCancel(context.Background())
	}
	unwatch, finished := func() bool { return true }, false
	if ctx.Done() != nil {
		unwatch = context.AfterFunc(ctx, s.cancel)
	}
	defer func() {
		if !unwatch() || !finished || !a.sessions.push(s) {
			s.cancel()
		}
	}()
	if !pooled {
		if s.stream, err = a.Session(streamCtx); err != nil {
			return err
		}
	}
	if finished, err = s.exchange(ctx, packet, use); finished && err == nil && s.reply.BetterServer != "" {
		c.takeHint(a.table, s.reply.BetterServer)
	}
	return err
}

// exchange reports whether the call's last reply came, so that the session can take another.
func (s *session) exchange(ctx context.Context, packet protocol.Packet, use func(*session) bool) (finished bool, err error) {
	// Why a stream refuses a message is learnt by reading from it.
	if err := s.stream.SendMsg(packet); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	for more := true; more && !finished; {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		switch err := s.stream.RecvMsg(&s.in); {
		case errors.Is(err, io.EOF):
			return false, fault.Unavailable.Errorf("the server ended the session")
		case err != nil:
			return false, err
		case s.in.Err != nil:
			return false, s.in.Err
		case s.reply.Error != nil:
			return s.reply.Last, protocol.Error(codes.Code(s.reply.Error.Code), s.reply.Error.Message)
		}
		finished, more = s.reply.Last, use(s)
	}
	return finished, nil
}
