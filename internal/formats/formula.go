package formats

// formulaGuard, put before a text, keeps a spreadsheet from running it as a formula.
const formulaGuard = '\''

// needsGuard reports whether text starts like a formula. It looks past guards that the
// text has of its own, so that adding one on writing and dropping one on reading is lossless.
func needsGuard[T string | []byte](text T) bool {
	for i := range len(text) {
		switch text[i] {
		case '=', '+', '-', '@', '\t', '\r':
			return true
		case formulaGuard, ' ':
		default:
			return false
		}
	}
	return false
}
