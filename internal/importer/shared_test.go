package importer

import (
	"encoding/json/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Real files belong to their publishers, so they lie beside the checkout, if anywhere.
const sharedDir = "../../../shared/"

func TestRealFiles(t *testing.T) {
	listing, err := os.ReadFile(sharedDir + "cases/files.json")
	if err != nil {
		t.Skip("the real files are not beside the checkout")
	}
	var cases []struct {
		File, Earliest string
		Rows           int
		Flags          []string
		West           float64
	}
	must(0, json.Unmarshal(listing, &cases, json.MatchCaseInsensitiveNames(true)))
	for _, c := range cases {
		f, job := newFixture(t), Job{}
		if slices.Contains(c.Flags, "--day-first") {
			job.DayOrder = formats.DayFirst
		}
		f.load(job, Input{Name: sharedDir + "data/" + c.File})
		rows := must(table.Collect(f.store.Query(t.Context(), query.Query{Table: "t"})))
		earliest := time.UnixMicro(slices.Min(rows.Column(table.Time).Ints)).UTC().Format("2006-01-02T15:04:05")
		if west := slices.Min(rows.Column(table.Lon).Floats); rows.Len() != c.Rows || earliest != c.Earliest || west != c.West {
			t.Errorf("got %d rows from %s, west to %v; want %+v", rows.Len(), earliest, west, c)
		}
	}
	newFixture(t).refuse(Job{}, Input{Name: sharedDir + "data/taxi/nocoords_yellow_tripdata_2017-01.csv"}, "has no coordinates")
}
