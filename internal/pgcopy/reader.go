package pgcopy

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

const mostRowBytes = 4 * table.MaxValueBytes

var errLongRow = fault.Limit.Errorf("the row is longer than %d MiB, which is the limit; is a quote left open?", mostRowBytes>>20)

// Field is a value of a row. Its text is overwritten by the next row.
type Field struct {
	Text string
	Null bool
}

// Reader reads rows.
type Reader struct {
	*Format
	// Line is the number of the last line, or binary row, that was read.
	Line    int64
	from    *bufio.Reader
	record  []byte
	fields  []Field
	lineEnd byte
}

// NewReader returns a reader of this format.
func (f *Format) NewReader(from io.Reader) *Reader {
	return &Reader{Format: f, from: bufio.NewReaderSize(from, 64<<10)}
}

// Header reads a row of names, or nil if there is nothing.
func (r *Reader) Header() (names []string, err error) {
	fields, err := r.Next()
	for _, field := range fields {
		names = append(names, strings.Clone(strings.TrimSpace(field.Text)))
	}
	if err == io.EOF { //nolint:errorlint // a wrapped one is a lost connection
		return nil, nil
	}
	return names, err
}

// Next returns a row, or io.EOF once the input has been read to its end.
func (r *Reader) Next() ([]Field, error) {
	if r.fields = r.fields[:0]; r.Binary {
		return r.nextBinary()
	}
	for r.record = r.record[:0]; len(r.record) == 0; { // no row of a table is empty
		if err := r.readRecord(); err != nil {
			return nil, err
		}
	}
	if string(r.record) == `\.` {
		return nil, r.finish()
	}
	for rest, more := r.record, true; more && len(r.fields) <= table.MaxColumns; {
		rest, more = r.cutField(rest)
	}
	return r.fields, nil
}

// finish reads on to the end, so that a client can still call the COPY off.
func (r *Reader) finish() error {
	rest, err := io.ReadAll(io.LimitReader(r.from, 4096))
	if err != nil {
		return err
	} else if len(bytes.TrimSpace(rest)) > 0 {
		return fault.Invalid.Errorf("there is more after the mark of the end")
	}
	return io.EOF
}

func (r *Reader) readRecord() error {
	if r.lineEnd == 0 {
		start, _ := r.from.Peek(r.from.Size()) // an error comes again
		if r.lineEnd = '\n'; !bytes.Contains(start, []byte{'\n'}) && bytes.Contains(start, []byte{'\r'}) {
			r.lineEnd = '\r'
		}
	}
	for quotes := 0; ; {
		part, err := r.from.ReadSlice(r.lineEnd)
		if r.Line == 0 && len(r.record) == 0 {
			part = bytes.TrimPrefix(part, []byte("\ufeff"))
		}
		if r.record = append(r.record, part...); r.csv {
			quotes += bytes.Count(part, []byte{'"'})
		}
		atEnd := err == io.EOF
		switch {
		case len(r.record) > mostRowBytes:
			return errLongRow
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case atEnd && quotes%2 != 0:
			return fault.Invalid.Errorf("a quote is never closed")
		case err != nil && (!atEnd || len(r.record) == 0):
			return err
		}
		line := r.record[:len(r.record)-1]
		escaped := !r.csv && !atEnd && (len(line)-len(bytes.TrimRight(line, `\`)))%2 != 0
		if r.Line++; quotes%2 == 0 && !escaped {
			r.record = bytes.TrimSuffix(bytes.TrimSuffix(r.record, []byte{'\n'}), []byte{'\r'})
			return nil
		}
	}
}

// cutField takes the first field off a record, and removes its quotes or escapes in place.
func (r *Reader) cutField(record []byte) (rest []byte, more bool) {
	raw, rest, more := bytes.Cut(record, []byte{r.delimiter})
	special := byte('\\')
	if r.csv {
		special = '"'
	}
	if null := string(raw) == r.null; null || bytes.IndexByte(raw, special) < 0 {
		r.fields = append(r.fields, Field{view(raw), null})
		return rest, more
	}
	value, quoted, i := record[:0], false, 0
	for ; i < len(record) && (quoted || record[i] != r.delimiter); i++ {
		switch c, last := record[i], i+1 == len(record); {
		case c != special || last && !r.csv:
			value = append(value, c)
		case !r.csv:
			c, length := sql.Unescape(view(record[i+1:]))
			value, i = append(value, c), i+length
		case quoted && !last && record[i+1] == '"':
			value, i = append(value, c), i+1
		default:
			quoted = !quoted
		}
	}
	r.fields = append(r.fields, Field{Text: view(value)})
	return record[min(i+1, len(record)):], i < len(record)
}

func view(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }

func (r *Reader) take(n int) ([]byte, error) {
	start := len(r.record)
	if start+n > mostRowBytes {
		return nil, errLongRow
	}
	r.record = slices.Grow(r.record, n)[:start+n]
	_, err := io.ReadFull(r.from, r.record[start:])
	if err == io.EOF || err == io.ErrUnexpectedEOF { //nolint:errorlint // a wrapped one is a lost connection
		err = fault.Invalid.Errorf("the data ends within a row")
	}
	return r.record[start:], err
}

func (r *Reader) nextBinary() ([]Field, error) {
	if r.record = r.record[:0]; r.Line == 0 {
		if start, err := r.take(len(signature) + 8); err != nil {
			return nil, err
		} else if !bytes.Equal(start, r.AppendStart(nil, nil)) {
			return nil, fault.Invalid.Errorf("this is not the binary format")
		}
	}
	if _, err := r.from.Peek(1); err != nil {
		return nil, err
	}
	r.Line++
	count, err := r.take(2)
	if err != nil {
		return nil, err
	} else if binary.BigEndian.Uint16(count) == 0xffff {
		return nil, r.finish()
	}
	for range binary.BigEndian.Uint16(count) {
		data, err := r.take(4)
		if err != nil {
			return nil, err
		}
		length := int(int32(binary.BigEndian.Uint32(data)))
		if data, err = r.take(max(length, 0)); err != nil {
			return nil, err
		}
		r.fields = append(r.fields, Field{view(data), length < 0})
	}
	return r.fields, nil
}
