package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
)

// registry is the queries in progress.
type registry struct {
	mu      sync.Mutex
	lastID  uint64
	queries map[uint64]*running
}

// list returns the queries, oldest first.
func (r *registry) list() []*running {
	r.mu.Lock()
	all := slices.Collect(maps.Values(r.queries))
	r.mu.Unlock()
	slices.SortFunc(all, func(a, b *running) int { return cmp.Compare(a.id, b.id) })
	return all
}

// running is a query in progress.
type running struct {
	server *Server
	id     uint64
	client *client
	asked  string      // rows, count, slices or watch
	end    func(error) // breaks off a send in progress
	query  query.Query
	stats  query.Stats
	pacer
	cancel context.CancelCauseFunc

	lane    atomic.Pointer[lane]
	waiting atomic.Bool
	rows    atomic.Int64
	sending atomic.Int64 // the time.Duration from started to the start of a send in progress, or 0
}

func (s *Server) startQuery(ctx context.Context, asked string, request *api.QueryRequest, end func(error)) (*running, error) {
	// Decoding a shape can be real work, which a caller without the right is not given.
	if err := clientOf(ctx).Check(access.Read, request.GetTable()); err != nil {
		return nil, err
	}
	q, err := protocol.ToQuery(request, &s.shapes)
	if err != nil {
		return nil, err
	}
	return s.begin(ctx, asked, q, end), nil
}

// begin lists a query as running, until its finish.
func (s *Server) begin(ctx context.Context, asked string, q query.Query, end func(error)) *running {
	r := &running{server: s, client: clientOf(ctx), asked: asked, end: end, query: q, limits: s.limits, started: time.Now()}
	r.query.Stats = &r.stats
	r.ctx, r.cancel = context.WithCancelCause(exec.WithPacer(ctx, &r.pacer))
	all := &s.running
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.queries == nil {
		all.queries = map[uint64]*running{}
	}
	all.lastID++
	r.id, all.queries[all.lastID] = all.lastID, r
	return r
}

// finish frees what the query held, and gives err the reason if the server ended the query.
func (r *running) finish(err *error) {
	s, now := r.server, time.Now()
	if cause := context.Cause(r.ctx); *err != nil && cause != nil {
		*err = cause
	}
	r.cancel(nil)
	s.running.mu.Lock()
	delete(s.running.queries, r.id)
	s.running.mu.Unlock()
	if *err == nil && time.Duration(r.worked.Load()) < freeWork {
		s.limits.noteSmall(now)
	}
	r.leaveLane()
	s.metrics.rowsRead.Add(float64(r.rows.Load()))
	if took := now.Sub(r.started); took >= s.config.SlowQuery && r.asked != askedWatch && r.asked != askedDump {
		s.config.Logger.Warn("slow query", "query", r.id, "table", r.query.Table, "what", r.what(), "caller", r.caller(), "took", took,
			"rows", r.stats.RowsReturned, "rows_tested", r.stats.RowsTested, "bytes_read", r.stats.Bytes, "status", protocol.Status(*err).Code().String())
	}
}

func (r *running) statsFor(request *api.QueryRequest) *api.Stats {
	if !request.GetStats() {
		return nil
	}
	return protocol.FromStats(&r.stats)
}

func (r *running) leaveLane() {
	if lane := r.lane.Swap(nil); lane != nil {
		lane.places.Release(1)
	}
}

// tryLane moves the query to a lane if it has a free place, and reports whether the query is in it.
func (r *running) tryLane(l *lane) bool {
	if r.lane.Load() != l && l.places.TryAcquire(1) {
		r.leaveLane()
		r.lane.Store(l)
	}
	return r.lane.Load() == l
}

func (r *running) waitFor(l *lane) error {
	r.leaveLane()
	r.rows.Store(0)
	r.waiting.Store(true)
	defer r.waiting.Store(false)
	err := l.enter(r.ctx)
	if err == nil {
		r.lane.Store(l)
	}
	return err
}

func (r *running) whileSending(send func() error) error {
	r.sending.Store(max(1, int64(time.Since(r.started))))
	defer r.sending.Store(0)
	if err := r.ctx.Err(); err != nil {
		return err
	}
	return send()
}

// stalled returns how long a send has been waiting for the client.
func (r *running) stalled() time.Duration {
	if since := r.sending.Load(); since != 0 {
		return time.Since(r.started) - time.Duration(since)
	}
	return 0
}

// abort ends the query. A send does not heed a context, so one in progress takes the stream with it.
func (r *running) abort(reason error) {
	if r.cancel(reason); r.sending.Load() != 0 {
		r.end(reason)
	}
}

func (s *Server) watchForStalls() {
	ticker := time.NewTicker(min(s.config.Stall/2, 500*time.Millisecond) + 1)
	defer ticker.Stop()
	for {
		select {
		case <-s.stopped:
			return
		case <-ticker.C:
		}
		wanted := map[*lane]int64{&s.limits.medium: s.limits.medium.waiting.Load(), &s.limits.large: s.limits.large.waiting.Load()}
		for _, r := range s.running.list() {
			switch stalled, lane := r.stalled(), r.lane.Load(); {
			case stalled > s.config.Stall:
				r.abort(fault.Aborted.Errorf("the result was left unread for %v, which is the limit for a stalled stream", s.config.Stall))
			case stalled > crowdedStall && wanted[lane] > 0:
				wanted[lane]--
				r.abort(fault.Aborted.Errorf("the result was left unread for %v, which is the limit for a stalled stream while other queries wait", crowdedStall))
			default:
				continue
			}
			s.metrics.stalls.Inc()
		}
	}
}

func (r *running) state() string {
	switch {
	case r.waiting.Load():
		return "waiting"
	case r.stalled() > 100*time.Millisecond:
		return "sending"
	}
	return "running"
}

func (r *running) caller() string {
	name := "(revoked)"
	if token, err := r.client.Token(); err == nil {
		name = token.Name
	}
	if address := r.client.address; address != nil && address.Network() == "tcp" {
		return name + " at " + address.String()
	}
	return name
}

func (r *running) what() string { return describe(r.asked, &r.query) }
