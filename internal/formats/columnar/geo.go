package columnar

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// The keys of a file's metadata.
const (
	geoKey  = "geo"
	pyroKey = "pyro"
)

// geoMetadata is GeoParquet's description of a file.
type geoMetadata struct {
	Version string               `json:"version"`
	Primary string               `json:"primary_column"`
	Columns map[string]geoColumn `json:"columns"`
}

type geoColumn struct {
	Encoding string         `json:"encoding"`
	Types    []string       `json:"geometry_types"`
	Bounds   []float64      `json:"bbox,omitempty"`
	CRS      jsontext.Value `json:"crs,omitzero"`
	Covering struct {
		Box struct {
			West []string `json:"xmin"`
		} `json:"bbox"`
	} `json:"covering,omitzero"`
}

// parseGeo takes what it can: without the metadata, a file's columns are still right.
func parseGeo(text string) (geo geoMetadata) {
	_ = json.Unmarshal([]byte(text), &geo, jsonv1.ReportErrorsWithLegacySemantics(true))
	return geo
}

func (g geoMetadata) isCovering(name string) bool {
	for _, c := range g.Columns {
		if path := c.Covering.Box.West; len(path) > 0 && path[0] == name {
			return true
		}
	}
	return false
}

// declare marks the columns that hold geometries. It returns the main one, and why it is not in degrees.
func (g geoMetadata) declare(columns []column, metadata func(key string) string) (name string, notDegrees error) {
	for i := range columns {
		c := &columns[i]
		declared, ok := g.Columns[c.name]
		if ok {
			c.meaning.name = geoArrow + strings.ToLower(declared.Encoding)
		}
		if !strings.HasPrefix(c.meaning.name, geoArrow) || c.meaning.name == geoArrow+"box" || name != "" && c.name != g.Primary {
			continue
		}
		if len(declared.CRS) == 0 {
			_ = json.Unmarshal([]byte(c.settings), &declared)
		}
		name, notDegrees = c.name, checkCRS(declared.CRS, metadata)
	}
	return name, notDegrees
}

var (
	crsCode      = regexp.MustCompile(`(?i)^(?:(?:epsg|esri|srid):|urn:.*:epsg:.*:|http.*/epsg/.*/)?(\d+)$`)
	projectedWKT = regexp.MustCompile(`\bPROJ(?:CS|CRS|ECTEDCRS)\["([^"]*)`)
)

// checkCRS says why a coordinate system is not in degrees. It is PROJJSON, or a string that
// holds PROJJSON, WKT, a code, or the key of one of these. An unknown system passes.
func checkCRS(crs jsontext.Value, metadata func(key string) string) error {
	text := string(crs)
	_ = json.Unmarshal(crs, &text)
	if key, ok := strings.CutPrefix(text, "projjson:"); ok {
		text = metadata(key)
	}
	if code := crsCode.FindStringSubmatch(text); code != nil {
		return geom.CheckEPSG(code[1])
	} else if name := projectedWKT.FindStringSubmatch(text); name != nil {
		return projected(name[1])
	}
	var system projJSON
	_ = json.Unmarshal([]byte(text), &system)
	return system.check()
}

type projJSON struct {
	Type       string     `json:"type"`
	Name       string     `json:"name"`
	Source     *projJSON  `json:"source_crs"`
	Components []projJSON `json:"components"`
	Axes       struct {
		Subtype string `json:"subtype"`
	} `json:"coordinate_system"`
	ID struct {
		Authority string         `json:"authority"`
		Code      jsontext.Value `json:"code"`
	} `json:"id"`
}

func (p *projJSON) check() error {
	switch {
	case p.Source != nil:
		return p.Source.check()
	case len(p.Components) > 0:
		return p.Components[0].check()
	case strings.HasSuffix(p.Type, "ProjectedCRS"), p.Type == "GeodeticCRS" && p.Axes.Subtype == "Cartesian":
		return projected(p.Name)
	case p.Type == "" && p.ID.Authority == "EPSG":
		return geom.CheckEPSG(strings.Trim(string(p.ID.Code), `"`))
	}
	return nil
}

func projected(name string) error {
	return fault.Invalid.Errorf("system %.80q is not in degrees: the coordinates are projected; convert them to longitude and latitude (EPSG:4326)", name)
}

// pyroMetadata marks the column of an export that only repeats lon and lat.
type pyroMetadata struct {
	Version int    `json:"version"`
	Derived string `json:"derived_geometry"`
}

const pyroVersion = 1

// derivedColumn returns that column, unless another tool has since taken lon or lat away.
func derivedColumn(text string, columns []column) string {
	has := func(name string) bool {
		return slices.ContainsFunc(columns, func(c column) bool { return c.stored == arrow.FLOAT64 && table.SameName(c.name, name) })
	}
	var own pyroMetadata
	if json.Unmarshal([]byte(text), &own) != nil || own.Version != pyroVersion || !has(table.Lon) || !has(table.Lat) {
		return ""
	}
	return own.Derived
}
