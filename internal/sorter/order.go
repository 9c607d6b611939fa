package sorter

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/pyro/pyro/table"
)

// Key is a column to sort by.
type Key struct {
	Column                 int
	Descending, NullsFirst bool
}

// compare orders row i of a and row j of b.
func compare(keys []Key, a *table.Batch, i int, b *table.Batch, j int) int {
	for _, key := range keys {
		x, y := &a.Columns[key.Column], &b.Columns[key.Column]
		order := 0
		switch xNull, yNull := x.IsNull(i), y.IsNull(j); {
		case xNull && yNull:
		case xNull || yNull:
			if xNull == key.NullsFirst {
				return -1
			}
			return 1
		case x.Type == table.Float:
			order = cmp.Compare(x.Floats[i], y.Floats[j])
		case x.Type.InInts():
			order = cmp.Compare(x.Ints[i], y.Ints[j])
		default:
			order = strings.Compare(x.Texts[i], y.Texts[j])
		}
		if key.Descending {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

// entry is a row under a word that sorts like its value, or like the next bytes of its text.
type entry struct {
	word uint64
	row  uint32
}

// entryBytes is what sorting takes for each row: an entry, a spare one, and the result.
const entryBytes = 36

// ordering sorts rows by one key at a time, and each run of ties by the next.
// Words beside the rows' numbers spare it a visit to the columns for each comparison.
type ordering struct {
	rows           *table.Batch
	entries, spare []entry
	order          []uint32
}

// of returns the numbers of a batch's n rows in order, or nil if they are in order as they are.
func (o *ordering) of(rows *table.Batch, n int, keys []Key) []uint32 {
	sorted := 1
	for sorted < n && compare(keys, rows, sorted-1, rows, sorted) <= 0 {
		sorted++
	}
	if sorted >= n {
		return nil
	}
	o.rows, o.entries, o.order = rows, slices.Grow(o.entries[:0], n)[:n], slices.Grow(o.order[:0], n)[:n]
	for i := range o.entries {
		o.entries[i].row = uint32(i)
	}
	o.sort(o.entries, keys, 0)
	for i, e := range o.entries {
		o.order[i] = e.row
	}
	return o.order
}

const (
	// textStep is the bytes of a text in one word. The word's last byte says how many there are.
	textStep = 7
	// Texts that agree in more bytes than this are compared whole.
	deepestText = 10 * textStep
)

// sort orders entries whose first key, if it is a text, is known to agree in depth bytes.
func (o *ordering) sort(entries []entry, keys []Key, depth int) {
	if len(entries) < 2 || len(keys) == 0 {
		return
	}
	if len(entries) <= 4 || depth > deepestText {
		slices.SortFunc(entries, func(a, b entry) int { return compare(keys, o.rows, int(a.row), o.rows, int(b.row)) })
		return
	}
	c := &o.rows.Columns[keys[0].Column]
	if len(c.Nulls) > 0 && depth == 0 {
		var nulls []entry
		entries, nulls = splitNulls(entries, c.Nulls, keys[0].NullsFirst)
		o.sort(nulls, keys[1:], 0)
	}
	flip := uint64(0)
	if keys[0].Descending {
		flip = math.MaxUint64
	}
	setWords(entries, c, depth, flip)
	o.sortWords(entries)
	for len(entries) > 1 {
		n := 1
		for n < len(entries) && entries[n].word == entries[0].word {
			n++
		}
		if n > 1 && c.Type.InTexts() && byte(entries[0].word^flip) > textStep {
			o.sort(entries[:n], keys, depth+textStep)
		} else if n > 1 {
			o.sort(entries[:n], keys[1:], 0)
		}
		entries = entries[n:]
	}
}

func splitNulls(entries []entry, isNull []bool, nullsFirst bool) (values, nulls []entry) {
	front := 0
	for i, e := range entries {
		if isNull[e.row] == nullsFirst {
			entries[i], entries[front] = entries[front], e
			front++
		}
	}
	if nullsFirst {
		return entries[front:], entries[:front]
	}
	return entries[:front], entries[front:]
}

func setWords(entries []entry, c *table.Column, depth int, flip uint64) {
	const sign = 1 << 63
	switch {
	case c.Type == table.Float:
		for i, e := range entries {
			word := math.Float64bits(c.Floats[e.row] + 0) // -0 + 0 is 0
			entries[i].word = word ^ (uint64(int64(word)>>63) | sign) ^ flip
		}
	case c.Type.InInts():
		for i, e := range entries {
			entries[i].word = uint64(c.Ints[e.row]) ^ sign ^ flip
		}
	default:
		for i, e := range entries {
			var word [8]byte
			word[textStep] = byte(copy(word[:], c.Texts[e.row][depth:]))
			entries[i].word = binary.BigEndian.Uint64(word[:]) ^ flip
		}
	}
}

// sortWords is a radix sort from the highest bits in which the words differ.
func (o *ordering) sortWords(entries []entry) {
	if len(entries) <= 32 {
		for i := 1; i < len(entries); i++ {
			e, j := entries[i], i
			for ; j > 0 && entries[j-1].word > e.word; j-- {
				entries[j] = entries[j-1]
			}
			entries[j] = e
		}
		return
	}
	differ := uint64(0)
	for _, e := range entries {
		differ |= e.word ^ entries[0].word
	}
	if differ == 0 {
		return
	}
	shift := max(0, bits.Len64(differ)-8)
	var ends [256]uint32
	for _, e := range entries {
		ends[byte(e.word>>shift)]++
	}
	start := uint32(0)
	for i, n := range ends {
		ends[i], start = start, start+n
	}
	o.spare = append(o.spare[:0], entries...)
	for _, e := range o.spare {
		next := &ends[byte(e.word>>shift)]
		entries[*next] = e
		*next++
	}
	start = 0
	for _, end := range &ends {
		if end-start > 1 {
			o.sortWords(entries[start:end])
		}
		start = end
	}
}
