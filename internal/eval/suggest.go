package eval

import (
	"strings"

	"github.com/pyro/pyro/table"
)

// closest returns the name that wrong is most likely a slip for or a part of, or "".
func closest(wrong string, names []string) (best string) {
	if len(wrong) > table.MaxNameBytes {
		return ""
	}
	wrong = table.Fold(wrong)
	letters := []rune(wrong)
	mostSlips := min((len(letters)+2)/3, 3, len(letters)-2)
	least := mostSlips + 2
	for _, name := range names {
		folded := table.Fold(name)
		cost := slips(letters, []rune(folded))
		// Two slips turn most short words into others, unless they start alike.
		if cost > mostSlips || cost > 1 && len(letters) < 6 && !strings.HasPrefix(folded, string(letters[0])) {
			if len(letters) < 3 || !strings.Contains(folded, wrong) {
				continue
			}
			cost = mostSlips + 1
		}
		if cost < least {
			best, least = name, cost
		}
	}
	return best
}

// slips counts the letters to add, drop, change or swap to turn a into b.
func slips(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			row[j+1] = min(row[j]+1, old[j+1]+1, old[j]+int(bit(a[i] != b[j])))
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
