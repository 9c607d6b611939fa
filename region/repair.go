package region

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/query"
)

// asideFolder keeps the damaged files whose rows were given up.
const asideFolder = "damaged"

func (f *file) name() string { return f.node.disk.FS.PathBase(f.path) }

func (f *file) isFolder() bool {
	info, err := f.node.disk.FS.Stat(f.path)
	return err == nil && info.IsDir()
}

func (f *file) damage(rows scan.Summary) query.Damage {
	return query.Damage{File: f.name(), Digest: f.Hash, Rows: int64(rows.Rows), Bounds: rows.Bounds, First: rows.First, Last: rows.Last}
}

// Damage verifies every segment, and lists those that are damaged.
func (s *Shard) Damage(ctx context.Context) (all []query.Damage, err error) {
	v, err := s.Pin()
	if err != nil {
		return nil, err
	}
	defer v.Release()
	for i, f := range v.files.files {
		if err := f.Check(ctx); errors.Is(err, fault.Corrupt) {
			d := f.damage(*f.Summary())
			d.Cause, d.Rows = err.Error(), int64(v.Parts[i].Live())
			all = append(all, d)
		} else if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// Check is Damage as one error.
func (s *Shard) Check(ctx context.Context) error {
	all, err := s.Damage(ctx)
	problems := []error{err}
	for _, d := range all {
		problems = append(problems, fault.Corrupt.Errorf("%s", d.Cause))
	}
	return errors.Join(problems...)
}

// withSegment calls use under the shard's lock.
func (s *Shard) withSegment(name string, use func(*part) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if reason := s.gone.Load(); reason != nil {
		return *reason
	} else if i := slices.IndexFunc(s.segments, func(p *part) bool { return p.file.name() == name }); i >= 0 {
		return use(s.segments[i])
	}
	return fault.NotFound.Errorf("the table has no file %.80q", name)
}

// Mend replaces a segment's file by a copy of what it was.
func (s *Shard) Mend(name string, from io.Reader) error {
	var f *file
	err := s.withSegment(name, func(p *part) error {
		if f = p.file; f.Hash == "" {
			return fault.Invalid.Errorf("%s has no digest by which to know its copy", name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	disk, scratch := s.node.disk.FS, s.node.scratchPath()
	defer s.node.removeFile(scratch)
	// The copy may use the disk's reserve, since the damaged file gives as much back.
	if err := s.node.store(scratch, &f.Meta, from); err != nil {
		return err
	}
	return s.withSegment(name, func(p *part) error {
		if f.isFolder() {
			_ = disk.Remove(f.path) // or else the renaming fails
		}
		if err := errors.Join(disk.Rename(scratch, f.path), syncDir(disk, s.node.segmentDir)); err != nil {
			return err
		}
		p.damaged, s.mergeUnsettled = false, true
		if s.node.suspects.paths.Delete(f.path); p.unreadable != nil {
			return fault.Unavailable.Errorf("%s is whole again; restart the server, or run the command again, to apply the writes that waited for it", name)
		}
		return nil
	})
}

// SetAside rewrites a segment without the blocks that cannot be read, and returns what was in those.
func (s *Shard) SetAside(ctx context.Context, name string) (lost query.Damage, err error) {
	var p *part
	if err := s.withSegment(name, func(found *part) error { p = found; return nil }); err != nil {
		return lost, err
	}
	blocks := map[uint32]scan.Summary{}
	err = p.file.Unreadable(ctx, func(block uint32, rows scan.Summary) { blocks[block] = rows })
	whole := errors.Is(err, fault.Corrupt)
	if err != nil && !whole {
		return lost, err
	}
	err = s.withSegment(name, func(*part) error {
		if err := s.node.keepAside(p.file); err != nil {
			return err
		}
		// Where the log could not be applied to the file, nobody knows which of its rows still count.
		lost = p.giveUp(blocks, whole || p.unreadable != nil)
		if p.unreadable != nil && s.node.log.failure.Load() == nil {
			if p.unreadable = nil; !slices.ContainsFunc(s.segments, func(p *part) bool { return p.unreadable != nil }) {
				s.failure = nil
			}
		}
		if s.failure != nil {
			return nil //nolint:nilerr // the checkpoint waits for the other files
		}
		s.latest.discard()
		if err := s.commitCheckpoint(s.node.log.begin()); err != nil {
			return err
		}
		s.publish(false)
		if err := s.rewriteDoomed(ctx); err != nil || !slices.Contains(s.segments, p) {
			return err
		}
		return fault.Corrupt.Errorf("%s has more damage; repair it again", name)
	})
	if err != nil && lost.Rows > 0 {
		// A client gets nothing but the error, and a second try would find these rows gone already.
		at, b := func(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339) }, lost.Bounds
		err = fmt.Errorf("lost %d rows of %s, from %s to %s in the box %v,%v,%v,%v, and then: %w", lost.Rows, name, at(lost.First), at(lost.Last), b.West, b.South, b.East, b.North, err)
	}
	return lost, err
}

// giveUp marks some blocks or all, and dooms the segment.
func (p *part) giveUp(blocks map[uint32]scan.Summary, whole bool) query.Damage {
	var lost scan.Summary
	if p.doomed, p.damaged = true, false; whole {
		lost = *p.file.Summary()
		lost.Rows, p.marks = lost.Rows-p.marks.Count(), scan.AllMarked(lost.Rows)
		return p.file.damage(lost)
	}
	for block, rows := range blocks {
		var live []scan.Address
		for row := range rows.Rows {
			if at := scan.At(block, row); !p.marks.Has(at) {
				live = append(live, at)
			}
		}
		rows.Rows, p.marks = len(live), p.marks.With(live)
		lost.Add(&rows)
	}
	return p.file.damage(lost)
}

func (n *Node) keepAside(f *file) error {
	disk := n.disk.FS
	folder := disk.PathJoin(n.dir, asideFolder)
	err := disk.MkdirAll(folder, 0o700)
	if err == nil && !f.isFolder() {
		err = vfs.LinkOrCopy(disk, f.path, disk.PathJoin(folder, f.name()))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist) && !segment.IsUnreadable(err) {
		return fmt.Errorf("keeping %s: %w", f.name(), err)
	}
	return nil
}
