package formats

import (
	"encoding/json/jsontext"
	"math"
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

const (
	collectionStart = `{"type":"FeatureCollection","features":[`
	collectionEnd   = "\n]}\n"
)

// appendNextLine starts the line of an array's member.
func appendNextLine(dst []byte, first bool) []byte {
	if !first {
		dst = append(dst, ',')
	}
	return append(dst, '\n')
}

// appendFeatureStart opens a feature of a collection, up to its geometry.
func appendFeatureStart(dst []byte, first bool) []byte {
	return append(appendNextLine(dst, first), `{"type":"Feature","geometry":`...)
}

func appendPosition(dst []byte, p geom.Point) []byte {
	return append(AppendFloat(append(AppendFloat(append(dst, '['), p.Lon), ','), p.Lat), ']')
}

func appendPoint(dst []byte, p geom.Point) []byte {
	return append(appendPosition(append(dst, `{"type":"Point","coordinates":`...), p), '}')
}

// jsonEncoder writes a row to a line: a plain object, a member of an array, or a feature of a GeoJSON collection.
type jsonEncoder struct {
	*output
	array    bool
	features bool
	outlines bool // the last column is a feature's geometry
	members  []member
	lon, lat int // or else these make it, unless they are -1
	started  bool
}

type member struct {
	column int
	prefix []byte // all that stands before the value
}

func (e *jsonEncoder) Begin(dst []byte, columns []table.Column) ([]byte, error) {
	find := func(name string) int {
		return slices.IndexFunc(columns, func(c table.Column) bool { return c.Type == table.Float && table.SameName(c.Name, name) })
	}
	if e.lon, e.lat = find(table.Lon), find(table.Lat); !e.features || e.outlines || min(e.lon, e.lat) < 0 {
		e.lon, e.lat = -1, -1
	}
	if e.outlines {
		columns = columns[:len(columns)-1]
	}
	for i := range columns {
		if i == e.lon || i == e.lat {
			continue
		}
		var prefix []byte
		if len(e.members) > 0 {
			prefix = []byte{','}
		}
		prefix, err := jsontext.AppendQuote(prefix, columns[i].Name)
		if err != nil {
			return nil, err
		}
		e.members = append(e.members, member{i, append(prefix, ':')})
	}
	if e.features {
		dst = append(dst, collectionStart...)
	} else if e.array {
		dst = append(dst, '[')
	}
	return dst, nil
}

func (e *jsonEncoder) appendGeometry(dst []byte, columns []table.Column, row int) ([]byte, error) {
	if e.outlines {
		return e.appendJSON(dst, &columns[len(columns)-1], row)
	}
	// An expression that is named lon or lat can have any value.
	known := func(i int) bool { return i >= 0 && !columns[i].IsNull(row) && !math.IsInf(columns[i].Floats[row], 0) }
	if !known(e.lon) || !known(e.lat) {
		return append(dst, "null"...), nil
	}
	return appendPoint(dst, geom.Point{Lon: columns[e.lon].Floats[row], Lat: columns[e.lat].Floats[row]}), nil
}

func (e *jsonEncoder) Row(line []byte, columns []table.Column, row int) (_ []byte, err error) {
	end := "}\n"
	if e.features {
		if line, err = e.appendGeometry(appendFeatureStart(line, !e.started), columns, row); err != nil {
			return nil, err
		}
		line, end = append(line, `,"properties":`...), "}}"
	} else if e.array {
		line, end = appendNextLine(line, !e.started), "}"
	}
	line, e.started = append(line, '{'), true
	for _, m := range e.members {
		if line, err = e.appendJSON(append(line, m.prefix...), &columns[m.column], row); err != nil {
			return nil, err
		}
	}
	return append(line, end...), nil
}

var keepDuplicates = jsontext.AllowDuplicateNames(true)

func (o *output) appendJSON(dst []byte, c *table.Column, row int) ([]byte, error) {
	switch {
	case c.IsNull(row):
		return append(dst, "null"...), nil
	case c.Type == table.Text:
		return jsontext.AppendQuote(dst, c.Texts[row])
	case c.Type == table.JSON:
		return jsontext.AppendFormat(dst, c.Texts[row], keepDuplicates)
	case c.Type == table.Timestamp, c.Type == table.Float && math.IsInf(c.Floats[row], 0): // JSON has no infinite number
		return append(o.appendValue(append(dst, '"'), c, row), '"'), nil
	}
	return o.appendValue(dst, c, row), nil
}

func (e *jsonEncoder) End(dst []byte) []byte {
	if e.features {
		return append(dst, collectionEnd...)
	} else if e.array {
		return append(dst, "\n]\n"...)
	}
	return dst
}
