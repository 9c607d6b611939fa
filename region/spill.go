package region

import (
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/budget"
)

const spillSuffix = ".spill"

// QueryMemory returns the share of the budget in which queries group and sort.
func (n *Node) QueryMemory() *budget.Pool { return n.queryMemory }

// spill is a file of rows that a sort could not keep in memory.
type spill struct {
	vfs.File
	node *Node
	path string
}

func (n *Node) newSpill() (budget.File, error) {
	if n.closed.Load() {
		return nil, ErrClosed
	}
	path := n.scratchPath()
	file, err := n.disk.FS.Create(path, vfs.WriteCategoryUnspecified)
	return &spill{file, n, path}, err
}

// Write leaves the disk's reserve alone, so that a sort cannot stop the log.
func (s *spill) Write(data []byte) (int, error) {
	if s.node.CheckSpace(len(data)) != nil {
		return 0, fault.NoSpace.Errorf("the disk under %s has no room for the rows of this sort; select fewer rows or columns, or set a limit", s.node.segmentDir)
	}
	return s.File.Write(data)
}

func (s *spill) Close() error {
	defer s.node.removeFile(s.path)
	return s.File.Close()
}
