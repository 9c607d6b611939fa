package geom

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
)

const triangleJSON = `{"type":"Polygon","coordinates":[[[1,2],[5,2],[3,-4.5],[1,2]]]}`

// triangleSpellings all mean the same triangle.
var triangleSpellings = []string{
	"POLYGON((1 2,5 2,3 -4.5,1 2))",
	"\ufeff polygon\r\n(\t( 1\t2 ,+5  2.0, 3e0 -.45E1 ) ) ;\n",
	"SRID=4326;POLYGON Z ((1 2 9,5 2 9,3 -4.5 9))",
	"PolygonZM((1 2 9 8,5 2 9 8,3 -4.5 9 8))",
	"POLYGONM((1 2 9,5 2 9,3 -4.5 9))",
	"MULTIPOLYGON(EMPTY,((1 2,5 2,3 -4.5)))",
	"GEOMETRYCOLLECTION(POLYGON EMPTY,GEOMETRYCOLLECTION(POLYGON((1 2,5 2,3 -4.5))))",
	triangleJSON,
	"\ufeff\n" + `{"coordinates":[[[[1,2,9],[5,2,null],[3,-45e-1,9,8]]],[]],"bbox":[1,-4.5,5,2],"type":"MultiPolygon"}`,
	`{"type":"Feature","properties":{"type":"Point","a":1,"a":"` + "\xe9" + `"},"geometry":` + triangleJSON + `}`,
	`{"type":"FeatureCollection","crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:OGC:1.3:CRS84"}},
	  "features":[{"type":"Feature","geometry":null},{"geometry":` + triangleJSON + `,"type":"Feature"}]}`,
	`{"type":"GeometryCollection","crs":null,"geometries":[null,` + triangleJSON + `]}`,
	`{"type":"Feature","geometry":null}` + "\n" + triangleJSON + "\n",
}

func TestParseReadsWhatToolsWrite(t *testing.T) {
	want := must(NewPolygon([]Point{{1, 2}, {5, 2}, {3, -4.5}}))
	for _, text := range triangleSpellings {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got.rings, want.rings) {
			t.Errorf("%s does not give the triangle: %v", text, err)
		}
	}
}

func TestCollectionsAreUnions(t *testing.T) {
	for _, text := range []string{
		"GEOMETRYCOLLECTION(POLYGON((1 2,5 2,3 -4.5)),POLYGON((1 2,5 2,3 -4.5)))",
		`{"type":"GeometryCollection","geometries":[` + triangleJSON + "," + triangleJSON + "]}",
	} {
		if !must(Parse([]byte(text))).Contains(Point{3, 0}) {
			t.Errorf("the parts of %s cancel out", text)
		}
	}
}

var refusedTexts = map[string]string{
	"":                                    "line 1, column 1: expected a polygon, but the text ends",
	"zones.geojson":                       `but found "zones.geojson"`,
	"POINT(1 2)":                          "a POINT has no area",
	"LINESTRING Z(1 2 3,4 5 6)":           "a LINESTRING has no area",
	"POLYGON EMPTY":                       "the shape is empty",
	"POLYGON(0 0,1 0,1 1)":                `column 9: expected "(", but found "0"`,
	"POLYGON((0 0,1 0,1 1)":               "but the text ends",
	"POLYGON((0 0,1 0,1 1)) x":            "column 24: expected the end of the text",
	"POLYGON((0 0,1,1 1))":                `column 15: expected a number, but found ","`,
	"POLYGON((0 0,1 0 1 1,0 1))":          "column 14: this position has 4 numbers",
	"POLYGON((0 0,1 1))":                  "column 9: a ring needs at least 3",
	"POLYGON((0 0,\n 1 NaN,1 1))":         "line 2, column 2: (1, NaN) is not a pair of finite",
	"POLYGON((37 -122,38 -122,38 -121))":  "look swapped",
	"POLYGON((5e5 4e6,6e5 4e6,6e5 5e6))":  "(500000, 4000000) is not in degrees",
	"SRID=3857;POLYGON((0 0,10 0,10 10))": "system 3857",

	`{}`:                  `the object has no "type"`,
	`[1,2]`:               "expected a geometry or a feature",
	`{"type":"Polygon"}`:  `the Polygon has no "coordinates"`,
	`{"type":"Topology"}`: `but found "Topology"`,
	`{"type":"Polygon","coordinates":[[[0,0],[1,0]`:                     "cut short",
	`{"type":"Polygon",` + "\n" + `"coordinates" [[]]}`:                 "line 2, column 15: not valid JSON",
	`{"coordinates":[[[0,0],[1,0],[1,1]]],"type":"MultiLineString"}`:    "a MultiLineString has no area",
	`{"type":"Polygon","coordinates":[[0,0],[1,0],[1,1]]}`:              "column 35: expected a position",
	`{"type":"Polygon","coordinates":[[[0,0],[1],[1,1]]]}`:              "column 41: a position needs",
	`{"type":"Polygon","coordinates":[[[0,0],[1,"0"],[1,1]]]}`:          "column 44: expected a number",
	`{"type":"Polygon","coordinates":[[[0,0],[1,1e999],[1,1]]]}`:        "too large",
	`{"type":"Polygon","coordinates":[[[0,0],[9e5,2e5],[1,1]]]}`:        "column 41: (900000, 200000) is not in degrees",
	`{"crs":{"properties":{"name":"urn:ogc:def:crs:EPSG::2263"}}}`:      "system 2263",
	`{"type":"FeatureCollection","features":[{"type":"Feature"},null]}`: "the shape is empty",
}

