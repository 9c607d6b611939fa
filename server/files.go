package server

import (
	"bytes"
	"context"
	"io"

	"google.golang.org/grpc"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
)

const askedDump = "backup"

// Dump runs as a query, so that one which stalls lets go of its files.
func (s *storeService) Dump(request *api.DumpRequest, out grpc.ServerStreamingServer[api.Chunk]) (err error) {
	stream := streamOf(out.Context())
	r := s.begin(stream.ctx, askedDump, query.Query{Table: request.Table}, stream.end)
	defer r.finish(&err)
	return r.client.store.Dump(r.ctx, request.Table, request.Known, protocol.ChunkWriter(func(data []byte) error {
		return r.whileSending(func() error { return out.Send(&api.Chunk{Data: data}) })
	}))
}

func receiveUpload(in grpc.ClientStreamingServer[api.Upload, api.Done], use func(query.Store, *api.Upload, io.Reader) error) error {
	c := clientOf(in.Context())
	if err := c.CheckAny(access.Admin); err != nil {
		return err
	}
	head, err := in.Recv()
	if err == nil {
		err = use(c.store, head, io.MultiReader(bytes.NewReader(head.Data), protocol.ReadChunks(func() ([]byte, error) {
			next, err := in.Recv()
			return next.GetData(), err
		})))
	}
	if err != nil {
		return err
	}
	return in.SendAndClose(&api.Done{})
}

func (s *storeService) Load(in grpc.ClientStreamingServer[api.Upload, api.Done]) error {
	return receiveUpload(in, func(store query.Store, head *api.Upload, from io.Reader) error {
		return store.Load(in.Context(), head.Table, query.LoadOptions{Replace: head.Replace, Forever: head.Forever}, from)
	})
}

func (s *storeService) Mend(in grpc.ClientStreamingServer[api.Upload, api.Done]) error {
	return receiveUpload(in, func(store query.Store, head *api.Upload, from io.Reader) error {
		return store.Mend(in.Context(), head.Table, head.File, from)
	})
}

func (s *storeService) Damage(ctx context.Context, request *api.TableRequest) (*api.DamageResponse, error) {
	files, err := clientOf(ctx).store.Damage(ctx, request.Table)
	return &api.DamageResponse{Files: protocol.Map(files, protocol.FromDamage)}, err
}

func (s *storeService) SetAside(ctx context.Context, request *api.SetAsideRequest) (*api.DamagedRows, error) {
	lost, err := clientOf(ctx).store.SetAside(ctx, request.Table, request.File)
	if err == nil {
		s.config.Logger.Warn("a damaged file was set aside", "table", request.Table, "file", lost.File, "rows_lost", lost.Rows)
	}
	return protocol.FromDamage(lost), err
}

// scrub checks the files until the server shuts down.
func (s *Server) scrub(node *region.Node) {
	ctx, cancel := context.WithCancel(context.Background())
	s.background.Go(func() {
		<-s.draining
		cancel()
	})
	node.Scrub(ctx, region.Scrubbing{Rate: s.config.ScrubRate, Every: s.config.ScrubEvery, Found: func(shard *region.Shard, err error) {
		if s.config.Logger.Error("a file is damaged", "error", err); s.member != nil {
			s.member.Damaged(shard, err)
		}
	}})
}
