package server

import (
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

func TestDescriptionsLeaveValuesOut(t *testing.T) {
	route, err := geom.NewCorridor([]geom.Point{{}, {Lon: 1}}, 50)
	Must(t, err)
	zones, err := geom.NewZones([]geom.Zone{{Name: "home", Shape: route}, {Name: "work", Shape: route}})
	Must(t, err)
	for want, q := range map[string]query.Query{
		"rows in box 0,0,1,2 to 1970-01-01T00:00:00Z of one id": {Shape: geom.Box{East: 1, North: 2}, During: query.Before(time.Unix(0, 0)), ID: "ann"},
		"rows latest max age 1m0s nearest 5":                    {Latest: true, MaxAge: time.Minute, Nearest: &query.Nearest{K: 5}},
		"rows of visits in a corridor with 2 zones":             {Visits: &query.Visits{}, Shape: route, Zones: zones},
		`rows where name in (?, $1) ? and "it's" > -? or x2 = ?`: {
			Where: "name in ('O''Neil', $1) -- Ann's\n and \"it's\" > -1.5e3 or x2 = 'open", Params: []any{"ann"},
		},
		"rows by grid:0.002, time:15m, id = ? computing p95(fare) order by count desc offset 2 limit 3": {
			By: []string{"grid:0.002", "time:15m", "id = 'ann'"}, Aggregates: []string{"p95(fare)"}, OrderBy: []string{"count desc"}, Offset: 2, Limit: 3,
		},
		"rows where " + strings.Repeat("é", 300) + "…": {Where: strings.Repeat("é", 1<<20)},
	} {
		if got := describe("rows", &q); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