func TestParseSaysWhatIsWrongAndWhere(t *testing.T) {
	for text, mentions := range refusedTexts {
		_, err := Parse([]byte(text))
		wantError(t, err, fault.Invalid, mentions)
	}
	for _, level := range []string{"GEOMETRYCOLLECTION(", `{"geometries":[`} {
		_, err := Parse([]byte(strings.Repeat(level, MaxNesting+1)))
		wantError(t, err, fault.Limit, "the limit is 256")
	}
}

func encodedShapes() (all [][]byte) {
	for _, shape := range []Shape{
		Box{1, 2, 3, 4}, Circle{Point{1, 2}, 3}, wkt("MULTIPOLYGON(((0 0,9 0,9 9),(6 1,8 1,8 3)),((181 0,182 0,182 1)))"),
		along("MULTILINESTRING((0 0,9 0,9 9),(6 1))", 1e5), must(NewZones([]Zone{{"a", Box{5, 6, 7, 8}}, {"b", Circle{Meters: 1e6}}})).Union(),
	} {
		all = append(all, must(shape.AppendBinary(nil)))
	}
	return all
}

func TestDecodeRefusesDamage(t *testing.T) {
	for _, data := range encodedShapes() {
		for cut := range data {
			_, err := Decode(data[:cut])
			wantError(t, err, fault.Invalid, "cut short")
		}
		_, err := Decode(append(data, 0))
		wantError(t, err, fault.Invalid, "followed by 1 more")
	}
	for mentions, data := range map[string][]byte{
		"version 2":   {2, kindBox},
		"kind 9":      {1, 9},
		"cut short":   {1, kindPolygon, 255, 255, 255, 255},
		"is negative": must(Circle{Meters: -1}.AppendBinary(nil)),
	} {
		_, err := Decode(data)
		wantError(t, err, fault.Invalid, mentions)
	}
}

// checkRead requires a clean refusal, or a shape that is consistent and survives encoding.
func checkRead(t *testing.T, shape Shape, err error) {
	t.Helper()
	if err != nil {
		if !errors.Is(err, fault.Invalid) && !errors.Is(err, fault.Limit) {
			t.Fatalf("the error has no kind: %v", err)
		}
		return
	}
	data := must(shape.AppendBinary(nil))
	decoded := must(Decode(data))
	if !bytes.Equal(must(decoded.AppendBinary(nil)), data) {
		t.Fatal("the shape changes when it is encoded and decoded")
	}
	rng := rand.New(rand.NewPCG(1, 1))
	points := scatter(rng, Rect(World), 8)
	if polygon, ok := shape.(*Polygon); ok {
		points = append(points, pointsNearEdges(rng, polygon, 8)...)
	}
	checkShape(t, rng, must(Prepare(decoded)), points, shape.Contains)
}

func addTexts(f *testing.F) {
	f.Helper()
	for _, text := range triangleSpellings {
		f.Add(text)
	}
	for text := range refusedTexts {
		f.Add(text)
	}
}

func FuzzParseWKT(f *testing.F) {
	addTexts(f)
	f.Fuzz(func(t *testing.T, text string) {
		polygon, err := ParseWKT(text)
		checkRead(t, polygon, err)
	})
}

func FuzzParseGeoJSON(f *testing.F) {
	addTexts(f)
	f.Fuzz(func(t *testing.T, text string) {
		polygon, err := ParseGeoJSON([]byte(text))
		checkRead(t, polygon, err)
	})
}

func FuzzDecode(f *testing.F) {
	for _, data := range encodedShapes() {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		shape, err := Decode(data)
		checkRead(t, shape, err)
	})
}
