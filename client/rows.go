package client

import (
	"context"
	"iter"
	"strconv"

	"google.golang.org/grpc/metadata"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Append adds rows.
func (c *Client) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return c.write(ctx, destination{table: name}, rows, options)
}

// Put adds rows in place of those with the same position, time and id.
func (c *Client) Put(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return c.write(ctx, destination{table: name, replace: true}, rows, options)
}

func (c *Client) write(ctx context.Context, to destination, rows *table.Batch, options []query.WriteOption) error {
	if rows == nil {
		return fault.Invalid.Errorf("the batch is nil")
	}
	if err := rows.CheckShape(); err != nil {
		return err
	}
	if size := rows.Size(); size <= mostGatheredBytes && len(options) == 0 && ctx.Err() == nil {
		return c.gatherer.write(ctx, to, rows, size, func(ctx context.Context, rows *table.Batch) error { return c.send(ctx, to, rows, nil) })
	}
	return c.send(ctx, to, rows, options)
}

func (c *Client) send(ctx context.Context, to destination, rows *table.Batch, options []query.WriteOption) error {
	size := rows.Size()
	return c.withKey(options, func(key query.RetryKey) error {
		request := &api.WriteRequest{Table: to.table, Replace: to.replace, Key: protocol.FromKey(key)}
		return c.retry(ctx, to.table, func(ctx context.Context, a attempt) error {
			if size <= protocol.SmallWriteBytes {
				return c.call(ctx, a, &api.Call{Request: &api.Call_Write{Write: request}}, rows, func(*session) bool { return true })
			}
			packet, err := protocol.Encode(request, protocol.InWrite, rows)
			if err != nil {
				return fault.Invalid.Errorf("a name cannot be sent: %w", err)
			}
			announced := metadata.AppendToOutgoingContext(ctx, protocol.SizeHeader, strconv.Itoa(packet.Len()))
			return a.conn.Invoke(announced, api.Store_Write_FullMethodName, packet, &api.WriteResponse{})
		})
	})
}

// Delete removes the selected rows.
func (c *Client) Delete(ctx context.Context, name string, rows query.Selection, options ...query.WriteOption) (deleted int64, err error) {
	selection, err := protocol.FromSelection(rows)
	if err != nil {
		return 0, err
	}
	err = c.withKey(options, func(key query.RetryKey) error {
		response, err := c.unary(ctx, (*link).Delete, &api.DeleteRequest{Table: name, Selection: selection, Key: protocol.FromKey(key), Purge: query.NewWriteOptions(options).Purge})
		deleted = response.GetDeleted()
		return err
	})
	return deleted, err
}

// LastSeq returns the highest sequence number that a table has taken from a writer.
func (c *Client) LastSeq(ctx context.Context, name, writer string) (uint64, error) {
	response, err := c.unary(ctx, (*link).LastSeq, &api.LastSeqRequest{Table: name, Writer: writer})
	return response.GetSeq(), err
}

// UnfinishedSeq returns the number of a lasting writer's write that only some shards have taken, or 0.
func (c *Client) UnfinishedSeq(ctx context.Context, name, writer string) (uint64, error) {
	response, err := c.unary(ctx, (*link).UnfinishedSeq, &api.LastSeqRequest{Table: name, Writer: writer})
	return response.GetSeq(), err
}

func hintedTable(q *query.Query) string {
	if q.AnyReplica {
		return anyTable
	}
	return q.Table
}

// Query streams the selected rows. It is repeated only until its first batch has been yielded.
func (c *Client) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		request, err := protocol.FromQuery(&q)
		yielded := false
		if err == nil {
			err = c.retry(ctx, hintedTable(&q), func(ctx context.Context, a attempt) error {
				err := c.call(ctx, a, &api.Call{Request: &api.Call_Query{Query: request}}, nil, func(s *session) bool {
					if a.limit != nil {
						a.limit.Stop()
					}
					if q.Stats != nil {
						*q.Stats = protocol.ToStats(s.reply.GetQuery().GetStats())
					}
					yielded = yielded || s.in.Found
					return !s.in.Found || yield(&s.in.Batch, nil)
				})
				if err != nil && yielded {
					return finalError{c.explain(ctx, err)}
				}
				return err
			})
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// Count counts the selected rows.
func (c *Client) Count(ctx context.Context, q query.Query) (count int64, err error) {
	request, err := protocol.FromQuery(&q)
	if err != nil {
		return 0, err
	}
	err = c.retry(ctx, hintedTable(&q), func(ctx context.Context, a attempt) error {
		return c.call(ctx, a, &api.Call{Request: &api.Call_Count{Count: request}}, nil, func(s *session) bool {
			if count = s.reply.GetCount().GetCount(); q.Stats != nil {
				*q.Stats = protocol.ToStats(s.reply.GetCount().GetStats())
			}
			return true
		})
	})
	return count, err
}
