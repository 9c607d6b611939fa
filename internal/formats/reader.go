package formats

import (
	"errors"
	"io"
	"regexp"

	"github.com/pyro/pyro/fault"
)

// MaxRecordBytes is the limit for one record of a file.
const MaxRecordBytes = 16 << 20

// ErrPause is what a slow input returns from Read to have the records so far handed on.
// The [Reader] sets [Records.Paused], and reads on at its next call.
var ErrPause = errors.New("no more input for now")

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

// NewReader reads content that [Text] has decoded. To tell the header from titles above it,
// it looks for the first line that isHeader accepts, and otherwise takes the fullest.
func NewReader(text io.Reader, isHeader func(names []string) bool) (Reader, error) {
	input := &chunker{input: text, line: 1}
	if err := input.readHead(); err != nil {
		return nil, err
	}
	for _, format := range otherFormats {
		if format.start.Match(input.pending) {
			return nil, fault.Invalid.Errorf("the file is %s; import reads CSV, plain or gzipped", format.name)
		}
	}
	return newCSVReader(input, isHeader)
}

var otherFormats = []struct {
	name  string
	start *regexp.Regexp
}{
	{"Parquet", regexp.MustCompile(`^PAR1[^\w ,;|]`)},
	{"Arrow", regexp.MustCompile(`^ARROW1\x00`)},
	{"a zip archive or a spreadsheet", regexp.MustCompile(`^PK\x03\x04`)},
	{"JSON", regexp.MustCompile(`^\s*(\[\s*)?\{\s*"`)},
	{"XML or HTML", regexp.MustCompile(`(?i)^\s*<(\?xml|!doctype|gpx|kml|html)`)},
	{"binary, or UTF-16 without a byte-order mark", regexp.MustCompile(`^[^\r\n]{0,64}\x00`)},
}
