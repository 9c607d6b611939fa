package formats

import (
	"fmt"
	"io"
	"strings"
	"unicode"
)

// Printable returns text with every control character written as an escape, such as \u001b.
// The escapes are those of JSON, so JSON stays valid.
func Printable(text string) string { return escape(text, isControl) }

// ForTerminal returns a writer that makes each line [Printable]. A write must not split a character.
func ForTerminal(w io.Writer) io.Writer { return terminal{w} }

type terminal struct{ io.Writer }

func (t terminal) Write(p []byte) (int, error) {
	safe := escape(string(p), func(r rune) bool { return r != '\n' && isControl(r) })
	if _, err := io.WriteString(t.Writer, safe); err != nil {
		return 0, err
	}
	return len(p), nil
}

// isControl includes the characters that reorder what a line shows.
func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

func escape(text string, unsafe func(rune) bool) string {
	text = strings.ToValidUTF8(text, string(unicode.ReplacementChar))
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var escaped []byte
	for _, r := range text {
		if !unsafe(r) {
			escaped = append(escaped, string(r)...)
		} else if i := strings.IndexRune("\n\r\t", r); i >= 0 {
			escaped = append(escaped, '\\', "nrt"[i])
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		}
	}
	return string(escaped)
}
