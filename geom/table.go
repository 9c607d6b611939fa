package geom

import (
	"bytes"
	"encoding/csv"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pyro/pyro/fault"
)

// A table's column of WKT is sought in its first rows.
const (
	tableHeadRows  = 100
	tableHeadBytes = 4 << 10 // of a line or a field
)

var (
	// wktStart allows for a misspelt type, lest a line that has one pass for a header.
	wktStart   = regexp.MustCompile(`^(?i)\s*(SRID\s*=|GEOMETRYCOLLECTION|[a-z ]+(\s*\([\s(]*[-+.\d]| EMPTY))`)
	wktField   = regexp.MustCompile(`^(?i)(SRID=\d+;)?` + wktTypes + `[ ZM]*\(`)
	pointField = regexp.MustCompile(`^(?i)(SRID=\d+;)?POINT`)
	lonHeading = regexp.MustCompile(`^(?i)(longitude|long?|lng|x)$`)
	latHeading = regexp.MustCompile(`^(?i)(latitude|lat|y)$`)
	// psqlFrame is a line that psql puts above or below the rows.
	psqlFrame = regexp.MustCompile(`^(-[-+]*|\(\d+ rows?\))?$`)
)

// tableLayout says where a table has its shapes.
type tableLayout struct {
	separator rune
	column    int
	names     []string // nil without a header
	skip      int      // the rows up to the header's end
	lonLat    []int    // the columns of a point, in a table without WKT
}

func head[T string | []byte](text T) T { return text[:min(len(text), tableHeadBytes)] }

func findTable(text []byte) (layout tableLayout, found bool) {
	firstLine, _, _ := bytes.Cut(text, []byte("\n"))
	if wktStart.Match(head(text)) && !bytes.Contains(firstLine, []byte("|")) {
		return layout, false
	}
	var points tableLayout
	for _, separator := range "|\t,;" {
		layout = tableLayout{separator: separator}
		for row, rows := 0, layout.rows(text); row < tableHeadRows; row++ {
			fields, err := nextRow(rows)
			if err != nil {
				break
			}
			if layout.column = shapeColumn(fields); layout.column >= 0 {
				if layout.column < len(layout.names) && wktStart.MatchString(head(layout.names[layout.column])) {
					layout.names, layout.skip = nil, 0
				}
				return layout, true
			}
			lon, lat := slices.IndexFunc(fields, lonHeading.MatchString), slices.IndexFunc(fields, latHeading.MatchString)
			if lon >= 0 && lat >= 0 && points.lonLat == nil {
				points = tableLayout{separator: separator, column: max(lon, lat), names: fields, skip: row + 1, lonLat: []int{lon, lat}}
			}
			if row == 0 || filled(layout.names) == 1 && filled(fields) > 1 { // a title has one field
				layout.names, layout.skip = fields, row+1
			}
		}
	}
	return points, points.lonLat != nil && !hexShape.Match(head(text)) // beside a shape, a point is only its label
}

func filled(fields []string) (n int) {
	for _, field := range fields {
		if field != "" {
			n++
		}
	}
	return n
}

// shapeColumn passes over a point, such as a centroid, if there is any other shape.
func shapeColumn(fields []string) int {
	if i := slices.IndexFunc(fields, func(f string) bool { return isShapeField(f) && !pointField.MatchString(head(f)) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(fields, isShapeField)
}

// isShapeField refuses a field that a wrong separator has cut short or joined with the next.
func isShapeField(field string) bool {
	return wktField.MatchString(head(field)) && strings.HasSuffix(field, ")") && !strings.ContainsAny(field, "\"\t|") &&
		strings.Count(field, "(") == strings.Count(field, ")")
}

func (t tableLayout) rows(text []byte) *csv.Reader {
	if !bytes.Contains(text, []byte("\n")) {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	rows := csv.NewReader(bytes.NewReader(text))
	rows.Comma, rows.FieldsPerRecord = t.separator, -1
	rows.LazyQuotes = t.separator == '|' || t.separator == '\t' // psql quotes nothing
	return rows
}

func nextRow(rows *csv.Reader) ([]string, error) {
	for {
		fields, err := rows.Read()
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
		}
		if err != nil || filled(fields) > 0 && (len(fields) > 1 || !psqlFrame.MatchString(fields[0])) {
			return fields, err
		}
	}
}

// readTable takes a row as a feature whose properties are its other fields.
func (s *rings) readTable(text []byte, t tableLayout, zones *zoneReader) error {
	rows := t.rows(text)
	for row := 0; ; row++ {
		fields, err := nextRow(rows)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fault.Invalid.Errorf("the table is not valid CSV: %w", err)
		case row < t.skip:
			continue
		case t.column >= len(fields):
			err = fault.Invalid.Errorf("the row ends before its shape")
		case t.lonLat != nil:
			err = s.readPoint(fields[t.lonLat[0]], fields[t.lonLat[1]])
		case fields[t.column] != "":
			err = s.readWKT(fields[t.column], nil)
		}
		if err == nil && zones != nil {
			err = zones.take(s, t.feature(fields))
		}
		if err != nil {
			line, _ := rows.FieldPos(0)
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// readPoint takes either decimal mark.
func (s *rings) readPoint(lon, lat string) error {
	if s.spots == nil {
		return s.wrongType("point")
	}
	x, lonErr := strconv.ParseFloat(strings.Replace(lon, ",", ".", 1), 64)
	y, latErr := strconv.ParseFloat(strings.Replace(lat, ",", ".", 1), 64)
	if lonErr != nil || latErr != nil {
		return fault.Invalid.Errorf("%.40q and %.40q are not a longitude and a latitude", lon, lat)
	}
	if err := s.spots.addVertex(Point{x, y}); err != nil {
		return err
	}
	return s.spots.endRing()
}

func (t tableLayout) feature(fields []string) *geoJSONObject {
	var feature geoJSONObject
	properties := map[string]string{}
	for i, field := range fields {
		switch {
		case i == t.column || slices.Contains(t.lonLat, i):
		case t.names == nil && len(fields) == 2:
			properties["name"] = field
		case i < len(t.names):
			if properties[t.names[i]] = field; strings.EqualFold(t.names[i], "id") {
				feature.id, _ = json.Marshal(field, lenientJSON) // text always has a form in JSON
			}
		}
	}
	feature.properties, _ = json.Marshal(properties, lenientJSON)
	return &feature
}
