package columnar

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
)

func geo(encoding, more string) map[string]string {
	return map[string]string{geoKey: fmt.Sprintf(`{"primary_column":"g","columns":{"g":{"encoding":%q%s}}}`, encoding, more)}
}

// wkb makes the column g of geometries in hexadecimal.
func wkb(shapes ...string) source {
	b := array.NewBinaryBuilder(heap, arrow.BinaryTypes.Binary)
	for _, s := range shapes {
		b.Append(must(hex.DecodeString(strings.ReplaceAll(s, " ", ""))))
	}
	return source{name: "g", values: b.NewArray()}
}

var xy = arrow.StructOf(arrow.Field{Name: "x", Type: plain.Float64}, arrow.Field{Name: "y", Type: plain.Float64}, arrow.Field{Name: "z", Type: plain.Float64})

func TestNativePoints(t *testing.T) {
	named := map[string]string{ipc.ExtensionTypeKeyName: "geoarrow.point"}
	separate := fromJSON(xy, `[{"x":1,"y":2,"z":3},null,{"x":4,"y":5,"z":6}]`)
	for _, rows := range []arrow.RecordBatch{
		record(geo("point", ""), source{name: "g", values: separate}),
		record(nil, source{"g", separate, named}),
		record(nil, source{"g", fromJSON(arrow.FixedSizeListOf(2, plain.Float64), `[[1,2],null,[4,5]]`), named}),
	} {
		for _, file := range inEveryFormat(rows) {
			got := must(readAll(file))
			if got.check(t, "g", wkbPoint(1, 2), "null", wkbPoint(4, 5)); got.Geometry != "g" {
				t.Errorf("got %+v", got.Description)
			}
		}
	}
}

func TestCoordinateSystems(t *testing.T) {
	for crs, want := range map[string]string{
		`null`:        "",
		`"OGC:CRS84"`: "",
		`"EPSG:4326"`: "",
		`"srid:0"`:    "",
		`{"type":"GeographicCRS","id":{"authority":"EPSG","code":6668}}`: "",
		`"GEOGCRS[\"WGS 84\"]"`:                   "",
		`"EPSG:3857"`:                             "3857",
		`"urn:ogc:def:crs:EPSG::2263"`:            "2263",
		`"PROJCS[\"Grid\",GEOGCS[\"WGS 84\"]]"`:   "Grid",
		`"projjson:key"`:                          "Keyed",
		`{"type":"ProjectedCRS","name":"UTM"}`:    "UTM",
		`{"id":{"authority":"EPSG","code":5070}}`: "5070",
		`{"type":"BoundCRS","source_crs":{"type":"CompoundCRS","components":[{"type":"ProjectedCRS","name":"RD"}]}}`: "RD",
	} {
		declared := geo("WKB", `,"bbox":"odd","crs":`+crs)
		declared["key"] = `{"type":"ProjectedCRS","name":"Keyed"}`
		named, native := wkb(""), crs
		named.metadata = map[string]string{ipc.ExtensionTypeKeyName: meansWKB, ipc.ExtensionMetadataKeyName: `{"crs":` + crs + `}`}
		_ = json.Unmarshal([]byte(crs), &native)
		keyed := map[string]string{"key": declared["key"]}
		for i, file := range slices.Concat(inEveryFormat(record(declared, wkb(""))), inEveryFormat(record(keyed, named)),
			[][]byte{oneColumn(leaf(schema.GeometryLogicalType{Crs: native}, parquet.Types.ByteArray, -1), []parquet.ByteArray{{}}, keyed)}) {
			got := must(open(file)).Describe()
			if got.Geometry == "" || (got.NotDegrees == nil) != (want == "") || !strings.Contains(fmt.Sprint(got.NotDegrees), want) {
				t.Errorf("%s, file %d: got %+v", crs, i, got)
			}
		}
	}
}

func TestColumnsThatAreLeftOut(t *testing.T) {
	number, box := raw(plain.Float64, 1.0), fromJSON(xy, `[{"x":1,"y":2,"z":3}]`)
	own := func(version int) map[string]string {
		return map[string]string{geoKey: geo("WKB", "")[geoKey], pyroKey: fmt.Sprintf(`{"version":%d,"derived_geometry":"g"}`, version)}
	}
	lon, lat := source{name: "lon", values: number}, source{name: "lat", values: number}
	for want, rows := range map[string]arrow.RecordBatch{
		"[lon] ":               record(nil, source{name: pandasIndex, values: raw(plain.Int64, int64(1))}, lon),
		"[__index_level_0__] ": record(nil, source{name: pandasIndex, values: raw(fixed.Timestamp_ms, int64(1))}),
		"[g other] g":          record(geo("WKB", `,"covering":{"bbox":{"xmin":["box","x"]}}`), source{name: "box", values: box}, wkb(""), source{name: "other", values: box}),
		"[lon lat] ":           record(own(1), lon, lat, wkb("")),
		"[lon g] g":            record(own(1), lon, wkb("")),
		"[lat] ":               record(own(1), lat),
		"[lon lat g] g":        record(own(2), lon, lat, wkb("")),
	} {
		for _, file := range inEveryFormat(rows) {
			if got := must(readAll(file)); fmt.Sprint(got.Columns, " ", got.Geometry) != want || len(got.cells) != len(got.Columns) {
				t.Errorf("got %+v; want %s", got, want)
			}
		}
	}
}

