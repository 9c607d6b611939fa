package memstore

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/translator"
)

// run indexes some neighbouring full blocks. It is immutable. Each block gets a run when it
// fills, and two runs of one size merge, so there are few, and a row is moved a few times.
type run struct {
	from, to      uint32 // blocks
	byPlace, byID []entry
}

// mostRunBlocks bounds the pause that one merge adds to a write.
const mostRunBlocks = 64

// entry is a row under its curve position, or the hash of its id. Equal keys are in the order written.
type entry struct {
	key uint64
	row scan.Address
}

var seed = maphash.MakeSeed()

// idKey leaves room for the end of a half-open range.
func idKey(id string) uint64 { return maphash.String(seed, id) >> 1 }

// indexBlock indexes the next full block.
func (v *View) indexBlock(block uint32) {
	next := run{from: block, to: block + 1, byPlace: make([]entry, 0, scan.BlockRows), byID: make([]entry, 0, scan.BlockRows)}
	for row := scan.At(block, 0); row.Block() == block; row++ {
		next.byPlace = append(next.byPlace, entry{translator.Key(v.curve, v.rows.Point(int(row))), row})
		if id := v.rows.RowID(int(row)); id != "" {
			next.byID = append(next.byID, entry{idKey(id), row})
		}
	}
	for _, entries := range [][]entry{next.byPlace, next.byID} {
		slices.SortFunc(entries, func(a, b entry) int {
			if a.key < b.key || a.key == b.key && a.row < b.row {
				return -1
			}
			return 1
		})
	}
	runs := v.runs
	for len(runs) > 0 && next.to-next.from < mostRunBlocks {
		last := &runs[len(runs)-1]
		if last.to-last.from != next.to-next.from {
			break
		}
		next = run{last.from, next.to, merge(last.byPlace, next.byPlace), merge(last.byID, next.byID)}
		runs = runs[:len(runs)-1]
	}
	v.runs = append(slices.Clip(runs), next)
}

func merge(a, b []entry) []entry {
	merged := make([]entry, len(a)+len(b))
	i, j := 0, 0
	for i < len(a) && j < len(b) {
		// Which side is next cannot be predicted, so this is written to need no branch.
		x, y, fromB := a[i], b[j], 0
		if y.key < x.key {
			x, fromB = y, 1
		}
		merged[i+j] = x
		i, j = i+1-fromB, j+fromB
	}
	copy(merged[i+j:], a[i:])
	copy(merged[len(a)+j:], b[j:])
	return merged
}

// within returns the entries whose keys are in a range.
func within(entries []entry, r translator.Range) []entry {
	byKey := func(e entry, key uint64) int { return cmp.Compare(e.key, key) }
	from, _ := slices.BinarySearchFunc(entries, r.From, byKey)
	n, _ := slices.BinarySearchFunc(entries[from:], r.To, byKey)
	return entries[from : from+n]
}
