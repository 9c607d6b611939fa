// Package client is the Go SDK of a Pyro server. [Dial] returns the same Store as pyro.Open,
// and this package brings no storage engine with it.
//
// Every write gets a retry key, so the client repeats a call that meets a restart or a broken
// connection, and the write still takes effect once. Deadlines and cancellation come from the
// context, and free the server's work too.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/resolver/manual"
	"google.golang.org/grpc/status"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
)

// Config says how to reach a server. Any address but a loopback one is reached through TLS.
type Config struct {
	Token string
	// CAFile is a certificate to trust in place of the system's. It turns TLS on for loopback too.
	CAFile string
	// TLS, if set, is used as it is, in place of CAFile.
	TLS *tls.Config
	// Patience is how long a call is retried while the server is unreachable. The default is 30 seconds.
	// A server that has frozen is found unreachable after about half a minute.
	Patience time.Duration
}

// Client is a connection to a server, and a [query.Store]. It is safe for concurrent use.
type Client struct {
	conn     *grpc.ClientConn
	store    api.StoreClient
	patience time.Duration
	closed   atomic.Bool
	sessions stack[*session]
	writers  stack[query.RetryKey]
	gatherer gatherer
	// draining is held shared by each Writer that has rows to send.
	draining sync.RWMutex
}

var _ query.Store = (*Client)(nil)

// Dial connects to a server, with the token in PYRO_TOKEN and the certificate in PYRO_TLS_CA if
// those are set. Several addresses are ways to the same data, and the first that answers is used.
func Dial(addresses ...string) (query.Store, error) {
	c, err := Config{Token: os.Getenv("PYRO_TOKEN"), CAFile: os.Getenv("PYRO_TLS_CA")}.Dial(addresses...)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Dial connects to a server at HOST, HOST:PORT or unix:PATH. It fails if none answers.
func (config Config) Dial(addresses ...string) (*Client, error) {
	var state resolver.State
	remote := false
	for _, address := range addresses {
		endpoint, local, err := parseAddress(address)
		if err != nil {
			return nil, err
		}
		state.Addresses, remote = append(state.Addresses, endpoint), remote || !local
	}
	if len(addresses) == 0 {
		return nil, fault.Invalid.Errorf("no server address is given")
	}
	transport, err := config.transport(remote)
	if err != nil {
		return nil, err
	}
	token := strings.TrimSpace(config.Token)
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.Invalid.Errorf("the token has a character that no token has")
	}
	servers := manual.NewBuilderWithScheme("pyro")
	servers.InitialState(state)
	conn, err := grpc.NewClient("pyro:///",
		grpc.WithResolvers(servers), grpc.WithContextDialer(dial), grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(bearer(token)),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(protocol.Codec{}), grpc.MaxCallRecvMsgSize(protocol.MaxMessageBytes)),
		grpc.WithStaticStreamWindowSize(2<<20), grpc.WithStaticConnWindowSize(16<<20), grpc.WithReadBufferSize(128<<10),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 15 * time.Second, Timeout: 15 * time.Second}),
		// gRPC's own waits grow to two minutes, long after a restarted server is back.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
			MinConnectTimeout: connectTimeout,
		}),
	)
	if err != nil {
		return nil, err
	}
	if err := greet(conn, addresses, transport.Info().SecurityProtocol == "tls"); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	c := &Client{conn: conn, store: api.NewStoreClient(conn), patience: cmp.Or(config.Patience, 30*time.Second)}
	c.gatherer.queues = map[destination]*writeQueue{}
	return c, nil
}

const connectTimeout = 10 * time.Second

func ping(ctx context.Context, conn *grpc.ClientConn) error {
	_, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	return err
}

// greet finds a wrong address or certificate now, where retries would hide it for a while.
func greet(conn *grpc.ClientConn, addresses []string, secure bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout*time.Duration(len(addresses)))
	defer cancel()
	err := ping(ctx, conn)
	if err == nil {
		return nil
	}
	cause, hint := status.Convert(err).Message(), ""
	if strings.Contains(cause, "unknown authority") || !secure && !strings.Contains(cause, "dial") {
		hint = "; if the server uses TLS with its own certificate, set PYRO_TLS_CA to a copy of tls/ca.pem from its directory"
	} else if strings.Contains(cause, "does not look like a TLS handshake") {
		hint = "; that server does not use TLS, so give no CA file"
	}
	return fault.Unavailable.Errorf("cannot reach a Pyro server at %s: %s%s", strings.Join(addresses, ", "), cause, hint)
}

const socketPrefix = "unix:"

func parseAddress(address string) (_ resolver.Address, local bool, _ error) {
	if strings.HasPrefix(address, socketPrefix) {
		return resolver.Address{Addr: address, ServerName: "localhost"}, true, nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), protocol.DefaultPort
	}
	if host == "" || strings.ContainsAny(address, "/ ,") {
		return resolver.Address{}, false, fault.Invalid.Errorf("%q is no server address: give HOST or HOST:PORT", address)
	}
	address = net.JoinHostPort(host, port)
	return resolver.Address{Addr: address, ServerName: address}, host == "localhost" || net.ParseIP(host).IsLoopback(), nil
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	if path, ok := strings.CutPrefix(address, socketPrefix); ok {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func (config Config) transport(remote bool) (credentials.TransportCredentials, error) {
	switch {
	case config.TLS != nil:
		return credentials.NewTLS(config.TLS), nil
	case config.CAFile != "":
		text, err := os.ReadFile(config.CAFile)
		roots := x509.NewCertPool()
		if err != nil {
			return nil, fault.Invalid.Errorf("the CA file: %w", err)
		} else if !roots.AppendCertsFromPEM(text) {
			return nil, fault.Invalid.Errorf("%s holds no PEM certificate", config.CAFile)
		}
		return credentials.NewClientTLSFromCert(roots, ""), nil
	case remote:
		return credentials.NewTLS(nil), nil
	}
	return insecure.NewCredentials(), nil
}

// bearer sends a token. It leaves loopback only through TLS, since transport allows nothing else.
type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	if b == "" {
		return nil, nil
	}
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

// Close waits for the rows that Writers have queued; other calls in progress fail.
func (c *Client) Close() error {
	c.draining.Lock()
	defer c.draining.Unlock()
	if c.closed.Swap(true) {
		return nil
	}
	c.dropSessions()
	return c.conn.Close()
}
