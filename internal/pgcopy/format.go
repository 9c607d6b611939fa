// Package pgcopy reads and writes the three formats of PostgreSQL's COPY.
//
// They are exact where package formats is forgiving: here "NA" is text, and only an unquoted marker is null.
package pgcopy

import (
	"bytes"
	"cmp"
	"io"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/table"
)

const signature = "PGCOPY\n\xff\r\n\x00"

// Format is text, CSV or binary, with its options.
type Format struct {
	Binary, Header bool
	csv            bool
	delimiter      byte
	null           string
	// special marks the bytes that need quotes or an escape.
	special [256]bool
}

// NewFormat reads the options of a COPY.
func NewFormat(options map[string]string) (*Format, error) {
	f := &Format{delimiter: '\t', null: `\N`}
	switch name := strings.ToLower(cmp.Or(options["format"], "text")); name {
	case "csv":
		f = &Format{csv: true, delimiter: ','}
	case "binary":
		f.Binary = true
	case "text":
	default:
		return nil, fault.Invalid.Errorf("COPY has no format %.40q; use text, csv or binary", name)
	}
	for name, option := range options {
		truth, notTruth := eval.ParseBool(option)
		switch {
		case name == "format", name == "freeze", (name == "quote" || name == "escape") && option == `"`,
			name == "encoding" && strings.EqualFold(strings.ReplaceAll(option, "-", ""), "utf8"):
		case name == "delimiter" && len(option) == 1 && !strings.ContainsAny(option, "\r\n\\\"") &&
			(f.csv || !strings.ContainsAny(option, "abcdefghijklmnopqrstuvwxyzN0123456789.")):
			f.delimiter = option[0]
		case name == "null":
			f.null = option
		case name == "header" && notTruth == nil && !f.Binary:
			f.Header = truth != 0
		default:
			return nil, sql.Unsupported.Errorf("the option %.40s %.40q of COPY is not supported", name, option)
		}
	}
	f.special[f.delimiter], f.special['\n'], f.special['\r'] = true, true, true
	if f.csv {
		f.special['"'] = true
	} else {
		f.special['\\'] = true
	}
	return f, nil
}

// AppendStart appends what comes before the rows.
func (f *Format) AppendStart(dst []byte, columns []sqltype.Column) []byte {
	if f.Binary {
		return append(append(dst, signature...), make([]byte, 8)...)
	} else if !f.Header {
		return dst
	}
	for _, c := range columns {
		dst = append(f.protect(append(dst, c.Name...), len(dst)), f.delimiter)
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// AppendEnd appends what follows the rows.
func (f *Format) AppendEnd(dst []byte) []byte {
	if f.Binary {
		return append(dst, 0xff, 0xff)
	}
	return dst
}

// AppendRow appends one row of a batch.
func (f *Format) AppendRow(dst []byte, writers []sqltype.Writer, rows *table.Batch, row int) []byte {
	if f.Binary {
		return sqltype.AppendRow(dst, writers, rows, row)
	}
	for i, write := range writers {
		if write == nil || rows.Columns[i].IsNull(row) {
			dst = append(dst, f.null...)
		} else {
			dst = f.protect(write(dst, row), len(dst))
		}
		dst = append(dst, f.delimiter)
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// protect quotes or escapes the value at the end of dst, if it needs that.
func (f *Format) protect(dst []byte, start int) []byte {
	plain := !f.csv || string(dst[start:]) != f.null && string(dst[start:]) != `\.`
	for _, c := range dst[start:] {
		if f.special[c] {
			plain = false
			break
		}
	}
	if plain {
		return dst
	}
	value, dst := bytes.Clone(dst[start:]), dst[:start]
	if f.csv {
		return append(append(append(dst, '"'), bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))...), '"')
	}
	for _, c := range value {
		if i := strings.IndexByte("\n\r\t", c); i >= 0 {
			dst = append(dst, '\\', "nrt"[i])
		} else if c == '\\' || c == f.delimiter {
			dst = append(dst, '\\', c)
		} else {
			dst = append(dst, c)
		}
	}
	return dst
}

// Write writes a whole result.
func (f *Format) Write(to io.Writer, columns []sqltype.Column, batches iter.Seq2[*table.Batch, error], zone *time.Location) error {
	var writers []sqltype.Writer
	data, formats := f.AppendStart(nil, columns), f.Codes(len(columns))
	for rows, err := range batches {
		if err == nil {
			writers, err = sqltype.Writers(writers, columns, rows, formats, zone)
		}
		if err != nil {
			return err
		}
		for row := range rows.Len() {
			data = f.AppendRow(data, writers, rows, row)
		}
		if _, err := to.Write(data); err != nil {
			return err
		}
		data = data[:0]
	}
	_, err := to.Write(f.AppendEnd(data))
	return err
}

// Codes returns the protocol's format for each of some columns.
func (f *Format) Codes(columns int) []int16 {
	if f.Binary {
		return slices.Repeat([]int16{1}, columns)
	}
	return nil
}
