package geom

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// jtsCase is a case of the JTS Topology Suite: two geometries, and how they lie to each other.
type jtsCase struct {
	Name string `xml:"desc"`
	A    string `xml:"a"`
	B    string `xml:"b"`
	Ops  []struct {
		Name   string `xml:"name,attr"`
		Result string `xml:",chardata"`
	} `xml:"test>op"`
}

var jtsNumber = regexp.MustCompile(`-?[0-9.]+`)

// scaledToDegrees divides by a power of two, which changes no answer.
func scaledToDegrees(text string, exponent int) string {
	return jtsNumber.ReplaceAllStringFunc(strings.TrimSpace(text), func(number string) string {
		return fmt.Sprint(must(strconv.ParseFloat(number, 64)) / float64(uint64(1)<<exponent))
	})
}

func (c jtsCase) check(t *testing.T, exponent int) (checked int) {
	t.Helper()
	area, dots, covers := scaledToDegrees(c.A, exponent), scaledToDegrees(c.B, exponent), "covers"
	if strings.Contains(area, "POINT") {
		area, dots, covers = dots, area, "coveredBy"
	}
	if ends, ok := strings.CutPrefix(area, "LINESTRING("); ok && strings.Count(ends, ",") == 1 {
		first, _, _ := strings.Cut(ends, ",")
		area = "POLYGON((" + strings.TrimSuffix(ends, ")") + "," + first + "))" // a ring that doubles back is its line
	}
	if !strings.Contains(area, "POLYGON") || !strings.Contains(dots, "POINT") || area == "POLYGON EMPTY" {
		return 0
	}
	polygon := wkt(area)
	var contained []bool
	for pair := range slices.Chunk(strings.FieldsFunc(dots, func(r rune) bool { return !strings.ContainsRune("0123456789.-e", r) }), 2) {
		contained = append(contained, polygon.Contains(Point{must(strconv.ParseFloat(pair[0], 64)), must(strconv.ParseFloat(pair[1], 64))}))
	}
	some := slices.Contains(contained, true)
	answers := map[string]bool{"intersects": some, "disjoint": !some, covers: some && !slices.Contains(contained, false)}
	for _, op := range c.Ops {
		if got, ok := answers[op.Name]; ok {
			if checked++; strconv.FormatBool(got) != strings.TrimSpace(op.Result) {
				t.Errorf("%s: %s is %v", c.Name, op.Name, got)
			}
		}
	}
	return checked
}

func TestJTSCases(t *testing.T) {
	for name, exponent := range map[string]int{
		"general_TestPreparedPointPredicate": 4, "general_TestPreparedPolygonPredicate": 4,
		"general_TestRelatePA": 4, "validate_TestRelatePA": 4, "robust_TestRobustRelate": 42,
	} {
		t.Run(name, func(t *testing.T) {
			var run struct {
				Cases []jtsCase `xml:"case"`
			}
			if err := xml.Unmarshal(publicData(t, "oracle/jts/"+name+".xml"), &run); err != nil {
				t.Fatal(err)
			}
			checked := 0
			for _, c := range run.Cases {
				checked += c.check(t, exponent)
			}
			if t.Logf("%d answers checked", checked); checked == 0 {
				t.Error("no case applied")
			}
		})
	}
}
