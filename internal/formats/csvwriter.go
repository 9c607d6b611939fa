package formats

import "github.com/pyro/pyro/table"

type csvEncoder struct{ *output }

func (e *csvEncoder) Begin(dst []byte, columns []table.Column) ([]byte, error) {
	names := make([]string, len(columns))
	for i := range columns {
		names[i] = columns[i].Name
	}
	return AppendCSV(dst, names...), nil
}

func (e *csvEncoder) Row(line []byte, columns []table.Column, row int) ([]byte, error) {
	for i := range columns {
		if i > 0 {
			line = append(line, ',')
		}
		switch c := &columns[i]; {
		case c.IsNull(row):
		case c.Type.InTexts():
			line = appendCSVText(line, c.Texts[row])
		default:
			line = e.appendValue(line, c, row)
		}
	}
	return append(line, '\n'), nil
}

func (e *csvEncoder) End(dst []byte) []byte { return dst }

// AppendCSV appends one line of CSV whose fields are all text.
func AppendCSV(dst []byte, fields ...string) []byte {
	for i, field := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendCSVText(dst, field)
	}
	return append(dst, '\n')
}

// needsQuotes has the other separators too: a spreadsheet that splits at them could find a formula.
var needsQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, '\t': true, ';': true}

func appendCSVText(dst []byte, text string) []byte {
	quoted := Nullness(text, Bare) != NotNull || text[0] == ' ' || text[len(text)-1] == ' '
	for i := 0; i < len(text) && !quoted; i++ {
		quoted = needsQuotes[text[i]]
	}
	if quoted {
		dst = append(dst, '"')
	}
	if needsGuard(text) {
		dst = append(dst, formulaGuard)
	}
	if !quoted {
		return append(dst, text...)
	}
	for i := range len(text) {
		if dst = append(dst, text[i]); text[i] == '"' {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}
