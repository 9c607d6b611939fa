package statement

import (
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"

	planar "github.com/twpayne/go-geom"
	"github.com/twpayne/go-geom/encoding/ewkb"
	"github.com/twpayne/go-geom/encoding/geojson"
	"github.com/twpayne/go-geom/encoding/wkt"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sqltype"
)

const (
	geomColumn = "geom"
	wgs84      = 4326
)

// geometry is a point, which may differ from row to row, or else a fixed figure.
type geometry struct {
	x, y  value
	fixed *figure
	srid  int
}

// figure is lines or polygons.
type figure struct {
	planar.T
	bounds geom.Rect
	isBox  bool
	// parts has polygons' rings, or else lines.
	parts   [][][]geom.Point
	isLines bool
	polygon *geom.Polygon
}

func (b *binder) point(t sqltype.Type, x, y value, srid int) value {
	if x, y = b.coerce(x, sqltype.Float), b.coerce(y, sqltype.Float); x.isNull() || y.isNull() {
		return constant(t, nil)
	}
	return value{typ: t, varies: x.varies || y.varies, geo: &geometry{x: x, y: y, srid: srid}}
}

func number(v float64) value { return constant(sqltype.Float, v) }

// readGeometry reads WKT, EWKT, GeoJSON, or WKB in hexadecimal. A session keeps the last few, with their indexes.
func (b *binder) readGeometry(text string, t sqltype.Type) value {
	const mostKeptBytes, overhead = 8 << 20, 1 << 10
	v, ok := b.geometries[text]
	if !ok {
		g, srid, err := parseGeometry(strings.TrimSpace(text))
		if err != nil {
			return b.fail(sqltype.Malformed, "%.40q is not a geometry: %.200s", text, strings.SplitN(err.Error(), "\n", 2)[0])
		}
		if v = b.figure(g, srid); b.err == nil && v.geo.fixed != nil && len(text) < mostKeptBytes {
			if b.geometryBytes += len(text) + overhead; b.geometryBytes > mostKeptBytes {
				b.geometries, b.geometryBytes = map[string]value{}, len(text)
			}
			b.geometries[strings.Clone(text)] = v
		}
	}
	v.typ = t
	return v
}

func parseGeometry(text string) (g planar.T, srid int, err error) {
	if data, notHex := hex.DecodeString(strings.TrimPrefix(text, `\x`)); notHex == nil {
		if _, ok := skipWKB(data, 0); !ok {
			return nil, 0, errors.New("it is not the WKB of a point, lines or polygons")
		} else if g, err = ewkb.Unmarshal(data); err != nil {
			return nil, 0, err
		}
		return g, g.SRID(), nil
	} else if strings.Count(text, "{") > 4 || strings.Contains(strings.ToUpper(text), "COLLECTION") {
		return nil, 0, errors.New("a collection is not supported")
	} else if strings.HasPrefix(text, "{") {
		err = geojson.Unmarshal([]byte(text), &g)
		return g, wgs84, err
	}
	if head, rest, ok := strings.Cut(text, ";"); ok {
		if srid, err = strconv.Atoi(strings.TrimPrefix(strings.ToUpper(head), "SRID=")); err != nil {
			return nil, 0, err
		}
		text = rest
	}
	g, err = wkt.Unmarshal(text)
	return g, srid, err
}

func (b *binder) checkSRID(srid int) int {
	if srid != 0 && srid != wgs84 {
		b.refuse("SRID " + strconv.Itoa(srid) + ", or any but 4326,")
	}
	return srid
}

func (b *binder) figure(g planar.T, srid int) value {
	f := &figure{T: g}
	var parts [][][]planar.Coord
	switch g := g.(type) {
	case *planar.Point:
		if !g.Empty() {
			return b.point(sqltype.Geometry, number(g.X()), number(g.Y()), b.checkSRID(srid))
		}
	case *planar.Polygon:
		parts = append(parts, g.Coords())
	case *planar.MultiPolygon:
		parts = g.Coords()
	case *planar.LineString:
		parts, f.isLines = append(parts, [][]planar.Coord{g.Coords()}), true
	case *planar.MultiLineString:
		parts, f.isLines = append(parts, g.Coords()), true
	}
	if parts == nil || g.Empty() {
		return b.refuse("an empty geometry, a multipoint or a collection")
	}
	for _, part := range parts {
		rings := make([][]geom.Point, len(part))
		for i, ring := range part {
			for _, c := range ring {
				rings[i] = append(rings[i], geom.Point{Lon: c[0], Lat: c[1]})
			}
		}
		f.parts = append(f.parts, rings)
	}
	box := g.Bounds()
	f.bounds = geom.Rect{West: box.Min(0), South: box.Min(1), East: box.Max(0), North: box.Max(1)}
	return value{typ: sqltype.Geometry, geo: &geometry{fixed: f, srid: b.checkSRID(srid)}}
}

// outline returns the figure as a polygon, in which a line is a ring that goes there and back.
func (b *binder) outline(f *figure) value {
	if parts := f.parts; f.polygon == nil {
		if f.isLines {
			parts = nil
			for _, line := range f.parts[0] {
				back := slices.Clone(line)
				slices.Reverse(back)
				parts = append(parts, [][]geom.Point{slices.Concat(line, back)})
			}
		}
		polygon, err := geom.NewMultiPolygon(parts...)
		if err != nil {
			return b.check(err)
		}
		f.polygon = polygon
	}
	return constant(sqltype.Geometry, f.polygon)
}

// spell writes a geometry as "wkt", "geojson" or "ewkb".
func (b *binder) spell(v value, form string, decimals value) value {
	if v.geo == nil {
		return constant(sqltype.Text, nil)
	}
	g := *v.geo
	if v.typ == sqltype.Geography {
		g.srid = wgs84
	}
	if g.fixed == nil {
		return b.call(sqltype.Text, "point_text", g.x, g.y, constant(sqltype.Text, form), decimals, constant(sqltype.Int, int64(g.srid)))
	}
	digits, _ := b.known(decimals, sqltype.Int, "a number of decimals").(int64)
	digits = min(max(digits, 0), 30)
	var data []byte
	var text string
	var err error
	switch form {
	case "wkt":
		text, err = wkt.Marshal(g.fixed.T, wkt.EncodeOptionWithMaxDecimalDigits(-1))
		if digits < 15 {
			text, err = wkt.Marshal(g.fixed.T, wkt.EncodeOptionWithMaxDecimalDigits(int(digits)))
		}
		text = strings.NewReplacer(" (", "(", ", (", ",(", ", ", ",").Replace(text)
	case "geojson":
		data, err = geojson.Marshal(g.fixed.T, geojson.EncodeGeometryWithMaxDecimalDigits(int(digits)))
		text = string(data)
	default:
		if _, err = planar.SetSRID(g.fixed.T, g.srid); err == nil {
			data, err = ewkb.Marshal(g.fixed.T, ewkb.NDR)
		}
		text = strings.ToUpper(hex.EncodeToString(data))
	}
	if err != nil {
		return b.fail(fault.Invalid, "%w", err)
	}
	return constant(sqltype.Text, text)
}
