package region

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/segment"
)

// Version is a shard at one moment. Its files stay on the disk until it is released.
type Version struct {
	// Parts lists the segments, oldest rows first, and then the memstores.
	Parts  []exec.Part
	files  *fileSet
	latest *latest.Snapshot // nil if the shard has no such index
}

// Release ends the use of a version that was pinned.
func (v *Version) Release() { v.files.release() }

// file is a segment file. It is removed once it is obsolete and in no set.
type file struct {
	*segment.Reader
	node     *Node
	number   uint64
	path     string
	sets     atomic.Int32
	obsolete atomic.Bool
}

// remove ignores failure, since the next opening removes files that nothing names.
func (f *file) remove() {
	f.Forget()
	f.node.removeFile(f.path)
}

// fileSet is the files of the versions between one flush or merge and the next.
// Pinning counts on the set, so it costs the same however many files there are.
type fileSet struct {
	pins  atomic.Int64
	files []*file
}

// newFileSet returns a set with one pin, which is the shard's own.
func newFileSet(segments []*part) *fileSet {
	set := &fileSet{}
	set.pins.Store(1)
	for _, p := range segments {
		p.file.sets.Add(1)
		set.files = append(set.files, p.file)
	}
	return set
}

func (s *fileSet) pin() bool {
	for pins := s.pins.Load(); pins > 0; pins = s.pins.Load() {
		if s.pins.CompareAndSwap(pins, pins+1) {
			return true
		}
	}
	return false
}

func (s *fileSet) release() {
	if s.pins.Add(-1) > 0 {
		return
	}
	for _, f := range s.files {
		if f.sets.Add(-1) == 0 && f.obsolete.Load() {
			f.remove()
		}
	}
}

// Pin returns the current version, which the caller must release.
func (s *Shard) Pin() (*Version, error) {
	for {
		v := s.current.Load()
		if v == nil {
			return nil, *s.gone.Load()
		}
		if v.files.pin() {
			return v, nil
		}
	}
}

// publish makes the machine's state, which must be durable, what readers see.
func (s *Shard) publish(filesChanged bool) {
	old, next := s.current.Load(), &Version{Parts: make([]exec.Part, 0, len(s.segments)+len(s.memstores))}
	if filesChanged {
		slices.SortStableFunc(s.segments, func(a, b *part) int { return cmp.Compare(a.file.First, b.file.First) })
		next.files = newFileSet(s.segments)
	} else {
		next.files = old.files
	}
	for _, p := range s.segments {
		next.Parts = append(next.Parts, p.snapshot())
	}
	memory := 0
	for _, p := range s.memstores {
		if memory += p.memory.Memory(); p.memory.Rows() > 0 {
			next.Parts = append(next.Parts, p.snapshot())
		}
	}
	next.latest = s.snapshotLatest(next.Parts)
	s.current.Store(next)
	s.setMemory(int64(memory))
	if filesChanged && old != nil {
		old.Release()
	}
}

// withdraw ends all use of the shard, for the reason given.
func (s *Shard) withdraw(reason error) {
	s.failure = reason
	s.gone.Store(&reason)
	s.setMemory(0)
	s.latest.replace(nil)
	if old := s.current.Swap(nil); old != nil {
		old.Release()
	}
	s.announce()
	s.wakeFeed()
}

func (s *Shard) setMemory(bytes int64) {
	change := bytes - s.memory.Swap(bytes)
	s.node.memstoreBytes.Add(change)
	s.node.disk.Cache.Reserve(change)
}
