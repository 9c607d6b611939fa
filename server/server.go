// Package server serves a data directory over gRPC, HTTP and PostgreSQL's protocol, with tokens, TLS, limits and metrics.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/cluster"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/pgwire"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/region"
)

// The defaults of Config.
const (
	DefaultListen    = "127.0.0.1:" + protocol.DefaultPort
	DefaultSlowQuery = time.Second
	DefaultStall     = 10 * time.Minute
)

// Off is the Config.HTTP or Config.PG that turns a port off.
const Off = "off"

// Config configures a server. The zero value of each field but Dir means its default.
type Config struct {
	Dir string
	// Listen is the gRPC address. Any but a loopback one turns TLS on, and needs a token to exist.
	Listen string
	// HTTP is the address of the HTTP API, the map and the metrics. The default is the port after Listen's, on its host.
	HTTP string
	// PG is the address for SQL clients. The default is the second port after Listen's.
	PG string
	// AllowOrigins lists the sites, like "https://maps.example.com", whose pages may call the HTTP API; "*" is any.
	// AllowHosts lists names under which it may be called, beside addresses and the server's own names.
	AllowOrigins, AllowHosts []string
	// Basemap is the URL of raster tiles for the map, with {z}, {x} and {y}.
	Basemap string
	// Memory is the budget, in bytes, of the store and of the requests in progress.
	Memory int64

	// TLS turns TLS on for a loopback address too.
	TLS bool
	// CertFile and KeyFile are a certificate to use. Without them, the server issues its own
	// for this machine's names and addresses and for TLSNames; see [CAFile].
	CertFile, KeyFile string
	TLSNames          []string

	// SlowQuery is the time from which a query is logged.
	SlowQuery time.Duration
	// Stall is how long a client may leave a result unread.
	Stall  time.Duration
	Logger *slog.Logger
	// ScrubRate is the bytes a second at which files are checked again, at most once in ScrubEvery.
	ScrubRate  int64
	ScrubEvery time.Duration

	// Cluster says how to found or join one.
	Cluster ClusterOptions
}

// Server is a running server.
type Server struct {
	config  Config
	store   *coord.Store
	member  *cluster.Member // nil for a single server
	tokens  *access.Tokens
	shapes  protocol.ShapeCache
	limits  *admission
	running registry
	metrics *metrics
	health  *health.Server

	node      *region.Node
	sqlServer *pgwire.Server

	addr, httpAddr, pgAddr string
	secure                 bool
	grpcServers            []*grpc.Server
	httpServer             *http.Server
	cleanUp                []func() error

	draining, stopped chan struct{}
	failed            chan error
	background        sync.WaitGroup
}

// Start opens the data directory and serves it.
func Start(config Config) (*Server, error) { return StartContext(context.Background(), config) }

// StartContext is Start with a context, which bounds the wait to join a cluster.
func StartContext(ctx context.Context, config Config) (*Server, error) {
	config.Listen = cmp.Or(config.Listen, DefaultListen)
	config.Memory = cmp.Or(config.Memory, region.DefaultMemory)
	config.SlowQuery = cmp.Or(config.SlowQuery, DefaultSlowQuery)
	config.Stall = cmp.Or(config.Stall, DefaultStall)
	config.ScrubRate, config.ScrubEvery = cmp.Or(config.ScrubRate, region.DefaultScrubRate), cmp.Or(config.ScrubEvery, region.DefaultScrubEvery)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if (config.CertFile == "") != (config.KeyFile == "") {
		return nil, fault.Invalid.Errorf("a TLS certificate needs its key, and a key its certificate")
	}
	// A quarter of the budget is for requests and connections.
	storeMemory := max(config.Memory/4*3, min(config.Memory, region.LeastMemory))
	node, err := region.Open(config.Dir, region.Options{Memory: storeMemory, Logger: config.Logger})
	if err != nil {
		return nil, err
	}
	s := &Server{
		config: config, node: node, limits: newAdmission(config.Memory / 4), health: health.NewServer(),
		draining: make(chan struct{}), stopped: make(chan struct{}), failed: make(chan error, 1),
	}
	s.shapes.Budget, s.metrics = int(config.Memory/16), newMetrics(s, node)
	if err := s.open(ctx, node); err != nil {
		return nil, err
	}
	if err := s.listen(); err != nil {
		return nil, errors.Join(err, s.Shutdown(context.Background()))
	}
	s.background.Go(s.watchForStalls)
	s.background.Go(func() { s.scrub(node) })
	config.Logger.Info("serving", "dir", config.Dir, "grpc", s.addr, "http", cmp.Or(s.httpAddr, Off), "pg", cmp.Or(s.pgAddr, Off), "tls", s.secure, "tokens", len(s.tokens.List()) > 0)
	if s.httpAddr != "" {
		config.Logger.Info("the map is ready", "url", s.scheme()+s.httpAddr+"/")
	}
	return s, nil
}

func (s *Server) scheme() string {
	if s.secure {
		return "https://"
	}
	return "http://"
}

// open makes the node the store's, or closes it.
func (s *Server) open(ctx context.Context, node *region.Node) (err error) {
	if s.tokens, err = access.Load(s.config.Dir); err != nil {
		return errors.Join(err, node.Close())
	}
	if s.config.Cluster.Wanted(node) {
		return s.openMember(ctx, node)
	}
	s.store, err = coord.OnNode(node)
	return err
}

