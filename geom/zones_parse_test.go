package geom

import (
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
)

// collection makes a triangular feature with each of these members.
func collection(members ...string) string {
	for i, member := range members {
		members[i] = `{"type":"Feature","geometry":` + triangleJSON + "," + member + "}"
	}
	return `{"type":"FeatureCollection","properties":{"name":"all"},"features":[` + strings.Join(members, ",\n") + "]}"
}

var namedZones = []struct {
	text, property string
	want           []string
}{
	{collection(`"properties":{"Zone":"b"}`, `"properties":{"zone":"\u0061"}`, `"properties":{"ZONE":"b"}`), "zone", []string{"a", "b"}},
	{collection(`"properties":{"N":1,"n":9007199254740993}`, `"properties":{"n":""}`), "n", []string{"", "9007199254740993"}},
	{collection(`"properties":{"NAME":"x"},"id":8`, `"id":7,"properties":{"name":null}`, `"properties":null`), "", []string{"3", "7", "x"}},
	{collection(`"id":"k"`, `"id":"k","properties":{"id":"j"}`), "id", []string{"j", "k"}},
	{collection(`"properties":{"name":"caf` + "\xe9" + `"}`), "", []string{"caf\ufffd"}},
	{`{"properties":{"name":"one"},"geometry":` + triangleJSON + `,"type":"Feature"}` + "\n" + triangleJSON, "", []string{"2", "one"}},
	{`{"type":"GeometryCollection","geometries":[` + triangleJSON + "," + triangleJSON + "]}", "", []string{"1"}},
}

func TestParseZonesNamesThem(t *testing.T) {
	for _, c := range namedZones {
		zones := must(ParseZones([]byte(c.text), c.property))
		if _, found := zones.Locate([]float64{3}, []float64{0}, nil, nil); !slices.Equal(zones.names, c.want) || len(found) != len(c.want) {
			t.Errorf("%s gives %q, of which %v hold the triangle; want %q", c.text, zones.names, found, c.want)
		}
	}
}

func TestParseZonesSaysWhatIsWrongAndWhere(t *testing.T) {
	for text, mentions := range map[string]string{
		collection(`"properties":{"zone":1}`, `"properties":{"b":1,"a":2}`): `line 2, column 1: feature 2 has no property "zone"; it has a, b`,
		collection(`"properties":null`):                                     `feature 1 has no property "zone", nor any other`,
		collection(`"properties":{"zone":null}`):                            `feature 1 has null as its "zone"`,
		collection():                                                        "the list of zones is empty",

		`{"type":"Feature","properties":{"zone":"sea"},"geometry":null}`:     `feature 1, "sea", has no area`,
		`{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]}}`: "column 30: a Point has no area",
		`{"type":"Polygon","coordinates":[[[0,0],[9e5,2e5],[1,1]]]}`:         "look projected",
	} {
		_, err := ParseZones([]byte(text), "zone")
		wantError(t, err, fault.Invalid, mentions)
	}
}

func FuzzParseZones(f *testing.F) {
	for _, c := range namedZones {
		f.Add(c.text, c.property)
	}
	f.Fuzz(func(t *testing.T, text, property string) {
		zones, err := ParseZones([]byte(text), property)
		checkReadZones(t, zones, err)
	})
}
