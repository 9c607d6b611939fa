package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
)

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
