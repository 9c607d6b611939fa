package formats

import (
	"bytes"

	"github.com/pyro/pyro/fault"
)

// dialect is the syntax of one CSV file. It follows RFC 4180, except that spaces around
// a field do not count, and a quote is an ordinary character unless it encloses the field.
type dialect struct {
	separator byte
	newline   byte
	// quoting is Bare if the file quotes every field, since quotes then say nothing.
	quoting Quoting
}

func (d dialect) lines(data []byte) int64 { return int64(bytes.Count(data, []byte{d.newline})) }

func (d dialect) endsField(c byte) bool { return c == d.separator || c == d.newline }

func (d dialect) isBlank(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\r' || c == '\t' || c == '\n') && !d.endsField(c)
}

// quoteState says what became of a quote at the start of a field.
type quoteState uint8

const (
	closed quoteState = iota // it encloses the field
	stray                    // it encloses only a part, as in "Big" Joe
	open                     // the data ends first
	broken                   // it runs on into other lines and ends amid a field
)

// closeQuote follows the quote at data[start] to its partner, and on to the end of the field.
// The data ends with a line end.
func (d dialect) closeQuote(data []byte, start int) (partner, end int, state quoteState) {
	for partner = start + 1; ; partner += 2 {
		i := bytes.IndexByte(data[partner:], '"')
		if i < 0 {
			return 0, 0, open
		}
		if partner += i; data[partner+1] != '"' {
			break
		}
	}
	for end = partner + 1; d.isBlank(data[end]); {
		end++
	}
	switch {
	case d.endsField(data[end]):
		return partner, end, closed
	case bytes.IndexByte(data[start:partner], d.newline) >= 0:
		return 0, 0, broken
	}
	return 0, 0, stray
}

// wholeRecords returns how many bytes of data are whole records. If it stops at a quote that
// is open or broken, it also says where. It visits only quotes, so most files cost it nothing.
func (d dialect) wholeRecords(data []byte) (size, quote int, state quoteState) {
	data = data[:bytes.LastIndexByte(data, d.newline)+1]
	for pos := 0; ; {
		i := bytes.IndexByte(data[pos:], '"')
		if i < 0 {
			return len(data), 0, closed
		}
		quote = pos + i
		if lineEnd := bytes.LastIndexByte(data[pos:quote], d.newline); lineEnd >= 0 {
			size = pos + lineEnd + 1
		}
		before := quote - 1
		for before >= 0 && d.isBlank(data[before]) {
			before--
		}
		if pos = quote + 1; before >= 0 && !d.endsField(data[before]) {
			continue
		}
		switch _, end, state := d.closeQuote(data, quote); state {
		case closed:
			pos = end
		case open, broken:
			return size, quote, state
		}
	}
}

func (d dialect) cut(data []byte, line int64, ended bool) (int, error) {
	whole, quote, state := d.wholeRecords(data)
	switch {
	case state == broken || state == open && ended:
		return 0, fault.Invalid.Errorf("line %d: a quote opens a field and is never closed", line+d.lines(data[:quote]))
	case whole == 0 && len(data) > MaxRecordBytes && state == open:
		return 0, fault.Limit.Errorf("line %d: a quote is not closed within the limit for one record, 16 MiB", line+d.lines(data[:quote]))
	}
	return whole, nil
}
