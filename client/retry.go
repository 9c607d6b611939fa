package client

import (
	"context"
	"errors"
	"math/rand/v2"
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

// retry repeats a call that is safe to repeat, for as long as the server is unreachable and patience lasts.
func (c *Client) retry(ctx context.Context, call func() error) error {
	// A server remembers a retry key for an hour, so a later retry could be taken for a new write.
	const longest, longestWait = 30 * time.Minute, 500 * time.Millisecond
	var giveUp time.Time
	for wait := time.Millisecond; ; wait = min(2*wait, longestWait) {
		err := c.explain(ctx, call())
		if _, final := errors.AsType[finalError](err); final || !errors.Is(err, fault.Unavailable) {
			return err
		}
		if c.dropSessions(); giveUp.IsZero() {
			giveUp = time.Now().Add(min(c.patience, longest))
		} else if time.Now().After(giveUp) {
			return err
		}
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		}
	}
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
