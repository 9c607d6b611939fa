package exec

import (
	"hash/maphash"
	"math/bits"

	"github.com/pyro/pyro/internal/scan"
)

// Keys is the set of the times, positions and ids of a batch's rows.
type Keys struct {
	// Batch has one row for each key: the last that had it.
	Batch   *scan.Batch
	summary scan.Summary
	rows    *scan.Batch
	// slots is an open-addressed table of row numbers plus one. A map would take ten times the memory.
	slots []uint32
}

var keySeed = maphash.MakeSeed()

// NewKeys returns the keys of a batch.
func NewKeys(batch *scan.Batch) *Keys {
	n := batch.Len()
	k := &Keys{Batch: batch, rows: batch, summary: batch.SummaryOf(0, n), slots: make([]uint32, 2<<bits.Len(uint(n)))}
	kept, first := make([]uint32, n), n
	for row := n - 1; row >= 0; row-- {
		if slot := k.slot(batch.Key(row)); *slot == 0 {
			first--
			*slot, kept[first] = uint32(row+1), uint32(row)
		}
	}
	if first > 0 {
		k.Batch = batch.Pick(kept[first:])
	}
	return k
}

// slot returns the slot that has the key, or the empty one where it belongs.
func (k *Keys) slot(want scan.Key) *uint32 {
	for i := maphash.Comparable(keySeed, want); ; i++ {
		if slot := &k.slots[i&uint64(len(k.slots)-1)]; *slot == 0 || k.rows.Key(int(*slot-1)) == want {
			return slot
		}
	}
}

// Find returns the addresses of a part's rows that have one of the keys.
func (k *Keys) Find(part Part) (found []scan.Address, err error) {
	have := part.Source.Summary()
	if part.Live() == 0 || k.summary.Rows == 0 || have.Last < k.summary.First || have.First > k.summary.Last || !have.Bounds.Overlaps(k.summary.Bounds) {
		return nil, nil
	}
	w := workers.Get().(*worker)
	defer workers.Put(w)
	w.list.CountOnly = false
	w.list.Reset()
	if err := part.Source.Locate(&w.Work, k.Batch, part.Marks, &w.list); err != nil || w.list.Len == 0 {
		return nil, err
	}
	columns := scan.KeyColumns()
	stored := scan.NewBatch(columns)
	for rest := w.list; rest.Len > 0; stored.Reset() {
		rest.Cut(batchRows, &w.head)
		if err := part.Source.Load(&w.Work, columns, &w.head); err != nil {
			return nil, err
		}
		if err := read(w, &part, columns, &w.head, &stored.Batch); err != nil {
			return nil, err
		}
		for i, row := range w.head.Addresses() {
			if *k.slot(stored.Key(i)) != 0 {
				found = append(found, row)
			}
		}
	}
	return found, nil
}
