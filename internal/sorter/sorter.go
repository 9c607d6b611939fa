// Package sorter puts rows in order within a memory budget.
//
// Rows gather in one buffer. With a limit, the buffer is cut to the best rows again and again,
// and the worst of those turns later ones away. When memory runs out, the buffer goes to a
// file as a sorted run, and the runs are merged at the end.
package sorter

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// A block of rows, in a file or on its way out, is small however wide the rows are.
const blockRows, blockBytes = 2048, 128 << 10

// Sorter is safe for concurrent use until all rows have been added.
type Sorter struct {
	ctx   context.Context
	keys  []Key
	limit int64

	mu     sync.Mutex
	memory budget.Account
	rows   buffer
	// last, once limit rows have been seen, is one that no wanted row comes after.
	last     *table.Batch
	ordering ordering
	out      buffer
	picked   []uint32
	spilled  *runs
}

// buffer is a batch with its size.
type buffer struct {
	table.Batch
	n, size int
}

func (b *buffer) reset(like *table.Batch) {
	b.Columns, b.n, b.size = slices.Grow(b.Columns[:0], len(like.Columns))[:len(like.Columns)], 0, 0
	for i := range b.Columns {
		clear(b.Columns[i].Texts)
		b.Columns[i].Reset()
		b.Columns[i].Type = like.Columns[i].Type
	}
}

// add appends the listed rows or, without a list, all.
func (b *buffer) add(src *table.Batch, rows []uint32) {
	for i := range b.Columns {
		c := &b.Columns[i]
		if rows == nil {
			c.Append(&src.Columns[i])
		} else {
			c.AppendRows(&src.Columns[i], rows)
		}
		b.size += (c.Len()-b.n)*9 + textSize(c.Texts[min(b.n, len(c.Texts)):])
	}
	b.n = b.Len()
}

// textSize is what texts take beyond what numbers would.
func textSize(texts []string) int {
	size := 8 * len(texts)
	for _, text := range texts {
		size += len(text)
	}
	return size
}

// detach copies the texts from a row on, since each may be a slice of a whole page.
func (b *buffer) detach(from int) {
	for i := range b.Columns {
		if c := &b.Columns[i]; c.Type.InTexts() {
			scan.Detach(c.Texts[from:])
		}
	}
}

var sorters = sync.Pool{New: func() any { return new(Sorter) }}

// New returns a sorter that keeps the first limit rows, or all if that is 0. It must be closed.
func New(ctx context.Context, keys []Key, limit int64, pool *budget.Pool) *Sorter {
	s := sorters.Get().(*Sorter)
	s.ctx, s.keys, s.limit, s.memory = ctx, keys, limit, budget.Account{Pool: pool, Spills: true}
	if limit == 0 {
		s.limit = math.MaxInt64
	}
	return s
}

// Close frees the sorter's memory and file.
func (s *Sorter) Close() error {
	s.memory.Close()
	if s.spilled != nil {
		return s.spilled.file.Close()
	}
	if s.rows.size < budget.Unit && s.last == nil {
		s.rows.reset(&s.rows.Batch)
		s.out.reset(&s.out.Batch)
		s.ctx = nil
		sorters.Put(s)
	}
	return nil
}

// Add takes a copy of some rows, which have one column at least.
func (s *Sorter) Add(rows *table.Batch, n int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rows.n == 0 {
		s.rows.reset(rows)
	}
	var picked []uint32
	if s.last != nil {
		if picked = s.contenders(rows, n); len(picked) == 0 {
			return nil
		}
	}
	start := s.rows.n
	s.rows.add(rows, picked)
	// So few rows may hold on to whatever their texts are slices of, and are not worth a second cut.
	const fewRows = 64
	if s.rows.n > fewRows {
		s.rows.detach(start)
	}
	if int64(s.rows.n/2) >= s.limit && (s.last == nil || s.rows.n > fewRows) {
		s.keepBest()
	}
	if need := s.rows.size*3/2 + s.rows.n*entryBytes; int64(need) > s.memory.Pool.Limit()/2 || !s.memory.Grow(need) {
		return s.spill()
	}
	return nil
}

// contenders returns the rows that come before the last.
func (s *Sorter) contenders(rows *table.Batch, n int) []uint32 {
	s.picked = s.picked[:0]
	for i := range n {
		if compare(s.keys, rows, i, s.last, 0) < 0 {
			s.picked = append(s.picked, uint32(i))
		}
	}
	return s.picked
}

func (s *Sorter) keepBest() {
	var best buffer
	best.reset(&s.rows.Batch)
	if order := s.ordering.of(&s.rows.Batch, s.rows.n, s.keys); order != nil {
		best.add(&s.rows.Batch, order[:s.limit])
	} else {
		best.add(s.rows.Slice(0, int(s.limit)), nil)
	}
	best.detach(0)
	s.rows, s.last = best, &table.Batch{}
	s.last.Append(best.Slice(best.n-1, best.n))
}

// Last returns the first key of a row that no wanted row comes after, or nil if there is none yet.
func (s *Sorter) Last() *table.Column {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil {
		return nil
	}
	return &s.last.Columns[s.keys[0].Column]
}

// Each passes the rows on in order, a block at a time, until use fails.
func (s *Sorter) Each(use func(*table.Batch) error) error {
	if s.spilled == nil {
		_, err := s.drain(s.limit, use)
		return err
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.rows, s.ordering = buffer{}, ordering{}
	s.memory.Close()
	return s.mergeAll(use)
}

// drain passes on the first rows of the buffer in order, and returns how many.
func (s *Sorter) drain(limit int64, use func(*table.Batch) error) (int64, error) {
	n := int(min(int64(s.rows.n), limit))
	if n == 0 {
		return 0, nil
	}
	order := s.ordering.of(&s.rows.Batch, s.rows.n, s.keys)
	if order == nil && n == s.rows.n && s.rows.size <= blockBytes {
		return int64(n), use(&s.rows.Batch)
	}
	for from := 0; from < n; {
		to, block := s.blockEnd(order, from, n), &s.out.Batch
		if order == nil {
			block = s.rows.Slice(from, to)
		} else {
			s.out.reset(&s.rows.Batch)
			s.out.add(&s.rows.Batch, order[from:to])
		}
		if err := s.ctx.Err(); err != nil {
			return 0, err
		}
		if err := use(block); err != nil {
			return 0, err
		}
		from = to
	}
	return int64(n), nil
}

// blockEnd returns where the block that starts at a place in the order ends.
// It looks at each text, because sorting can bring all the long ones together.
func (s *Sorter) blockEnd(order []uint32, from, n int) int {
	end := min(n, from+min(blockRows, blockBytes/(s.rows.size/s.rows.n)+1))
	for i := range s.rows.Columns {
		texts := s.rows.Columns[i].Texts
		for at, size := from, 0; at < end && len(texts) > 0; at++ {
			row := at
			if order != nil {
				row = int(order[at])
			}
			if size += len(texts[row]); size > blockBytes {
				end = at + 1
			}
		}
	}
	return end
}
