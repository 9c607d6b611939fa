package server

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/protocol"
)

// adminService answers api.Admin. The door has checked the caller's right.
type adminService struct {
	*Server
	api.UnimplementedAdminServer
}

func (s *adminService) CreateToken(ctx context.Context, token *api.Token) (*api.CreateTokenResponse, error) {
	secret, err := s.tokens.Create(ctx, token)
	if err == nil {
		s.config.Logger.Info("token created", "name", token.Name)
		s.abortUnauthorized()
	}
	return &api.CreateTokenResponse{Secret: secret}, err
}

func (s *adminService) ListTokens(context.Context, *api.ListTokensRequest) (*api.ListTokensResponse, error) {
	return &api.ListTokensResponse{Tokens: s.tokens.List()}, nil
}

func (s *adminService) RevokeToken(ctx context.Context, request *api.RevokeTokenRequest) (*api.Done, error) {
	err := s.tokens.Revoke(ctx, request.Name)
	if err == nil {
		s.config.Logger.Info("token revoked", "name", request.Name)
		s.abortUnauthorized()
	}
	return done(err)
}

func (s *Server) abortUnauthorized() {
	for _, r := range s.running.list() {
		if err := r.client.Check(access.Read, r.query.Table); err != nil {
			r.abort(err)
		}
	}
}

func (s *adminService) ListQueries(context.Context, *api.ListQueriesRequest) (*api.ListQueriesResponse, error) {
	return &api.ListQueriesResponse{Queries: protocol.Map(s.running.list(), func(r *running) *api.RunningQuery {
		return &api.RunningQuery{
			Id: r.id, Table: r.query.Table, What: r.what(), Caller: r.caller(),
			Started: timestamppb.New(r.started), State: r.state(), Rows: r.rows.Load(),
		}
	})}, nil
}

func (s *adminService) KillQuery(_ context.Context, request *api.KillQueryRequest) (*api.Done, error) {
	for _, r := range s.running.list() {
		if r.id == request.Id {
			r.abort(fault.Aborted.Errorf("the query was killed by an administrator"))
			s.config.Logger.Info("query killed", "query", r.id, "table", r.query.Table, "caller", r.caller())
			return done(nil)
		}
	}
	return nil, fault.NotFound.Errorf("no query %d is running", request.Id)
}
