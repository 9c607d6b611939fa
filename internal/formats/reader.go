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
	// Columns returns the names that the file gives its columns. They may be empty or repeat.
	Columns() []string
	// String describes the format, as far as it had to be found out.
	String() string
	// Next puts the next chunk into records, reusing their memory. It returns io.EOF after the last.
	Next(records *Records) error
	// Split finds the rows and cells of a chunk. It is safe for concurrent use, also beside Next.
	Split(records *Records) error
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

// Quoting says how firmly a file marks a cell as text.
type Quoting uint8

// The kinds of quoting.
const (
	Bare    Quoting = iota // the cell is whatever it looks like
	Quoted                 // it may be a number or a time, but in a text column it is never null
	Literal                // it is text
)

// Records is a chunk of a file. All that it returns is valid until it is filled again.
type Records struct {
	// Rows are the records that have a cell for each column.
	Rows []Row
	// Malformed are the other records, apart from empty ones.
	Malformed []Malformed
	// RunOns are the lines of records with a quoted field that seems to have swallowed other records.
	RunOns []int64
	// Paused says that the input has nothing more for now.
	Paused bool

	data  []byte // the chunk, then padding, then the cells that had to be unescaped
	size  int    // of the chunk
	line  int64  // on which the chunk starts
	cells []cell // row by row
	width int
}

// Row is the place of a record in its file.
type Row struct {
	Line       int64 // on which it starts, from 1
	start, end uint32
}

// Malformed is a record that does not fit its file's columns.
type Malformed struct {
	Row
	Reason error
}

// cell packs a start, an end and a Quoting into a word, as the passes over cells are bound by memory.
type cell uint64

const (
	cellPlaceBits = 30
	cellPlaceMask = 1<<cellPlaceBits - 1
)

func newCell(start, end int, quoting Quoting) cell {
	return cell(start) | cell(end)<<cellPlaceBits | cell(quoting)<<(2*cellPlaceBits)
}

func (c cell) isEmpty() bool { return (c^c>>cellPlaceBits)&cellPlaceMask == 0 }

// Cell returns the content of a cell, without quotes and the spaces around them.
func (r *Records) Cell(row, column int) ([]byte, Quoting) {
	c := r.cells[row*r.width+column]
	return r.data[c&cellPlaceMask : c>>cellPlaceBits&cellPlaceMask], Quoting(c >> (2 * cellPlaceBits))
}

// Raw returns a record as the file has it.
func (r *Records) Raw(row Row) []byte { return r.data[row.start:row.end] }

// Size returns the bytes of text that the chunk covers.
func (r *Records) Size() int { return r.size }
