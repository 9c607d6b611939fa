package geom

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"

	"github.com/pyro/pyro/fault"
)

// ParseGeoJSON reads the union of the polygons in a geometry, a Feature, a collection of
// either, or several of these one after another. It ignores altitudes and features without
// a geometry, closes open rings, and refuses points and lines.
func ParseGeoJSON(data []byte) (*Polygon, error) {
	var all rings
	if err := all.readGeoJSON(data, nil); err != nil {
		return nil, err
	}
	return all.polygon()
}

// readGeoJSON adds the geometries in data. If zones is not nil, it takes them away feature by feature.
func (s *rings) readGeoJSON(data []byte, zones *zoneReader) error {
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.Contains(data, []byte(recordSeparator)) {
		data = bytes.ReplaceAll(data, []byte(recordSeparator), []byte(" "))
	}
	p := newGeoJSONParser(s, data, 0, len(data))
	p.zones = zones
	for len(bytes.TrimLeft(data[p.offset():], whitespace)) > 0 {
		if err := p.feature(); err != nil {
			return err
		}
	}
	return nil
}

// geoJSONParser reads a stretch of data. Its methods return errors that give their place.
type geoJSONParser struct {
	*rings
	tokens *jsontext.Decoder
	data   []byte
	base   int // where the stretch starts
	zones  *zoneReader
}

// lenientJSON lets properties have any names and any encoding, as they do in real files.
var lenientJSON = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func newGeoJSONParser(into *rings, data []byte, from, to int) *geoJSONParser {
	tokens := jsontext.NewDecoder(bytes.NewBuffer(data[from:to:to]), lenientJSON)
	return &geoJSONParser{rings: into, tokens: tokens, data: data, base: from}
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

func (p *geoJSONParser) part() error {
	defer p.endPart()
	return p.array("a list of rings", func() error { return p.positions("a ring, which is a list of positions") })
}

func (p *geoJSONParser) line() error { return p.positions("a line, which is a list of positions") }

func (p *geoJSONParser) point() error {
	if err := p.position(); err != nil {
		return err
	}
	return p.endRing()
}

func (p *geoJSONParser) positions(what string) error {
	start := p.offset()
	if err := p.array(what, p.position); err != nil {
		return err
	}
	return p.place(start, p.endRing())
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
