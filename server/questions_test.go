package server

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/api"
	sdk "github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// withVans starts a server where van a drives east along the equator, a degree an hour, and b stands still.
func withVans(t *testing.T) *Server {
	s, rows := start(t, Config{}), []table.Row{{ID: "b", Time: time.Unix(0, 0), Lon: 1, Lat: 1}}
	for n := range 4 {
		rows = append(rows, table.Row{ID: "a", Time: time.Unix(int64(n)*3600, 0), Lon: float64(n), Attrs: map[string]any{"n": n}})
	}
	Must(t, s.store.Append(t.Context(), "t", Batch(t, rows...)))
	return s
}

func TestAPlainClientAsksEveryQuestionLegibly(t *testing.T) {
	store, ctx := api.NewStoreClient(plain(t, withVans(t))), t.Context()
	zones := fmt.Sprintf(`"zones": {"name_property": "site", "geojson": %q}`,
		`{"type": "Feature", "properties": {"site": "yard"}, "geometry": {"type": "Polygon", "coordinates": [[[1,-1],[2,-1],[2,0],[1,0],[1,-1]]]}}`)
	const counted, once, twice = `, "aggregates": ["count"]`, `{"attrs": {"count": {"int": 1}}}`, `{"attrs": {"count": {"int": 2}}}`
	within := func(shape string) string {
		return `"selection": {"where": "within(lon, lat, $1)", "params": [{` + shape + `}]}` + counted
	}
	for _, c := range [][2]string{
		{`"selection": {"where": "n > $1 and id = $2 and $3 and time < $4 and $5 is null and lon < $6", "params": [{"int": 0}, {"text": "a"},
			{"bool": true}, {"timestamp": "1970-01-01T03:00:00Z"}, {}, {"float": 2.5}]}` + counted, twice},
		{`"selection": {"where": "n in $1", "params": [{"list": {"values": [{"int": 1}, {"float": 3}, {}]}}]}` + counted, twice},
		{`"selection": {"corridor": {"line": "LINESTRING(1 -5, 1 5)", "meters": 50}}` + counted, twice},
		{within(`"corridor": {"line": "LINESTRING(1 -5, 1 5)", "meters": 50}`), twice},
		{within(`"box": {"east": 1}`), twice},
		{within(`"circle": {"lon": 3, "meters": 1}`), once},
		{within(`"polygon": "POLYGON((1 1, 2 1, 2 2, 1 1))"`), once},
		{`"latest": true, "max_age": "5400s", "selection": {"to": "1970-01-01T02:00:00Z"}, "columns": ["id", "lon"]`, `{"id": "a", "lon": 1}`},
		{`"nearest": {"lon": 1, "lat": 1, "k": 1}, "columns": ["id", "n", "distance_m"]`, `{"id": "b", "attrs": {"distance_m": {"float": 0}}}`},
		{zones + `, "visits": {"min_stay": "60s"}, "columns": ["id", "zone", "duration"]`, `{"id": "a", "attrs": {"zone": {"text": "yard"}, "duration": {"float": 7200}}}`},
		{zones + `, "visits": {"gap": "60s"}` + counted, twice},
		{zones + `, "by": ["zone", "time:1d"], "time_zone": "Asia/Tokyo"`, `{"time": "1969-12-31T15:00:00Z", "attrs": {"zone": {"text": "yard"}, "count": {"int": 2}}}`},
		{`"order_by": ["n desc"], "offset": 1, "limit": 1, "columns": ["n as time", "'x' as lon", "null as lat", "n as id"]`,
			`{"attrs": {"time": {"int": 2}, "lon": {"text": "x"}, "id": {"int": 2}}}`},
	} {
		stream, err := store.Query(ctx, parse[api.QueryRequest](t, `{"table": "t", `+c[0]+`}`))
		Must(t, err)
		if got, err := stream.Recv(); !proto.Equal(got, parse[api.QueryResponse](t, `{"rows": [`+c[1]+`]}`)) {
			t.Errorf("%s gives %v (%v), want %s", c[0], got, err, c[1])
		}
	}

	got, err := store.Slices(ctx, parse[api.SlicesRequest](t, `{"query": {"table": "t", "selection": {"id": "a", "from": "1970-01-01T00:00:00Z"}}, "count": 2}`))
	if err != nil || len(got.Slices) != 2 || got.Slices[0].From == nil || got.Slices[1].To != nil || !proto.Equal(got.Slices[0].To, got.Slices[1].From) {
		t.Errorf("the slices are %v (%v)", got, err)
	}
	deleted, err := store.Delete(ctx, parse[api.DeleteRequest](t, `{"table": "t", "selection": {"where": "n >= $1", "params": [{"int": 2}]}}`))
	if deleted.GetDeleted() != 2 {
		t.Errorf("deleted %v (%v)", deleted, err)
	}
}

