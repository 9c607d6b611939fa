package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/server"
	"github.com/pyro/pyro/table"
)

func serve(t *testing.T) (address string) {
	s, err := server.Start(server.Config{Dir: t.TempDir(), Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Shutdown(context.Background())) })
	return s.Addr()
}

func dial(t *testing.T, addresses ...string) query.Store {
	store, err := client.Dial(addresses...)
	Must(t, err)
	t.Cleanup(func() { Must(t, store.Close()) })
	return store
}

// muffled passes replies on until it is told to drop them.
type muffled struct {
	net.Conn
	drop *atomic.Bool
}

func (m muffled) Write(data []byte) (int, error) {
	if m.drop.Load() {
		return len(data), nil
	}
	return m.Conn.Write(data)
}

func TestAWriteWhoseReplyIsLostTakesEffectOnce(t *testing.T) {
	address := serve(t)
	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	defer func() { Must(t, proxy.Close()) }()
	links := make(chan muffled, 100)
	go func() {
		for near, err := proxy.Accept(); err == nil; near, err = proxy.Accept() {
			if far, err := net.Dial("tcp", address); err == nil {
				link := muffled{near, new(atomic.Bool)}
				links <- link
				go func() { _, _ = io.Copy(link, far) }()
				go func() { _, _ = io.Copy(far, near); _ = far.Close() }()
			}
		}
	}()
	direct, store, ctx := dial(t, address), dial(t, proxy.Addr().String()), t.Context()
	// loseReply breaks the connection once the server has made the write.
	loseReply := func(rows int64, write func() error) {
		link := <-links
		link.drop.Store(true)
		done := make(chan error)
		go func() { done <- write() }()
		for count := int64(-1); count != rows; {
			count, _ = direct.Count(ctx, query.Query{Table: "t"})
		}
		Must(t, link.Close())
		Must(t, <-done)
		if count, err := direct.Count(ctx, query.Query{Table: "t"}); count != rows {
			t.Fatalf("there are %d rows (%v), want %d", count, err, rows)
		}
	}
	batch := Batch(t, table.Row{ID: "a"}, table.Row{ID: "b"})
	loseReply(2, func() error { return store.Append(ctx, "t", batch) })
	loseReply(1, func() error {
		deleted, err := store.Delete(ctx, "t", query.Selection{ID: "a"})
		if deleted != 1 {
			t.Errorf("the repeated delete reports %d rows", deleted)
		}
		return err
	})
}

func TestDialAndClose(t *testing.T) {
	// Port 0 can have no listener.
	const nowhere = "127.0.0.1:0"
	_, err := client.Dial(nowhere)
	Refused(t, err, fault.Unavailable, nowhere)
	_, err = client.Dial("http://localhost:7654")
	Refused(t, err, fault.Invalid, "HOST:PORT")

	store := dial(t, nowhere, nowhere+", "+serve(t))
	_, err = store.Table(t.Context(), "\xff")
	Refused(t, err, fault.Invalid, "UTF-8")
	Must(t, store.Close())
	_, err = store.Count(t.Context(), query.Query{Table: "t"})
	Refused(t, err, fault.Closed)
	_, err = store.Tables(t.Context())
	Refused(t, err, fault.Closed)
}

func TestAnUpsertingWriterKeepsTheLastRow(t *testing.T) {
	store, ctx := dial(t, serve(t)), t.Context()
	w := client.NewWriter(store, "t")
	w.Upsert = true
	for _, free := range []bool{true, true, false} {
		Must(t, w.Write(ctx, table.Row{ID: "van", Attrs: map[string]any{"free": free}}))
	}
	for where, want := range map[string]int64{"free": 0, "not free": 1} {
		if n, err := store.Count(ctx, query.Query{Table: "t", Where: where}); err != nil || n != want {
			t.Errorf("%d rows are %s (%v), want %d", n, where, err, want)
		}
	}
}

func TestWriterBatchesRowsAndIsolatesBadOnes(t *testing.T) {
	address := serve(t)
	store, ctx := dial(t, address), t.Context()
	w := client.NewWriter(store, "t")
	var m Model
	for i := range 20_000 {
		row := table.Row{ID: fmt.Sprint(i), Attrs: map[string]any{"n": int64(i)}}
		switch i {
		case 700:
			row.Lat = 91
		case 15_000:
			row.Attrs["n"] = "many"
		default:
			m = append(m, row)
		}
		Must(t, w.Add(ctx, row))
	}
	for range 2 {
		Refused(t, w.Flush(ctx), fault.Invalid, "2 of the rows", `"700"`, "91")
	}
	var failed []string
	w = client.NewWriter(store, "t")
	w.OnError = func(row table.Row, _ error) { failed = append(failed, row.ID) }
	if err := errors.Join(w.Add(ctx, table.Row{ID: "off", Lat: 99}), w.Flush(ctx)); err != nil || len(failed) != 1 {
		t.Errorf("OnError heard of %q (%v)", failed, err)
	}

	closing := dial(t, address)
	unflushed := client.NewWriter(closing, "t")
	for range 1000 {
		m = append(m, table.Row{ID: "late"})
		Must(t, unflushed.Add(ctx, m[len(m)-1]))
	}
	Must(t, closing.Close())

	var all sync.WaitGroup
	for i := range 50 {
		row := table.Row{Lon: float64(i * 4)}
		if row.Lon <= 180 {
			m = append(m, row)
		}
		all.Go(func() {
			if err := w.Write(ctx, row); (err != nil) != (row.Lon > 180) {
				t.Errorf("writing at longitude %v gave %v", row.Lon, err)
			}
		})
	}
	all.Wait()
	m.Agree(t, store, query.Query{Table: "t"})
}

func TestConcurrentSmallWritesFailAlone(t *testing.T) {
	store := dial(t, serve(t))
	var m Model
	var all sync.WaitGroup
	for i := range 300 {
		row := table.Row{ID: fmt.Sprint(i), Lon: float64(i % 200), Attrs: map[string]any{fmt.Sprint("c", i%3): int64(i)}}
		if row.Lon <= 180 {
			m = append(m, row)
		}
		batch := Batch(t, row)
		all.Go(func() {
			err := store.Append(t.Context(), "t", batch)
			if bad := row.Lon > 180; bad != (err != nil) || bad && !strings.Contains(err.Error(), fmt.Sprint(`row 0, column "lon": longitude `, row.Lon)) {
				t.Errorf("writing at longitude %v gave %v", row.Lon, err)
			}
		})
	}
	all.Wait()
	m.Agree(t, store, query.Query{Table: "t"})
}
