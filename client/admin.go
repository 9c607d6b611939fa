package client

import (
	"context"

	"github.com/pyro/pyro/api"
)

func (c *Client) admin() api.AdminClient { return api.NewAdminClient(c.conn) }

// CreateToken makes a token of this name and these rights, and returns its secret.
// Like the other calls that manage the server, it needs the admin right on all tables.
func (c *Client) CreateToken(ctx context.Context, token *api.Token) (secret string, err error) {
	response, err := c.once(ctx, c.admin().CreateToken, token)
	return response.GetSecret(), err
}

// Tokens returns all tokens, revoked ones too.
func (c *Client) Tokens(ctx context.Context) ([]*api.Token, error) {
	response, err := c.unary(ctx, c.admin().ListTokens, &api.ListTokensRequest{})
	return response.GetTokens(), err
}

// RevokeToken ends a token's rights and its running queries.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := c.once(ctx, c.admin().RevokeToken, &api.RevokeTokenRequest{Name: name})
	return err
}

// Queries returns the queries that are running or waiting, oldest first.
func (c *Client) Queries(ctx context.Context) ([]*api.RunningQuery, error) {
	response, err := c.unary(ctx, c.admin().ListQueries, &api.ListQueriesRequest{})
	return response.GetQueries(), err
}

// KillQuery ends a query.
func (c *Client) KillQuery(ctx context.Context, id uint64) error {
	_, err := c.once(ctx, c.admin().KillQuery, &api.KillQueryRequest{Id: id})
	return err
}
