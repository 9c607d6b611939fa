// Package memstore holds a shard's newest rows in memory until they fill a segment.
//
// Columns only grow and the indexes are copy-on-write trees, so a [View] costs a few
// pointers, never changes, and is read without a lock.
package memstore

import (
	"hash/maphash"
	"slices"
	"strings"

	"github.com/google/btree"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// entry indexes a row by curve position or by the hash of its id. It has no pointer for the collector to follow.
type entry struct {
	key  uint64
	time int64
	row  scan.Address
}

func (a entry) less(b entry) bool {
	if a.key != b.key {
		return a.key < b.key
	}
	return a.time < b.time || a.time == b.time && a.row < b.row
}

var idSeed = maphash.MakeSeed()

func idKey(id string) uint64 { return maphash.String(idSeed, id) }

// View is the rows of a memstore at one moment, as a [scan.Source].
// A row's address is its number, so blocks are runs of rows in the order written.
type View struct {
	rows          scan.Batch
	summary       scan.Summary
	curve         curve.Curve
	byPlace, byID *btree.BTreeG[entry]
	full          []scan.Summary // of each full block
	last          scan.Summary   // of the block that is filling
}

// Store is a memstore, for one goroutine at a time.
type Store struct {
	next    View
	columns map[scan.ColumnID]int
	view    *View
}

// New returns an empty memstore.
func New(c curve.Curve) *Store {
	const degree = 24
	return &Store{
		columns: map[scan.ColumnID]int{},
		next:    View{curve: c, byPlace: btree.NewG(degree, entry.less), byID: btree.NewG(degree, entry.less)},
	}
}

// Rows returns the number of rows.
func (s *Store) Rows() int { return s.next.summary.Rows }

// Memory estimates the bytes that the rows and their indexes take.
func (s *Store) Memory() int {
	const indexBytes = 96
	return s.next.summary.Size*3/2 + s.Rows()*indexBytes
}

// Padding returns the bytes of the nulls that appending a batch would add, because it and the
// rows so far have different columns.
func (s *Store) Padding(batch *scan.Batch) int {
	shared := 0
	for _, id := range batch.IDs {
		if _, ok := s.columns[id]; ok {
			shared++
		}
	}
	return 8 * (s.Rows()*(len(batch.IDs)-shared) + batch.Len()*(len(s.columns)-shared))
}

// Unindex takes a marked row out of later views' indexes, so that a key that is replaced
// again and again does not get slower to find.
func (s *Store) Unindex(row scan.Address) {
	v, time := &s.next, s.next.rows.Times()[row]
	s.view = nil
	v.byPlace.Delete(entry{translator.Key(v.curve, v.rows.Point(int(row))), time, row})
	v.byID.Delete(entry{idKey(v.rows.RowID(int(row))), time, row})
}

// Append copies a batch's rows in.
func (s *Store) Append(batch *scan.Batch) {
	v, start := &s.next, s.Rows()
	s.view = nil
	added := s.appendColumns(batch, start)
	for i, time := range batch.Times() {
		row, p := scan.Address(start+i), batch.Point(i)
		v.byPlace.ReplaceOrInsert(entry{translator.Key(v.curve, p), time, row})
		if id := batch.RowID(i); id != "" {
			v.byID.ReplaceOrInsert(entry{idKey(id), time, row})
		}
		one := scan.Summary{Rows: 1, First: time, Last: time, Bounds: geom.Rect{West: p.Lon, South: p.Lat, East: p.Lon, North: p.Lat}}
		v.summary.Add(&one)
		if v.last.Add(&one); v.last.Rows == scan.BlockRows {
			v.full, v.last = append(v.full, v.last), scan.Summary{}
		}
	}
	v.summary.Size += added
}

// appendColumns returns the size that it added.
func (s *Store) appendColumns(batch *scan.Batch, start int) (added int) {
	rows := &s.next.rows
	before := start * len(rows.Columns)
	for i, id := range batch.IDs {
		at, ok := s.columns[id]
		if !ok {
			at, s.columns[id] = len(rows.IDs), len(rows.IDs)
			rows.Columns, rows.IDs = append(rows.Columns, table.Column{}), append(rows.IDs, id)
			rows.Columns[at].AppendNulls(start)
		}
		c := &rows.Columns[at]
		c.Append(&batch.Columns[i])
		if c.Type.InTexts() {
			added += detach(c.Texts[start:])
		}
	}
	end := start + batch.Len()
	for i := range rows.Columns {
		rows.Columns[i].AppendNulls(end - rows.Columns[i].Len())
	}
	return added + 8*(end*len(rows.Columns)-before)
}

// detach moves texts into one new allocation, since a caller's strings may be slices of far
// larger ones. It returns their size.
func detach(texts []string) int {
	all := strings.Join(texts, "")
	if len(texts) == 1 {
		all = strings.Clone(all)
	}
	size := len(all)
	for i, text := range texts {
		texts[i], all = all[:len(text)], all[len(text):]
	}
	return size
}

// View returns the rows so far.
func (s *Store) View() *View {
	if s.view == nil {
		view := s.next
		view.rows.Columns = slices.Clone(view.rows.Columns)
		view.byPlace, view.byID = view.byPlace.Clone(), view.byID.Clone()
		s.view = &view
	}
	return s.view
}