const (
	one, two       = " 000000000000f03f", " 0000000000000040"
	bigOne, bigTwo = " 3ff0000000000000", " 4000000000000000"
	triangle       = "01 03000000 01000000 04000000" + one + one + two + one + two + two + one + one
)

func TestGeoJSON(t *testing.T) {
	const line, area = `{"type":"LineString","coordinates":[[1,2],[2,1]]}`, `[[[1,1],[2,1],[2,2],[1,1]]]`
	check := func(want string, declared map[string]string, shape source) []byte {
		t.Helper()
		got, err := GeoJSON(section(asParquet(record(declared, source{name: "name", values: texts(`a"`)}, shape,
			source{name: "n", values: raw(plain.Int8, int8(7))}, source{name: "list", values: fromJSON(arrow.ListOf(text), `[[]]`)}))))
		if want = `{"type":"FeatureCollection","features":[{"type":"Feature","properties":{"name":"a\"","n":7},"geometry":` + want + `}]}`; string(got) != want {
			t.Errorf("got %s, %v\nwant %s", got, err, want)
		}
		return got
	}
	declared := geo("WKB", "")
	must(geom.ParseZones(check(`{"type":"Polygon","coordinates":`+area+`}`, declared, wkb(triangle)), "name"))
	check(`{"type":"MultiPolygon","coordinates":[`+area+`,`+area+`]}`, declared, wkb("00 00000006 00000002"+triangle+triangle))
	check(`{"type":"GeometryCollection","geometries":[{"type":"Polygon","coordinates":`+area+`}]}`, declared, wkb("01 07000000 01000000"+triangle))
	must(geom.ParseCorridor(check(line, declared, wkb("00 00000002 00000002"+bigOne+bigTwo+bigTwo+bigOne)), 10))
	check(line, declared, wkb("01 d2070000 02000000"+one+two+two+two+one+two))          // M
	check(line, declared, wkb("01 ba0b0000 02000000"+one+two+two+two+two+one+two+two))  // ZM
	check(line, declared, wkb("01 020000a0 e6100000 02000000"+one+two+two+two+one+two)) // PostGIS's Z and SRID
	pairs := arrow.FixedSizeListOf(2, plain.Float64)
	check(line, geo("linestring", ""), source{name: "g", values: fromJSON(arrow.ListOf(xy), `[[{"x":1,"y":2,"z":3},{"x":2,"y":1,"z":3}]]`)})
	check(`{"type":"MultiPolygon","coordinates":[`+area+`]}`, geo("multipolygon", ""),
		source{name: "g", values: fromJSON(arrow.ListOf(arrow.ListOf(arrow.ListOf(pairs))), `[[`+area+`]]`)})

	refuse := func(kind error, text string, declared map[string]string, shape string) {
		t.Helper()
		_, err := geoJSON(section(asParquet(record(declared, wkb(triangle, shape)))), 1000)
		wantError(t, err, kind, text)
	}
	refuse(fault.Invalid, "declares no column", nil, triangle)
	refuse(fault.Invalid, "projected", geo("WKB", `,"crs":"EPSG:3857"`), triangle)
	refuse(fault.Invalid, "projected", declared, "01 02000020 110f0000 00000000")
	refuse(fault.Invalid, `row 2, column "g": the geometry is not valid WKB`, declared, "01 03000000 ffffffff ffffffff")
	refuse(fault.Invalid, "not valid WKB", declared, triangle+"00")
	refuse(fault.Invalid, "not valid WKB", declared, "01 05000000 01000000"+triangle)
	refuse(fault.Invalid, "not a position", declared, "01 02000000 01000000"+one+"000000000000f87f")
	refuse(fault.Limit, "nested", declared, strings.Repeat("01 07000000 01000000", 1000))
	refuse(fault.Limit, "as GeoJSON", declared, "01 06000000 40000000"+strings.Repeat(triangle, 64))
}

func FuzzWKB(f *testing.F) {
	f.Add(wkb("01 07000000 02000000" + triangle + "00 00000006 00000001" + triangle).values.(*array.Binary).Value(0))
	f.Fuzz(func(t *testing.T, data []byte) {
		p := wkbParser{rest: data}
		if p.geometry(0); p.err == nil && !jsontext.Value(p.text).IsValid() {
			t.Errorf("got %s", p.text)
		}
	})
}
