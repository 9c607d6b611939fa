package latest

import (
	"strings"
	"sync"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Set keeps each id's newest row among those of several shards. Rows with the same position are in
// the same shard, which has settled their tie, so the keys decide.
type Set struct {
	wanted func(id string) bool

	mu   sync.Mutex
	rows *scan.Batch // outdated ones too
	// places numbers the ids, and newest has each one's row.
	places map[string]uint32
	newest []uint32
	size   int
	memory budget.Account
	picked []uint32
}

// NewSet returns a set for the ids that are wanted, with these columns, the four keys first.
// It must be closed. Beyond half of the pool, it fails with [ErrTooLarge].
func NewSet(wanted func(id string) bool, columns []scan.Column, pool *budget.Pool) *Set {
	return &Set{wanted: wanted, rows: scan.NewBatch(columns), places: map[string]uint32{}, memory: budget.Account{Pool: pool}}
}

// Close frees the set's memory.
func (s *Set) Close() { s.memory.Close() }

// Add takes rows that all have different ids. It is safe for concurrent use.
func (s *Set) Add(rows *table.Batch, n int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	offered, start := &scan.Batch{Batch: *rows}, s.rows.Len()
	s.picked = s.picked[:0]
	for row := range n {
		id := offered.RowID(row)
		switch place, known := s.places[id]; {
		case known && compareKeys(offered, row, s.rows, int(s.newest[place])) > 0:
			s.newest[place] = uint32(start + len(s.picked))
		case !known && s.wanted(id):
			s.places[strings.Clone(id)], s.newest = uint32(len(s.newest)), append(s.newest, uint32(start+len(s.picked)))
		default:
			continue
		}
		s.picked = append(s.picked, uint32(row))
	}
	for i := range rows.Columns {
		c := &s.rows.Columns[i]
		scan.Reserve(c, start+len(s.picked))
		if c.AppendRows(&rows.Columns[i], s.picked); c.Type.InTexts() {
			s.size += scan.Detach(c.Texts[start:]) + 8*len(s.picked)
		}
		s.size += 8 * len(s.picked)
	}
	if s.rows.Len() > len(s.newest)*2+scan.BlockRows {
		s.compact()
		for i := range s.rows.Columns {
			scan.Detach(s.rows.Columns[i].Texts)
		}
		s.size = s.rows.Size()
	}
	return s.hold(s.size + idBytes*len(s.newest))
}

func (s *Set) hold(bytes int) error {
	if int64(bytes) > max(budget.Unit, s.memory.Pool.Limit()/2) || !s.memory.Grow(bytes) {
		return ErrTooLarge
	}
	return nil
}

func (s *Set) compact() {
	if s.rows.Len() == len(s.newest) {
		return
	}
	s.rows = s.rows.Pick(s.newest)
	for place := range s.newest {
		s.newest[place] = uint32(place)
	}
}

// Rows returns one row for each id. Later additions do not change them.
func (s *Set) Rows() *table.Batch {
	s.compact()
	return s.rows.Slice(0, s.rows.Len())
}

// Parts returns the rows for the executor, and leaves the set good only for closing.
func (s *Set) Parts() ([]exec.Part, error) {
	if s.compact(); s.rows.Len() == 0 {
		return nil, nil
	}
	store := memstore.New(curve.Moore)
	store.Append(s.rows)
	s.rows, s.places, s.newest = nil, nil, nil
	return []exec.Part{{Source: store.View()}}, s.hold(store.Memory())
}

// Rivals is a [scan.Predicate] for the rows that are newer than some others of their ids.
type Rivals struct {
	Keys *scan.Batch
	rows map[string]int
}

// RivalsOf returns the rivals of some rows with different ids, which have the four keys.
func RivalsOf(keys *table.Batch) *Rivals {
	r := &Rivals{Keys: &scan.Batch{Batch: *keys}, rows: make(map[string]int, keys.Len())}
	for row := range keys.Len() {
		r.rows[r.Keys.RowID(row)] = row
	}
	return r
}

// Conditions has none.
func (*Rivals) Conditions() ([]scan.Condition, bool) { return nil, false }

// Columns returns the keys.
func (*Rivals) Columns() []scan.Column { return keyColumns }

var keyColumns = scan.KeyColumns()

// Keep implements scan.Predicate.
func (r *Rivals) Keep(rows *table.Batch, n int, dst []uint32) ([]uint32, error) {
	offered := &scan.Batch{Batch: *rows}
	for row := range n {
		if at, known := r.rows[offered.RowID(row)]; known && compareKeys(offered, row, r.Keys, at) > 0 {
			dst = append(dst, uint32(row))
		}
	}
	return dst, nil
}
