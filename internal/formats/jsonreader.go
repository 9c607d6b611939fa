package formats

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

const geometryName = "geometry"

// jsonReader reads objects, or GeoJSON features: a line each, one after another, or in an array.
type jsonReader struct {
	input    *chunker
	isHeader func([]string) bool
	jsonLayout
	features bool
	// These are what a feature's own members are called. Its properties have the first claim to a name.
	idName, shapeName []byte
	notDegrees        error

	closed  bool // the array has ended
	count   int64
	records []Row // that the last cut found
}

var jsonLines = dialect{newline: '\n'}

func newJSONReader(input *chunker, isHeader func([]string) bool) (Reader, error) {
	layout, err := findLayout(input, isHeader)
	if err != nil {
		return nil, err
	}
	r := &jsonReader{input: input, isHeader: isHeader, jsonLayout: layout}
	r.notDegrees = checkCRS(input.pending[skipSpace(input.pending, 0):])
	input.skip(layout.start, jsonLines)
	for {
		first := input.pending[skipSpace(input.pending, 0):]
		if _, err := valueEnd(first, 0); !errors.Is(err, errCutShort) || r.lines || input.Ended || len(input.pending) > MaxRecordBytes {
			r.features, r.idName, r.shapeName = isFeature(first), memberName(first, table.ID), memberName(first, geometryName)
			return r, nil
		}
		if err := input.readMore(); err != nil {
			return nil, err
		}
	}
}

func memberName(feature []byte, name string) []byte {
	if Member(feature, "properties", name) != nil {
		name = "feature_" + name
	}
	return []byte(name)
}

func (r *jsonReader) Describe() Description {
	d := Description{Format: r.describe(r.features), Counted: !r.lines}
	if r.features {
		d.Geometry, d.NotDegrees = string(r.shapeName), r.notDegrees
	}
	return d
}

func (r *jsonReader) Next(records *Records) error {
	if r.closed && r.path != nil {
		return r.finish()
	}
	err := r.input.next(records, jsonSyntax{r}, '\n')
	if errors.Is(err, io.EOF) && r.inArray && !r.closed {
		return fault.Invalid.Errorf("line %d: %w", r.input.line, errCutShort)
	}
	records.Rows = append(records.Rows, r.records...)
	return err
}

func (r *jsonReader) finish() error {
	for !r.input.Ended {
		if err := r.input.readMore(); err != nil {
			return err
		} else if len(r.input.pending) > MaxRecordBytes {
			return fault.Limit.Errorf("more than the limit, 16 MiB, follows the records in %q", r.path[len(r.path)-1])
		}
	}
	if err := r.checkTail(r.input.pending, r.isHeader); err != nil {
		return err
	}
	return io.EOF
}

type jsonSyntax struct{ *jsonReader }

func (jsonSyntax) lines(data []byte) int64 { return jsonLines.lines(data) }

func (r *jsonReader) cut(data []byte, line int64, ended bool) (whole int, err error) {
	if r.records = r.records[:0]; r.lines {
		return bytes.LastIndexByte(data, '\n') + 1, nil
	}
	for pos := skipSpace(data, 0); pos < len(data); pos = skipSpace(data, whole) {
		end := pos + 1
		switch c := data[pos]; {
		case c == ',':
		case c == ']' && r.inArray && !r.closed:
			if r.closed = true; r.path != nil {
				return end, nil
			}
		case c == '[' && r.closed:
			r.closed = false
		case c != '{' && (r.closed || !r.inArray):
			err = unexpected(data, pos, "a record")
		default:
			if end, err = valueEnd(data, pos); err == nil {
				r.count++
				r.records = append(r.records, Row{r.count, uint32(pos), uint32(end)})
			}
		}
		if errors.Is(err, errCutShort) && !ended {
			return whole, nil
		} else if err != nil {
			if !errors.Is(err, fault.Limit) {
				err = fault.Invalid.Errorf("%w", err)
			}
			return 0, fmt.Errorf("line %d: %w", line+jsonLines.lines(data[:pos]), err)
		}
		whole = end
	}
	return len(data), nil
}

