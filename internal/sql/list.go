package sql

import "strings"

// Quote returns a name in the form that an expression reads as that name, whatever it holds.
func Quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Split cuts a list at the commas that are outside quotes and brackets, and trims the entries.
// An entry may be a plain name, so a quote within a word, or a quote or bracket that is
// never closed, is an ordinary character. Blank text has no entries.
func Split(text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	var commas, commasBeforeBracket []int
	for i := 0; i < len(text); i++ {
		switch c := text[i]; c {
		case ',':
			commas = append(commas, i)
		case '(', '[':
			commasBeforeBracket = append(commasBeforeBracket, len(commas))
		case ')', ']':
			if last := len(commasBeforeBracket) - 1; last >= 0 {
				commas, commasBeforeBracket = commas[:commasBeforeBracket[last]], commasBeforeBracket[:last]
			}
		case '\'', '"':
			if i == 0 || !isLetter(text[i-1]) && !isDigit(text[i-1]) {
				i += strings.IndexByte(text[i+1:], c) + 1
			}
		}
	}
	entries, start := make([]string, 0, len(commas)+1), 0
	for _, end := range append(commas, len(text)) {
		entries, start = append(entries, strings.TrimSpace(text[start:end])), end+1
	}
	return entries
}
