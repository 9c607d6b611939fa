package geom

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
)

const (
	byteOrderMark = "\ufeff"
	whitespace    = " \t\r\n\f\v"
	// recordSeparator starts each feature of a GeoJSON text sequence.
	recordSeparator = "\x1e"
)

// Parse reads the union of the polygons in a text. That may be what [ParseGeoJSON] or
// [ParseWKT] reads, or a table with a column of WKT, as CSV or as psql prints it.
func Parse(text []byte) (*Polygon, error) {
	var all rings
	if err := all.read(text, nil); err != nil {
		return nil, err
	}
	return all.polygon()
}

// read adds the geometries in text. If zones is not nil, it takes them away one by one.
func (s *rings) read(text []byte, zones *zoneReader) error {
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	if start := bytes.TrimLeft(text, whitespace+recordSeparator); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return s.readGeoJSON(text, zones)
	}
	if layout, found := findTable(text); found {
		return s.readTable(text, layout, zones)
	}
	if hexShape.Match(head(text)) {
		return fault.Invalid.Errorf("the shape is WKB in hexadecimal; select it as ST_AsText(geom) or ST_AsGeoJSON(geom)")
	}
	return s.readWKT(string(text), zones)
}

var hexShape = regexp.MustCompile(`(^|[\s,;|"x])(010[2-7]0000|00[02]0{6}[2-7])[0-9A-Fa-f]{40}`)

// element names the type of geometry that s is read from.
func (s *rings) element() string {
	if s.open {
		return "linestring"
	}
	return "polygon"
}

// placeError says where in a text an error is, given the text before it.
func placeError(format, before string, err error) error {
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Errorf("%s, line %d, column %d: %w", format, strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1, err)
}

// ErrNoArea is in the error for a point or a line where a polygon is needed.
var ErrNoArea = errors.New("has no area; the shape must be made of polygons")

// wrongType says why a geometry of this type cannot be used.
func (s *rings) wrongType(name string) error {
	switch kind := strings.TrimPrefix(strings.ToUpper(name), "MULTI"); {
	case !s.open && (kind == "POINT" || kind == "LINESTRING"):
		return fault.Invalid.Errorf("a %s %w", name, ErrNoArea)
	case s.open && (kind == "POINT" || kind == "POLYGON"):
		return fault.Invalid.Errorf("a %s is not a line; a corridor must follow linestrings", name)
	}
	return fault.Invalid.Errorf("expected a %s, a multi%[1]s or a collection of them, but found %.40q", s.element(), name)
}

// CheckEPSG refuses the EPSG code of a coordinate system that is not in degrees.
// Without a code, only the coordinates themselves can show that.
func CheckEPSG(code string) error {
	const nad83of2011, gda2020 = 6318, 7844 // common ones outside the block of geographic systems
	n, err := strconv.Atoi(code)
	if err == nil && n > 0 && n/1000 != 4 && n != nad83of2011 && n != gda2020 {
		return fault.Invalid.Errorf("system %d is not known to be in degrees: the coordinates look projected; %s", n, reprojectAdvice)
	}
	return nil
}

var errTooDeep = fault.Limit.Errorf("the shape is nested too deeply; the limit is %d levels", MaxNesting)
