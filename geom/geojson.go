package geom

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"strings"

	"github.com/pyro/pyro/fault"
)

// ParseGeoJSON reads the union of the polygons in a geometry, a Feature, a collection of
// either, or several of these one after another. It ignores altitudes and features without
// a geometry, closes open rings, and refuses points and lines.
func ParseGeoJSON(data []byte) (*Polygon, error) {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	p := newGeoJSONParser(&rings{}, data, 0, len(data))
	for len(bytes.TrimLeft(data[p.offset():], whitespace)) > 0 {
		if err := p.object(); err != nil {
			return nil, err
		}
	}
	return p.polygon()
}

// geoJSONParser reads a stretch of data. Its methods return errors that give their place.
type geoJSONParser struct {
	*rings
	tokens *jsontext.Decoder
	data   []byte
	base   int // where the stretch starts
}

func newGeoJSONParser(into *rings, data []byte, from, to int) *geoJSONParser {
	// Properties are none of our business, so their names and encoding may be anything.
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data[from:to:to]), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return &geoJSONParser{into, tokens, data, from}
}

func (p *geoJSONParser) offset() int { return p.base + int(p.tokens.InputOffset()) }

// place adds to err, if it is not nil, the place of the first token from offset on.
func (p *geoJSONParser) place(offset int, err error) error {
	if err == nil {
		return nil
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = min(p.base+int(syntax.ByteOffset), len(p.data)), fault.Invalid.Errorf("not valid JSON: %w", syntax.Err)
	} else {
		offset = len(p.data) - len(bytes.TrimLeft(p.data[offset:], whitespace+",:"))
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fault.Invalid.Errorf("the JSON is cut short")
	}
	return placeError("GeoJSON", string(p.data[:offset]), err)
}

// expect reads a token of one kind. what names it for an error.
func (p *geoJSONParser) expect(kind jsontext.Kind, what string) (jsontext.Token, error) {
	at := p.offset()
	token, err := p.tokens.ReadToken()
	switch {
	case err == nil && token.Kind() != kind:
		err = fault.Invalid.Errorf("expected %s, but found %.40q", what, token.String())
	case err == nil && p.tokens.StackDepth() > MaxNesting:
		err = errTooDeep
	}
	return token, p.place(at, err)
}

// each reads an array or an object, and calls item until its end.
func (p *geoJSONParser) each(open, end jsontext.Kind, what string, item func() error) error {
	_, err := p.expect(open, what)
	for err == nil && p.tokens.PeekKind() != end {
		err = item()
	}
	if err == nil {
		_, err = p.expect(end, "its end")
	}
	return err
}

func (p *geoJSONParser) array(what string, item func() error) error {
	return p.each(jsontext.KindBeginArray, jsontext.KindEndArray, what, item)
}

// geoJSONObject is what must wait for an object's end, because members come in any order.
type geoJSONObject struct {
	kind        string
	coordinates *geoJSONParser
}

func (p *geoJSONParser) object() error {
	if p.tokens.PeekKind() == jsontext.KindNull {
		return p.place(p.offset(), p.tokens.SkipValue())
	}
	var o geoJSONObject
	start := p.offset()
	if err := p.each(jsontext.KindBeginObject, jsontext.KindEndObject, "a geometry or a feature", func() error { return p.member(&o) }); err != nil {
		return err
	}
	switch kind := strings.ToLower(o.kind); {
	case kind == "feature" || kind == "featurecollection" || kind == "geometrycollection":
		return nil
	case kind == "":
		return p.place(start, fault.Invalid.Errorf(`the object has no "type"`))
	case kind != "polygon" && kind != "multipolygon":
		return p.place(start, wrongType(o.kind))
	case o.coordinates == nil:
		return p.place(start, fault.Invalid.Errorf(`the %s has no "coordinates"`, o.kind))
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
		return p.object()
	case "features", "geometries":
		return p.array("a list", p.object)
	case "coordinates":
		value, err := p.tokens.ReadValue()
		o.coordinates = newGeoJSONParser(p.rings, p.data, p.offset()-len(value), p.offset())
		return p.place(start, err)
	case "crs":
		value, err := p.tokens.ReadValue()
		if err == nil {
			err = checkSystem(epsgCode(value))
		}
		return p.place(start, err)
	}
	return p.place(start, p.tokens.SkipValue())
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

func (p *geoJSONParser) part() error {
	defer p.endPart()
	return p.array("a list of rings", func() error {
		start := p.offset()
		if err := p.array("a ring, which is a list of positions", p.position); err != nil {
			return err
		}
		return p.place(start, p.endRing())
	})
}

func (p *geoJSONParser) position() error {
	var values [2]float64
	start, count := p.offset(), 0
	err := p.array("a position such as [lon, lat]", func() error {
		if count++; count > len(values) {
			return p.place(start, p.tokens.SkipValue())
		}
		token, err := p.expect(jsontext.KindNumber, "a number")
		if err != nil {
			return err
		}
		if values[count-1], err = token.Float(); err != nil {
			return p.place(start, fault.Invalid.Errorf("the number %.40s is too large", token.String()))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if count < len(values) {
		return p.place(start, fault.Invalid.Errorf("a position needs a longitude and a latitude"))
	}
	return p.place(start, p.addVertex(Point{values[0], values[1]}))
}
