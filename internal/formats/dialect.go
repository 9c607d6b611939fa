package formats

import (
	"bytes"
	"encoding/binary"
	"math/bits"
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

// record is what the splitter found of one record.
type record struct {
	next   int   // where the following record starts
	fields int   // how many it has
	filled int   // how many it has without empty ones at the end
	breaks int64 // line ends within its fields
}

// splitRecord appends at most limit cells of the record that starts at pos.
func (d dialect) splitRecord(r *Records, pos, limit int) (found record) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	separators, newlines := ones*uint64(d.separator), ones*uint64(d.newline)
	data, cells := r.data, r.cells
	for {
		var c cell
		quoted := false
		if data[pos] <= '\'' { // blanks and both quotes sort below digits and letters
			for d.isBlank(data[pos]) {
				pos++
			}
			if data[pos] == '"' {
				if partner, end, state := d.closeQuote(data[:r.size], pos); state == closed {
					found.breaks += d.lines(data[pos:partner])
					c, pos, quoted = r.unquote(pos+1, partner, d.quoting), end, true
				}
			}
		}
		if !quoted {
			start := pos
			for ; ; pos += 8 { // eight bytes at a time: the lowest zero byte of a or b ends the field
				word := binary.LittleEndian.Uint64(data[pos:])
				a, b := word^separators, word^newlines
				if hits := ((a-ones)&^a | (b-ones)&^b) & highs; hits != 0 {
					pos += bits.TrailingZeros64(hits) / 8
					break
				}
			}
			end := pos
			for end > start && d.isBlank(data[end-1]) {
				end--
			}
			c = cell{start: uint32(start), end: uint32(end)}
			if data[start] == formulaGuard {
				c = r.unguard(c)
			}
		}
		if found.fields++; found.fields <= limit {
			cells = append(cells, c)
		}
		if c.end > c.start {
			found.filled = found.fields
		}
		if pos++; data[pos-1] == d.newline {
			r.cells, found.next = cells, pos
			return found
		}
	}
}

// unquote returns the cell between two quotes. One with doubled quotes is copied,
// so that the raw record stays as it was.
func (r *Records) unquote(start, end int, quoting Quoting) cell {
	if rest := r.data[start:end]; bytes.IndexByte(rest, '"') >= 0 {
		start = len(r.data)
		for i := 0; i < len(rest); i++ {
			if r.data = append(r.data, rest[i]); rest[i] == '"' {
				i++
			}
		}
		end = len(r.data)
	}
	return r.unguard(cell{uint32(start), uint32(end), quoting})
}

func (r *Records) unguard(c cell) cell {
	if text := r.data[c.start:c.end]; len(text) > 0 && text[0] == formulaGuard && needsGuard(text[1:]) {
		c.start, c.quoting = c.start+1, Literal
	}
	return c
}
