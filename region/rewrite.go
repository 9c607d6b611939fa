package region

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/table"
)

// written is the new files that hold a batch, and where each row went.
type written struct {
	files     []*file
	rows      [][]uint32 // of each file
	addresses []scan.Address
}

// writeFiles stores a batch in segments that are synced, names included, but in no checkpoint yet.
func (s *Shard) writeFiles(ctx context.Context, batch *scan.Batch) (*written, error) {
	out := &written{addresses: make([]scan.Address, batch.Len())}
	if batch.Len() == 0 {
		return out, nil
	}
	defer s.node.reserve(batch.Size())()
	out.rows = segment.ByTime(batch.Times())
	for _, rows := range out.rows {
		number := s.nextFile.Add(1) - 1
		meta, err := segment.Write(ctx, s.node.disk.FS, s.node.segmentPath(s.id, number), s.layout, batch, rows, out.addresses)
		if out.files = append(out.files, s.newFile(number, meta)); err != nil {
			removeAll(out.files)
			return nil, noSpace(fmt.Errorf("writing a segment: %w", err))
		}
	}
	if err := syncDir(s.node.disk.FS, s.node.segmentDir); err != nil {
		removeAll(out.files)
		return nil, err
	}
	s.node.profileOn(out.files[0])
	return out, nil
}

func removeAll(files []*file) {
	for _, f := range files {
		f.remove()
	}
}

// rewrite moves the live rows of some parts into new segments, while writes go on.
// A flush rewrites a memstore, and a merge rewrites segments.
type rewrite struct {
	inputs  []*part
	was     []exec.Part      // the inputs as they were at the start
	origins [][]scan.Address // of each input's rows, in the order copied
	*written
	unreadable *part
}

func newRewrite(inputs []*part) *rewrite {
	r := &rewrite{inputs: inputs}
	for _, p := range inputs {
		read := p.snapshot()
		if p.file != nil {
			read.Source = p.file.Detached()
		}
		r.was = append(r.was, read)
	}
	return r
}

// run does the work that needs no lock.
func (r *rewrite) run(ctx context.Context, s *Shard) error {
	size := 0
	for _, read := range r.was {
		size += liveSize(read.Source.Summary(), read.Marks)
	}
	defer s.node.reserve(size)()
	batch, err := r.read(ctx, *s.dropped.Load())
	if err == nil {
		r.written, err = s.writeFiles(ctx, batch)
	}
	return err
}

// read returns the inputs' live rows.
func (r *rewrite) read(ctx context.Context, dropped []scan.ColumnID) (*scan.Batch, error) {
	columns, err := r.columns(dropped)
	if err != nil {
		return nil, err
	}
	rows, batch := 0, scan.NewBatch(columns)
	for _, read := range r.was {
		rows += read.Live()
	}
	for i := range batch.Columns {
		batch.Columns[i].Grow(rows)
	}
	for i, read := range r.was {
		origins, err := exec.Copy(ctx, read, columns, batch)
		if err != nil {
			return nil, r.blame(i, err)
		}
		r.origins, r.was[i].Source = append(r.origins, origins), nil
	}
	return batch, nil
}

// columns returns the inputs' columns, each with the widest of its types.
func (r *rewrite) columns(dropped []scan.ColumnID) ([]scan.Column, error) {
	columns := map[scan.ColumnID]scan.Column{}
	add := func(found []scan.Column) {
		for _, c := range found {
			if columns[c.ID].Type != table.Float && !slices.Contains(dropped, c.ID) {
				columns[c.ID] = c
			}
		}
	}
	add(scan.KeyColumns())
	for i, read := range r.was {
		if read.Live() > 0 {
			found, err := read.Source.Columns(&scan.Work{})
			if err != nil {
				return nil, r.blame(i, err)
			}
			add(found)
		}
	}
	return slices.SortedFunc(maps.Values(columns), func(a, b scan.Column) int { return cmp.Compare(a.ID, b.ID) }), nil
}

func (r *rewrite) blame(input int, err error) error {
	if errors.Is(err, fault.Corrupt) {
		r.unreadable = r.inputs[input]
	}
	return err
}

// outputs returns the new segments, with marks for the rows that were marked in the inputs meanwhile.
func (r *rewrite) outputs() []*part {
	var marked []bool
	start := 0
	for i, p := range r.inputs {
		if p.marks != r.was[i].Marks {
			if marked == nil {
				marked = make([]bool, len(r.addresses))
			}
			for j, origin := range r.origins[i] {
				marked[start+j] = p.marks.Has(origin)
			}
		}
		start += len(r.origins[i])
	}
	var parts []*part
	for i, f := range r.files {
		var rows []scan.Address
		for _, row := range r.rows[i] {
			if marked != nil && marked[row] {
				rows = append(rows, r.addresses[row])
			}
		}
		parts = append(parts, &part{file: f, marks: (*scan.Marks)(nil).With(rows)})
	}
	return parts
}

// install replaces a rewrite's inputs by its outputs, between two commands.
func (s *Shard) install(r *rewrite) error {
	if s.failure != nil {
		removeAll(r.files)
		return s.failure
	}
	c := s.node.log.begin()
	for _, p := range r.inputs {
		if p.file == nil {
			s.flushed, s.memstores = p.upTo, slices.Clone(s.memstores[1:])
			c.clear(logKey(keyEntry, s.id), logKey(keyEntry, s.id, s.flushed+1))
		} else if p.stored != nil {
			c.remove(logKey(keyMarks, s.id, p.file.number))
		}
	}
	s.segments = slices.DeleteFunc(s.segments, func(p *part) bool { return slices.Contains(r.inputs, p) })
	s.segments = append(s.segments, r.outputs()...)
	if err := s.commitCheckpoint(c); err != nil {
		return err
	}
	for _, p := range r.inputs {
		if p.file != nil {
			p.file.obsolete.Store(true)
		}
	}
	s.publish(true)
	return nil
}
