package peer

import (
	"context"
	"crypto/tls"
	"encoding/json/v2"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
)

// Handler answers a call from a server, whose number is 0 if it is joining.
type Handler func(ctx context.Context, from uint64, stream Stream) error

// Server answers other servers.
type Server struct {
	*grpc.Server
	// Admit may refuse a caller.
	Admit    func(from uint64, method string) error
	route    string
	logger   *slog.Logger
	handlers map[string]Handler
}

// NewServer returns a server without handlers.
func NewServer(c *Credentials, self Name, logger *slog.Logger) *Server {
	s := &Server{route: route(self.Cluster, self.Server), logger: logger, handlers: map[string]Handler{}}
	s.Server = grpc.NewServer(
		grpc.Creds(credentials.NewTLS(c.TLS())), grpc.ForceServerCodecV2(codec{}), grpc.UnknownServiceHandler(s.answer),
		grpc.MaxRecvMsgSize(mostFrameBytes), grpc.ConnectionTimeout(pingAfter), grpc.WaitForHandlers(true),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(4*windowBytes),
		grpc.ReadBufferSize(128<<10), grpc.WriteBufferSize(128<<10),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingAfter, Timeout: pingAfter}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingAfter / 2, PermitWithoutStream: true}),
	)
	return s
}

// Handle adds a handler, before the server is started.
func (s *Server) Handle(method string, handler Handler) { s.handlers[method] = handler }

// Handle adds the method's handler to a server.
func (m Method[Request, Response]) Handle(s *Server, handler func(ctx context.Context, from uint64, request Request) (Response, error)) {
	s.Handle(string(m), func(ctx context.Context, from uint64, stream Stream) error {
		var request Request
		frame, err := stream.Receive()
		if err == nil {
			err = json.Unmarshal(frame, &request)
		}
		if err != nil {
			return err
		}
		response, err := handler(ctx, from, request)
		if err == nil {
			frame, err = json.Marshal(response)
		}
		if err != nil {
			return err
		}
		return stream.Send(frame)
	})
}

func (s *Server) answer(_ any, raw grpc.ServerStream) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.logger.Error("a call from another server panicked", "cause", cause, "stack", string(debug.Stack()))
			err = errors.New("internal error; another server's log has the cause")
		}
		if err != nil {
			err = protocol.Status(err).Err()
		}
	}()
	method, _ := grpc.MethodFromServerStream(raw)
	method = strings.TrimPrefix(method, service)
	header := strings.Join(metadata.ValueFromIncomingContext(raw.Context(), routeHeader), "")
	from, err := strconv.ParseUint(strings.TrimPrefix(header, s.route), 10, 64)
	if err != nil && header != route(0, 0)+"0" {
		return fault.Unavailable.Errorf("another server has that address now")
	}
	if err := s.Admit(from, method); err != nil {
		return err
	}
	if handler := s.handlers[method]; handler != nil {
		return handler(raw.Context(), from, Stream{raw})
	}
	return fault.Invalid.Errorf("this Pyro does not know the call %.80q", method)
}

// IsCalled listens for a while, and reports whether a member of any cluster takes the address for one of its peers'.
func IsCalled(address string, while time.Duration) (bool, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return false, err
	}
	var called atomic.Bool
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName == MemberName {
			called.Store(true)
		}
		return nil, errors.ErrUnsupported
	}}
	ctx, cancel := context.WithTimeout(context.Background(), while)
	defer cancel()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() { _, _ = tls.Server(conn, config).HandshakeContext(ctx), conn.Close() }()
		}
	}()
	<-ctx.Done()
	return called.Load(), listener.Close()
}
