package server

import (
	"context"
	"crypto/tls"
	"net"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/cluster"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
)

var errDraining = fault.Unavailable.Errorf("the server is shutting down")

// client is whoever makes a call, and the store as they may use it.
type client struct {
	access.Caller
	store   query.Store
	address net.Addr
}

type clientKey struct{}

func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// secretIn returns the token of an Authorization header.
func secretIn(header string) string {
	if scheme, secret, _ := strings.Cut(header, " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(secret)
	}
	return ""
}

func header(ctx context.Context, name string) string {
	return strings.Join(metadata.ValueFromIncomingContext(ctx, name), ",")
}

func (s *Server) bearer(ctx context.Context) access.Caller {
	return s.tokens.Caller(secretIn(header(ctx, "authorization")))
}

// door is one listener's way in. Every call but the health check passes it before its request is read.
type door struct {
	*Server
	identify func(context.Context) access.Caller
}

func (s *Server) serveGRPC(listener net.Listener, certificate *tls.Config, identify func(context.Context) access.Caller) {
	d := door{s, identify}
	options := []grpc.ServerOption{
		grpc.ForceServerCodecV2(protocol.Codec{}),
		grpc.MaxRecvMsgSize(protocol.MaxMessageBytes),
		grpc.MaxHeaderListSize(16 << 10),
		grpc.MaxConcurrentStreams(4096),
		// A stream's window is all that a request can take before it is admitted. It widens for the message being read.
		grpc.StaticStreamWindowSize(128 << 10),
		grpc.StaticConnWindowSize(16 << 20),
		grpc.WriteBufferSize(128 << 10),
		grpc.ConnectionTimeout(10 * time.Second),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute, Timeout: s.config.Stall}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.StreamInterceptor(d.stream),
	}
	if certificate != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(certificate)))
	}
	server := grpc.NewServer(options...)
	server.RegisterService(d.guard(api.Store_ServiceDesc), &storeService{Server: s})
	server.RegisterService(d.guard(api.Admin_ServiceDesc), &adminService{Server: s})
	server.RegisterService(s.healthService(), s.health)
	reflection.Register(server)
	s.grpcServers = append(s.grpcServers, server)
	s.serve(func() error { return server.Serve(listener) })
}

// healthService opens Check to all. It answers without reading the request, which could be large.
func (s *Server) healthService() *grpc.ServiceDesc {
	service := grpc_health_v1.Health_ServiceDesc
	service.Methods = []grpc.MethodDesc{{
		MethodName: "Check",
		Handler: func(_ any, ctx context.Context, _ func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			return s.health.Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		},
	}}
	return &service
}

func (d door) enter(ctx context.Context) (context.Context, error) {
	c := &client{Caller: d.identify(ctx)}
	if from, ok := peer.FromContext(ctx); ok {
		c.address = from.Addr
	}
	c.store = access.Guard(d.store, c.Caller)
	_, err := c.Token()
	return context.WithValue(ctx, clientKey{}, c), err
}

// guard wraps a service's unary methods. An interceptor would run only after the request had been read.
func (d door) guard(service grpc.ServiceDesc) *grpc.ServiceDesc {
	service.Methods = slices.Clone(service.Methods)
	for i, method := range service.Methods {
		handler, meter := method.Handler, d.metrics.meter(method.MethodName)
		if method.MethodName == "Write" {
			handler = d.admitWrite
		}
		service.Methods[i].Handler = func(impl any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (reply any, err error) {
			defer meter.since(time.Now(), &err)
			defer d.settle(&err)
			if ctx, err = d.enter(ctx); err == nil && service.ServiceName == api.Admin_ServiceDesc.ServiceName {
				err = clientOf(ctx).Check(access.Admin, access.AllTables)
			}
			if err != nil {
				return nil, err
			}
			return handler(impl, ctx, receive, nil)
		}
	}
	return &service
}

// settle turns an error into a status, and a panic into an error: one call must not end the server.
func (s *Server) settle(err *error) {
	if cause := recover(); cause != nil {
		*err = s.panicked(cause)
	}
	if *err != nil {
		*err = protocol.Status(*err).Err()
	}
}

// stream is a stream whose handler runs on a goroutine of its own. gRPC ends a stream, and so a
// blocked Send or Recv, only when the goroutine that it called returns.
type stream struct {
	grpc.ServerStream
	ctx   context.Context
	ended chan error
	// busy is held while a call is in progress, which a shutdown waits for.
	busy chan struct{}
	// hint is set for a session in a cluster.
	hint *cluster.Hint
}

func (s *stream) Context() context.Context { return s.ctx }

// end ends the stream, whatever its handler is doing.
func (s *stream) end(err error) {
	select {
	case s.ended <- err:
	default:
	}
}

type streamKey struct{}

func streamOf(ctx context.Context) *stream { return ctx.Value(streamKey{}).(*stream) }

func (d door) stream(impl any, raw grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) (err error) {
	defer d.settle(&err)
	start := time.Now()
	ctx, err := d.enter(raw.Context())
	if err != nil {
		d.metrics.meter(path.Base(info.FullMethod)).since(start, &err)
		return err
	}
	s := &stream{ServerStream: raw, ended: make(chan error, 1), busy: make(chan struct{}, 1)}
	s.ctx = context.WithValue(ctx, streamKey{}, s)
	go func() {
		var err error
		defer func() { s.end(err) }()
		defer d.settle(&err)
		err = handler(impl, s)
	}()
	select {
	case err = <-s.ended:
		return err
	case <-d.draining:
	}
	select {
	case err = <-s.ended:
		return err
	case s.busy <- struct{}{}:
		return errDraining
	}
}

// begin marks a call as in progress, unless the server is shutting down.
func (s *stream) begin() error {
	select {
	case s.busy <- struct{}{}:
		return nil
	default:
		return errDraining
	}
}
