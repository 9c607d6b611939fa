package formats

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Each byte of a word, and the highest bit of each.
const (
	eachByte = 0x0101010101010101
	highBits = 0x8080808080808080
)

// window is how many bytes the splitter searches at once: one for each bit of a word.
const window = 64

// splitter cuts a chunk into cells. It finds the separators and line ends of a whole window
// without a branch, so that a plain field costs only a few instructions.
type splitter struct {
	dialect
	records *Records
	pos     int    // where the next record starts
	base    int    // where the window starts
	ends    uint64 // the separators and line ends in the window that are not yet passed
}

func (d dialect) splitterAt(records *Records, pos int) splitter {
	return splitter{dialect: d, records: records, pos: pos, base: pos - window}
}

// findEnds returns a bit for each byte of a window that is a separator or a line end.
func (d dialect) findEnds(text *[window]byte) (ends uint64) {
	const lowBits, gather = ^uint64(highBits), 0x0002040810204081
	separators, newlines := eachByte*uint64(d.separator), eachByte*uint64(d.newline)
	for i := 0; i < window; i += 8 {
		word := binary.LittleEndian.Uint64(text[i : i+8])
		// Adding lowBits sets the high bit of each byte that differs from the one sought.
		low := word & lowBits
		others := ((low^separators)+lowBits)&((low^newlines)+lowBits) | word
		ends = ends>>8 | (^others&highBits)*gather&(0xff<<56)
	}
	return ends
}

// record is what the splitter found of one record.
type record struct {
	fields int   // how many it has
	filled int   // how many it has without empty ones at the end
	breaks int64 // line ends within its fields
}

// next appends at most limit cells of the next record.
func (s *splitter) next(limit int) (found record) {
	r := s.records
	first := len(r.cells)
	r.cells = slices.Grow(r.cells, limit)[:first+limit]
	data, cells, pos, ends := r.Data, r.cells[first:], s.pos, s.ends
	for fields := 0; ; {
		for ends == 0 {
			s.base += window
			ends = s.findEnds((*[window]byte)(data[s.base:]))
		}
		end := s.base + bits.TrailingZeros64(ends)
		ends &= ends - 1
		c := newCell(pos, end, Bare)
		if end > pos && (data[pos] <= '\'' || data[end-1] <= ' ') { // blanks and both quotes sort below digits and letters
			c, end = s.oddField(pos, end, &found)
			if end-s.base >= window {
				s.base, ends = end+1-window, 0
			}
			ends &= ^uint64(1) << (end - s.base)
		}
		if fields < len(cells) {
			cells[fields] = c
		} else if !c.isEmpty() {
			found.filled = fields + 1
		}
		if pos, fields = end+1, fields+1; data[end] == s.newline {
			s.pos, s.ends, found.fields = pos, ends, fields
			break
		}
	}
	cells = cells[:min(found.fields, limit)]
	r.cells = r.cells[:first+len(cells)]
	for i := len(cells); i > 0 && found.filled == 0; i-- {
		if !cells[i-1].isEmpty() {
			found.filled = i
		}
	}
	return found
}

// oddField reads a field that may have blanks, quotes or a formula guard around it.
// It seems to end at end, but if it is quoted it may end later.
func (s *splitter) oddField(start, end int, found *record) (c cell, realEnd int) {
	r := s.records
	for s.isBlank(r.Data[start]) {
		start++
	}
	last, quoting := end, Bare
	for last > start && s.isBlank(r.Data[last-1]) {
		last--
	}
	if r.Data[start] == '"' {
		if partner, afterQuote, state := s.closeQuote(r.Data[:r.size], start); state == closed {
			if afterQuote > end {
				found.breaks += s.lines(r.Data[start:partner])
			}
			start, last = r.unescape(start+1, partner)
			end, quoting = afterQuote, s.quoting
		}
	}
	if last > start && r.Data[start] == formulaGuard && needsGuard(r.Data[start+1:last]) {
		start, quoting = start+1, Literal
	}
	return newCell(start, last, quoting), end
}

// unescape returns the place of a quoted text with its doubled quotes made single.
// One that has any is copied, so that the raw record stays as it was.
func (r *Records) unescape(start, end int) (newStart, newEnd int) {
	text := r.Data[start:end]
	if bytes.IndexByte(text, '"') < 0 {
		return start, end
	}
	newStart = len(r.Data)
	for i := 0; i < len(text); i++ {
		if r.Data = append(r.Data, text[i]); text[i] == '"' {
			i++
		}
	}
	return newStart, len(r.Data)
}
