package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/cluster"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
)

// storeService answers api.Store. Write is in write.go.
type storeService struct {
	*Server
	api.UnimplementedStoreServer
}

var errUnknownCall = fault.Invalid.Errorf("the call is empty, or of a kind that this server does not know")

func done(err error) (*api.Done, error) { return &api.Done{}, err }

func (s *storeService) Query(request *api.QueryRequest, out grpc.ServerStreamingServer[api.QueryResponse]) (err error) {
	stream := streamOf(out.Context())
	// The stream stays busy to its end, so that a shutdown cannot take the place of its status.
	if err := stream.begin(); err != nil {
		return err
	}
	defer s.metrics.query.since(time.Now(), &err)
	return s.query(stream, request, false)
}

func (s *storeService) Count(ctx context.Context, request *api.QueryRequest) (*api.CountResponse, error) {
	return s.count(ctx, request)
}

func (s *storeService) Slices(ctx context.Context, request *api.SlicesRequest) (_ *api.SlicesResponse, err error) {
	r, err := s.startQuery(ctx, "slices", request.Query, nil)
	if err != nil {
		return nil, err
	}
	defer r.finish(&err)
	parts, err := query.Slices(r.ctx, r.client.store, r.query, int(request.Count))
	return &api.SlicesResponse{Slices: protocol.Map(parts, func(part query.Query) *api.Slice {
		from, to := protocol.FromRange(part.During)
		return &api.Slice{From: from, To: to}
	})}, err
}

func (s *storeService) Session(calls grpc.BidiStreamingServer[api.Call, api.Reply]) error {
	stream, call := streamOf(calls.Context()), &api.Call{}
	in := &protocol.WithBatch{Message: call, Path: protocol.InCall, Vet: protocol.VetSessionWrite}
	if s.member != nil {
		stream.hint = &cluster.Hint{Context: stream.ctx}
		stream.ctx = stream.hint
	}
	for {
		if err := stream.RecvMsg(in); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := stream.begin(); err != nil {
			return err
		}
		if err := s.answer(stream, call, in); err != nil {
			return err
		}
		// An idle session keeps little.
		if call.Reset(); in.Size > 4<<10 {
			in.Batch.Columns = nil
		}
		<-stream.busy
	}
}

// answer answers one call of a session. Its error ends the session.
func (s *storeService) answer(stream *stream, call *api.Call, in *protocol.WithBatch) error {
	start, reply := time.Now(), &api.Reply{Last: true}
	var err error
	switch request := call.Request.(type) {
	case *api.Call_Query:
		err = s.query(stream, request.Query, true)
		if s.metrics.query.since(start, &err); err == nil {
			return nil
		}
	case *api.Call_Count:
		reply.Count, err = s.count(stream.ctx, request.Count)
		s.metrics.count.since(start, &err)
	case *api.Call_Write:
		err = s.write(stream.ctx, request.Write, in)
		s.metrics.write.since(start, &err)
	default:
		err = cmp.Or(in.Refused, errUnknownCall)
	}
	if reply.BetterServer = s.betterServer(stream); err != nil {
		status := protocol.Status(err)
		reply.Error = &api.Error{Code: uint32(status.Code()), Message: status.Message()}
	}
	return stream.SendMsg(reply)
}

func (s *storeService) Delete(ctx context.Context, request *api.DeleteRequest) (*api.DeleteResponse, error) {
	if err := cmp.Or(clientOf(ctx).Check(access.Write, request.Table), protocol.RefuseUnknown(request)); err != nil {
		return nil, err
	}
	selection, err := protocol.ToSelection(request.Selection, &s.shapes)
	if err != nil {
		return nil, err
	}
	options := []query.WriteOption{protocol.ToKey(request.Key)}
	if request.Purge {
		options = append(options, query.Purge)
	}
	deleted, err := clientOf(ctx).store.Delete(ctx, request.Table, selection, options...)
	return &api.DeleteResponse{Deleted: deleted}, err
}

func (s *storeService) LastSeq(ctx context.Context, request *api.LastSeqRequest) (*api.LastSeqResponse, error) {
	seq, err := clientOf(ctx).store.LastSeq(ctx, request.Table, request.Writer)
	return &api.LastSeqResponse{Seq: seq}, err
}

func (s *storeService) UnfinishedSeq(ctx context.Context, request *api.LastSeqRequest) (*api.LastSeqResponse, error) {
	seq, err := clientOf(ctx).store.UnfinishedSeq(ctx, request.Table, request.Writer)
	return &api.LastSeqResponse{Seq: seq}, err
}

func (s *storeService) CreateTable(ctx context.Context, schema *api.Schema) (*api.Done, error) {
	return done(clientOf(ctx).store.CreateTable(ctx, protocol.ToSchema(schema)))
}

func (s *storeService) AlterTable(ctx context.Context, request *api.AlterTableRequest) (*api.Done, error) {
	return done(clientOf(ctx).store.AlterTable(ctx, request.Table, protocol.ToAlteration(request)))
}

func (s *storeService) DropTable(ctx context.Context, request *api.TableRequest) (*api.Done, error) {
	return done(clientOf(ctx).store.DropTable(ctx, request.Table))
}

func (s *storeService) GetTable(ctx context.Context, request *api.TableRequest) (*api.TableInfo, error) {
	info, err := clientOf(ctx).store.Table(ctx, request.Table)
	return protocol.FromInfo(info), err
}

func (s *storeService) ListTables(ctx context.Context, _ *api.ListTablesRequest) (*api.ListTablesResponse, error) {
	tables, err := clientOf(ctx).store.Tables(ctx)
	return &api.ListTablesResponse{Tables: protocol.Map(tables, protocol.FromInfo)}, err
}

func (s *storeService) Compact(ctx context.Context, request *api.TableRequest) (*api.Done, error) {
	return done(clientOf(ctx).store.Compact(ctx, request.Table))
}

func (s *storeService) Check(ctx context.Context, request *api.TableRequest) (*api.Done, error) {
	return done(clientOf(ctx).store.Check(ctx, request.Table))
}
