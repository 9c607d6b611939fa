package columnar

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"unicode/utf8"
	"unsafe"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pyro/pyro/internal/formats"
)

// copyASCII is the quick way for the usual texts, which it checks at one go. It reports whether it applies.
func (f *filler) copyASCII(a *array.String, rows []int) bool {
	if a.Len() != len(rows) || len(rows) == 0 { // a dictionary may be far longer
		return false
	}
	data, offsets := a.ValueBytes(), a.ValueOffsets()
	if !isASCII(data) {
		return false
	}
	for i, row := range rows {
		if row != null {
			text := data[offsets[row]-offsets[0] : offsets[row+1]-offsets[0]]
			f.Set(i, text, formats.Literal)
			f.longest = max(f.longest, len(text))
		}
	}
	return true
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= binary.LittleEndian.Uint64(text)
	}
	for _, b := range text {
		all |= uint64(b)
	}
	return all&0x8080808080808080 == 0
}

func (f *filler) texts(m meaning, rows []int, value func(row int) string) {
	isJSON := m.name == meansJSON
	for i, row := range rows {
		if row == null {
			continue
		}
		text, quoting := bytesOf(value(row)), formats.Literal
		if !utf8.Valid(text) {
			quoting = formats.Binary
		} else if isJSON && jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
			quoting = formats.Nested
		}
		f.set(i, text, quoting)
	}
}

func (f *filler) binaries(m meaning, rows []int, value func(row int) []byte) {
	switch m.name {
	case meansJSON, meansText:
		f.texts(m, rows, func(row int) string { return string(value(row)) })
	case meansUUID:
		f.spell(rows, formats.Literal, func(dst []byte, row int) []byte { return append(dst, uuid.UUID(value(row)).String()...) })
	case meansInt96:
		f.int96s(rows, value)
	case meansInterval:
		f.intervals(rows, func(row int) interval { return parquetInterval(value(row)) })
	default:
		for i, row := range rows {
			if row != null {
				f.set(i, value(row), formats.Binary)
			}
		}
	}
}

// bytesOf returns a text's own bytes, which must not be changed.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
