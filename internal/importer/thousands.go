package importer

import (
	"bytes"
	"regexp"
)

// grouped matches a number with marks between its thousands. Its groups are the first such mark and the decimal one.
var grouped = regexp.MustCompile(`^-?[1-9]\d{0,2}([,.'’ \x{a0}\x{202f}])\d{3}(?:[,.'’ \x{a0}\x{202f}]\d{3})*?(?:([,.])\d+)?$`)

// noteThousands takes a number like 1,234.5 as proof of how the file marks thousands. 1,234 alone proves nothing.
func (c *converter) noteThousands(cell []byte) {
	if c.evidence.thousands != "" || c.plan.open != nil || len(cell) < len("1,234.5") || bytes.IndexByte(cell, c.plan.mark) < 0 {
		return
	}
	if marks := grouped.FindSubmatch(cell); marks != nil && string(marks[2]) == string(c.plan.mark) && marks[1][0] != c.plan.mark {
		c.evidence.thousands = string(marks[1])
	}
}

// ungrouped returns a cell without the marks between its thousands, if it has them in the right places.
func (c *converter) ungrouped(cell []byte) []byte {
	mark := []byte(c.plan.thousands)
	if len(mark) == 0 || !bytes.Contains(cell, mark) {
		return cell
	}
	whole, fraction, hasFraction := bytes.Cut(bytes.TrimPrefix(cell, []byte("-")), []byte{c.plan.mark})
	groups := 0
	for group := range bytes.SplitSeq(whole, mark) {
		if groups++; len(group) == 0 || len(group) > 3 || groups > 1 && len(group) < 3 || groups == 1 && group[0] == '0' {
			return cell
		}
	}
	if bytes.Contains(fraction, mark) || groups > 2 && !hasFraction && mark[0] != ',' { // as of a telephone or an IP address
		return cell
	}
	return bytes.ReplaceAll(cell, mark, nil)
}
