// Package client is the Go SDK of a Pyro server. [Dial] returns the same Store as pyro.Open,
// and this package brings no storage engine with it.
//
// Every write gets a retry key, so the client repeats a call that meets a restart or a broken
// connection, and the write still takes effect once. Deadlines and cancellation come from the
// context, and free the server's work too.
//
// Given several servers of a cluster, the client moves on from one that fails or freezes, and
// sends a table's calls to the one that does their work.
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/resolver"
	"google.golang.org/grpc/status"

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
	// Patience is how long a call is retried while no server can take it. The default is 30 seconds.
	// A server that has frozen is left after about 3 seconds if another answers, and else after half a minute.
	Patience time.Duration
}

// Format prints the settings without the token.
func (config Config) Format(out fmt.State, verb rune) {
	type Settings Config // which has no methods
	if config.Token != "" {
		config.Token = "(hidden)"
	}
	_, _ = fmt.Fprintf(out, fmt.FormatString(out, verb), Settings(config))
}

// LogValue keeps the token out of structured logs.
func (config Config) LogValue() slog.Value { return slog.StringValue(fmt.Sprintf("%+v", config)) }

// Client is a connection to a server or a cluster, and a [query.Store]. It is safe for concurrent use.
type Client struct {
	links    []*link
	current  atomic.Pointer[link]
	hints    sync.Map // a *link for a table's name
	patience time.Duration
	closed   atomic.Bool
	writers  stack[query.RetryKey]
	gatherer gatherer
	// draining is held shared by each Writer that has rows to send.
	draining sync.RWMutex
}

var _ query.Store = (*Client)(nil)

// Dial connects to a server, with the token in PYRO_TOKEN and the certificate in PYRO_TLS_CA if
// those are set. Several addresses are ways to the same data, and calls fail over among them.
func Dial(addresses ...string) (query.Store, error) {
	c, err := Config{Token: os.Getenv("PYRO_TOKEN"), CAFile: os.Getenv("PYRO_TLS_CA")}.Dial(addresses...)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Dial connects to a server at HOST, HOST:PORT or unix:PATH, or to several with commas between them. It fails if none answers.
func (config Config) Dial(addresses ...string) (*Client, error) {
	var endpoints []resolver.Address
	remote := false
	for _, address := range splitAddresses(addresses) {
		endpoint, local, err := parseAddress(address)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(endpoints, endpoint.Equal) {
			endpoints, remote = append(endpoints, endpoint), remote || !local
		}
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
	c := &Client{patience: cmp.Or(config.Patience, 30*time.Second)}
	c.gatherer.queues = map[destination]*writeQueue{}
	for _, endpoint := range endpoints {
		l, err := newLink(endpoint, len(endpoints) > 1, grpc.WithTransportCredentials(transport), grpc.WithPerRPCCredentials(bearer(token)))
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.links = append(c.links, l)
	}
	if err := c.greet(transport.Info().SecurityProtocol == "tls"); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// greet finds a wrong address or certificate now, where retries would hide it for a while.
func (c *Client) greet(secure bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	first, errs := firstToAnswer(ctx, c.links)
	if first != nil {
		c.current.Store(first)
		return nil
	}
	var causes []string
	hint := ""
	for i, err := range errs {
		cause := status.Convert(err).Message()
		if strings.Contains(cause, "unknown authority") || !secure && !strings.Contains(cause, "dial") {
			hint = "(if it uses TLS with its own certificate, set PYRO_TLS_CA to a copy of tls/ca.pem from its directory) "
		} else if strings.Contains(cause, "does not look like a TLS handshake") {
			hint = "(it does not use TLS, so give no CA file) "
		}
		causes = append(causes, c.links[i].address+": "+cause)
	}
	// The hint goes first, as gRPC's causes are long.
	return fault.Unavailable.Errorf("cannot reach a Pyro server %sat %s", hint, strings.Join(causes, "; nor at "))
}

const socketPrefix = "unix:"

// splitAddresses cuts lists at their commas. A socket's path may have any character, and stays whole.
func splitAddresses(lists []string) (addresses []string) {
	for _, list := range lists {
		if strings.HasPrefix(list, socketPrefix) {
			addresses = append(addresses, list)
			continue
		}
		for address := range strings.SplitSeq(list, ",") {
			addresses = append(addresses, strings.TrimSpace(address))
		}
	}
	return addresses
}

func parseAddress(address string) (_ resolver.Address, local bool, _ error) {
	if strings.HasPrefix(address, socketPrefix) {
		return resolver.Address{Addr: address, ServerName: "localhost"}, true, nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.Trim(address, "[]"), protocol.DefaultPort
	}
	if host == "" || strings.ContainsAny(address, "/ ") {
		return resolver.Address{}, false, fault.Invalid.Errorf("%q is no server address: give HOST or HOST:PORT", address)
	}
	address = net.JoinHostPort(host, port)
	return resolver.Address{Addr: address, ServerName: address}, protocol.IsLoopback(host), nil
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
func (c *Client) Close() (err error) {
	c.draining.Lock()
	defer c.draining.Unlock()
	if c.closed.Swap(true) {
		return nil
	}
	for _, l := range c.links {
		l.dropSessions()
		err = errors.Join(err, l.conn.Close())
	}
	return err
}
