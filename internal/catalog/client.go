package catalog

import (
	"context"
	"crypto/tls"
	"errors"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"

	"github.com/pyro/pyro/fault"
)

// Client reaches etcd through one member at a time. Etcd's own client would go on sending a share of all calls to one that is frozen.
type Client struct {
	TLS *tls.Config
	// Endpoints returns the members' URLs, the likeliest to answer first.
	Endpoints func() []string

	mu      sync.Mutex
	clients map[string]*clientv3.Client
	last    string // that answered
}

// Try makes a call that is safe to repeat. It outlasts an election.
func (c *Client) Try(ctx context.Context, call func(context.Context, *clientv3.Client) error) (err error) {
	const patience, each, pause = 4 * time.Second, time.Second, 50 * time.Millisecond
	for start := time.Now(); ; time.Sleep(pause) {
		for _, endpoint := range c.inOrder() {
			var client *clientv3.Client
			if client, err = c.connect(endpoint); err != nil {
				return err
			}
			attempt, cancel := context.WithTimeout(ctx, each)
			err = call(attempt, client)
			cancel()
			refusal, refused := errors.AsType[rpctypes.EtcdError](err)
			switch {
			case err == nil:
				c.mu.Lock()
				defer c.mu.Unlock()
				c.last = endpoint
				return nil
			case ctx.Err() != nil:
				return ctx.Err()
			case refused && refusal.Code() != codes.Unavailable && !errors.Is(err, rpctypes.Error(rpctypes.ErrGRPCNotSupportedForLearner)):
				return err
			}
		}
		if time.Since(start) > patience {
			return fault.Unavailable.Errorf("etcd, which holds the list of tables and servers, cannot be reached or has no majority (%v)", err) // not wrapped: a timeout here is not the caller's
		}
	}
}

func (c *Client) inOrder() []string {
	endpoints := slices.Clone(c.Endpoints())
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(endpoints, c.last); i > 0 {
		endpoints[0], endpoints[i] = endpoints[i], endpoints[0]
	}
	return endpoints
}

func (c *Client) connect(endpoint string) (client *clientv3.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clients[endpoint] == nil {
		reconnect := grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, MaxDelay: 500 * time.Millisecond}, MinConnectTimeout: 3 * time.Second}
		options := []grpc.DialOption{grpc.WithConnectParams(reconnect), grpc.WithNoProxy()}
		if c.TLS != nil && c.TLS.ServerName != "" {
			options = append(options, grpc.WithAuthority(c.TLS.ServerName))
		}
		client, err = clientv3.New(clientv3.Config{
			Endpoints: []string{endpoint}, TLS: c.TLS, Logger: zap.NewNop(), MaxUnaryRetries: 1,
			DialKeepAliveTime: 30 * time.Second, DialKeepAliveTimeout: 10 * time.Second,
			DialOptions: options,
		})
		if err != nil {
			return nil, err
		}
		if c.clients == nil {
			c.clients = map[string]*clientv3.Client{}
		}
		c.clients[endpoint] = client
	}
	return c.clients[endpoint], nil
}

// Close ends the connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, client := range c.clients {
		_ = client.Close() // it reports its own cancellation
	}
}
