package columnar

import (
	"bytes"
	"encoding/csv"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
)

// Real files belong to their publishers, so they lie beside the checkout, if anywhere.
const sharedDir = "../../../../shared/data/"

func shared(t *testing.T, name string) []byte {
	data, err := os.ReadFile(sharedDir + name)
	if err != nil {
		t.Skip("the real files are not beside the checkout")
	}
	return data
}

func TestRealFilesAgreeWithPyarrow(t *testing.T) {
	shared(t, "oracle/geoparquet/example.parquet")
	paths := slices.Concat(must(filepath.Glob(sharedDir+"oracle/*/*.parquet")), must(filepath.Glob(sharedDir+"wild/*.parquet")))
	for i, want := range askPyarrow(t, paths...) {
		agree(t, paths[i], want)
	}
}

func TestRealFilesHaveTheirPublishedValues(t *testing.T) {
	read := func(name string) content { return must(readAll(shared(t, "oracle/parquet-testing/"+name+".parquet"))) }
	read("int96_from_spark").check(t, "a", "timestamp:1704141296123456", "timestamp:1704070800000000",
		"timestamp:253402225200000000", "timestamp:1735599600000000", "null", "far")

	got := read("delta_encoding_optional_column")
	want := must(csv.NewReader(bytes.NewReader(shared(t, "oracle/parquet-testing/delta_encoding_optional_column_expect.csv"))).ReadAll())
	for row, fields := range want[1:] {
		for i, field := range fields {
			if _, cell, _ := strings.Cut(got.cells[got.Columns[i]][row], ":"); cell != field {
				t.Errorf("row %d, column %d: got %q; want %q", row, i, cell, field)
			}
		}
	}

	wantError(t, read("crs-srid").NotDegrees, fault.Invalid, "5070")
	for _, name := range []string{"geography-points", "geospatial-with-nan"} {
		if got := read(name); got.Geometry != "geometry" || got.NotDegrees != nil {
			t.Errorf("%s: got %+v", name, got.Description)
		}
	}
}

func TestRealShapes(t *testing.T) {
	numbers := regexp.MustCompile(`\d+`)
	for _, kind := range []string{"point", "multipoint", "polygon", "multipolygon"} {
		var got struct {
			Features []struct {
				Geometry jsontext.Value `json:"geometry"`
			} `json:"features"`
		}
		must(0, json.Unmarshal(must(GeoJSON(section(shared(t, "oracle/geoparquet/data-"+kind+"-encoding_wkb.parquet")))), &got))
		for row, fields := range must(csv.NewReader(bytes.NewReader(shared(t, "oracle/geoparquet/data-"+kind+"-wkt.csv"))).ReadAll())[1:] {
			shape := string(got.Features[row].Geometry)
			if !slices.Equal(numbers.FindAllString(shape, -1), numbers.FindAllString(fields[1], -1)) || (shape == "null") != (fields[1] == "") {
				t.Errorf("got %s; want %s", shape, fields[1])
			}
		}
	}
	for _, name := range []string{"data-polygon-encoding_wkb", "data-multipolygon-encoding_wkb"} {
		must(geom.Parse(must(GeoJSON(section(shared(t, "oracle/geoparquet/"+name+".parquet"))))))
	}
	must(geom.ParseZones(must(GeoJSON(section(shared(t, "oracle/geoparquet/example.parquet")))), "name"))
}
