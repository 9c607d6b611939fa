package gpx

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"unicode/utf8"
)

// An element's name cannot hold every character, so the others are written like _x0020_, as
// SQL/XML and .NET do. Parsers differ on which letters beyond ASCII it may hold, so none stays.
var (
	escapeInName = regexp.MustCompile(`_x[0-9A-Fa-f]{4,8}_`)
	unfitForName = regexp.MustCompile(`^[0-9.-]|[^\w.-]|_x[0-9A-Fa-f]{4}`)
)

func encodeName(name string) string {
	return unfitForName.ReplaceAllStringFunc(name, func(unfit string) string {
		r, size := utf8.DecodeRuneInString(unfit)
		return fmt.Sprintf("_x%04X_%s", r, unfit[size:])
	})
}

func decodeName(name []byte) []byte {
	if !bytes.Contains(name, []byte("_x")) {
		return name
	}
	return escapeInName.ReplaceAllFunc(name, func(escape []byte) []byte {
		code, _ := strconv.ParseUint(string(escape[len("_x"):len(escape)-1]), 16, 32) // the pattern allows nothing else
		return utf8.AppendRune(nil, rune(code))
	})
}
