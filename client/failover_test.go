package client_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

// stub is a server that answers every count with its own number.
type stub struct {
	api.UnimplementedStoreServer
	net.Listener
	server *grpc.Server
	number int64
	calls  atomic.Int64
	// behave, if set, runs in each call, and returns its hint and its error.
	behave atomic.Pointer[func(context.Context) (string, error)]
	ice    sync.RWMutex // held while the server is frozen
}

func startStubs(t *testing.T, n int) (stubs []*stub, addresses []string) {
	t.Parallel()
	for i := range n {
		s := &stub{number: int64(i)}
		s.start(t, "127.0.0.1:0")
		stubs, addresses = append(stubs, s), append(addresses, s.Addr().String())
	}
	return stubs, addresses
}

func (s *stub) start(t *testing.T, address string) {
	listener, err := net.Listen("tcp", address)
	Must(t, err)
	server := grpc.NewServer()
	s.Listener, s.server = listener, server
	api.RegisterStoreServer(server, s)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(freezable{listener, &s.ice}) }()
	t.Cleanup(server.Stop)
}

func (s *stub) answer(hint string, err error) {
	s.behave.Store(new(func(context.Context) (string, error) { return hint, err }))
}

func (s *stub) Session(stream api.Store_SessionServer) error {
	for {
		if _, err := stream.Recv(); err != nil {
			return err
		}
		s.calls.Add(1)
		reply := &api.Reply{Last: true, Count: &api.CountResponse{Count: &s.number}}
		if behave := s.behave.Load(); behave != nil {
			var err error
			if reply.BetterServer, err = (*behave)(stream.Context()); err != nil {
				reply.Error = &api.Error{Code: uint32(protocol.Status(err).Code()), Message: err.Error()}
			}
		}
		if err := stream.Send(reply); err != nil {
			return err
		}
	}
}

type freezable struct {
	net.Listener
	ice *sync.RWMutex
}

func (f freezable) Accept() (net.Conn, error) {
	conn, err := f.Listener.Accept()
	return freezableConn{conn, f.ice}, err
}

type freezableConn struct {
	net.Conn
	ice *sync.RWMutex
}

func (f freezableConn) Write(data []byte) (int, error) {
	f.ice.RLock()
	defer f.ice.RUnlock()
	return f.Conn.Write(data)
}

func answeredBy(t *testing.T, store query.Store, q query.Query) int64 {
	t.Helper()
	number, err := store.Count(t.Context(), q)
	Must(t, err)
	return number
}

func wantAnswer(t *testing.T, store query.Store, q query.Query, want int64) {
	t.Helper()
	if got := answeredBy(t, store, q); got != want {
		t.Fatalf("server %d answered, want %d", got, want)
	}
}

var anyQuery = query.Query{Table: "t"}

func TestCallsMoveOnFromServersThatFail(t *testing.T) {
	stubs, addresses := startStubs(t, 3)
	store := dial(t, addresses...)
	stubs[0].server.Stop()
	stubs[1].answer("", fault.Unavailable.Errorf("cut off"))
	for range 3 {
		wantAnswer(t, store, anyQuery, 2)
	}
	if calls := stubs[1].calls.Load(); calls > 1 {
		t.Errorf("a server that cannot serve was asked %d times", calls)
	}
	stubs[2].server.Stop()
	stubs[0].start(t, addresses[0])
	wantAnswer(t, store, anyQuery, 0)
}

func TestAFrozenServerIsLeft(t *testing.T) {
	stubs, addresses := startStubs(t, 2)
	store := dial(t, addresses...)
	frozen := answeredBy(t, store, anyQuery)
	stubs[frozen].ice.Lock()
	defer stubs[frozen].ice.Unlock()
	wantAnswer(t, store, anyQuery, 1-frozen)
	wantAnswer(t, dial(t, addresses...), anyQuery, 1-frozen)
}

func TestASlowCallIsLeftAlone(t *testing.T) {
	stubs, addresses := startStubs(t, 2)
	store := dial(t, addresses...)
	slow := answeredBy(t, store, anyQuery)
	stubs[slow].behave.Store(new(func(context.Context) (string, error) {
		time.Sleep(3 * time.Second) // longer than it takes to leave a frozen server
		return "", nil
	}))
	wantAnswer(t, store, anyQuery, slow)
}

func TestNoMajorityIsCheckedOnceWithEachServer(t *testing.T) {
	stubs, addresses := startStubs(t, 3)
	store, err := client.Config{Patience: time.Hour}.Dial(addresses...)
	Must(t, err)
	defer func() { Must(t, store.Close()) }()
	for _, s := range stubs {
		s.answer("", protocol.NoMajority("for t@0"))
	}
	_, err = store.Count(t.Context(), anyQuery)
	Refused(t, err, fault.NoMajority, "t@0")
	for _, s := range stubs {
		if calls := s.calls.Load(); calls != 1 {
			t.Errorf("server %d was asked %d times", s.number, calls)
		}
	}
	stubs[2].answer("", nil)
	wantAnswer(t, store, anyQuery, 2)

	stubs[2].answer("", protocol.NoMajority("for t@0"))
	stubs[0].behave.Store(new(func(ctx context.Context) (string, error) {
		<-ctx.Done()
		return "", ctx.Err()
	}))
	_, err = store.Count(t.Context(), anyQuery)
	Refused(t, err, fault.NoMajority, "t@0")
}

func TestHintsLeadOnlyToGivenAddresses(t *testing.T) {
	stubs, addresses := startStubs(t, 3)
	store := dial(t, addresses[:2]...)
	first := answeredBy(t, store, anyQuery)
	stubs[first].answer(addresses[2], nil)
	for range 3 {
		wantAnswer(t, store, anyQuery, first)
	}

	stubs[first].answer(addresses[1-first], nil)
	for answeredBy(t, store, anyQuery) == first { // until the other connection is up
		time.Sleep(time.Millisecond)
	}
	wantAnswer(t, store, anyQuery, 1-first)
	wantAnswer(t, store, query.Query{Table: "other"}, first)
	wantAnswer(t, store, query.Query{Table: "t", AnyReplica: true}, first)

	stubs[first].answer("", nil)
	stubs[1-first].answer("", fault.Unavailable.Errorf("cut off"))
	wantAnswer(t, store, anyQuery, first)
	stubs[1-first].answer("", nil)
	wantAnswer(t, store, anyQuery, first)
}

func TestAPrintedConfigHidesTheToken(t *testing.T) {
	config := client.Config{Token: "pyro_SECRET", CAFile: "ca.pem"}
	var out bytes.Buffer
	fmt.Fprintf(&out, "%v %+v %#v %s", config, &config, config, []any{config})
	slog.New(slog.NewJSONHandler(&out, nil)).Info("dialling", "config", config)
	if text := out.String(); strings.Contains(text, "SECRET") || strings.Count(text, "ca.pem") != 5 {
		t.Error(text)
	}
}
