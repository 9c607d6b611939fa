package geom

import (
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
)

var twoShapes = strings.NewReplacer("$1", "POLYGON ((0 0,1 0,1 1,0 0))", "$2", "MULTIPOLYGON Z (((5 5 1,6 5 1,6 6 1)))")

// toolTexts are ways in which tools write two shapes, and the names that the zones get.
var toolTexts = map[string][]string{
	"$1\n$2\n":                                  {"1", "2"},
	"SRID=4326;$1;\r\nSRID=4326;$2;":            {"1", "2"},
	"wkt\n$1\n$2\n":                             {"1", "2"},
	"WKT,\n\"$1\",\n\"$2\",\n":                  {"1", "2"},
	"WKT,name\n\"$1\",\"a, b\"\n\"$2\",c (d)\n": {"a, b", "c (d)"},
	"\ufeffArea (km2);ID;center;shape\r\n1,5;07;POINT (0 0);$1\r\n2;8;POINT (5 5);$2\r\n": {"07", "8"},
	"geom\tNAME\n$1\t6\" (a)\n$2\tb\n": {`6" (a)`, "b"},
	"a|SRID=4326;$1\nb|SRID=4326;$2\n": {"a", "b"},
	"$1|a\n$2|b\n":                     {"a", "b"},
	" name | st_asewkt \n------+-----\n a    | SRID=4326;$1\n b    | SRID=4326;$2\n(2 rows)\n\n": {"a", "b"},
	"   geom   \n----------\n $1\n $2\n(2 rows)\n":                                               {"1", "2"},
	"\x1e" + `{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1]]]}` + "\n\x1e" +
		`{"type":"Feature","id":"b","geometry":{"type":"Polygon","coordinates":[[[5,5],[6,5],[6,6]]]}}` + "\n": {"1", "b"},
}

func TestParseWhatToolsWrite(t *testing.T) {
	for text, want := range toolTexts {
		data := []byte(twoShapes.Replace(text))
		if polygon, err := Parse(data); err != nil || !polygon.Contains(Point{0.9, 0.1}) || !polygon.Contains(Point{5.9, 5.1}) {
			t.Errorf("%q lacks a shape: %v", text, err)
		}
		var r zoneReader
		err := new(rings).read(data, &r)
		var got []string
		for _, zone := range r.zones {
			got = append(got, zone.Name)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got zones %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestParseDropsNoRowOfATable(t *testing.T) {
	for text, mentions := range map[string]string{
		"POLYGN((0 0,1 0,1 1))\n$1":                                   `found "POLYGN"`,
		"a|POLYGN((0 0,1 0,1 1))\nb|$1":                               `line 1: WKT`,
		"name,WKT\na,\"$1\"\nb\n":                                     "line 3: the row ends",
		"name,WKT\na,\"$1\"\nb,\"POLYGON((":                           "not valid CSV",
		"name,WKT\na,POINT (1 2)\n":                                   "a POINT has no area",
		"geom\n----\n0103000020E6100000" + strings.Repeat("0100", 20): "ST_AsText",
	} {
		_, err := Parse([]byte(twoShapes.Replace(text)))
		wantError(t, err, fault.Invalid, mentions)
	}
}

func FuzzParseTable(f *testing.F) {
	for text := range toolTexts {
		f.Add(twoShapes.Replace(text))
	}
	f.Fuzz(func(t *testing.T, text string) {
		polygon, err := Parse([]byte(text))
		checkRead(t, polygon, err)
		if _, err := ParseZones([]byte(text), ""); err != nil {
			checkRead(t, nil, err)
		}
	})
}
