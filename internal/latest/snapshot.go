package latest

import (
	"math"
	"sync/atomic"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
)

// noRow ends an id's chain of rows.
const noRow = math.MaxInt32

// Snapshot is an index at one moment. It is read without a lock.
type Snapshot struct {
	view  *memstore.View
	marks *scan.Marks
	// next is shared with the index, which goes on linking in rows that the view does not have.
	next    []atomic.Uint32
	ids     int
	settled int64
}

// Reaches reports whether the snapshot has each id's newest row before a time.
func (s *Snapshot) Reaches(to int64) bool { return to > s.settled }

// Parts returns a part with each id's newest row before a time that the snapshot reaches.
// It is for filters that end at that time. Its count of rows includes ids that have none so early.
func (s *Snapshot) Parts(to int64) []exec.Part {
	if s.ids == 0 {
		return nil
	}
	all := s.view.Summary()
	m := &moment{Source: s.view, Snapshot: s, to: to, summary: shrink(all, s.ids, min(all.First, to))}
	m.summary.Last = to // so the part never lies wholly inside a filter, and is not counted unseen
	m.parts[0].Source = m
	return m.parts[:]
}

// moment is the source of the rows that are the newest before one time.
type moment struct {
	scan.Source
	*Snapshot
	summary scan.Summary
	to      int64
	parts   [1]exec.Part
}

func (m *moment) Summary() *scan.Summary { return &m.summary }

func (m *moment) Select(w *scan.Work, f *scan.Filter, _ *scan.Marks, run []scan.Candidate, dst *scan.List) error {
	found, times := newList(), m.view.Rows().Times()
	defer lists.Put(found)
	err := m.view.Select(w, f, m.marks, run, found)
	// The rows are scattered, so each step is taken for all of them, and the waits for memory overlap.
	w.Rows, w.Codes = w.Rows[:0], w.Codes[:0]
	for _, row := range found.Addresses() {
		w.Rows = append(w.Rows, m.next[row].Load())
	}
	for _, next := range w.Rows {
		w.Codes = append(w.Codes, times[min(int(next), len(times)-1)])
	}
	newest := w.Rows[:0]
	for i, next := range w.Rows {
		until := w.Codes[i]
		if !m.has(next) {
			until = m.timeFrom(next)
		}
		if until >= m.to {
			newest = append(newest, uint32(i))
		}
	}
	dst.AddPicked(found, newest)
	return err
}

func (s *Snapshot) has(row uint32) bool {
	return int(row) < s.view.Summary().Rows && !s.marks.Has(scan.Address(row))
}

// timeFrom returns the time of the first row that the snapshot has, from one on along its chain.
func (s *Snapshot) timeFrom(row uint32) int64 {
	for ; row != noRow; row = s.next[row].Load() {
		if s.has(row) {
			return s.view.Rows().Times()[row]
		}
	}
	return math.MaxInt64
}
