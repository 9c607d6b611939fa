package latest

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
)

// Index holds copies of each id's newest row before a time called the floor, and of all its rows
// from the floor on. Each is linked to the id's next one, so a row is the newest from its own time
// until that of the next. Thus the passing of time changes nothing in the index, and a row from a
// clock that runs ahead shows once its time has come.
//
// Rows are only ever added, so the owner builds a new index, with a higher floor, once this one is
// [Index.Overgrown]. An index is for one goroutine at a time.
type Index struct {
	options Options
	store   *memstore.Store
	marks   *scan.Marks
	next    []atomic.Uint32
	// live lists each id's unmarked rows, oldest first. Only the first can be before the floor.
	live map[string][]uint32
	// settled is the newest time of a row before the floor. Older rows of its id may be missing.
	settled int64
	// bereft is the ids whose row before the floor was deleted, and whose previous one is yet to be fetched.
	bereft map[string]bool
	built  int // its memory then
	err    error
}

// ErrStale says that building an index anew is quicker than mending it.
var ErrStale = errors.New("the newest rows of many ids were deleted")

// Memory estimates the bytes that the index takes.
func (x *Index) Memory() int { return x.store.Memory() + idBytes*len(x.live) }

const idBytes = 80

// Overgrown reports whether about half of the index would be left out of a new one.
func (x *Index) Overgrown() bool {
	const slack = 256 << 10
	return x.Memory() > 2*x.built+slack
}

// Append takes note of rows that were added to the shard.
func (x *Index) Append(rows *scan.Batch) { x.insert(x.relevant(rows), false) }

// Put takes note of rows, with distinct keys, that replaced those with the same keys.
func (x *Index) Put(rows *scan.Batch) { x.insert(x.relevant(rows), true) }

// relevant leaves out the rows that have no id, and those before the floor that the batch itself outdates.
func (x *Index) relevant(rows *scan.Batch) *scan.Batch {
	times, newest := rows.Times(), map[string]int64{}
	for row, time := range slices.Backward(times) {
		if time < x.options.Floor {
			if known, ok := newest[rows.RowID(row)]; !ok || known < time {
				newest[rows.RowID(row)] = time
			}
		}
	}
	var kept []uint32
	for row, time := range times {
		if id := rows.RowID(row); id != "" && (time >= x.options.Floor || time == newest[id]) {
			kept = append(kept, uint32(row))
		}
	}
	if len(kept) == len(times) {
		return rows
	}
	return rows.Pick(kept)
}

func (x *Index) insert(batch *scan.Batch, replace bool) {
	if batch.Len() == 0 || x.err != nil {
		return
	}
	// Between its rebuilds an index doubles, and it goes on growing during them.
	if x.Memory()+batch.Size()+x.store.Padding(batch) > 3*x.options.Room {
		x.err = ErrTooLarge
		return
	}
	start := x.store.Rows()
	x.store.Append(batch)
	// Snapshots keep an array that is outgrown, which has every row that its links name.
	x.next = append(x.next, make([]atomic.Uint32, batch.Len())...)
	rows := x.store.View().Rows()
	var dead []scan.Address
	for row := start; row < len(x.next); row++ {
		dead = x.link(rows, row, replace, dead)
	}
	x.marks = x.marks.With(dead)
}

// link puts a row among its id's others, and appends those that it makes needless to dead.
func (x *Index) link(rows *scan.Batch, row int, replace bool, dead []scan.Address) []scan.Address {
	id, times, compare := rows.RowID(row), rows.Times(), compareRows
	if replace {
		compare = compareKeys
	}
	live := x.live[id]
	at := len(live)
	if at > 0 && compare(rows, int(live[at-1]), rows, row) >= 0 {
		at, _ = slices.BinarySearchFunc(live, row, func(other uint32, row int) int { return compare(rows, int(other), rows, row) })
	}
	for replace && at < len(live) && compare(rows, int(live[at]), rows, row) == 0 {
		dead, live = append(dead, scan.Address(live[at])), slices.Delete(live, at, at+1)
	}
	// Links are never undone, since older snapshots follow them to rows that are marked by now.
	switch {
	case at > 0:
		x.next[row].Store(x.next[live[at-1]].Load())
		x.next[live[at-1]].Store(uint32(row))
	case len(live) > 0:
		x.next[row].Store(live[0])
	default:
		x.next[row].Store(noRow)
	}
	live = slices.Insert(live, at, uint32(row))
	if times[row] < x.options.Floor {
		x.settled = max(x.settled, times[row])
		if len(live) > 1 && times[live[1]] < x.options.Floor {
			dead, live = append(dead, scan.Address(live[0])), slices.Delete(live, 0, 1)
		}
	}
	x.live[id] = live
	return dead
}

// Delete takes note that the rows that match were removed from the shard.
func (x *Index) Delete(filter *scan.Filter) {
	if x.err != nil {
		return
	}
	view := x.store.View()
	var found []scan.Address
	found, x.err = exec.Find(context.Background(), exec.Part{Source: view, Marks: x.marks}, filter)
	x.marks = x.marks.With(found)
	touched := map[string]bool{}
	for _, row := range found {
		id := view.Rows().RowID(int(row))
		if touched[id] = true; view.Rows().Times()[row] < x.options.Floor {
			x.bereft[id] = true
		}
	}
	for id := range touched {
		x.live[id] = slices.DeleteFunc(x.live[id], func(row uint32) bool { return x.marks.Has(scan.Address(row)) })
		if len(x.live[id]) == 0 {
			delete(x.live, id)
		}
	}
}

// Snapshot returns the index as it is now. parts is the shard after the last write that the index
// was told of. After an error the index is of no more use.
func (x *Index) Snapshot(parts []exec.Part) (*Snapshot, error) {
	// Writers wait for each of these searches.
	const mostBereft = 256
	if len(x.bereft) > mostBereft {
		x.err = ErrStale
	}
	for id := range x.bereft {
		if delete(x.bereft, id); x.err == nil {
			x.err = x.fetchSettled(context.Background(), parts, id)
		}
	}
	if x.err != nil {
		return nil, x.err
	}
	return &Snapshot{view: x.store.View(), marks: x.marks, next: x.next[:cap(x.next)], ids: len(x.live), settled: x.settled}, nil
}
