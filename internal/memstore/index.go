package memstore

import (
	"hash/maphash"
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/translator"
)

// run indexes some neighbouring full blocks. It is immutable. Each block gets a run when it
// fills, and two runs of one size merge, so there are few, and a row is moved a few times.
type run struct {
	from, to      uint32 // blocks
	summary       scan.Summary
	byPlace, byID index
}

// mostRunBlocks bounds the pause that one merge adds to a write.
const mostRunBlocks = 64

// entry is a row under its curve position, or the hash of its id. Equal keys are in the order written.
type entry struct {
	key uint64
	row scan.Address
	spot
}

var seed = maphash.MakeSeed()

// idKey leaves room for the end of a half-open range.
func idKey(id string) uint64 { return maphash.String(seed, id) >> 1 }

// indexBlock indexes the next full block.
func (v *View) indexBlock(block uint32) {
	byPlace, byID := make([]entry, 0, scan.BlockRows), make([]entry, 0, scan.BlockRows)
	for row := scan.At(block, 0); row.Block() == block; row++ {
		x, y := translator.Cell(v.rows.Point(int(row)))
		byPlace = append(byPlace, entry{v.curve.Position(x, y), row, spotOf(x, y)})
		if id := v.rows.RowID(int(row)); id != "" {
			byID = append(byID, entry{idKey(id), row, spotOf(x, y)})
		}
	}
	for _, entries := range [][]entry{byPlace, byID} {
		slices.SortFunc(entries, func(a, b entry) int {
			if a.key < b.key || a.key == b.key && a.row < b.row {
				return -1
			}
			return 1
		})
	}
	runs, next := v.runs, run{from: block, to: block + 1, summary: v.full[block]}
	for len(runs) > 0 && next.to-next.from < mostRunBlocks {
		last := &runs[len(runs)-1]
		if last.to-last.from != next.to-next.from {
			break
		}
		byPlace, byID = merge(last.byPlace.entries, byPlace), merge(last.byID.entries, byID)
		next.from, runs = last.from, runs[:len(runs)-1]
		next.summary.Add(&last.summary)
	}
	next.byPlace, next.byID = newIndex(byPlace), newIndex(byID)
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

// index is sorted entries.
type index struct {
	entries []entry
	// fences has the key of every few entries. It is small enough to stay in the processor's cache.
	fences []uint64
}

const entriesPerFence = 16

func newIndex(entries []entry) index {
	fences := make([]uint64, (len(entries)+entriesPerFence-1)/entriesPerFence)
	for i := range fences {
		fences[i] = entries[i*entriesPerFence].key
	}
	return index{entries, fences}
}

// around returns the entries whose keys are in a range, and a few on either side.
func (x *index) around(r translator.Range) []entry {
	from, _ := slices.BinarySearch(x.fences, r.From)
	n := 1
	for from+n < len(x.fences) && x.fences[from+n] < r.To {
		n *= 2
	}
	n, _ = slices.BinarySearch(x.fences[from:min(from+n, len(x.fences))], r.To)
	return x.entries[max(from-1, 0)*entriesPerFence : min((from+n)*entriesPerFence, len(x.entries))]
}
