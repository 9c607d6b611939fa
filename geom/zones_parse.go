package geom

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pyro/pyro/fault"
)

// ParseZones reads a text as [Parse] does, but makes a zone of each feature, row or WKT geometry.
// Its name is the text or number in nameProperty, which matches in any letter case.
// If nameProperty is empty, the name is the property "name" or "zone", or else the feature's id,
// or else its position, counted from 1.
func ParseZones(data []byte, nameProperty string) (*Zones, error) {
	return ZoneOptions{NameProperty: nameProperty}.Parse(data)
}

// ZoneOptions says how a text becomes zones.
type ZoneOptions struct {
	// NameProperty is as for [ParseZones].
	NameProperty string
	// Buffer, if above zero, adds to each zone all that is within so many metres of it. A point becomes
	// a circle and a line a corridor, and a table may have columns lon and lat in place of WKT.
	Buffer float64
	// Unnamed, if set, is told the properties with text of the first feature that has some, yet is named by its position.
	Unnamed func(properties []string)
}

// Parse is [ParseZones] with these options.
func (o ZoneOptions) Parse(data []byte) (*Zones, error) {
	r, area := zoneReader{ZoneOptions: o}, rings{}
	if o.Buffer > 0 {
		area.spots = &rings{open: true}
	} else if o.Buffer != 0 {
		return nil, fault.Invalid.Errorf("the zones' buffer, %v m, is not a distance", o.Buffer)
	}
	if err := area.read(data, &r); err != nil {
		return nil, err
	}
	return NewZones(r.zones)
}

type zoneReader struct {
	ZoneOptions
	zones    []Zone
	vertices int
}

// take makes a zone of a feature that has just been read into area, and empties area.
func (r *zoneReader) take(area *rings, feature *geoJSONObject) error {
	position := len(r.zones) + 1
	name, err := r.name(feature, position)
	if err != nil {
		return fmt.Errorf("feature %d %w", position, err)
	}
	shapes, err := r.shapes(area)
	if err != nil {
		return fmt.Errorf("feature %d, %.80q: %w", position, name, err)
	} else if len(shapes) == 0 {
		return fault.Invalid.Errorf("feature %d, %.80q, has no area; a zone must be made of polygons", position, name)
	}
	shape := merge(shapes)
	if r.vertices += vertexCount(shape); r.vertices > MaxVertices {
		return errTooManyZoneVertices
	}
	r.zones = append(r.zones, Zone{name, shape})
	*area = rings{vertices: area.vertices[:0], ringEnds: area.ringEnds[:0], partEnds: area.partEnds[:0], spots: area.spots}
	return nil
}

// shapes returns the prepared shapes that make up a feature's zone, and empties its spots.
func (r *zoneReader) shapes(area *rings) (shapes []Shape, err error) {
	if len(area.partEnds) > 0 {
		var own rings
		own.addParts(area)
		shapes = append(shapes, newPolygon(own))
	}
	if area.spots == nil {
		return shapes, nil
	}
	lines := rings{open: true}
	for _, from := range []*rings{area, area.spots} {
		for i := range from.ringEnds {
			if ring := from.ring(i); len(ring) > 1 {
				lines.vertices = append(lines.vertices, ring...)
				lines.ringEnds = append(lines.ringEnds, int32(len(lines.vertices)))
			} else if circle, err := Prepare(Circle{ring[0], r.Buffer}); err != nil {
				return nil, err
			} else {
				shapes = append(shapes, circle)
			}
		}
	}
	if *area.spots = (rings{open: true}); len(lines.ringEnds) == 0 {
		return shapes, nil
	}
	corridor, err := lines.corridor(r.Buffer)
	return append(shapes, corridor), err
}

func (r *zoneReader) name(feature *geoJSONObject, position int) (string, error) {
	var properties map[string]jsontext.Value
	_ = json.Unmarshal(feature.properties, &properties, lenientJSON) // anything but an object has none
	if r.NameProperty == "" {
		for _, value := range []jsontext.Value{property(properties, "name"), property(properties, "zone"), feature.id} {
			if name, _ := asName(value); name != "" {
				return name, nil
			}
		}
		maps.DeleteFunc(properties, func(_ string, v jsontext.Value) bool { return v.Kind() != jsontext.KindString || string(v) == `""` })
		if r.Unnamed != nil && len(properties) > 0 {
			r.Unnamed(slices.Sorted(maps.Keys(properties)))
			r.Unnamed = nil
		}
		return strconv.Itoa(position), nil
	}
	value := property(properties, r.NameProperty)
	if value == nil && strings.EqualFold(r.NameProperty, "id") {
		value = feature.id
	}
	name, ok := asName(value)
	switch {
	case ok:
		return name, nil
	case value != nil:
		return "", fault.Invalid.Errorf("has %.40s as its %q; a zone's name must be text or a number", value, r.NameProperty)
	case len(properties) == 0:
		return "", fault.Invalid.Errorf("has no property %q, nor any other", r.NameProperty)
	}
	return "", fault.Invalid.Errorf("has no property %q; it has %.1000s", r.NameProperty, strings.Join(slices.Sorted(maps.Keys(properties)), ", "))
}

// property prefers the very spelling of name, and then the first in byte order.
func property(properties map[string]jsontext.Value, name string) (value jsontext.Value) {
	if exact, ok := properties[name]; ok {
		return exact
	}
	found := ""
	for key, v := range properties {
		if strings.EqualFold(key, name) && (value == nil || key < found) {
			found, value = key, v
		}
	}
	return value
}

// asName keeps a number as it was written, so that a long one loses no digits.
func asName(value jsontext.Value) (name string, ok bool) {
	switch value.Kind() {
	case jsontext.KindString:
		err := json.Unmarshal(value, &name, lenientJSON)
		return name, err == nil
	case jsontext.KindNumber:
		return string(value), true
	default:
		return "", false
	}
}
