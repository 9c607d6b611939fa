package server

import (
	"context"
	"errors"
	"time"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/cluster"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/region"
)

// ClusterOptions says how a server founds or joins a cluster; docs/cluster.md explains each.
// A directory that is a member's returns to its cluster without any.
type ClusterOptions = cluster.Options

func (s *Server) openMember(ctx context.Context, node *region.Node) error {
	config := cluster.Config{
		Options: s.config.Cluster, Dir: s.config.Dir, Listen: s.config.Listen, Logger: s.config.Logger, ScrubEvery: s.config.ScrubEvery,
		// All servers issue their certificates from the first one's authority, so clients need one CA file.
		Shared: []string{caKeyFile, caFile},
		Paced: func(ctx context.Context) context.Context {
			return exec.WithPacer(ctx, &pacer{limits: s.limits, ctx: ctx, started: time.Now()})
		},
		SetTokens: func(tokens []byte) error {
			defer s.abortUnauthorized()
			return s.tokens.Use(tokens)
		},
	}
	var err error
	if config.Init && !node.Has(coord.MemberFile) {
		// Once the directory is a member's, a token can no longer be made without its server.
		if _, _, _, _, err = s.addresses(); err == nil {
			_, err = loadCA(config.Dir)
		}
	}
	if err == nil {
		config.Tokens, err = s.tokens.Encode()
	}
	if err != nil {
		return errors.Join(err, node.Close())
	}
	if s.member, err = cluster.Start(ctx, node, config); err != nil {
		return err
	}
	s.metrics.addCluster(s.member)
	s.store, s.tokens.Change = s.member.Store, s.member.ChangeTokens
	s.background.Go(func() {
		select {
		case err := <-s.member.Failed():
			s.fail(err)
		case <-s.stopped:
		}
	})
	return nil
}

// betterServer returns the address of the one other server that did the work of a session's last call, if there is one.
func (s *Server) betterServer(stream *stream) string {
	if stream.hint == nil {
		return ""
	}
	return s.member.TakeHint(stream.hint)
}

var errAlone = fault.Invalid.Errorf("this server is in no cluster; to begin one, start it with --init")

func (s *adminService) ClusterStatus(ctx context.Context, _ *api.ClusterStatusRequest) (*api.ClusterStatusResponse, error) {
	if s.member == nil {
		return nil, errAlone
	}
	return s.member.Status(ctx), nil
}

func (s *adminService) DrainServer(ctx context.Context, request *api.DrainServerRequest) (*api.Done, error) {
	if s.member == nil {
		return nil, errAlone
	}
	return done(s.member.Drain(ctx, request.Server, !request.Undo))
}

func (s *adminService) RemoveServer(ctx context.Context, request *api.RemoveServerRequest) (*api.Done, error) {
	if s.member == nil {
		return nil, errAlone
	}
	return done(s.member.Remove(ctx, request.Server))
}

func (s *adminService) SplitShards(ctx context.Context, request *api.SplitShardsRequest) (*api.Done, error) {
	if s.member == nil {
		return nil, errAlone
	}
	return done(s.member.Split(ctx, request.Table, request.Keys))
}

func (s *adminService) MoveShard(ctx context.Context, request *api.MoveShardRequest) (*api.Done, error) {
	if s.member == nil {
		return nil, errAlone
	}
	return done(s.member.Move(ctx, request.Table, request.From, request.Server))
}

func (s *adminService) JoinSecret(context.Context, *api.JoinSecretRequest) (*api.JoinSecretResponse, error) {
	if s.member == nil {
		return nil, errAlone
	}
	return &api.JoinSecretResponse{Secret: s.member.Secret()}, nil
}
