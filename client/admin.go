package client

import (
	"context"

	"github.com/pyro/pyro/api"
)

// CreateToken makes a token of this name and these rights, and returns its secret.
// Like the other calls that manage the server, it needs the admin right on all tables.
func (c *Client) CreateToken(ctx context.Context, token *api.Token) (secret string, err error) {
	response, err := c.once(ctx, (*link).CreateToken, token)
	return response.GetSecret(), err
}

// Tokens returns all tokens, revoked ones too.
func (c *Client) Tokens(ctx context.Context) ([]*api.Token, error) {
	response, err := c.unary(ctx, (*link).ListTokens, &api.ListTokensRequest{})
	return response.GetTokens(), err
}

// RevokeToken ends a token's rights and its running queries.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := c.once(ctx, (*link).RevokeToken, &api.RevokeTokenRequest{Name: name})
	return err
}

// Queries returns the queries that are running or waiting on the server in use, oldest first.
func (c *Client) Queries(ctx context.Context) ([]*api.RunningQuery, error) {
	response, err := c.unary(ctx, (*link).ListQueries, &api.ListQueriesRequest{})
	return response.GetQueries(), err
}

// KillQuery ends a query.
func (c *Client) KillQuery(ctx context.Context, id uint64) error {
	_, err := c.once(ctx, (*link).KillQuery, &api.KillQueryRequest{Id: id})
	return err
}

// ClusterStatus describes the cluster as one server sees it. Like the calls below, it fails
// with fault.Invalid on a server that is in no cluster.
func (c *Client) ClusterStatus(ctx context.Context) (*api.ClusterStatusResponse, error) {
	return c.unary(ctx, (*link).ClusterStatus, &api.ClusterStatusRequest{})
}

// DrainServer begins to move all replicas off a server, given by id or address, and returns at once.
func (c *Client) DrainServer(ctx context.Context, server string) error {
	_, err := c.unary(ctx, (*link).DrainServer, &api.DrainServerRequest{Server: server})
	return err
}

// UndrainServer lets a server have replicas again.
func (c *Client) UndrainServer(ctx context.Context, server string) error {
	_, err := c.unary(ctx, (*link).DrainServer, &api.DrainServerRequest{Server: server, Undo: true})
	return err
}

// RemoveServer takes a server that is down or drained out of the cluster for good.
func (c *Client) RemoveServer(ctx context.Context, server string) error {
	_, err := c.once(ctx, (*link).RemoveServer, &api.RemoveServerRequest{Server: server})
	return err
}

// SplitShards makes each key, a position on the curve, the first of one of a table's shards.
func (c *Client) SplitShards(ctx context.Context, table string, keys ...uint64) error {
	_, err := c.unary(ctx, (*link).SplitShards, &api.SplitShardsRequest{Table: table, Keys: keys})
	return err
}

// MoveShard asks for the shard with a first key to be led by a server from now on, or with none frees it. It returns at once.
func (c *Client) MoveShard(ctx context.Context, table string, from uint64, server string) error {
	_, err := c.unary(ctx, (*link).MoveShard, &api.MoveShardRequest{Table: table, From: from, Server: server})
	return err
}

// JoinSecret returns the secret with which a server joins the cluster.
func (c *Client) JoinSecret(ctx context.Context) (string, error) {
	response, err := c.unary(ctx, (*link).JoinSecret, &api.JoinSecretRequest{})
	return response.GetSecret(), err
}
