package server

import (
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	sdk "github.com/pyro/pyro/client"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func start(t *testing.T, config Config) *Server {
	config.Dir, config.Listen, config.Logger = t.TempDir(), "127.0.0.1:0", slog.New(slog.DiscardHandler)
	s, err := Start(config)
	Must(t, err)
	t.Cleanup(func() {
		select {
		case <-s.draining:
		default:
			Must(t, s.Shutdown(t.Context()))
		}
	})
	return s
}

func dial(t *testing.T, s *Server, config sdk.Config) *sdk.Client {
	c, err := config.Dial(s.Addr())
	Must(t, err)
	t.Cleanup(func() { Must(t, c.Close()) })
	return c
}

func TestConformance(t *testing.T) {
	Run(t, func(t *testing.T) query.Store {
		s := start(t, Config{TLS: true})
		return dial(t, s, sdk.Config{CAFile: CAFile(s.config.Dir)})
	})
}

// tripRows are more than the buffers between a server and a client hold.
const tripRows = 200_000

var everything = query.Query{Table: "trips"}

func withTrips(t *testing.T, config Config) (*Server, *sdk.Client) {
	s := start(t, config)
	for batch := range datasets.Taxi(1, tripRows) {
		Must(t, s.store.Append(t.Context(), "trips", batch))
	}
	return s, dial(t, s, sdk.Config{Patience: time.Millisecond})
}

// eventually waits for what must come, however slow the machine. The test's own time limit ends a wait in vain.
func eventually(done func() bool) {
	for !done() {
		time.Sleep(time.Millisecond)
	}
}

// stall reads one batch of a large result, and returns a function that reads the rest.
func stall(t *testing.T, ctx context.Context, c *sdk.Client) (finish func() (rows int, err error)) {
	next, stop := iter.Pull2(c.Query(ctx, everything))
	t.Cleanup(stop)
	first, err, _ := next()
	Must(t, err)
	rows := first.Len()
	return func() (int, error) {
		for batch, err, more := next(); more; batch, err, more = next() {
			if err != nil {
				return rows, err
			}
			rows += batch.Len()
		}
		return rows, nil
	}
}

func (s *Server) idle() bool { return len(s.running.list()) == 0 }

func TestAQueryCanBeListedKilledAndCancelled(t *testing.T) {
	s, c := withTrips(t, Config{})
	finish := stall(t, t.Context(), c)
	eventually(func() bool { return s.running.list()[0].state() == "sending" })
	list, err := c.Queries(t.Context())
	if err != nil || len(list) != 1 || list[0].Table != "trips" || list[0].Rows == 0 || !strings.Contains(list[0].Caller, "127.0.0.1") {
		t.Fatalf("the queries are %v (%v)", list, err)
	}
	Must(t, c.KillQuery(t.Context(), list[0].Id))
	eventually(s.idle)
	_, err = finish()
	Refused(t, err, fault.Aborted, "killed")

	ctx, cancel := context.WithCancel(t.Context())
	finish = stall(t, ctx, c)
	cancel()
	eventually(s.idle)
	if _, err := finish(); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled query ended with %v", err)
	}

	ctx, cancel = context.WithTimeout(t.Context(), -1)
	defer cancel()
	if _, err := c.Count(ctx, everything); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a count past its deadline ended with %v", err)
	}
}

func TestAStalledStreamIsCutOff(t *testing.T) {
	s, c := withTrips(t, Config{Stall: time.Second})
	finish := stall(t, t.Context(), c)
	eventually(s.idle)
	_, err := finish()
	Refused(t, err, fault.Aborted, "stalled stream")
}

func TestLargeQueriesTakeTurnsAndOthersPass(t *testing.T) {
	s, c := withTrips(t, Config{Memory: 32 << 20}) // two places in each lane
	stalled := []func() (int, error){stall(t, t.Context(), c), stall(t, t.Context(), c)}
	for _, limit := range []int64{10, 10_000} {
		got, err := table.Collect(c.Query(t.Context(), query.Query{Table: "trips", Limit: limit}))
		if err != nil || got.Len() != int(limit) || len(s.running.list()) < 2 {
			t.Fatalf("%d rows did not pass the stalled queries: %v", limit, err)
		}
	}
	// This one waits until a stalled one has to give up its place.
	if got, err := table.Collect(c.Query(t.Context(), everything)); err != nil || got.Len() != tripRows {
		t.Fatalf("the query that waited failed: %v", err)
	}
	cut := 0
	for _, finish := range stalled {
		if rows, err := finish(); err != nil || rows != tripRows {
			Refused(t, err, fault.Aborted, "while other queries wait")
			cut++
		}
	}
	if cut != 1 {
		t.Errorf("%d stalled queries were cut for one that waited", cut)
	}
}

func TestLongQueriesYieldOnlyToSmallRequestsBesideThem(t *testing.T) {
	a, started := newAdmission(1<<30), time.Now()
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	heldBack := func() (held bool) {
		for range 10_000 { // enough work for any number of cores
			held = a.pace(cancelled, started, freeWork) != nil || held
		}
		return held
	}
	if a.noteSmall(started.Add(-time.Millisecond)); heldBack() {
		t.Error("a query is held back for a request that came before it")
	}
	if a.noteSmall(time.Now().Add(time.Hour)); !heldBack() {
		t.Error("a query is not held back beside small requests")
	}
}

func TestShutdownLetsAQueryFinishUntilItsDeadline(t *testing.T) {
	s, c := withTrips(t, Config{})
	read, unread := stall(t, t.Context(), c), stall(t, t.Context(), c)
	_, err := c.Count(t.Context(), everything) // leaves an idle session, which must not hold the shutdown up
	Must(t, err)
	deadline, reach := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- s.Shutdown(deadline) }()
	eventually(func() bool {
		_, err := c.Count(t.Context(), everything)
		return errors.Is(err, fault.Unavailable)
	})
	if rows, err := read(); rows != tripRows || err != nil {
		t.Errorf("a query in progress gave %d rows (%v)", rows, err)
	}
	reach()
	Must(t, <-stopped)
	_, err = unread()
	Refused(t, err, fault.Unavailable)
}

func scrape(t *testing.T, s *Server, token string) (status int, body string) {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+s.HTTPAddr()+"/metrics", nil)
	Must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	Must(t, err)
	text, err := io.ReadAll(response.Body)
	Must(t, errors.Join(err, response.Body.Close()))
	return response.StatusCode, string(text)
}

func TestMetrics(t *testing.T) {
	s := start(t, Config{})
	c := dial(t, s, sdk.Config{})
	Must(t, c.Append(t.Context(), "t", Batch(t, make([]table.Row, 3)...)))
	_, err := table.Collect(c.Query(t.Context(), query.Query{Table: "t", Limit: 2}))
	Must(t, err)
	_, err = c.Count(t.Context(), query.Query{Table: "none"})
	Refused(t, err, fault.NotFound)
	_, body := scrape(t, s, "")
	for _, line := range []string{
		"pyro_rows 3", "pyro_rows_written_total 3", "pyro_rows_read_total 2", "pyro_queries 0",
		`pyro_request_duration_seconds_count{method="Write"} 1`, `pyro_request_failures_total{code="NotFound",method="Count"} 1`,
	} {
		if !strings.Contains(body, "\n"+line+"\n") {
			t.Errorf("the metrics lack %s", line)
		}
	}
}
