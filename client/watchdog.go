package client

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	quietTime = 500 * time.Millisecond
	probeTime = 2 * time.Second
)

// watchdog tells a frozen server from a slow call, so that the calls can go elsewhere.
type watchdog struct {
	calls    atomic.Int64 // in progress
	watching atomic.Bool
	// reads counts all signs of life, since a health check may queue behind bulk data on a slow network.
	reads atomic.Uint64

	mu sync.Mutex
	// The connections that have been made or begun end with life.
	life context.Context
	end  context.CancelFunc
}

func newWatchdog() *watchdog {
	w := &watchdog{}
	w.life, w.end = context.WithCancel(context.Background())
	return w
}

// watch runs while a link has calls. It breaks the connection, and so fails them, if
// the server ignores a health check while another answers.
func (c *Client) watch(l *link) {
	w := l.watchdog
	others := without(slices.Clone(c.links), l)
	for {
		reads := w.reads.Load()
		time.Sleep(quietTime)
		if w.calls.Load() == 0 {
			// A call that begins just now either starts its own watch or is seen here.
			if w.watching.Store(false); w.calls.Load() == 0 || w.watching.Swap(true) {
				return
			}
		}
		isSilent := func() bool { return w.reads.Load() == reads }
		if isSilent() && !anyAnswers(l) && isSilent() && anyAnswers(others...) && isSilent() {
			w.sever()
		}
	}
}

func anyAnswers(links ...*link) bool {
	ctx, cancel := context.WithTimeout(context.Background(), probeTime)
	defer cancel()
	l, _ := firstToAnswer(ctx, links)
	return l != nil
}

func (w *watchdog) sever() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.end()
	w.life, w.end = context.WithCancel(context.Background())
}

func (w *watchdog) dial(ctx context.Context, address string) (net.Conn, error) {
	w.mu.Lock()
	life := w.life
	w.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	return &watchedConn{conn, &w.reads, context.AfterFunc(life, func() { _ = conn.Close() })}, nil
}

type watchedConn struct {
	net.Conn
	reads   *atomic.Uint64
	unwatch func() bool
}

func (c *watchedConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 {
		c.reads.Add(1)
	}
	return n, err
}

func (c *watchedConn) Close() error {
	c.unwatch()
	return c.Conn.Close()
}
