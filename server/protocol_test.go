package server

import (
	"errors"
	"io"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/api"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/table"
)

func parse[M any, P interface {
	*M
	proto.Message
}](t *testing.T, text string) P {
	message := P(new(M))
	Must(t, protojson.Unmarshal([]byte(text), message))
	return message
}

func TestAPlainClientWritesAndReadsRowsAndBatches(t *testing.T) {
	store, ctx := api.NewStoreClient(plain(t, start(t, Config{}))), t.Context()
	const row = `{"time": "2025-01-02T03:04:05.000006Z", "lon": 0, "lat": 2.5, "id": "v", "attrs": {"a": {"int": "9007199254740993"},
		"b": {"float": 0.5}, "c": {"text": ""}, "d": {"bool": false}, "e": {"timestamp": "1900-01-01T00:00:00Z"}, "f": {"json": "[1]"}}}`
	_, err := store.Write(ctx, parse[api.WriteRequest](t, `{"table": "t", "rows": [`+row+`]}`))
	Must(t, err)
	only := func(request string) *api.QueryResponse {
		stream, err := store.Query(ctx, parse[api.QueryRequest](t, request))
		Must(t, err)
		response, err := stream.Recv()
		if _, end := stream.Recv(); err != nil || !errors.Is(end, io.EOF) {
			t.Fatalf("a small result is not one message: %v, %v", err, end)
		}
		return response
	}
	_, err = store.Write(ctx, &api.WriteRequest{Table: "copy", Batch: only(`{"table": "t", "batches": true}`).Batch})
	Must(t, err)
	got := only(`{"table": "copy", "stats": true, "selection": {"polygon": "POLYGON((-1 0, 1 0, 0 9, -1 0))", "from": "2025-01-01T00:00:00Z"}}`)
	if len(got.Rows) != 1 || !proto.Equal(got.Rows[0], parse[api.Row](t, row)) || got.Stats.RowsReturned != 1 {
		t.Errorf("got %v", got)
	}
}

func TestBadMessagesAreRefusedByCause(t *testing.T) {
	store := api.NewStoreClient(plain(t, start(t, Config{})))
	const keys = `"time": "2025-01-01T00:00:00Z", "lon": 1, "lat": 1`
	for request, want := range map[string]string{
		`"rows": [{"time": "2025-01-01T00:00:00Z", "lat": 1}]`:                                               `InvalidArgument: row 0, column "lon"`,
		`"rows": [{` + keys + `, "attrs": {"j": {"json": "{"}}}]`:                                            "InvalidArgument: row 0",
		`"rows": [{` + keys + `}], "batch": {}`:                                                              "InvalidArgument: give rows or a batch",
		`"rows": [{` + keys + `}], "key": {"writer": "w"}`:                                                   "InvalidArgument: a retry key",
		`"rows": [{` + keys + `, "id": "` + strings.Repeat("x", 1025) + `"}]`:                                "ResourceExhausted: row 0",
		`"batch": {"rows": 4000000000, "columns": [{"name": "time", "type": "TYPE_INT", "values": "AAAA"}]}`: `InvalidArgument: the buffers of column "time"`,
		`"batch": {"columns": [{"name": "time", "type": 263}]}`:                                              "InvalidArgument: column",
		`"batch": {"columns": [` + strings.Repeat("{},", 2000) + `{}]}`:                                      "ResourceExhausted: the batch has 2001 columns",
	} {
		_, err := store.Write(t.Context(), parse[api.WriteRequest](t, `{"table": "t", `+request+`}`))
		if got := status.Code(err).String() + ": " + status.Convert(err).Message(); !strings.HasPrefix(got, want) {
			t.Errorf("%.80s gives %s, want %s", request, got, want)
		}
	}
	var ring strings.Builder
	for i := range 4_000_001 {
		ring.WriteString([]string{"0 0,", "1 0,", "1 1,"}[i%3])
	}
	_, err := store.Count(t.Context(), &api.QueryRequest{Table: "t", Selection: &api.Selection{Shape: &api.Selection_Polygon{Polygon: "POLYGON((" + ring.String() + "0 0))"}}})
	if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "vertices") {
		t.Errorf("too many vertices give %v", err)
	}
}

func TestMessagesStaySmallBothWays(t *testing.T) {
	s := start(t, Config{})
	store, ctx := api.NewStoreClient(plain(t, s)), t.Context()
	_, err := store.Write(ctx, &api.WriteRequest{Table: "t", Rows: make([]*api.Row, 100_001)})
	if status.Code(err) != codes.ResourceExhausted || !strings.Contains(err.Error(), "100,000 rows") {
		t.Errorf("too many rows give %v", err)
	}
	session, err := store.Session(ctx)
	Must(t, err)
	Must(t, session.Send(&api.Call{Request: &api.Call_Write{Write: &api.WriteRequest{Table: strings.Repeat("t", 2<<20)}}}))
	if reply, err := session.Recv(); err != nil || !strings.Contains(reply.GetError().GetMessage(), "1 MiB") {
		t.Errorf("a large write in a session gives %v, %v", reply, err)
	}

	// A few long texts among many short ones must not add up to more than a stock client takes.
	rows := make([]table.Row, 20_000)
	for i := range rows[:60] {
		rows[i].Attrs = map[string]any{"text": strings.Repeat("x", 100_000)}
	}
	Must(t, s.store.Append(ctx, "t", Batch(t, rows...)))
	stream, err := store.Query(ctx, &api.QueryRequest{Table: "t", Batches: true})
	Must(t, err)
	for seen := 0; seen < len(rows); {
		response, err := stream.Recv()
		Must(t, err)
		seen += int(response.Batch.Rows)
	}
}
