package protocol

import (
	"encoding/json/jsontext"
	"math"
	"reflect"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

func overTheWire(t *testing.T, q query.Query, shapes *ShapeCache) query.Query {
	request, err := FromQuery(&q)
	Must(t, err)
	data, err := proto.Marshal(request)
	Must(t, err)
	Must(t, proto.Unmarshal(data, request))
	got, err := ToQuery(request, shapes)
	Must(t, err)
	return got
}

func TestEveryFieldOfAQueryTravels(t *testing.T) {
	zones, err := geom.NewZones([]geom.Zone{{Name: "all", Shape: geom.World}})
	Must(t, err)
	want := query.Query{
		Table: "t", Shape: geom.World, During: query.Before(time.Unix(0, 0)), ID: "v", Where: "a > $1", Params: []any{int64(1)},
		Latest: true, MaxAge: math.MaxInt64, Nearest: &query.Nearest{Lon: 1, Lat: 2, K: 3, Planar: true}, Visits: &query.Visits{MinStay: 4, Gap: -5}, Zones: zones,
		By: []string{"b"}, Aggregates: []string{"c"}, Outlines: true, Columns: []string{"d"}, OrderBy: []string{"e"}, Offset: 6, Limit: 7, TimeZone: "UTC", AnyReplica: true,
	}
	for _, value := range []reflect.Value{reflect.ValueOf(want), reflect.ValueOf(want.Selection)} {
		for field, value := range value.Fields() {
			if value.IsZero() && field.Name != "Stats" {
				t.Errorf("the test leaves out %s", field.Name)
			}
		}
	}
	shapes := &ShapeCache{Budget: 1 << 30}
	got := overTheWire(t, want, shapes)
	if got.Zones.Name(0) != "all" || overTheWire(t, want, shapes).Zones != got.Zones {
		t.Error("the zones are changed, or not kept for the next query")
	}
	if got.Zones = zones; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestParamsKeepTheirTypes(t *testing.T) {
	noon := time.Date(1900, 1, 1, 12, 0, 0, 1000, time.UTC)
	params := []any{
		nil, 0, uint8(7), math.MinInt64, 0.0, math.Inf(1), "", "é", false, noon, jsontext.Value(`{"a":1}`),
		[]int{}, []any{nil}, []any{1, nil, 2.5}, []string{"a", "", "bc"}, []bool{true}, []time.Time{noon}, geom.Box{West: 170, East: -170},
	}
	for i, param := range overTheWire(t, query.Query{Params: params}, &ShapeCache{}).Params {
		got, err := query.NewParam(param)
		Must(t, err)
		want, err := query.NewParam(params[i])
		Must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%#v arrives as %+v, want %+v", params[i], got, want)
		}
	}
}

func TestTheCacheKeepsReadingsOfOneTextApart(t *testing.T) {
	shapes := &ShapeCache{Budget: 1 << 30}
	for meters, want := range map[float64]bool{10: false, 200: true} {
		corridor, err := shapes.corridor(&api.Corridor{Line: "LINESTRING(0 0, 1 0)", Meters: meters})
		if err != nil || corridor.Contains(geom.Point{Lat: 0.001}) != want {
			t.Errorf("the corridor of %v m is wrong (%v)", meters, err)
		}
	}
	text := &api.Zones_Geojson{Geojson: `{"type": "Feature", "properties": {"a": "a", "b": "b"},
		"geometry": {"type": "Polygon", "coordinates": [[[0,0],[1,0],[1,1],[0,0]]]}}`}
	for _, property := range []string{"a", "b"} {
		if zones, err := shapes.zones(&api.Zones{Form: text, NameProperty: property}); err != nil || zones.Name(0) != property {
			t.Errorf("the zone is not named by %s (%v)", property, err)
		}
	}
}
