// Package peer is how the servers of a cluster talk: streams of byte frames over gRPC, always with mutual TLS.
package peer

import (
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"strconv"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
)

const (
	service = "/pyro.peer.v1/"
	// routeHeader has the cluster, the caller and the server that it means. An address may have passed to another.
	routeHeader = "pyro-route"
	// A frame may hold the largest batch or shape, after a megabyte of other messages.
	mostFrameBytes = 2 * protocol.MaxMessageBytes
	windowBytes    = 4 << 20
	pingAfter      = 10 * time.Second
)

// Name says which server of which cluster. One that is joining has none yet.
type Name struct{ Cluster, Server uint64 }

// codec passes bytes as they are.
type codec struct{}

func (codec) Name() string { return "pyro" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	return mem.BufferSlice{mem.SliceBuffer(v.([]byte))}, nil
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	*v.(*[]byte) = data.Materialize()
	return nil
}

// Stream is either end of a call.
type Stream struct {
	raw interface {
		SendMsg(any) error
		RecvMsg(any) error
	}
}

// Send sends a frame, which must not be changed afterwards. Why it failed is learnt from Receive.
func (s Stream) Send(frame []byte) error { return explain(s.raw.SendMsg(frame)) }

// Receive returns the next frame, or io.EOF at a clean end.
func (s Stream) Receive() (frame []byte, err error) {
	err = s.raw.RecvMsg(&frame)
	return frame, explain(err)
}

// explain gives an error its kind. A call that was cut off at either end is fault.Unavailable.
func explain(err error) error {
	known, fromGRPC := status.FromError(err)
	switch code := known.Code(); {
	case err == nil || !fromGRPC:
		return err
	case code == codes.Canceled || code == codes.DeadlineExceeded || code == codes.Internal:
		return fault.Unavailable.Errorf("the call to another server was cut off")
	}
	return protocol.Error(known.Code(), known.Message())
}

// Conn is a connection to one server, which is made again whenever it breaks.
type Conn struct {
	conn  *grpc.ClientConn
	route []string
}

// Dial does not wait for the server.
func Dial(c *Credentials, self Name, server uint64, address string) (*Conn, error) {
	config := c.TLS()
	if self.Server == 0 {
		config.ServerName = joiningName
	}
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(config)), grpc.WithAuthority(config.ServerName), grpc.WithNoProxy(), grpc.WithDisableRetry(), grpc.WithIdleTimeout(0),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(mostFrameBytes)),
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(4*windowBytes),
		grpc.WithReadBufferSize(128<<10), grpc.WithWriteBufferSize(128<<10),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 300 * time.Millisecond},
			MinConnectTimeout: 3 * time.Second,
		}),
	)
	return &Conn{conn, []string{routeHeader, route(self.Cluster, server) + strconv.FormatUint(self.Server, 10)}}, err
}

func route(cluster, to uint64) string {
	return strconv.FormatUint(cluster, 16) + "/" + strconv.FormatUint(to, 10) + "/"
}

// Open begins a call, which lasts until Receive fails or the context ends.
func (c *Conn) Open(ctx context.Context, method string) (Stream, error) {
	stream, err := c.conn.NewStream(metadata.AppendToOutgoingContext(ctx, c.route...), &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, service+method)
	return Stream{stream}, explain(err)
}

// Ask sends one frame, and passes on each frame of the answer.
func (c *Conn) Ask(ctx context.Context, method string, request []byte, reply func([]byte) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Open(ctx, method)
	if err != nil {
		return err
	}
	_ = stream.Send(request) // Receive says why
	for {
		frame, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := reply(frame); err != nil {
			return err
		}
	}
}

// Method is a call whose request and response are JSON.
type Method[Request, Response any] string

// Call makes the call.
func (m Method[Request, Response]) Call(ctx context.Context, c *Conn, request Request) (response Response, err error) {
	data, err := json.Marshal(request)
	if err == nil {
		err = c.Ask(ctx, string(m), data, func(frame []byte) error { return json.Unmarshal(frame, &response) })
	}
	return response, err
}

// Close ends the calls in progress.
func (c *Conn) Close() { _ = c.conn.Close() }