func TestBadQuestionsAreRefusedByCause(t *testing.T) {
	store, ctx := api.NewStoreClient(plain(t, withVans(t))), t.Context()
	param := func(text string) string { return `"selection": {"where": "n in $1", "params": [{` + text + `}]}` }
	for request, want := range map[string]string{
		param(`"list": {"values": [{"int": 1}, {"text": "a"}]}`):      "InvalidArgument: parameter $1: a text value",
		param(`"packed_list": {}`):                                    "InvalidArgument: parameter $1: a packed list has one column",
		param(`"packed_list": {"rows": 2, "columns": [{"type": 1}]}`): "InvalidArgument: parameter $1: the buffers",
		param(`"packed_list": {"rows": 1000001}`):                     "ResourceExhausted: parameter $1",
		param(`"polygon": ""`):                                        "InvalidArgument: parameter $1",
		`"selection": {"corridor": {}}`:                               "InvalidArgument",
		`"zones": {}, "by": ["zone"]`:                                 "InvalidArgument",
		`"zones": {"encoded": "AAAA"}, "by": ["zone"]`:                "InvalidArgument",
		`"nearest": {}`:                                               "InvalidArgument",
		`"latest": true, "max_age": "-1s"`:                            "InvalidArgument",
	} {
		_, err := store.Count(ctx, parse[api.QueryRequest](t, `{"table": "t", `+request+`}`))
		if got := status.Code(err).String() + ": " + status.Convert(err).Message(); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s, want %s", request, got, want)
		}
	}
	if _, err := store.Slices(ctx, &api.SlicesRequest{Count: 2}); err == nil {
		t.Error("slices of no query are made")
	}

	newer := &api.Selection{Id: "a"}
	newer.ProtoReflect().SetUnknown(protowire.AppendVarint(protowire.AppendTag(nil, 99, protowire.VarintType), 1))
	if _, err := store.Delete(ctx, &api.DeleteRequest{Table: "t", Selection: newer}); !strings.Contains(fmt.Sprint(err), "upgrade the server") {
		t.Errorf("a delete with an unknown condition gives %v", err)
	}
}

func TestLargeParamsAndZonesTravelInASession(t *testing.T) {
	store, ctx := dial(t, withVans(t), sdk.Config{}), t.Context()
	odd, ring := make([]int, query.MaxListValues), make([]geom.Point, 400_000)
	for i := range odd {
		odd[i] = 2*i + 1
	}
	for i := range ring {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(ring)))
		ring[i] = geom.Point{Lon: 2.5 + cos, Lat: sin}
	}
	round, err := geom.NewPolygon(ring)
	Must(t, err)
	zones, err := geom.NewZones([]geom.Zone{{Name: "round", Shape: round}})
	Must(t, err)
	q := query.Query{Table: "t", Where: "n in $1", Params: []any{odd}, Zones: zones, By: []string{"zone", "n"}}
	got, err := table.Collect(store.Query(ctx, q))
	if err != nil || got.Len() != 1 || got.Column("n").Ints[0] != 3 {
		t.Errorf("got %v (%v)", got, err)
	}
	if count, err := store.Count(ctx, q); count != 1 {
		t.Errorf("counted %d (%v)", count, err)
	}
	if deleted, err := store.Delete(ctx, "t", q.Selection); deleted != 2 {
		t.Errorf("deleted %d (%v)", deleted, err)
	}
	q.Params = []any{append(odd, 0)}
	_, err = store.Count(ctx, q)
	Refused(t, err, fault.Limit, "$1")
}
