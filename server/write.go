package server

import (
	"context"
	"strconv"
	"time"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
)

// admitWrite handles api.Store.Write. It makes room for the request before reading it.
func (s *Server) admitWrite(_ any, ctx context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC's order
	const unannounced, slowestSender = 1 << 20, 256 << 10 // bytes, and bytes a second
	size, err := strconv.ParseInt(header(ctx, protocol.SizeHeader), 10, 64)
	patience := 10*time.Second + time.Duration(min(size, protocol.MaxMessageBytes)/slowestSender)*time.Second
	if err != nil || size < 0 {
		size, patience = unannounced, time.Minute
	}
	release, err := s.limits.roomForWrite(ctx, size)
	if err != nil {
		return nil, err
	}
	defer func() { release() }()

	request := &api.WriteRequest{}
	in, received := &protocol.WithBatch{Message: request, Path: protocol.InWrite}, make(chan error, 1)
	go func() { received <- receive(in) }()
	select {
	case err = <-received:
	case <-time.After(min(patience, s.config.Stall)):
		err = fault.Aborted.Errorf("the rows arrived too slowly, and other writes need the room")
	}
	if err == nil && int64(in.Size) > 2*size {
		release()
		release, err = s.limits.roomForWrite(ctx, int64(in.Size))
	}
	if err != nil {
		return nil, err
	}
	return &api.WriteResponse{}, s.write(ctx, request, in)
}

func (s *Server) write(ctx context.Context, request *api.WriteRequest, in *protocol.WithBatch) error {
	batch, err := &in.Batch, in.Err
	if !in.Found {
		batch, err = protocol.BatchOfRows(request.GetRows())
	} else if len(request.GetRows()) > 0 {
		err = fault.Invalid.Errorf("give rows or a batch, not both")
	}
	if err != nil {
		return err
	}
	store := clientOf(ctx).store
	write := store.Append
	if request.GetReplace() {
		write = store.Put
	}
	if in.Size <= protocol.SmallWriteBytes {
		s.limits.noteSmall(time.Now())
	}
	if err = write(ctx, request.GetTable(), batch, protocol.ToKey(request.GetKey())); err == nil {
		s.metrics.rowsWritten.Add(float64(batch.Len()))
	}
	return err
}
