package server

import (
	"context"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const askedWatch = "watch"

// watch runs a watch as a query that can be listed and killed. end is how to break off a send.
func (s *Server) watch(ctx context.Context, w query.Watch, end func(error), send func(query.Update) error) (err error) {
	r := s.begin(ctx, askedWatch, w.Query(), end)
	defer r.finish(&err)
	for update, err := range r.client.store.Watch(r.ctx, w) {
		if err == nil {
			err = r.whileSending(func() error { return send(update) })
		}
		if err != nil {
			return err
		}
		r.rows.Add(int64(update.Rows.Len()))
	}
	return nil
}

// Watch never marks its stream as busy, so a shutdown ends it at once.
func (s *storeService) Watch(request *api.WatchRequest, out grpc.ServerStreamingServer[api.QueryResponse]) (err error) {
	stream := streamOf(out.Context())
	defer s.metrics.meter("Watch").failed(&err)
	if err := clientOf(stream.ctx).Check(access.Read, request.Table); err != nil {
		return err
	}
	w, err := protocol.ToWatch(request, &s.shapes)
	if err != nil {
		return err
	}
	var send func(rows *table.Batch, cursor string) error
	send = func(rows *table.Batch, cursor string) error {
		if n := rows.Len(); n > 1 && rows.Size() > messageBytes {
			if err := send(rows.Slice(0, n/2), rows.Columns[len(rows.Columns)-1].Texts[n/2-1]); err != nil {
				return err
			}
			return send(rows.Slice(n/2, n), cursor)
		}
		response := &api.QueryResponse{Cursor: cursor}
		if !request.Batches {
			response.Rows, rows = protocol.RowsOfBatch(rows), nil
		}
		packet, err := protocol.Encode(response, protocol.InQueryResponse, rows)
		if err != nil {
			return err
		}
		return stream.SendMsg(packet)
	}
	return s.watch(stream.ctx, w, stream.end, func(update query.Update) error { return send(update.Rows, update.Cursor) })
}
