package client

import (
	"context"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

type method[Request, Response any] = func(context.Context, Request, ...grpc.CallOption) (Response, error)

// unary makes a call that is safe to repeat.
func (c *Client) unary[Request, Response any](ctx context.Context, call method[Request, Response], request Request) (response Response, err error) {
	err = c.retry(ctx, func() error {
		response, err = call(ctx, request)
		return err
	})
	return response, err
}

// once waits until the server answers, and then makes a call that must not be repeated: a second
// drop could remove a table that someone has made since the first.
func (c *Client) once[Request, Response any](ctx context.Context, call method[Request, Response], request Request) (response Response, err error) {
	if err = c.retry(ctx, func() error { return ping(ctx, c.conn) }); err == nil {
		response, err = call(ctx, request)
	}
	return response, c.explain(ctx, err)
}

// CreateTable makes an empty table.
func (c *Client) CreateTable(ctx context.Context, schema table.Schema) error {
	_, err := c.once(ctx, c.store.CreateTable, protocol.FromSchema(schema))
	return err
}

// AlterTable changes a table's columns or settings.
func (c *Client) AlterTable(ctx context.Context, name string, change query.Alteration) error {
	_, err := c.once(ctx, c.store.AlterTable, protocol.FromAlteration(name, change))
	return err
}

// DropTable removes a table and its rows.
func (c *Client) DropTable(ctx context.Context, name string) error {
	_, err := c.once(ctx, c.store.DropTable, &api.TableRequest{Table: name})
	return err
}

// Table describes a table.
func (c *Client) Table(ctx context.Context, name string) (query.TableInfo, error) {
	info, err := c.unary(ctx, c.store.GetTable, &api.TableRequest{Table: name})
	return protocol.ToInfo(info), err
}

// Tables describes the tables that the token may read.
func (c *Client) Tables(ctx context.Context) ([]query.TableInfo, error) {
	response, err := c.unary(ctx, c.store.ListTables, &api.ListTablesRequest{})
	return protocol.Map(response.GetTables(), protocol.ToInfo), err
}

// Compact flushes a table and waits for its merges.
func (c *Client) Compact(ctx context.Context, name string) error {
	_, err := c.unary(ctx, c.store.Compact, &api.TableRequest{Table: name})
	return err
}

// Check verifies a table's files.
func (c *Client) Check(ctx context.Context, name string) error {
	_, err := c.unary(ctx, c.store.Check, &api.TableRequest{Table: name})
	return err
}
