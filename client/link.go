package client

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/protocol"
)

const connectTimeout = 10 * time.Second

// link is the connection to one address. It reconnects by itself.
type link struct {
	api.StoreClient
	api.AdminClient
	address  string
	conn     *grpc.ClientConn
	sessions stack[*session]
	failed   atomic.Pointer[time.Time] // when a call last found the server unavailable
	watchdog *watchdog                 // nil if there is no other server to go to
}

func newLink(address resolver.Address, watched bool, options ...grpc.DialOption) (_ *link, err error) {
	l, dialer := &link{address: address.Addr}, dial
	if l.failed.Store(new(time.Time)); watched {
		l.watchdog = newWatchdog()
		dialer = l.watchdog.dial
	}
	server := manual.NewBuilderWithScheme("pyro")
	server.InitialState(resolver.State{Addresses: []resolver.Address{address}})
	l.conn, err = grpc.NewClient("pyro:///", append(options,
		grpc.WithResolvers(server), grpc.WithContextDialer(dialer),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(protocol.Codec{}), grpc.MaxCallRecvMsgSize(protocol.MaxMessageBytes)),
		grpc.WithStaticStreamWindowSize(2<<20), grpc.WithStaticConnWindowSize(16<<20), grpc.WithReadBufferSize(128<<10),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 15 * time.Second, Timeout: 15 * time.Second}),
		// gRPC's own waits grow to two minutes, long after a restarted server is back.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: connectTimeout,
		}),
	)...)
	l.StoreClient, l.AdminClient = api.NewStoreClient(l.conn), api.NewAdminClient(l.conn)
	return l, err
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	if path, ok := strings.CutPrefix(address, socketPrefix); ok {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (l *link) ping(ctx context.Context) error {
	_, err := grpc_health_v1.NewHealthClient(l.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return err
}

func (l *link) dropSessions() {
	for s, ok := l.sessions.pop(); ok; s, ok = l.sessions.pop() {
		s.cancel()
	}
}

// firstToAnswer pings all at once. It prefers those early in the list, unless they are much slower.
// If none answers, it returns each one's error.
func firstToAnswer(ctx context.Context, links []*link) (*link, []error) {
	const grace = 250 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	errs, done := make([]error, len(links)), make([]chan struct{}, len(links))
	for i, l := range links {
		done[i] = make(chan struct{})
		go func() {
			defer close(done[i])
			if errs[i] = l.ping(ctx); errs[i] == nil && i > 0 {
				time.AfterFunc(grace, cancel)
			}
		}()
	}
	for i, l := range links {
		if <-done[i]; errs[i] == nil {
			return l, nil
		}
	}
	return nil, errs
}
