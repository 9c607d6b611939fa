package server

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/pyro/pyro/api"
	sdk "github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// plain connects as a program in another language would: with only the generated code.
func plain(t *testing.T, s *Server) *grpc.ClientConn {
	conn, err := grpc.NewClient(s.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	Must(t, err)
	t.Cleanup(func() { Must(t, conn.Close()) })
	return conn
}

func codeOf(t *testing.T, conn *grpc.ClientConn, method, token string, request proto.Message) codes.Code {
	ctx, cancel := context.WithCancel(metadata.AppendToOutgoingContext(t.Context(), "authorization", "Bearer "+token))
	defer cancel()
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, method)
	Must(t, err)
	_, _ = stream.SendMsg(request), stream.CloseSend() // a refusal shows in the reply
	if reply := new(api.Reply); strings.HasSuffix(method, "Session") {
		return max(status.Code(stream.RecvMsg(reply)), codes.Code(reply.GetError().GetCode()))
	}
	return status.Code(stream.RecvMsg(&emptypb.Empty{}))
}

func TestEveryCallRefusesAMissingRevokedOrWeakToken(t *testing.T) {
	s := start(t, Config{})
	create := func(token *api.Token) string {
		secret, err := s.tokens.Create(t.Context(), token)
		Must(t, err)
		return secret
	}
	// Each token is stronger than the one before.
	const other, read, write, admin, root = 0, 1, 2, 3, 4
	tokens := []string{
		create(&api.Token{Name: "other", Admin: []string{"other"}}), create(&api.Token{Name: "read", Read: []string{"*"}}),
		create(&api.Token{Name: "write", Write: []string{"T"}}), create(&api.Token{Name: "admin", Admin: []string{"t"}}),
		create(&api.Token{Name: "root", Admin: []string{"*"}}),
	}
	revoked := create(&api.Token{Name: "revoked", Admin: []string{"*"}})
	Must(t, s.tokens.Revoke(t.Context(), "revoked"))

	named, asking := &api.TableRequest{Table: "t"}, &api.QueryRequest{Table: "t"} // a table is field 1 of each request
	type call struct {
		request proto.Message
		least   int
	}
	calls := map[string][]call{
		"Write": {{named, write}, {&api.WriteRequest{Table: "t", Replace: true}, write}}, "Delete": {{named, write}}, "LastSeq": {{named, read}},
		"Query": {{named, read}}, "Count": {{named, read}}, "Slices": {{&api.SlicesRequest{Query: asking, Count: 2}, read}},
		"Session": {
			{&api.Call{Request: &api.Call_Query{Query: asking}}, read}, {&api.Call{Request: &api.Call_Count{Count: asking}}, read},
			{&api.Call{Request: &api.Call_Write{Write: &api.WriteRequest{Table: "t"}}}, write},
		},
		"CreateTable": {{named, write}}, "AlterTable": {{named, admin}}, "DropTable": {{named, admin}}, "GetTable": {{named, read}},
		"ListTables": {{named, other}}, "Compact": {{named, write}}, "Check": {{named, admin}},
		"Dump": {{named, admin}}, "Load": {{named, admin}}, "Damage": {{named, admin}}, "Mend": {{named, admin}}, "SetAside": {{named, admin}},
		"CreateToken": {{named, root}}, "ListTokens": {{named, root}}, "RevokeToken": {{named, root}},
		"UnfinishedSeq": {{named, read}}, "ClusterStatus": {{named, root}}, "DrainServer": {{named, root}}, "RemoveServer": {{named, root}},
		"SplitShards": {{named, root}}, "MoveShard": {{named, root}}, "JoinSecret": {{named, root}},
		"ListQueries": {{named, root}}, "KillQuery": {{named, root}}, "Watch": {{named, read}}, "/grpc.health.v1.Health/Watch": {{named, other}}, "ServerReflectionInfo": {{named, other}},
	}
	conn := plain(t, s)
	for service, info := range s.grpcServers[0].GetServiceInfo() {
		for _, method := range info.Methods {
			path := "/" + service + "/" + method.Name
			if calls[path] != nil {
				method.Name = path
			}
			if path == "/grpc.health.v1.Health/Check" {
				continue
			} else if calls[method.Name] == nil {
				t.Errorf("%s has no case", path)
			}
			for _, c := range calls[method.Name] {
				for _, token := range []string{"", "pyro_UNKNOWN", revoked} {
					if code := codeOf(t, conn, path, token, c.request); code != codes.Unauthenticated {
						t.Errorf("%s with the token %q gives %v", path, token, code)
					}
				}
				for strength, token := range tokens {
					if code := codeOf(t, conn, path, token, c.request); (code == codes.PermissionDenied) != (strength < c.least) || code == codes.Unauthenticated {
						t.Errorf("%s with a token of strength %d gives %v", path, strength, code)
					}
				}
			}
		}
	}
	for token, want := range map[string]int{"": http.StatusUnauthorized, revoked: http.StatusUnauthorized, tokens[read]: http.StatusOK} {
		if got, _ := scrape(t, s, token); got != want {
			t.Errorf("the metrics answer %d, want %d", got, want)
		}
	}
}

func TestRightsEndAtOnceAndHideOtherTables(t *testing.T) {
	s, anyone := withTrips(t, Config{})
	ctx := t.Context()
	Must(t, anyone.CreateTable(ctx, table.Schema{Name: "secret"}))
	finish := stall(t, ctx, anyone)
	secret, err := anyone.CreateToken(ctx, &api.Token{Name: "only", Read: []string{"trips", "absent"}})
	Must(t, err)
	_, err = finish()
	Refused(t, err, fault.Unauthenticated)

	c := dial(t, s, sdk.Config{Token: secret})
	tables, err := c.Tables(ctx)
	if _, unknown := c.Count(ctx, query.Query{Table: "absent"}); err != nil || len(tables) != 1 || !strings.HasSuffix(unknown.Error(), "are trips") {
		t.Errorf("the token sees %v (%v), and is told: %v", tables, err, unknown)
	}
	finish = stall(t, ctx, c)
	_, err = c.Count(ctx, everything) // leaves a session open
	Must(t, err)
	address, err := LocalAddress(s.config.Dir)
	Must(t, err)
	owner, err := sdk.Config{}.Dial(address)
	Must(t, err)
	Must(t, owner.RevokeToken(ctx, "only"))
	Must(t, owner.Close())
	_, err = finish()
	Refused(t, err, fault.Unauthenticated, "revoked")
	for _, c := range []*sdk.Client{c, anyone} {
		_, err = c.Count(ctx, everything)
		Refused(t, err, fault.Unauthenticated)
	}
}
