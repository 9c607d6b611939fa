package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/formats"
)

const maxGeoJSONBytes = 512 << 20

// GeoJSON returns a GeoParquet file's rows as a FeatureCollection, for [geom.Parse],
// [geom.ParseZones] and [geom.ParseCorridor]. Columns of scalars become properties.
func GeoJSON(file *io.SectionReader) ([]byte, error) { return geoJSON(file, maxGeoJSONBytes) }

func geoJSON(file *io.SectionReader, limit int) ([]byte, error) {
	rows, err := NewParquetReader(file)
	if err != nil {
		return nil, err
	}
	description := rows.Describe()
	if description.NotDegrees != nil {
		return nil, description.NotDegrees
	} else if description.Geometry == "" {
		return nil, fault.Invalid.Errorf("the Parquet file declares no column of polygons or lines, as GeoParquet does")
	}
	geometry := slices.Index(description.Columns, description.Geometry)
	text := []byte(`{"type":"FeatureCollection","features":[`)
	var records formats.Records
	for {
		if err = rows.Next(&records); errors.Is(err, io.EOF) {
			return append(text, "]}"...), nil
		} else if err == nil {
			err = rows.Split(&records)
		}
		if err != nil {
			return nil, err
		}
		for i, row := range records.Rows {
			if row.Line > 1 { // so that a line of the text, which errors name, is a row of the file
				text = append(text, ",\n"...)
			}
			if text, err = appendFeature(text, records.Columns, geometry, i); err != nil {
				return nil, fmt.Errorf("row %d, column %q: %w", row.Line, description.Geometry, err)
			} else if len(text) > limit {
				return nil, fault.Limit.Errorf("as GeoJSON, the shapes and their properties are larger than the limit, %d MiB", limit>>20)
			}
		}
	}
}

func appendFeature(dst []byte, columns []formats.Cells, geometry, row int) ([]byte, error) {
	dst = append(dst, `{"type":"Feature","properties":{`...)
	properties := 0
	for i := range columns {
		c := &columns[i]
		c.Spell()
		// Old writers leave text unmarked, so bytes count if they are text.
		text, quoting := c.Cell(row)
		if i == geometry || quoting == formats.Nested || quoting == formats.Binary && len(formats.AppendText(nil, text, quoting)) != len(text) {
			continue
		}
		dst = appendJSON(append(appendString(appendComma(dst, properties), bytesOf(c.Name)), ':'), c, row)
		properties++
	}
	dst = append(dst, `},"geometry":`...)
	if isNull(&columns[geometry], row) {
		return append(dst, "null}"...), nil
	}
	wkb, _ := columns[geometry].Cell(row)
	p := wkbParser{rest: wkb, text: dst}
	if p.geometry(0); len(p.rest) > 0 {
		p.fail(errNotWKB)
	}
	return append(p.text, '}'), p.err
}

var errNotWKB = fault.Invalid.Errorf("the geometry is not valid WKB of points, lines or polygons")

// wkbParser turns WKB into GeoJSON, without heights and measures. Unlike the libraries for WKB,
// it allocates nothing by the counts that its input claims.
type wkbParser struct {
	rest, text []byte
	err        error

	order binary.ByteOrder // of the current geometry
	extra int              // numbers after x and y
}

func (p *wkbParser) fail(err error) {
	if p.rest = nil; p.err == nil {
		p.err = err
	}
}

// take gives zeros after the end.
func (p *wkbParser) take(n int) (taken []byte) {
	if len(p.rest) < n {
		p.fail(errNotWKB)
		return make([]byte, n)
	}
	taken, p.rest = p.rest[:n], p.rest[n:]
	return taken
}

// header reads both ISO's and PostGIS's way of marking further dimensions.
func (p *wkbParser) header() shape {
	const hasZ, hasM, hasSRID = 1 << 31, 1 << 30, 1 << 29
	order := p.take(1)[0]
	if p.order = binary.LittleEndian; order == 0 {
		p.order = binary.BigEndian
	}
	word := p.order.Uint32(p.take(4))
	if word&hasSRID != 0 {
		if err := geom.CheckEPSG(fmt.Sprint(p.order.Uint32(p.take(4)))); err != nil {
			p.fail(err)
		}
	}
	code := word &^ (hasZ | hasM | hasSRID)
	kind, iso := shape(code%1000), code/1000
	if order > 1 || kind < point || kind > collection || iso > 3 {
		p.fail(errNotWKB)
		return point
	}
	p.extra = bits.OnesCount32(iso | word>>30)
	return kind
}

func (p *wkbParser) geometry(depth int) {
	kind := p.header()
	p.text = fmt.Appendf(p.text, `{"type":%q,`, shapeNames[kind])
	switch {
	case depth == maxDepth:
		p.fail(errTooDeep)
	case kind == collection:
		p.text = append(p.text, `"geometries":`...)
		p.list(func() { p.geometry(depth + 1) })
	default:
		p.text = append(p.text, `"coordinates":`...)
		p.coordinates(kind, true)
	}
	p.text = append(p.text, '}')
}

func (p *wkbParser) coordinates(kind shape, mayBeEmpty bool) {
	switch kind {
	case point:
		raw := p.take(8 * (2 + p.extra))
		x, y := math.Float64frombits(p.order.Uint64(raw)), math.Float64frombits(p.order.Uint64(raw[8:]))
		p.text = append(p.text, '[')
		if isFinite(x) && isFinite(y) {
			p.text = strconv.AppendFloat(append(strconv.AppendFloat(p.text, x, 'g', -1, 64), ','), y, 'g', -1, 64)
		} else if !mayBeEmpty {
			p.fail(fault.Invalid.Errorf("(%v, %v) is not a position", x, y))
		}
		p.text = append(p.text, ']')
	case lineString, polygon:
		p.list(func() { p.coordinates(kind-1, false) })
	default:
		p.list(func() {
			if p.header() != kind-multi {
				p.fail(errNotWKB)
			}
			p.coordinates(kind-multi, true)
		})
	}
}

func (p *wkbParser) list(item func()) {
	p.text = append(p.text, '[')
	for i, n := 0, p.order.Uint32(p.take(4)); uint32(i) < n && p.err == nil; i++ {
		p.text = appendComma(p.text, i)
		item()
	}
	p.text = append(p.text, ']')
}

func isFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
