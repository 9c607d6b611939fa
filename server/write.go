package server

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const slowestSender = 1 << 20 // bytes a second

// admitWrite handles api.Store.Write. It makes room for the request before reading it.
func (s *Server) admitWrite(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's order
	if err := clientOf(ctx).CheckAny(access.Write); err != nil {
		return nil, err
	}
	announced, _ := strconv.ParseInt(header(ctx, protocol.SizeHeader), 10, 64)
	release, err := s.limits.roomForWrite(ctx, announced)
	if err != nil {
		return nil, err
	}
	defer func() { release() }()
	patience := s.config.Stall
	if announced > protocol.SmallWriteBytes {
		patience = min(patience, 10*time.Second+time.Duration(min(announced, protocol.MaxMessageBytes)/slowestSender)*time.Second)
	}

	request := &api.WriteRequest{}
	in, received := &protocol.WithBatch{Message: request, Path: protocol.InWrite, Vet: protocol.VetWrite}, make(chan error, 1)
	go func() {
		var err error
		defer func() { received <- err }()
		defer s.settle(&err)
		if err = receive(in); err == nil {
			err = in.Refused
		}
	}()
	select {
	case err = <-received:
	case <-time.After(patience):
		err = fault.Aborted.Errorf("the rows did not arrive within %v", patience)
	}
	if err == nil && int64(in.Size) > 2*announced {
		release()
		release, err = s.limits.roomForWrite(ctx, int64(in.Size))
	}
	if err != nil {
		return nil, err
	}
	return &api.WriteResponse{}, s.write(ctx, request, in)
}

func (s *Server) write(ctx context.Context, request *api.WriteRequest, in *protocol.WithBatch) error {
	if err := clientOf(ctx).Check(access.Write, request.GetTable()); err != nil {
		return err
	}
	batch, err := &in.Batch, in.Err
	if !in.Found {
		batch, err = protocol.BatchOfRows(request.GetRows())
	} else if len(request.GetRows()) > 0 {
		err = fault.Invalid.Errorf("give rows or a batch, not both")
	}
	if err != nil {
		return err
	}
	return s.storeRows(ctx, request.GetTable(), batch, request.GetReplace(), protocol.ToKey(request.GetKey()), in.Size)
}

// storeRows stores a batch that came in a request of some size.
func (s *Server) storeRows(ctx context.Context, name string, batch *table.Batch, replace bool, key query.RetryKey, size int) (err error) {
	store := clientOf(ctx).store
	write := store.Append
	if replace {
		write = store.Put
	}
	if size <= protocol.SmallWriteBytes {
		s.limits.noteSmall(time.Now())
	}
	if err = write(ctx, name, batch, key); err == nil {
		s.metrics.rowsWritten.Add(float64(batch.Len()))
	}
	return err
}
