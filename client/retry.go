package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
	"uuid"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
)

var errClosed = fault.Closed.Errorf("the client is closed")

// explain turns gRPC's error into the kind that an embedded store would give.
func (c *Client) explain(ctx context.Context, err error) error {
	known, fromGRPC := status.FromError(err)
	switch {
	case err == nil || !fromGRPC && ctx.Err() == nil:
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case c.closed.Load():
		return errClosed
	case known.Code() == codes.Canceled || strings.Contains(known.Message(), "graceful_stop"):
		return fault.Unavailable.Errorf("the server shut down during the call")
	case known.Code() == codes.Internal && strings.Contains(known.Message(), "invalid UTF-8"):
		return fault.Invalid.Errorf("a name, id or text is not UTF-8")
	}
	return protocol.Error(known.Code(), known.Message())
}

// attempt is one try of a call.
type attempt struct {
	*link
	table string
	limit *time.Timer // if set, it ends the attempt, unless it is stopped when the answer begins
}

type attemptFunc func(context.Context, attempt) error

func (c *Client) try(ctx context.Context, a attempt, call attemptFunc) error {
	if w := a.watchdog; w != nil {
		w.calls.Add(1)
		defer w.calls.Add(-1)
		if !w.watching.Load() && !w.watching.Swap(true) {
			go c.watch(a.link)
		}
	}
	err := c.explain(ctx, call(ctx, a))
	if errors.Is(err, fault.Unavailable) {
		c.leave(a.link)
	}
	return err
}

func isWorthRepeating(err error) bool {
	_, final := errors.AsType[finalError](err)
	return !final && errors.Is(err, fault.Unavailable)
}

// retry makes a call that is safe to repeat at each server in turn, until one takes it or patience ends.
func (c *Client) retry(ctx context.Context, table string, call attemptFunc) error {
	// A server remembers a retry key for an hour, so a later retry could be taken for a new write.
	const longest, longestWait = 30 * time.Minute, 500 * time.Millisecond
	var giveUp time.Time
	var untried []*link
	for l, wait := c.route(table), time.Millisecond; ; l = mostPromising(untried) {
		err := c.try(ctx, attempt{link: l, table: table}, call)
		switch {
		case err == nil || !isWorthRepeating(err):
			return err
		case errors.Is(err, fault.NoMajority):
			return c.askOthers(ctx, attempt{link: l, table: table}, call, err)
		case giveUp.IsZero():
			giveUp, untried = time.Now().Add(min(c.patience, longest)), slices.Clone(c.links)
		}
		if untried = without(untried, l); len(untried) > 0 {
			continue
		} else if time.Now().After(giveUp) {
			return err
		}
		for _, l := range c.links {
			l.conn.ResetConnectBackoff() // so that a restarted server is found in the next round
		}
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
			untried, wait = slices.Clone(c.links), min(2*wait, longestWait)
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
}

func without(links []*link, l *link) []*link {
	return slices.DeleteFunc(links, func(other *link) bool { return other == l })
}

// askOthers briefly checks one server's report of no majority, since that server may be the one cut off.
func (c *Client) askOthers(ctx context.Context, a attempt, call attemptFunc, noMajority error) error {
	const longest = 2 * time.Second
	brief, cancel := context.WithCancel(ctx)
	defer cancel()
	a.limit = time.AfterFunc(longest, cancel)
	defer a.limit.Stop()
	for untried := without(slices.Clone(c.links), a.link); len(untried) > 0; untried = without(untried, a.link) {
		a.link = mostPromising(untried)
		if err := c.try(brief, a, call); err != nil && brief.Err() != nil && ctx.Err() == nil {
			break
		} else if !isWorthRepeating(err) {
			return err
		}
	}
	return noMajority
}

// finalError is an error after which a call must not be repeated.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// withKey runs a write under the caller's retry key or else one of the client's. Each write in
// progress has a writer to itself, since a server remembers only a writer's last number.
func (c *Client) withKey(options []query.WriteOption, write func(query.RetryKey) error) error {
	key := query.NewWriteOptions(options).Key
	if key != (query.RetryKey{}) {
		return write(key)
	}
	key, ok := c.writers.pop()
	if !ok {
		key.Writer = uuid.New().String()
	}
	key.Seq++
	defer c.writers.push(key)
	return write(key)
}

// stack keeps things for reuse.
type stack[T any] struct {
	mu    sync.Mutex
	items []T
}

// push reports false if the stack is full.
func (s *stack[T]) push(item T) bool {
	const most = 1024
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.items) == most {
		return false
	}
	s.items = append(s.items, item)
	return true
}

func (s *stack[T]) pop() (item T, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.items) - 1; last >= 0 {
		item, s.items[last], s.items, ok = s.items[last], item, s.items[:last], true
	}
	return item, ok
}
