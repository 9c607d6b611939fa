// Package memstore holds a shard's newest rows in memory until they fill a segment.
//
// Columns only grow and the indexes are immutable sorted runs, so a [View] costs a few
// pointers, never changes, and is read without a lock.
package memstore

import (
	"slices"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// View is the rows of a memstore at one moment, as a [scan.Source].
// A row's address is its number, so blocks are runs of rows in the order written.
type View struct {
	rows    scan.Batch
	summary scan.Summary
	curve   curve.Curve
	runs    []run
	chains  *chains
	full    []scan.Summary // of each full block
	last    scan.Summary   // of the block that is filling
}

// Store is a memstore, for one goroutine at a time.
type Store struct {
	next    View
	columns map[scan.ColumnID]int
	view    *View
	indexed int // blocks
}

// New returns an empty memstore.
func New(c curve.Curve) *Store {
	return &Store{
		columns: map[scan.ColumnID]int{},
		next:    View{curve: c, chains: &chains{}},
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

// Append copies a batch's rows in.
func (s *Store) Append(batch *scan.Batch) {
	v, start := &s.next, s.Rows()
	s.view = nil
	added := s.appendColumns(batch, start)
	for from, end := start, start+batch.Len(); from < end; {
		to := min(end, from+scan.BlockRows-v.last.Rows)
		rows := v.rows.SummaryOf(from, to)
		v.summary.Add(&rows)
		if v.last.Add(&rows); v.last.Rows == scan.BlockRows {
			v.full, v.last = append(v.full, v.last), scan.Summary{}
		}
		from = to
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
		c.Widen(batch.Columns[i].Type)
		scan.Reserve(c, start+batch.Len())
		c.Append(&batch.Columns[i])
		if c.Type.InTexts() {
			added += scan.Detach(c.Texts[start:])
		}
	}
	end := start + batch.Len()
	for i := range rows.Columns {
		rows.Columns[i].AppendNulls(end - rows.Columns[i].Len())
	}
	return added + 8*(end*len(rows.Columns)-before)
}

// Unindexed reports whether the next View has indexing to do, which is most of the cost of new rows.
func (s *Store) Unindexed() bool { return s.indexed < len(s.next.full) }

// View returns the rows so far.
func (s *Store) View() *View {
	if s.view == nil {
		for ; s.Unindexed(); s.indexed++ {
			s.next.indexBlock(uint32(s.indexed))
		}
		view := s.next
		view.rows.Columns = slices.Clone(view.rows.Columns)
		s.view = &view
	}
	return s.view
}
