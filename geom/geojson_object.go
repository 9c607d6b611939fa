package geom

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"

	"github.com/pyro/pyro/fault"
)

// geoJSONObject is what must wait for an object's end, because members come in any order.
type geoJSONObject struct {
	kind           string
	coordinates    *geoJSONParser
	id, properties jsontext.Value
}

// feature reads a member of a FeatureCollection, or an outermost object.
func (p *geoJSONParser) feature() error {
	var o geoJSONObject
	start := p.offset()
	if err := p.object(&o); err != nil || p.zones == nil || strings.EqualFold(o.kind, "FeatureCollection") {
		return err
	}
	return p.place(start, p.zones.take(p.rings, &o))
}

func (p *geoJSONParser) geometry() error { return p.object(&geoJSONObject{}) }

func (p *geoJSONParser) object(o *geoJSONObject) error {
	if p.tokens.PeekKind() == jsontext.KindNull {
		return p.place(p.offset(), p.tokens.SkipValue())
	}
	start := p.offset()
	if err := p.each(jsontext.KindBeginObject, jsontext.KindEndObject, "a geometry or a feature", func() error { return p.member(o) }); err != nil {
		return err
	}
	kind := strings.ToLower(o.kind)
	element := strings.TrimPrefix(kind, "multi")
	isSpot := p.spots != nil && (element == "point" || element == "linestring")
	if isSpot && o.coordinates != nil {
		o.coordinates.rings = p.spots
	}
	switch {
	case kind == "feature" || kind == "featurecollection" || kind == "geometrycollection":
		return nil
	case kind == "":
		return p.place(start, fault.Invalid.Errorf(`the object has no "type"`))
	case element != p.element() && !isSpot:
		return p.place(start, p.wrongType(o.kind))
	case o.coordinates == nil:
		return p.place(start, fault.Invalid.Errorf(`the %s has no "coordinates"`, o.kind))
	case kind == "point":
		return o.coordinates.point()
	case kind == "multipoint":
		return o.coordinates.array("a list of positions", o.coordinates.point)
	case kind == "linestring":
		return o.coordinates.line()
	case kind == "multilinestring":
		return o.coordinates.array("a list of lines", o.coordinates.line)
	case kind == "polygon":
		return o.coordinates.part()
	}
	return o.coordinates.array("a list of polygons", o.coordinates.part)
}

func (p *geoJSONParser) member(o *geoJSONObject) error {
	name, err := p.expect(jsontext.KindString, "a name")
	if err != nil {
		return err
	}
	start := p.offset()
	switch name.String() {
	case "type":
		kind, err := p.expect(jsontext.KindString, "the name of a type")
		o.kind = kind.String()
		return err
	case "geometry":
		return p.geometry()
	case "geometries":
		return p.array("a list", p.geometry)
	case "features":
		return p.array("a list", p.feature)
	case "id":
		return p.keep(&o.id)
	case "properties":
		return p.keep(&o.properties)
	case "coordinates":
		value, err := p.tokens.ReadValue()
		o.coordinates = newGeoJSONParser(p.rings, p.data, p.offset()-len(value), p.offset())
		return p.place(start, err)
	case "crs":
		value, err := p.tokens.ReadValue()
		if err == nil {
			err = CheckEPSG(epsgCode(value))
		}
		return p.place(start, err)
	}
	return p.place(start, p.tokens.SkipValue())
}

// keep reads a value as a stretch of the data, which stays valid after the next read.
func (p *geoJSONParser) keep(into *jsontext.Value) error {
	start := p.offset()
	value, err := p.tokens.ReadValue()
	*into = p.data[p.offset()-len(value) : p.offset()]
	return p.place(start, err)
}

// epsgCode returns the code in the "crs" member of older files, if it has one.
func epsgCode(crs jsontext.Value) string {
	var named struct {
		Properties struct {
			Name string `json:"name"`
		} `json:"properties"`
	}
	if json.Unmarshal(crs, &named) != nil || !strings.Contains(named.Properties.Name, "EPSG") {
		return ""
	}
	return named.Properties.Name[strings.LastIndexAny(named.Properties.Name, ":/")+1:]
}
