package formats

import (
	"encoding/json/jsontext"
	"math"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// jsonEncoder writes a row to a line: a plain object, or a feature of a GeoJSON collection.
type jsonEncoder struct {
	*output
	features bool
	members  []member
	lon, lat int // the columns that make a feature's geometry
	started  bool
}

type member struct {
	column int
	prefix []byte // all that stands before the value
}

func (e *jsonEncoder) begin(columns []table.Column) error {
	e.lon, e.lat = -1, -1
	for i := range columns {
		switch name := table.Fold(columns[i].Name); {
		case e.features && name == table.Lon:
			e.lon = i
		case e.features && name == table.Lat:
			e.lat = i
		default:
			var prefix []byte
			if len(e.members) > 0 {
				prefix = []byte{','}
			}
			prefix, err := jsontext.AppendQuote(prefix, columns[i].Name)
			if err != nil {
				return err
			}
			e.members = append(e.members, member{i, append(prefix, ':')})
		}
	}
	if e.features {
		if e.lon < 0 || e.lat < 0 {
			return fault.Invalid.Errorf("GeoJSON needs the columns lon and lat")
		}
		e.buffer = append(e.buffer, `{"type":"FeatureCollection","features":[`...)
	}
	return nil
}

func (e *jsonEncoder) row(columns []table.Column, row int) (err error) {
	line := e.buffer
	if e.features {
		if e.started {
			line = append(line, ',')
		}
		line = append(line, "\n"+`{"type":"Feature","geometry":{"type":"Point","coordinates":[`...)
		line = append(e.appendValue(line, &columns[e.lon], row), ',')
		line = append(e.appendValue(line, &columns[e.lat], row), `]},"properties":`...)
	}
	line = append(line, '{')
	for _, m := range e.members {
		if line, err = e.appendJSON(append(line, m.prefix...), &columns[m.column], row); err != nil {
			return err
		}
	}
	if e.started = true; e.features {
		e.buffer = append(line, "}}"...)
	} else {
		e.buffer = append(line, "}\n"...)
	}
	return nil
}

var keepDuplicates = jsontext.AllowDuplicateNames(true)

func (e *jsonEncoder) appendJSON(dst []byte, c *table.Column, row int) ([]byte, error) {
	switch {
	case c.IsNull(row):
		return append(dst, "null"...), nil
	case c.Type == table.Text:
		return jsontext.AppendQuote(dst, c.Texts[row])
	case c.Type == table.JSON:
		return jsontext.AppendFormat(dst, c.Texts[row], keepDuplicates)
	case c.Type == table.Timestamp, c.Type == table.Float && math.IsInf(c.Floats[row], 0): // JSON has no infinite number
		return append(e.appendValue(append(dst, '"'), c, row), '"'), nil
	}
	return e.appendValue(dst, c, row), nil
}

func (e *jsonEncoder) end() {
	if e.features {
		e.buffer = append(e.buffer, "\n]}\n"...)
	}
}
