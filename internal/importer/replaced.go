package importer

import (
	"hash/maphash"
	"slices"

	"github.com/pyro/pyro/table"
)

// maxKeyHashes bounds the memory, to 8 MiB, that goes to telling whose rows an upsert replaced.
const maxKeyHashes = 1 << 20

var keySeed = maphash.MakeSeed()

// keyHashes remembers the keys that an upsert wrote, as long as they are few enough.
type keyHashes struct {
	hashes     []uint64
	overflowed bool
}

func (k *keyHashes) add(rows *table.Batch) {
	if k.overflowed || len(k.hashes)+rows.Len() > maxKeyHashes {
		*k = keyHashes{overflowed: true}
		return
	}
	type rowKey struct {
		time     int64
		lon, lat float64
		id       string
	}
	ids := rows.Column(table.ID)
	for row, time := range rows.Columns[timeColumn].Ints {
		key := rowKey{time: time, lon: rows.Columns[lonColumn].Floats[row], lat: rows.Columns[latColumn].Floats[row]}
		if ids != nil {
			key.id = ids.Texts[row]
		}
		k.hashes = append(k.hashes, maphash.Comparable(keySeed, key))
	}
}

// Displaced counts the rows that gave way, in an upsert, to one with the same position, time and id.
type Displaced struct {
	Replaced   int64 // that the table had before
	Superseded int64 // of the file itself
	Either     int64 // where the two cannot be told apart
}

// displaced works out whose rows gave way, from the table's rows before and after.
func (w *writer) displaced(before, after int64) Displaced {
	all := w.stored - (after - before)
	switch {
	case before == 0:
		return Displaced{Superseded: all}
	case w.written.overflowed || w.run.resume:
		return Displaced{Either: all}
	}
	slices.Sort(w.written.hashes)
	own := w.stored - int64(len(slices.Compact(w.written.hashes)))
	return Displaced{Replaced: all - own, Superseded: own}
}
