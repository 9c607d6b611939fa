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
	r := zoneReader{property: nameProperty}
	if err := new(rings).read(data, &r); err != nil {
		return nil, err
	}
	return NewZones(r.zones)
}

type zoneReader struct {
	property string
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
	if len(area.partEnds) == 0 {
		return fault.Invalid.Errorf("feature %d, %.80q, has no area; a zone must be made of polygons", position, name)
	}
	if r.vertices += area.count(); r.vertices > MaxVertices {
		return errTooManyZoneVertices
	}
	var own rings
	own.addParts(area)
	r.zones = append(r.zones, Zone{name, newPolygon(own)})
	*area = rings{vertices: area.vertices[:0], ringEnds: area.ringEnds[:0], partEnds: area.partEnds[:0]}
	return nil
}

func (r *zoneReader) name(feature *geoJSONObject, position int) (string, error) {
	var properties map[string]jsontext.Value
	_ = json.Unmarshal(feature.properties, &properties, lenientJSON) // anything but an object has none
	if r.property == "" {
		for _, value := range []jsontext.Value{property(properties, "name"), property(properties, "zone"), feature.id} {
			if name, _ := asName(value); name != "" {
				return name, nil
			}
		}
		return strconv.Itoa(position), nil
	}
	value := property(properties, r.property)
	if value == nil && strings.EqualFold(r.property, "id") {
		value = feature.id
	}
	name, ok := asName(value)
	switch {
	case ok:
		return name, nil
	case value != nil:
		return "", fault.Invalid.Errorf("has %.40s as its %q; a zone's name must be text or a number", value, r.property)
	case len(properties) == 0:
		return "", fault.Invalid.Errorf("has no property %q, nor any other", r.property)
	}
	return "", fault.Invalid.Errorf("has no property %q; it has %.1000s", r.property, strings.Join(slices.Sorted(maps.Keys(properties)), ", "))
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
