package region

import (
	"context"
	"maps"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
)

// machine is a shard's state: what results from applying its commands in order.
// It looks at no clock, catalog or setting, so every replay ends in the same rows.
type machine struct {
	layout segment.Layout
	// applied is the index of the last command. The rows of those up to flushed are in segments.
	applied, flushed uint64
	segments         []*part
	// memstores holds the one that takes new rows, after the one being flushed if there is one.
	memstores []*part
	writers   map[string]writer
	sweptAt   int64 // the stamp at which idle writers were last forgotten
}

// part is a segment or a memstore, and its marks.
type part struct {
	file   *file
	memory *memstore.Store
	marks  *scan.Marks

	stored  *scan.Marks // of a segment, as in the last checkpoint
	upTo    uint64      // of a memstore, the last command that added to it
	damaged bool        // a merge could not read it
}

func (p *part) snapshot() exec.Part {
	if p.file != nil {
		return exec.Part{Source: p.file.Reader, Marks: p.marks}
	}
	return exec.Part{Source: p.memory.View(), Marks: p.marks}
}

// writer is what a shard remembers of those who write with retry keys.
type writer struct {
	Seq     uint64
	Stamp   int64
	Deleted int64 `json:",omitzero"` // the last write's result
	Lasting bool  `json:",omitzero"`
}

// writerSeconds is how long an idle writer is remembered, at the least.
const writerSeconds = 3600

func (m *machine) active() *part { return m.memstores[len(m.memstores)-1] }

func (m *machine) startMemstore() {
	m.memstores = append(m.memstores, &part{memory: memstore.New(m.layout.Curve), upTo: m.applied})
}

// repeats reports whether a command has been applied before, and with what result.
func (m *machine) repeats(c *command) (deleted int64, repeated bool) {
	w, known := m.writers[c.key.Writer]
	if w.Seq == c.key.Seq {
		deleted = w.Deleted
	}
	return deleted, known && c.key.Seq <= w.Seq
}

// apply applies the next command, which is no repeat, and returns how many rows it removed.
// If it fails to read what it must, it changes nothing.
func (m *machine) apply(c *command) (deleted int64, err error) {
	if c.op != opAppend {
		if deleted, err = m.mark(c); err != nil {
			return 0, err
		}
	}
	m.applied++
	for _, f := range c.files {
		m.segments = append(m.segments, &part{file: f})
	}
	if c.op != opDelete && c.files == nil {
		m.active().memory.Append(c.rows)
	}
	m.active().upTo = m.applied
	m.remember(c, deleted)
	return deleted, nil
}

// mark marks the rows that a command deletes or replaces, so that no query has to merge versions.
func (m *machine) mark(c *command) (marked int64, err error) {
	changed := map[*part]*scan.Marks{}
	for _, parts := range [][]*part{m.segments, m.memstores} {
		for _, p := range parts {
			var rows []scan.Address
			if c.op == opPut {
				rows, err = c.keys.Find(p.snapshot())
			} else {
				rows, err = exec.Find(context.Background(), p.snapshot(), c.filter)
			}
			if err != nil {
				return 0, err
			}
			if len(rows) > 0 {
				changed[p], marked = p.marks.With(rows), marked+int64(len(rows))
			}
		}
	}
	for p, marks := range changed {
		p.marks = marks
	}
	return marked, nil
}

func (m *machine) remember(c *command, deleted int64) {
	if c.key.Writer != "" {
		m.writers[c.key.Writer] = writer{Seq: c.key.Seq, Stamp: c.stamp, Deleted: deleted, Lasting: c.key.Lasting}
	}
	if c.stamp-m.sweptAt > writerSeconds/4 || c.stamp < m.sweptAt-writerSeconds {
		m.sweptAt = c.stamp
		maps.DeleteFunc(m.writers, func(_ string, w writer) bool { return !w.Lasting && c.stamp-w.Stamp > writerSeconds })
	}
}
