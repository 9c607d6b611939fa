package formats

import (
	"io"
	"iter"
	"path/filepath"
	"strconv"
	"strings"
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
	GeoJSON Format = "geojson" // a point for each row that has lon and lat
)

var encoders = map[Format]func(*output) encoder{
	Table:   func(out *output) encoder { return &tableEncoder{output: out} },
	CSV:     func(out *output) encoder { return &csvEncoder{output: out} },
	NDJSON:  func(out *output) encoder { return &jsonEncoder{output: out} },
	GeoJSON: func(out *output) encoder { return &jsonEncoder{output: out, features: true} },
}

var extensions = map[string]Format{".txt": Table, ".csv": CSV, ".ndjson": NDJSON, ".jsonl": NDJSON, ".geojson": GeoJSON}

// ParseFormat returns the format of a name, in any letter case.
func ParseFormat(name string) (Format, error) {
	format := Format(strings.ToLower(name))
	if encoders[format] == nil {
		return "", fault.Invalid.Errorf("unknown format %q: use table, csv, ndjson or geojson", name)
	}
	return format, nil
}

// FormatOfFile returns the format that a file's extension stands for.
func FormatOfFile(path string) (format Format, ok bool) {
	format, ok = extensions[strings.ToLower(filepath.Ext(path))]
	return format, ok
}

// encoder writes one format.
type encoder interface {
	begin(columns []table.Column) error
	row(columns []table.Column, row int) error
	end()
}

// Write writes a stream of batches that have the same columns, with times in location,
// and returns the number of rows. Each call of w.Write gets whole rows.
func Write(w io.Writer, format Format, location *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	if format, err = ParseFormat(string(format)); err != nil {
		return 0, err
	}
	return write(w, location, batches, encoders[format])
}

// WriteOutlines writes GeoJSON whose geometries are those in the batches' last column.
func WriteOutlines(w io.Writer, location *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return write(w, location, batches, func(out *output) encoder { return &jsonEncoder{output: out, features: true, outlines: true} })
}

func write(w io.Writer, location *time.Location, batches iter.Seq2[*table.Batch, error], newEncoder func(*output) encoder) (rows int64, err error) {
	out := &output{to: w, zone: newZone(location)}
	encode, begun := newEncoder(out), false
	for batch, err := range batches {
		if err == nil && !begun {
			err, begun = encode.begin(batch.Columns), true
		}
		if err != nil {
			return rows, err
		}
		for row := range batch.Len() {
			if err := encode.row(batch.Columns, row); err != nil {
				return rows, err
			}
			if rows++; len(out.buffer) >= outputBytes {
				if err := out.flush(); err != nil {
					return rows, err
				}
			}
		}
	}
	if begun {
		encode.end()
	}
	return rows, out.flush()
}

const outputBytes = 64 << 10

// output is what all encoders write to.
type output struct {
	to     io.Writer
	buffer []byte
	zone   zone
}

func (o *output) flush() error {
	_, err := o.to.Write(o.buffer)
	o.buffer = o.buffer[:0]
	return err
}

// appendValue appends a value that is not null, without any quoting.
func (o *output) appendValue(dst []byte, c *table.Column, row int) []byte {
	switch c.Type {
	case table.Float:
		return appendFloat(dst, c.Floats[row])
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
