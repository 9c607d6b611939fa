package client

import (
	"context"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

type method[Request, Response any] = func(*link, context.Context, Request, ...grpc.CallOption) (Response, error)

// unary makes a call that is safe to repeat.
func (c *Client) unary[Request, Response any](ctx context.Context, call method[Request, Response], request Request) (response Response, err error) {
	err = c.retry(ctx, anyTable, func(ctx context.Context, a attempt) error {
		response, err = call(a.link, ctx, request)
		return err
	})
	return response, err
}

// once waits until a server answers, and then makes a call that must not be repeated: a second
// drop could remove a table that someone has made since the first.
func (c *Client) once[Request, Response any](ctx context.Context, call method[Request, Response], request Request) (response Response, err error) {
	var answered attempt
	err = c.retry(ctx, anyTable, func(ctx context.Context, a attempt) error {
		answered = a
		return a.ping(ctx)
	})
	if err == nil {
		err = c.try(ctx, answered, func(ctx context.Context, a attempt) error {
			response, err = call(a.link, ctx, request)
			return err
		})
	}
	return response, err
}

// CreateTable makes an empty table.
func (c *Client) CreateTable(ctx context.Context, schema table.Schema) error {
	_, err := c.once(ctx, (*link).CreateTable, protocol.FromSchema(schema))
	return err
}

// AlterTable changes a table's columns or settings.
func (c *Client) AlterTable(ctx context.Context, name string, change query.Alteration) error {
	_, err := c.once(ctx, (*link).AlterTable, protocol.FromAlteration(name, change))
	return err
}

// DropTable removes a table and its rows.
func (c *Client) DropTable(ctx context.Context, name string) error {
	_, err := c.once(ctx, (*link).DropTable, &api.TableRequest{Table: name})
	return err
}

// Table describes a table.
func (c *Client) Table(ctx context.Context, name string) (query.TableInfo, error) {
	info, err := c.unary(ctx, (*link).GetTable, &api.TableRequest{Table: name})
	return protocol.ToInfo(info), err
}

// Tables describes the tables that the token may read.
func (c *Client) Tables(ctx context.Context) ([]query.TableInfo, error) {
	response, err := c.unary(ctx, (*link).ListTables, &api.ListTablesRequest{})
	return protocol.Map(response.GetTables(), protocol.ToInfo), err
}

// Compact flushes a table and waits for its merges.
func (c *Client) Compact(ctx context.Context, name string) error {
	_, err := c.unary(ctx, (*link).Compact, &api.TableRequest{Table: name})
	return err
}

// Check verifies a table's files.
func (c *Client) Check(ctx context.Context, name string) error {
	_, err := c.unary(ctx, (*link).Check, &api.TableRequest{Table: name})
	return err
}