// Addr returns the gRPC address, with the port that was chosen if Listen's was 0.
func (s *Server) Addr() string { return s.addr }

// HTTPAddr returns the HTTP address, or nothing if it is off.
func (s *Server) HTTPAddr() string { return s.httpAddr }

// PGAddr returns the address for SQL clients, or nothing if it is off.
func (s *Server) PGAddr() string { return s.pgAddr }

// Failed delivers the error if a listener fails, or the server is removed from its cluster. The server should then be shut down.
func (s *Server) Failed() <-chan error { return s.failed }

// addresses returns those to listen on, and whether other machines can reach one. It refuses that without a token.
func (s *Server) addresses() (rpc, web, pg *net.TCPAddr, exposed bool, err error) {
	if rpc, err = resolve(s.config.Listen); err == nil {
		web, err = beside(rpc, 1, s.config.HTTP)
	}
	if err == nil {
		pg, err = beside(rpc, 2, s.config.PG)
	}
	exposed = slices.ContainsFunc([]*net.TCPAddr{rpc, web, pg}, func(a *net.TCPAddr) bool { return a != nil && !a.IP.IsLoopback() })
	if err == nil && exposed && len(s.tokens.List()) == 0 {
		place := "--dir " + s.config.Dir
		if s.member != nil {
			place = "--server and the address of another of the cluster's"
		}
		err = fault.Invalid.Errorf("a server that other machines can reach needs a token; make one first, as with: pyro token create ops --admin '*' %s", place)
	}
	return rpc, web, pg, exposed, err
}

// beside resolves an address whose default is some ports after another. It returns nil for one that is off.
func beside(first *net.TCPAddr, ports int, address string) (*net.TCPAddr, error) {
	if address == Off {
		return nil, nil
	} else if address != "" {
		return resolve(address)
	}
	next := *first
	if next.Port != 0 {
		next.Port += ports
	}
	return &next, nil
}

// listen resolves the addresses first, so that nothing is bound that would have to be refused.
func (s *Server) listen() error {
	rpc, web, pg, exposed, err := s.addresses()
	if err != nil {
		return err
	}
	s.secure = exposed || s.config.TLS || s.config.CertFile != "" || len(s.config.TLSNames) > 0
	certificate, err := s.tlsConfig()
	if err != nil {
		return err
	}

	listener, err := s.bind(rpc)
	if err != nil {
		return err
	}
	s.addr = listener.Addr().String()
	if web != nil {
		webListener, err := s.bind(web)
		if err != nil {
			return fmt.Errorf("the HTTP port: %w", err)
		}
		s.httpAddr = webListener.Addr().String()
		if err := s.serveHTTP(webListener, certificate); err != nil {
			return err
		}
	}
	if pg != nil {
		pgListener, err := s.bind(pg)
		if err != nil {
			return fmt.Errorf("the port for SQL (--pg): %w", err)
		}
		s.pgAddr = pgListener.Addr().String()
		s.serveSQL(pgListener, certificate)
	}
	local, err := s.listenLocally()
	if err != nil {
		return fmt.Errorf("the socket for local commands: %w", err)
	}
	s.serveGRPC(local, nil, func(context.Context) access.Caller { return access.Owner() })
	s.serveGRPC(listener, certificate, s.bearer)
	return nil
}

func resolve(address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fault.Invalid.Errorf("cannot listen on %s; give HOST:PORT: %w", strconv.Quote(address), err)
	}
	return resolved, nil
}

func (s *Server) bind(address *net.TCPAddr) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, err
	}
	s.cleanUp = append(s.cleanUp, func() error {
		_ = listener.Close() // whatever served it has closed it already
		return nil
	})
	return listener, nil
}

func (s *Server) serve(loop func() error) {
	s.background.Go(func() {
		if err := loop(); err != nil && !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
			s.fail(err)
		}
	})
}

func (s *Server) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}

// Shutdown takes no new calls, lets those in progress finish until ctx ends, and closes the store.
// Call it once.
func (s *Server) Shutdown(ctx context.Context) error {
	s.health.Shutdown()
	close(s.draining)
	defer context.AfterFunc(ctx, func() {
		if n := len(s.running.list()); n > 0 {
			s.config.Logger.Warn("the time to drain is over; ending queries", "queries", n)
		}
	})()
	var all sync.WaitGroup
	for _, server := range s.grpcServers {
		all.Go(func() {
			defer context.AfterFunc(ctx, server.Stop)()
			server.GracefulStop()
		})
	}
	if s.sqlServer != nil {
		all.Go(func() { s.sqlServer.Shutdown(ctx) })
	}
	if s.httpServer != nil {
		_ = s.httpServer.Shutdown(ctx) // Close ends what is left
	}
	all.Wait()
	var problems []error
	if s.httpServer != nil {
		problems = append(problems, s.httpServer.Close())
	}
	close(s.stopped)
	for _, clean := range s.cleanUp {
		problems = append(problems, clean())
	}
	s.background.Wait()
	return errors.Join(append(problems, s.store.Close())...)
}
