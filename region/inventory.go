package region

import "github.com/pyro/pyro/internal/segment"

// SegmentFile describes one of a node's files. Its Rows include those that are Deleted.
type SegmentFile struct {
	Name string
	segment.Meta
	Deleted int
}

// Segments lists the files of all shards.
func (n *Node) Segments() (all []SegmentFile) {
	for _, s := range n.Shards() {
		s.mu.Lock()
		for _, p := range s.segments {
			all = append(all, SegmentFile{p.file.name(), p.file.Meta, p.marks.Count()})
		}
		s.mu.Unlock()
	}
	return all
}
