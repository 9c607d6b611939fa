package region

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
)

// Moment is a shard as it was, for a dump. It must be released.
type Moment struct {
	*Version
	shard    *Shard
	segments []part
	recent   *rewrite
	writers  map[string]uint64
}

// Moment pins the shard, and holds up no write.
func (s *Shard) Moment() (m *Moment, err error) {
	err = s.whileOpen(func() error {
		m = &Moment{shard: s, recent: newRewrite(s.memstores), writers: map[string]uint64{}}
		for _, p := range s.segments {
			m.segments = append(m.segments, *p)
		}
		for name, w := range s.writers {
			if w.Lasting {
				m.writers[name] = w.Seq
			}
		}
		m.Version, err = s.Pin()
		return err
	})
	return m, err
}

// Verify fails if one of the files that Dump would send is damaged.
func (m *Moment) Verify(ctx context.Context, known map[string]bool) error {
	for _, p := range m.segments {
		if p.marks.Count() < p.file.Rows && !known[p.file.Hash] {
			if err := cmp.Or(p.file.verify(ctx, io.Discard), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// Dump writes the records of the segments and the writers. Recent rows go as a segment that is made for this alone.
func (m *Moment) Dump(ctx context.Context, known map[string]bool, w io.Writer) error {
	if err := m.recent.run(ctx, m.shard); err != nil {
		return err
	}
	defer removeAll(m.recent.files)
	parts := m.segments
	for _, f := range m.recent.files {
		parts = append(parts, part{file: f})
	}
	for _, p := range parts {
		if p.marks.Count() < p.file.Rows {
			if err := p.dump(ctx, known, w); err != nil {
				return err
			}
		}
	}
	return dump.Write(w, dump.Record{Shard: &dump.Shard{Writers: m.writers}})
}

func (p *part) dump(ctx context.Context, known map[string]bool, w io.Writer) (err error) {
	meta := p.file.Meta
	if meta.Hash == "" {
		if err = p.file.Check(ctx); err == nil {
			meta.Hash, err = p.file.CopyTo(io.Discard)
		}
	}
	record := &dump.Segment{Digest: meta.Hash, Size: meta.FileSize, Rows: int64(meta.Rows - p.marks.Count()), Marks: p.marks.Encode(), Follows: !known[meta.Hash]}
	if err == nil {
		record.Meta, err = json.Marshal(meta)
	}
	if err == nil {
		err = cmp.Or(ctx.Err(), dump.Write(w, dump.Record{Segment: record}))
	}
	if err == nil && record.Follows {
		_, err = p.file.CopyTo(w)
		known[meta.Hash] = true
	}
	return err
}

// receive is store for new rows, which must leave the disk's reserve.
func (n *Node) receive(path string, meta *segment.Meta, from io.Reader) error {
	if err := n.CheckSpace(int(meta.FileSize)); err != nil {
		return err
	}
	return n.store(path, meta, from)
}

// store writes a file whose digest is known, and syncs it.
func (n *Node) store(path string, meta *segment.Meta, from io.Reader) error {
	out, err := n.disk.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	var hash dump.Hasher
	_, err = io.Copy(io.MultiWriter(&hash, out), io.LimitReader(from, meta.FileSize))
	if err == nil && meta.Hash != "" && hash.Digest() != meta.Hash {
		err = fault.Corrupt.Errorf("the copy of the file %s fails its checksum", meta.Hash)
	}
	return noSpace(errors.Join(err, out.Sync(), out.Close()))
}

func decodeSegment(record *dump.Segment) (meta segment.Meta, marks *scan.Marks, err error) {
	if err = json.Unmarshal(record.Meta, &meta); err == nil {
		marks, err = scan.DecodeMarks(record.Marks)
	}
	if err != nil || !record.Follows || meta.Hash == "" || meta.FileSize != record.Size {
		err = fault.Invalid.Errorf("the record of the file %.80q is damaged, or lacks the file", record.Digest)
	}
	return meta, marks, err
}

// Load makes a shard without a label from a dump, and returns the table's definition.
func (n *Node) Load(ctx context.Context, from *bufio.Reader) (_ *Shard, definition []byte, err error) {
	s, err := n.createWith(func(s *Shard) error {
		contents, err := dump.Each(from, func(record *dump.Segment) error {
			meta, marks, err := decodeSegment(record)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			p := s.addSegment(meta)
			p.marks = marks
			return n.receive(p.file.path, &meta, from)
		})
		for name, seq := range contents.Writers {
			s.writers[name] = writer{Seq: seq, Lasting: true}
		}
		definition = contents.Definition
		return err
	})
	return s, definition, err
}

// Unpack returns the live rows of a dump's segment.
func (n *Node) Unpack(ctx context.Context, record *dump.Segment, from io.Reader) (*scan.Batch, error) {
	meta, marks, err := decodeSegment(record)
	if err != nil {
		return nil, err
	}
	path := n.scratchPath()
	defer n.removeFile(path)
	if err := n.receive(path, &meta, from); err != nil {
		return nil, err
	}
	p := &part{file: &file{Reader: segment.NewReader(&n.disk, path, meta)}, marks: marks}
	return newRewrite([]*part{p}).read(ctx, nil)
}

// scratchPath names a file that the next opening removes.
func (n *Node) scratchPath() string {
	return n.disk.FS.PathJoin(n.segmentDir, fmt.Sprint(n.spills.Add(1), spillSuffix))
}

// Replace gives the shard its label, and drops another, if there is one, in the same commit.
func (s *Shard) Replace(label []byte, old *Shard) error {
	if old == nil {
		return s.SetLabel(label)
	}
	return old.dropWith(func(c changes) { c.set(logKey(keyLabel, s.id), slices.Clone(label)) })
}
