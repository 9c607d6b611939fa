package latest

import (
	"math"
	"sync/atomic"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
)

// noRow ends an id's chain of rows.
const noRow = math.MaxUint32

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
	for _, span := range found.Spans {
		keep(found, span, dst, func(row int) bool { return m.newest(scan.At(span.Block, row), times) })
	}
	return err
}

func (m *moment) newest(row scan.Address, times []int64) bool {
	for next := m.next[row].Load(); next != noRow; next = m.next[next].Load() {
		if int(next) < len(times) && !m.marks.Has(scan.Address(next)) {
			return times[next] >= m.to && times[row] < m.to
		}
	}
	return times[row] < m.to
}