func (r *jsonReader) Split(records *Records) error {
	text := records.Data[:records.size]
	if err := jsonLines.checkUTF8(text, records.line); err != nil {
		return err
	}
	for pos, line := 0, records.line; r.lines && pos < len(text); line++ {
		end := pos + bytes.IndexByte(text[pos:], '\n')
		if start := skipSpace(text[:end], pos); start < end {
			records.Rows = append(records.Rows, Row{line, uint32(start), uint32(end)})
		}
		pos = end + 1
	}
	found := records.Rows
	records.Rows = found[:0]
	for _, row := range found {
		s := recordSplitter{jsonReader: r, records: records}
		if err := s.split(text[row.Start:row.End]); errors.Is(err, errManyColumns) {
			return err
		} else if err != nil {
			records.Refuse(row, err)
		} else if s.next > 0 {
			records.Rows, records.Longest = append(records.Rows, row), max(records.Longest, int(row.End-row.Start))
		}
	}
	return nil
}

// recordSplitter makes the cells of one record.
type recordSplitter struct {
	*jsonReader
	records *Records
	next    int // the column after the last one set, which is likely the next
}

func (s *recordSplitter) split(record []byte) error {
	if record[0] != '{' {
		return unexpected(record, 0, "an object with named values")
	}
	o := object{text: record}
	for name, value, ok := o.next(); ok; name, value, ok = o.next() {
		var err error
		switch {
		case !s.features:
			err = s.set(name, value)
		case string(name) == "properties" && value[0] == '{':
			err = s.splitProperties(value, record)
		case string(name) == table.ID:
			err = s.set(s.idName, value)
		case string(name) == geometryName:
			err = s.set(s.shapeName, value)
		case (string(name) != "type" || string(value) != `"Feature"`) && string(name) != "bbox" && string(name) != "properties":
			err = s.set(name, value)
		}
		if err != nil {
			return err
		}
	}
	if o.err == nil && len(bytes.Trim(record[o.pos:], ", \t\r")) > 0 {
		return unexpected(record, o.pos, "the end of the line")
	}
	return o.err
}

func (s *recordSplitter) splitProperties(properties, feature []byte) error {
	o := object{text: properties}
	for name, value, ok := o.next(); ok; name, value, ok = o.next() {
		if bytes.Equal(name, s.shapeName) || bytes.Equal(name, s.idName) && Member(feature, table.ID) != nil {
			name = append([]byte("properties."), name...)
		}
		if err := s.set(name, value); err != nil {
			return err
		}
	}
	return o.err
}

func (s *recordSplitter) set(name, value []byte) error {
	i, err := s.records.Column(name, s.next)
	if err != nil {
		return err
	}
	cells, row := &s.records.Columns[i], len(s.records.Rows)
	switch s.next = i + 1; {
	case len(cells.cells) > row:
		return fmt.Errorf("the record has %.60q twice", name)
	case s.features && value[0] == '{' && bytes.Equal(name, s.shapeName):
		cells.Set(row, value, Nested) // it is checked as it is parsed
	default:
		if err := cells.SetJSON(row, value); err != nil {
			return fmt.Errorf("in %.60q, %w", name, err)
		}
	}
	return nil
}

// SetJSON is [Cells.Set] for a JSON value.
func (c *Cells) SetJSON(row int, value []byte) error {
	switch value[0] {
	case '"':
		text, err := unquote(value)
		c.Set(row, text, String)
		return err
	case '{', '[':
		return c.setNested(row, value)
	}
	if c.Set(row, value, Bare); FormOfNumber(value, '.') != NotNumber {
		return nil
	}
	switch string(value) {
	case "true", "false", "null":
	case "NaN":
		c.cells[row] = 0
	default:
		if scanDecimal(value, '.').digits == 0 {
			return unexpected(value, 0, "a value")
		} else if i := slices.Index(value, 'E'); i >= 0 {
			c.data[len(c.data)-len(value)+i] = 'e' // 12E3 would be taken for a code
		}
	}
	return nil
}

var stringOrNotNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// setNested drops the spaces, so that a value is the same however it was laid out.
func (c *Cells) setNested(row int, value []byte) error {
	start := len(c.data)
	data, err := jsontext.AppendFormat(c.data, value, keepDuplicates)
	if err != nil {
		value = stringOrNotNumber.ReplaceAllFunc(value, func(found []byte) []byte {
			if found[0] == '"' {
				return found
			}
			return []byte("null")
		})
		if data, err = jsontext.AppendFormat(c.data, value, keepDuplicates); err != nil {
			return err
		}
	}
	c.data = data
	c.end(row, start, Nested)
	return nil
}
