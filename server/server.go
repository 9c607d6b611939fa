// Package server serves a data directory over gRPC, HTTP and PostgreSQL's protocol, with tokens, TLS, limits and metrics.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"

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
