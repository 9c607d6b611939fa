package importer

import (
	"encoding/json/jsontext"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/formats/columnar"
	"github.com/pyro/pyro/internal/formats/gpx"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func awkwardRows(r *rand.Rand, n int) *table.Batch {
	pick := func(values ...any) any { return values[r.IntN(len(values))] }
	rows := make([]table.Row, n)
	for i := range rows {
		at := time.UnixMicro(table.MinTime + r.Int64N(table.MaxTime-table.MinTime))
		rows[i] = table.Row{
			Time: at, Lon: pick(r.Float64()*360-180, 180.0, -180.0, 1e-9).(float64), Lat: pick(r.Float64()*180-90, 90.0).(float64),
			ID: pick("", "007", "7", "NULL", "-a&b", fmt.Sprint("é", r.IntN(50))).(string),
			Attrs: map[string]any{
				"mmsi": pick(nil, r.Int64(), math.MinInt64, 0), "=a b": pick(nil, r.NormFloat64(), 1e300, 3.0, math.Inf(-1)),
				"end_lon": 1.5, "end_lat": 2.5, "z": pick(nil, true, false), "end_time": pick(nil, at), "nothing": nil,
				"geometry": pick(nil, "", " x ", "null", "12", "=1+1", "a\r\n\"b\",\t<c>", "🚕"),
				"nested":   pick(nil, jsontext.Value(`{"a":[1,{"b":"\""}]}`), jsontext.Value(`[]`), jsontext.Value(`"12"`), jsontext.Value(`7`)),
			},
		}
	}
	return must(table.NewBatch(rows...))
}

func TestEveryExportReadsBack(t *testing.T) {
	type batches = iter.Seq2[*table.Batch, error]
	writers := map[string]func(io.Writer, *time.Location, batches) (int64, error){
		"gpx": gpx.Write, "parquet": columnar.WriteParquet, "arrow": columnar.WriteArrow, "arrows": columnar.WriteArrowStream,
	}
	for _, format := range []formats.Format{formats.CSV, formats.NDJSON, formats.JSON, formats.GeoJSON} {
		writers[string(format)] = func(w io.Writer, zone *time.Location, rows batches) (int64, error) {
			return formats.Write(w, format, zone, rows)
		}
	}
	f := newFixture(t)
	must(0, f.store.Append(t.Context(), "t", awkwardRows(rand.New(rand.NewPCG(1, 2)), 3000)))
	for name, write := range writers {
		t.Run(name, func(t *testing.T) {
			var export strings.Builder
			must(write(&export, must(time.LoadLocation("Asia/Kathmandu")), f.store.Query(t.Context(), query.Query{Table: "t", OrderBy: []string{"id", "time"}})))
			want := slices.Clone(must(f.store.Table(t.Context(), "t")).Attrs)
			if name == "csv" { // which has no way to mark JSON
				want[slices.IndexFunc(want, func(f table.Field) bool { return f.Type == table.JSON })].Type = table.Text
			}
			for _, input := range []Input{f.file(export.String()), stream(zstded(export.String()))} {
				other := newFixture(t)
				other.load(Job{}, input)
				if got := must(other.store.Table(t.Context(), "t")).Attrs; !slices.Equal(got, want) {
					t.Fatalf("columns %v came back as %v", want, got)
				}
				got, want := other.rows(), f.rows()
				for i := range want {
					if len(got) != len(want) || got[i] != want[i] {
						t.Fatalf("%d lines came back as %d, and %q as %q", len(want), len(got), want[i], got[min(i, len(got)-1)])
					}
				}
			}
		})
	}
}
