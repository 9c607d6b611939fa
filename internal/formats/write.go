package formats

import (
	"io"
	"iter"
	"strconv"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// Format is a form in which rows can be written.
type Format string

// The formats.
const (
	Table   Format = "table" // aligned columns, for people
	CSV     Format = "csv"
	NDJSON  Format = "ndjson"
	JSON    Format = "json"    // one array of objects
	GeoJSON Format = "geojson" // a point for each row that has lon and lat
)

var encoders = map[Format]func(*output) Encoder{
	Table:   func(out *output) Encoder { return &tableEncoder{output: out} },
	CSV:     func(out *output) Encoder { return &csvEncoder{output: out} },
	NDJSON:  func(out *output) Encoder { return &jsonEncoder{output: out} },
	JSON:    func(out *output) Encoder { return &jsonEncoder{output: out, array: true} },
	GeoJSON: func(out *output) Encoder { return &jsonEncoder{output: out, features: true} },
}

// Encoder appends the parts of a text format.
type Encoder interface {
	Begin(dst []byte, columns []table.Column) ([]byte, error)
	Row(dst []byte, columns []table.Column, row int) ([]byte, error)
	End(dst []byte) []byte
}

// Write writes a stream of batches that have the same columns, with times in location,
// and returns the number of rows. Each call of w.Write gets whole rows.
func Write(w io.Writer, format Format, location *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	if encoders[format] == nil {
		return 0, fault.Invalid.Errorf("unknown format %q", format)
	}
	return Encode(w, batches, NewEncoder(format, location))
}

// NewEncoder returns the encoder of one of the formats.
func NewEncoder(format Format, location *time.Location) Encoder {
	return encoders[format](newOutput(location))
}

// WriteOutlines writes GeoJSON whose geometries are those in the batches' last column.
func WriteOutlines(w io.Writer, location *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return Encode(w, batches, &jsonEncoder{output: newOutput(location), features: true, outlines: true})
}

const outputBytes = 64 << 10

// Encode is [Write] with any encoder. After an error, what was written lacks the format's end.
func Encode(w io.Writer, batches iter.Seq2[*table.Batch, error], encoder Encoder) (rows int64, err error) {
	var buffer []byte
	begun := false
	for batch, err := range batches {
		if err == nil && !begun {
			buffer, err = encoder.Begin(buffer, batch.Columns)
			begun = true
		}
		if err != nil {
			return rows, err
		}
		for row := range batch.Len() {
			if buffer, err = encoder.Row(buffer, batch.Columns, row); err != nil {
				return rows, err
			}
			if rows++; len(buffer) >= outputBytes {
				if _, err := w.Write(buffer); err != nil {
					return rows, err
				}
				buffer = buffer[:0]
			}
		}
	}
	if begun {
		buffer = encoder.End(buffer)
	}
	_, err = w.Write(buffer)
	return rows, err
}

// output spells values in the way that all text formats share.
type output struct{ zone zone }

func newOutput(location *time.Location) *output { return &output{newZone(location)} }

// ValueAppender returns a function that appends a value that is not null, without any
// quoting, and with a time in location. It is not safe for concurrent use.
func ValueAppender(location *time.Location) func(dst []byte, c *table.Column, row int) []byte {
	return newOutput(location).appendValue
}

// appendValue appends a value that is not null, without any quoting.
func (o *output) appendValue(dst []byte, c *table.Column, row int) []byte {
	switch c.Type {
	case table.Float:
		return AppendFloat(dst, c.Floats[row])
	case table.Int:
		return strconv.AppendInt(dst, c.Ints[row], 10)
	case table.Timestamp:
		return o.zone.appendTime(dst, c.Ints[row])
	case table.Bool:
		return strconv.AppendBool(dst, c.Ints[row] != 0)
	default:
		return append(dst, c.Texts[row]...)
	}
}
