package formats

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

const (
	headerSearchLines = 100
	widthSampleRows   = 200
)

// separators are in order of preference. A comma is the likeliest to be part of a name.
var (
	separators     = []byte{'\t', ';', '|', ','}
	separatorNames = map[byte]string{'\t': "tabs", ';': "semicolons", '|': "bars", ',': "commas"}
)

type csvReader struct {
	input *chunker
	header
	headerLine int64
	// paddedWidth is the number of fields in a file whose rows usually end in spare separators.
	// In any other file a spare separator means that the values have shifted.
	paddedWidth int
}

// header is one way to read a line as the names of the columns.
type header struct {
	dialect
	names      []string
	named      int // how many names are not empty
	start, end int
}

func newCSVReader(input *chunker, options Options) (*csvReader, error) {
	newline := newlineOf(input.pending)
	text := slices.Clone(input.pending)
	if input.Ended {
		text = append(text, newline)
	}
	var head Records
	head.load(text[:bytes.LastIndexByte(text, newline)+1], 1)

	r := &csvReader{input: input}
	if options.Columns == nil {
		r.header = findHeader(&head, newline, options.IsHeader)
	} else if err := r.assumeHeader(&head, newline, options.Columns); err != nil {
		return nil, err
	}
	switch {
	case r.named == 0:
		return nil, ErrEmpty
	case len(r.names) > table.MaxColumns:
		return nil, errManyColumns
	}
	r.headerLine = 1 + r.lines(head.Data[:r.start])
	if err := r.checkUTF8(head.Data[r.start:r.end], r.headerLine); err != nil {
		return nil, err
	}
	r.paddedWidth = r.usualWidth(&head)
	for len(r.names) > r.paddedWidth && r.names[len(r.names)-1] == "" {
		r.names = r.names[:len(r.names)-1]
	}
	input.skip(r.end, r.dialect)
	return r, nil
}

// newlineOf returns the byte that ends lines: a lone carriage return only in old Mac files.
func newlineOf(head []byte) byte {
	if i := bytes.IndexAny(head, "\r\n"); i >= 0 && !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte("\n")) {
		return '\r'
	}
	return '\n'
}

func findHeader(head *Records, newline byte, isHeader func([]string) bool) header {
	var fullest, accepted header
	for line, pos := 0, 0; line < headerSearchLines && pos < head.size && accepted.named == 0; line++ {
		for _, separator := range separators {
			candidate := readHeader(head, pos, dialect{separator: separator, newline: newline, quoting: Quoted})
			if candidate.named > fullest.named {
				fullest = candidate
			}
			if candidate.named > accepted.named && isHeader(candidate.names) {
				accepted = candidate
			}
		}
		pos += bytes.IndexByte(head.Data[pos:], newline) + 1
	}
	if accepted.named > 0 {
		return accepted
	}
	return fullest
}

// assumeHeader takes the separator that gives some line at the top a field for each name.
func (h *header) assumeHeader(head *Records, newline byte, names []string) error {
	fits := func(fields []string) bool {
		return len(fields) >= len(names) && strings.Join(fields[len(names):], "") == ""
	}
	first := findHeader(head, newline, fits)
	if first.named > 0 && !fits(first.names) {
		return fault.Invalid.Errorf("--columns has %d names, but the file's rows have %d fields", len(names), len(first.names))
	}
	*h = first
	if h.names, h.end = names, 0; slices.EqualFunc(first.names, names, table.SameName) {
		h.end = first.end
	} else if bytes.HasPrefix(head.Data, []byte("sep=")) {
		h.end = bytes.IndexByte(head.Data, newline) + 1
	}
	h.start = h.end
	return nil
}

func readHeader(head *Records, pos int, d dialect) header {
	head.cells = head.cells[:0]
	split := d.splitterAt(head, pos)
	split.next(table.MaxColumns + 1)
	h := header{dialect: d, start: pos, end: split.pos}
	allQuoted := true
	for i := range head.cells {
		name, quoting := head.cells[i].in(head.Data)
		if h.names = append(h.names, string(name)); len(name) > 0 {
			h.named++
			allQuoted = allQuoted && quoting != Bare
		}
	}
	if allQuoted {
		h.quoting = Bare
	}
	return h
}

// usualWidth returns the commonest number of fields in the first rows.
func (r *csvReader) usualWidth(head *Records) int {
	usual, counts := len(r.names), map[int]int{}
	for row, split := 0, r.splitterAt(head, r.end); row < widthSampleRows && split.pos < head.size; row++ {
		if found := split.next(0); found.filled > 0 {
			if counts[found.fields]++; counts[found.fields] > counts[usual] {
				usual = found.fields
			}
		}
	}
	if counts[usual] == counts[len(r.names)] {
		return len(r.names)
	}
	return usual
}

func (r *csvReader) Describe() Description {
	description := "CSV with " + separatorNames[r.separator]
	if r.headerLine > 1 {
		description += fmt.Sprintf(", header on line %d", r.headerLine)
	}
	return Description{Format: description, Columns: r.names}
}

func (r *csvReader) Next(records *Records) error { return r.input.next(records, r.dialect, r.newline) }

func (r *csvReader) Split(records *Records) error {
	if err := r.checkUTF8(records.Data[:records.size], records.line); err != nil {
		return err
	}
	width := len(r.names)
	split := r.splitterAt(records, 0)
	for line := records.line; split.pos < records.size; {
		start := split.pos
		found := split.next(width)
		row := Row{Line: line, Start: uint32(start), End: uint32(split.pos - 1)}
		line += 1 + found.breaks
		if found.breaks > 0 && r.runsOn(records.Raw(row)) {
			records.RunOns = append(records.RunOns, row.Line)
		}
		if found.filled > 0 && (found.fields == width || found.fields == r.paddedWidth && found.fields > width && found.filled <= width) {
			records.Rows, records.Longest = append(records.Rows, row), max(records.Longest, split.pos-start)
			continue
		}
		records.cells = records.cells[:len(records.Rows)*width]
		if found.filled > 0 {
			records.Malformed = append(records.Malformed, Malformed{row, widthError{found.fields, width}})
		}
	}
	records.Columns = records.Columns[:0]
	for i, name := range r.names {
		records.Columns = append(records.Columns, Cells{Name: name, data: records.Data, cells: records.cells[min(i, len(records.cells)):], skip: width - 1})
	}
	return nil
}

// runsOn reports whether several lines of a record could each be one: they have
// enough fields, and two numbers among them for a position.
func (r *csvReader) runsOn(raw []byte) bool {
	alike := 0
	for line := range bytes.SplitSeq(raw, []byte{r.newline}) {
		fields, numbers := 0, 0
		for field := range bytes.SplitSeq(line, []byte{r.separator}) {
			field = bytes.Trim(field, "\" \r")
			if fields++; FormOfNumber(field, '.')|FormOfNumber(field, ',') != NotNumber {
				numbers++
			}
		}
		if fields >= len(r.names) && numbers >= 2 {
			alike++
		}
	}
	return alike > 1
}

type widthError struct{ fields, columns int }

func (e widthError) Error() string {
	return fmt.Sprintf("the header has %d fields, but this row has %d", e.columns, e.fields)
}

func (d dialect) checkUTF8(text []byte, line int64) error {
	if utf8.Valid(text) {
		return nil
	}
	for part := range bytes.SplitSeq(text, []byte{d.newline}) {
		if !utf8.Valid(part) {
			break
		}
		line++
	}
	return fault.Invalid.Errorf("line %d is not UTF-8 text: name the file's encoding, as with --encoding windows-1252", line)
}
