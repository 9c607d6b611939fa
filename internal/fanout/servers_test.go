package fanout_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

// shard is a real one, which every fake server can pin.
type shard struct {
	*region.Shard
	span     translator.Span
	revision int64
	server   int
}

// servers is a fake cluster. Queries start at server 0.
type servers struct {
	engines []*fanout.Engine
	// tamper, if set, stands between a server's replies and the coordinator.
	tamper func(server uint64, task []byte, reply func([]byte) error) func([]byte) error

	mu     sync.Mutex
	random *rand.Rand
	tables map[uint64][]*shard
	// failOneIn, unless 0, makes calls fail, at most faults times.
	failOneIn, faults int
	asks, pinned      int
}

func newServers(n int, seed uint64, memory *budget.Pool) *servers {
	s := &servers{random: rand.New(rand.NewPCG(seed, 1)), tables: map[uint64][]*shard{}}
	for range n {
		s.engines = append(s.engines, &fanout.Engine{Cluster: s, Memory: memory})
	}
	return s
}

var errDown = fault.Unavailable.Errorf("the server is down")

func (s *servers) fail() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failOneIn == 0 || s.faults == 0 || s.random.IntN(s.failOneIn) > 0 {
		return nil
	}
	s.faults--
	return errDown
}

// split halves a shard if it can. The lock is held.
func (s *servers) split(ctx context.Context, table uint64, i int) error {
	lower := s.tables[table][i]
	version, err := lower.Pin()
	if err != nil {
		return err
	}
	defer version.Release()
	at, err := version.Middle(ctx)
	if at == 0 {
		return err
	}
	upper := &shard{span: translator.Span{From: at, To: lower.span.To}, revision: lower.revision, server: s.random.IntN(len(s.engines))}
	if upper.Shard, err = lower.Split(ctx, at, nil, region.Records{}); err == nil {
		lower.span.To, s.tables[table] = at, slices.Insert(s.tables[table], i+1, upper)
	}
	return err
}

func (s *servers) Route(ctx context.Context, table uint64, wanted []translator.Span, _ fanout.Reading, failures []fanout.Failure) (sites []fanout.Site, err error) {
	const mostShards = 16
	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.tables[table]); len(failures) > 0 && n < mostShards && s.random.IntN(4) == 0 {
		i := slices.IndexFunc(s.tables[table], func(sh *shard) bool { return sh.span.Overlaps(wanted[0]) })
		if err := s.split(ctx, table, i); err != nil {
			return nil, err
		}
	}
	for _, sh := range s.tables[table] {
		if !slices.ContainsFunc(wanted, sh.span.Overlaps) {
			continue
		}
		server := uint64((sh.server + len(failures)) % len(s.engines))
		i := slices.IndexFunc(sites, func(site fanout.Site) bool { return site.Server == server })
		if i < 0 {
			i, sites = len(sites), append(sites, fanout.Site{Server: server, Local: server == 0})
		}
		sites[i].Spans = append(sites[i].Spans, sh.span)
	}
	return sites, ctx.Err()
}

func (s *servers) Pin(_ context.Context, table uint64, spans []translator.Span, _ bool) (pins []fanout.Pinned, err error) {
	if err := s.fail(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, sh := range s.tables[table] {
		if slices.ContainsFunc(spans, sh.span.Overlaps) {
			version, err := sh.Pin()
			if err != nil {
				return nil, err
			}
			pins = append(pins, fanout.Pinned{Span: sh.span, Shard: sh.Shard, Version: version, Revision: sh.revision})
		}
	}
	s.pinned += len(pins)
	return pins, nil
}

// Ask answers on another goroutine, and keeps only the kind and the message of an error, as a network would.
func (s *servers) Ask(ctx context.Context, server uint64, q *query.Query, task []byte, reply func([]byte) error) (err error) {
	s.mu.Lock()
	s.asks++
	s.mu.Unlock()
	if s.tamper != nil {
		reply = s.tamper(server, task, reply)
	}
	sent, replies := *q, make(chan []byte)
	sent.Stats = nil
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var answered error
	go func() {
		defer close(replies)
		answered = s.engines[server].Answer(ctx, &sent, task, func(data []byte) error {
			replies <- data
			return ctx.Err()
		})
	}()
	for data := range replies {
		if err == nil {
			err = s.fail()
		}
		if err == nil {
			err = reply(data)
		}
		if err != nil {
			cancel()
		}
	}
	if err != nil {
		return err
	} else if answered == nil {
		return s.fail()
	} else if kind, ok := errors.AsType[fault.Kind](answered); ok {
		return kind.Errorf("%s", answered.Error())
	}
	return errors.New(answered.Error())
}

// must is for helpers that run on other goroutines too.
func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}
