package formats

import (
	"bytes"
	"io"
	"regexp"

	"github.com/pyro/pyro/fault"
)

// MaxRecordBytes is the limit for one record of a file.
const MaxRecordBytes = 16 << 20

// ErrEmpty is the error of a file without records.
var ErrEmpty = fault.Invalid.Errorf("the file is empty")

// Reader reads the records of one file.
type Reader interface {
	// Describe says what is known of the file before its records.
	Describe() Description
	// Next puts the next chunk into records, reusing their memory. It returns io.EOF after the last.
	Next(records *Records) error
	// Split finds the rows and cells of a chunk. It is safe for concurrent use, also beside Next.
	Split(records *Records) error
}

// Description is what a [Reader] knows of its file.
type Description struct {
	// Format names the format, as far as it had to be found out.
	Format string
	// Counted says that a [Row] is known by its number among the records, and not by its line.
	Counted bool
	// Columns are the names of every chunk's columns, which may be empty or repeat.
	// It is nil if each record names its own.
	Columns []string
	// Geometry is the column that the file declares to hold its geometry, if any.
	Geometry string
	// NotDegrees is why that geometry is not in longitude and latitude, if the file says so.
	NotDegrees error
}

// Options is what a [Reader] of text needs to be told.
type Options struct {
	// IsHeader tells the names of columns from a title above them, and records from what wraps them.
	// Where it accepts no line, the fullest is the header.
	IsHeader func(names []string) bool
	// Columns, if set, names the columns of a CSV file that has no header.
	Columns []string
	// XML returns the reader for XML.
	XML func(text io.Reader) (Reader, error)
}

var (
	jsonStart = regexp.MustCompile(`^[\s\x1e]*(\{\s*["}]|\[\s*([{\[]|\]\s*$))`)
	// commentedJSON has lines before it that would make it pass for CSV.
	commentedJSON = regexp.MustCompile("^(\\s*(//|#|/\\*|```).*\n)+\\s*(\\[\\s*)?\\{\\s*\"")
	xmlStart      = regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|!--|(\w+:)?(gpx|kml|html)\b)`)
	binaryStart   = regexp.MustCompile(`^[^\r\n]{0,64}\x00`)
)

// NewReader reads UTF-8 text: CSV, JSON or XML, as its start shows.
func NewReader(text io.Reader, options Options) (Reader, error) {
	input := &chunker{Source: text, line: 1}
	if err := input.readStart(); err != nil {
		return nil, err
	}
	isJSON, isXML := jsonStart.Match(input.pending), xmlStart.Match(input.pending)
	switch {
	case (isJSON || isXML) && options.Columns != nil:
		return nil, fault.Invalid.Errorf("--columns is for CSV without a header, and this file names its own")
	case isJSON:
		return newJSONReader(input, options.IsHeader)
	case commentedJSON.Match(input.pending):
		return nil, fault.Invalid.Errorf("line 1: JSON cannot have comments or code fences; remove them")
	case isXML:
		return options.XML(io.MultiReader(bytes.NewReader(input.pending), text))
	case binaryStart.Match(input.pending):
		return nil, fault.Invalid.Errorf("the file is binary, or UTF-16 without a byte-order mark; for that, give --encoding utf-16le")
	}
	if err := input.readHead(); err != nil {
		return nil, err
	}
	return newCSVReader(input, options)
}
