package columnar

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// shape is WKB's number for a kind of geometry.
type shape uint32

const (
	point shape = 1 + iota
	lineString
	polygon
	multiPoint
	multiLineString
	multiPolygon
	collection

	multi = multiPoint - point // from a shape to its multiple
)

var shapeNames = []string{"", "Point", "LineString", "Polygon", "MultiPoint", "MultiLineString", "MultiPolygon", "GeometryCollection"}

// shapeNamed returns 0 for a collection or an unknown name.
func shapeNamed(name string) shape {
	return shape(max(slices.IndexFunc(shapeNames[:collection], func(s string) bool { return strings.EqualFold(s, name) }), 0))
}

func appendHeader(dst []byte, kind shape) []byte {
	const littleEndian = 1
	return binary.LittleEndian.AppendUint32(append(dst, littleEndian), uint32(kind))
}

func appendCount(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(n)) }

func appendXY(dst []byte, x, y float64) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, math.Float64bits(x)), math.Float64bits(y))
}

// appendNative appends a GeoArrow shape as WKB, without heights and measures.
func appendNative(dst []byte, kind shape, values arrow.Array, row int) []byte {
	return appendNativeBody(appendHeader(dst, kind), kind, values, row)
}

func appendNativeBody(dst []byte, kind shape, values arrow.Array, row int) []byte {
	if xy, ok := values.(*array.Struct); ok && kind == point {
		x, y := 0, 1
		if xy.DataType().(*arrow.StructType).Field(0).Name == "y" {
			x, y = 1, 0
		}
		return appendXY(dst, coordinate(xy.Field(x), row), coordinate(xy.Field(y), row))
	}
	lists := values.(array.ListLike)
	start, end := lists.ValueOffsets(row)
	if kind == point && end-start < 2 {
		return appendXY(dst, math.NaN(), math.NaN())
	} else if kind == point {
		return appendXY(dst, coordinate(lists.ListValues(), int(start)), coordinate(lists.ListValues(), int(start+1)))
	}
	dst = appendCount(dst, int(end-start))
	for item := int(start); item < int(end); item++ {
		if kind > polygon {
			dst = appendNative(dst, kind-multi, lists.ListValues(), item)
		} else {
			dst = appendNativeBody(dst, kind-1, lists.ListValues(), item)
		}
	}
	return dst
}

// coordinate gives NaN for a null, which is how WKB has an empty point.
func coordinate(values arrow.Array, row int) float64 {
	if values.IsNull(row) {
		return math.NaN()
	} else if narrow, ok := values.(*array.Float32); ok {
		return float64(narrow.Value(row))
	}
	return values.(*array.Float64).Value(row)
}

// extent is what GeoParquet's metadata says about all the geometries of a file.
type extent struct {
	kinds  [collection]bool
	bounds []float64 // west, south, east and north, once there is a position
}

func (e *extent) appendXY(dst []byte, x, y float64) []byte {
	if b := e.bounds; b == nil {
		e.bounds = []float64{x, y, x, y}
	} else if x < b[0] || y < b[1] || x > b[2] || y > b[3] {
		b[0], b[1], b[2], b[3] = min(b[0], x), min(b[1], y), max(b[2], x), max(b[3], y)
	}
	return appendXY(dst, x, y)
}

func (e *extent) appendPoint(dst []byte, x, y float64) []byte {
	e.kinds[point] = true
	return e.appendXY(appendHeader(dst, point), x, y)
}

// appendOutline appends a GeoJSON polygon or multipolygon as WKB.
func (e *extent) appendOutline(dst []byte, text string) ([]byte, error) {
	var outline struct {
		Type        string         `json:"type"`
		Coordinates jsontext.Value `json:"coordinates"`
	}
	err := json.Unmarshal(bytesOf(text), &outline)
	kind, parts := shapeNamed(outline.Type), make([][][][2]float64, 1)
	switch {
	case err != nil:
	case kind == polygon:
		err = json.Unmarshal(outline.Coordinates, &parts[0])
	case kind == multiPolygon:
		err = json.Unmarshal(outline.Coordinates, &parts)
		dst = appendCount(appendHeader(dst, kind), len(parts))
	default:
		err = fmt.Errorf("%.40q is not a polygon", outline.Type)
	}
	e.kinds[kind] = true
	for _, rings := range parts {
		dst = appendCount(appendHeader(dst, polygon), len(rings))
		for _, ring := range rings {
			dst = appendCount(dst, len(ring))
			for _, p := range ring {
				dst = e.appendXY(dst, p[0], p[1])
			}
		}
	}
	return dst, err
}

func (e *extent) describe(column string) geoMetadata {
	described := geoColumn{Encoding: "WKB", Bounds: e.bounds}
	for kind, seen := range e.kinds {
		if seen {
			described.Types = append(described.Types, shapeNames[kind])
		}
	}
	return geoMetadata{Version: "1.1.0", Primary: column, Columns: map[string]geoColumn{column: described}}
}
