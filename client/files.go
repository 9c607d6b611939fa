package client

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
)

// Dump writes a table's files. It is not repeated if the server fails.
func (c *Client) Dump(ctx context.Context, name string, known []string, to io.Writer) error {
	_, err := c.once(ctx, func(l *link, ctx context.Context, request *api.DumpRequest, _ ...grpc.CallOption) (*api.Done, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := l.Dump(ctx, request)
		if err == nil {
			_, err = io.Copy(to, protocol.ReadChunks(func() ([]byte, error) {
				chunk, err := stream.Recv()
				return chunk.GetData(), err
			}))
		}
		return nil, err
	}, &api.DumpRequest{Table: name, Known: known})
	return err
}

type uploader = func(*link, context.Context, ...grpc.CallOption) (grpc.ClientStreamingClient[api.Upload, api.Done], error)

func (c *Client) upload(ctx context.Context, open uploader, head *api.Upload, from io.Reader) error {
	_, err := c.once(ctx, func(l *link, ctx context.Context, head *api.Upload, _ ...grpc.CallOption) (*api.Done, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := open(l, ctx)
		if err == nil {
			err = stream.Send(head)
		}
		if err == nil {
			_, err = io.Copy(protocol.ChunkWriter(func(data []byte) error { return stream.Send(&api.Upload{Data: data}) }), from)
		}
		if err != nil && !errors.Is(err, io.EOF) { // which means that the server has answered
			return nil, err
		}
		return stream.CloseAndRecv()
	}, head)
	return err
}

// Load makes a table from a dump.
func (c *Client) Load(ctx context.Context, name string, options query.LoadOptions, from io.Reader) error {
	return c.upload(ctx, (*link).Load, &api.Upload{Table: name, Replace: options.Replace, Forever: options.Forever}, from)
}

// Mend replaces a damaged file.
func (c *Client) Mend(ctx context.Context, name, file string, from io.Reader) error {
	return c.upload(ctx, (*link).Mend, &api.Upload{Table: name, File: file}, from)
}

// Damage lists a table's damaged files.
func (c *Client) Damage(ctx context.Context, name string) ([]query.Damage, error) {
	response, err := c.unary(ctx, (*link).Damage, &api.TableRequest{Table: name})
	return protocol.Map(response.GetFiles(), protocol.ToDamage), err
}

// SetAside gives up the unreadable rows of a file.
func (c *Client) SetAside(ctx context.Context, name, file string) (query.Damage, error) {
	lost, err := c.once(ctx, (*link).SetAside, &api.SetAsideRequest{Table: name, File: file})
	return protocol.ToDamage(lost), err
}
