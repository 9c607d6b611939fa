package sorter

import (
	"fmt"
	"slices"
	"sort"

	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/table"
)

// runs is a file of sorted runs. It lasts only as long as its query, so it has no version.
type runs struct {
	file    budget.File
	columns int
	size    int64
	list    [][]block
	bytes   []byte
}

type block struct {
	offset     int64
	size, rows int32
}

// begin starts a run, and returns the function that adds blocks to it.
func (r *runs) begin() func(*table.Batch) error {
	r.list = append(r.list, nil)
	return func(rows *table.Batch) error {
		r.bytes = r.bytes[:0]
		for i := range rows.Columns {
			r.bytes = wire.AppendColumn(r.bytes, &rows.Columns[i])
		}
		run := &r.list[len(r.list)-1]
		*run = append(*run, block{r.size, int32(len(r.bytes)), int32(rows.Len())})
		r.size += int64(len(r.bytes))
		_, err := r.file.Write(r.bytes)
		return err
	}
}

func (r *runs) read(b block, dst *table.Batch) error {
	r.bytes = slices.Grow(r.bytes[:0], int(b.size))[:b.size]
	n, err := r.file.ReadAt(r.bytes, b.offset)
	if n == len(r.bytes) {
		in := wire.NewReader(r.bytes)
		for i := range dst.Columns {
			dst.Columns[i] = in.Column(int(b.rows))
		}
		err = in.End()
	}
	if err != nil {
		return fmt.Errorf("reading back the rows of a sort: %w", err)
	}
	return nil
}

// spill writes the buffer as a run, and empties it.
func (s *Sorter) spill() error {
	if s.spilled == nil {
		file, err := s.memory.Pool.NewFile()
		if err != nil {
			return err
		}
		s.spilled = &runs{file: file, columns: len(s.rows.Columns)}
	}
	_, err := s.drain(s.limit, s.spilled.begin())
	s.rows.reset(&s.rows.Batch)
	return err
}

// mergeAll merges as many runs at once as memory allows, until one merge can take all that are left.
func (s *Sorter) mergeAll(use func(*table.Batch) error) error {
	const bytesPerRun = 4 * blockBytes // a block, its copy in the buffer, and their entries
	width := int(min(int64(len(s.spilled.list)), s.memory.Pool.Limit()/2/bytesPerRun))
	for width > 4 && !s.memory.Grow(width*bytesPerRun) {
		width /= 2
	}
	width = max(width, 4)
	for len(s.spilled.list) > width {
		n := min(width, len(s.spilled.list)-width+1)
		inputs := s.spilled.list[:n]
		s.spilled.list = s.spilled.list[n:]
		if err := s.merge(inputs, s.spilled.begin()); err != nil {
			return err
		}
	}
	return s.merge(s.spilled.list, use)
}

// cursor is the part of a run that has not been merged.
type cursor struct {
	rows table.Batch
	next int
	rest []block
}

// merge works in rounds. Of the runs' present blocks, the one that ends first sets a fence.
// No later block has a row before it, so all rows up to it can be sorted and passed on.
func (s *Sorter) merge(inputs [][]block, use func(*table.Batch) error) error {
	cursors := make([]*cursor, len(inputs))
	for i, run := range inputs {
		cursors[i] = &cursor{rows: table.Batch{Columns: make([]table.Column, s.spilled.columns)}, rest: run}
	}
	for wanted := s.limit; wanted > 0; {
		cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.next == c.rows.Len() && len(c.rest) == 0 })
		if len(cursors) == 0 {
			break
		}
		for _, c := range cursors {
			if c.next == c.rows.Len() {
				if err := s.spilled.read(c.rest[0], &c.rows); err != nil {
					return err
				}
				c.next, c.rest = 0, c.rest[1:]
			}
		}
		fence := &slices.MinFunc(cursors, func(a, b *cursor) int {
			return compare(s.keys, &a.rows, a.rows.Len()-1, &b.rows, b.rows.Len()-1)
		}).rows
		s.rows.reset(fence)
		for _, c := range cursors {
			end := sort.Search(c.rows.Len(), func(i int) bool { return compare(s.keys, &c.rows, i, fence, fence.Len()-1) > 0 })
			if end > c.next {
				s.rows.add(c.rows.Slice(c.next, end), nil)
				c.next = end
			}
		}
		n, err := s.drain(wanted, use)
		if wanted -= n; err != nil {
			return err
		}
	}
	return nil
}
