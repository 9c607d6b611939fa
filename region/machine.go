package region

import (
	"cmp"
	"context"
	"maps"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/query"
)

// machine is a shard's state: what results from applying its commands in order.
// It looks at no clock, catalog or setting, so every replay ends in the same rows.
type machine struct {
	layout segment.Layout
	// applied is the index of the last command. The rows of those up to flushed are in segments.
	applied, flushed uint64
	segments         []*part
	// memstores holds the one that takes new rows, after those that wait for a flush.
	memstores []*part
	writers   map[string]writer
	replaying bool
	sweptAt   int64 // the stamp at which idle writers were last forgotten
}

// part is a segment or a memstore, and its marks.
type part struct {
	file   *file
	memory *memstore.Store
	marks  *scan.Marks

	stored  *scan.Marks // of a segment, as in the last checkpoint
	upTo    uint64      // of a memstore, the last command that added to it
	logged  int         // of a memstore, the bytes of its commands
	doomed  bool        // it is to be rewritten, however few rows are marked
	damaged bool        // a merge could not read it
	// unreadable is set where a replayed command could not search the segment, so its marks are not known.
	unreadable error
}

func (p *part) snapshot() exec.Part {
	if p.file != nil {
		return exec.Part{Source: p.file.Reader, Marks: p.marks, Unreadable: p.unreadable}
	}
	return exec.Part{Source: p.memory.View(), Marks: p.marks}
}

// writer is what a shard remembers of those who write with retry keys.
type writer struct {
	Seq     uint64
	Stamp   int64
	Deleted int64  `json:",omitzero"` // the last write's result
	Lasting bool   `json:",omitzero"`
	Owner   string `json:",omitzero"`
}

// writerSeconds is how long an idle writer is remembered, at the least.
const writerSeconds = 3600

func (m *machine) active() *part { return m.memstores[len(m.memstores)-1] }

func (m *machine) startMemstore() {
	m.memstores = append(m.memstores, &part{memory: memstore.New(m.layout.Curve), upTo: m.applied})
}

// repeats reports whether a write has been made before, and with what result, or why it must not be made.
func (m *machine) repeats(key *query.RetryKey) (deleted int64, repeated bool, err error) {
	w, known := m.writers[key.Writer]
	switch {
	case known && w.Seq == key.Seq && (key.Owner == "" || key.Owner == w.Owner):
		return w.Deleted, true, nil
	case key.Owner != "" && w.Seq != key.After:
		return 0, false, fault.Aborted.Errorf("another program has written under the retry key %q meanwhile", key.Writer)
	}
	return 0, known && key.Seq < w.Seq, nil
}

// apply applies the next command, which is no repeat, and returns how many rows it removed.
// If it fails to read what it must, it changes nothing.
func (m *machine) apply(c *command) (deleted int64, err error) {
	if c.op == opPut || c.op == opDelete {
		if deleted, err = m.mark(c); err != nil {
			return 0, err
		}
	}
	for _, f := range c.files {
		m.segments = append(m.segments, &part{file: f})
	}
	if c.addsRows() && c.files == nil {
		const mostPadding = 2 << 20
		if m.active().memory.Padding(c.rows) > mostPadding {
			m.startMemstore()
		}
		m.active().memory.Append(c.rows)
	}
	m.applied++
	m.active().upTo = m.applied
	m.active().logged += c.size
	m.remember(c, deleted)
	return deleted, nil
}

// mark marks the rows that a command deletes or replaces, so that no query has to merge versions.
func (m *machine) mark(c *command) (marked int64, err error) {
	changed := map[*part]*scan.Marks{}
	c.findKeys()
	for _, parts := range [][]*part{m.segments, m.memstores} {
		for _, p := range parts {
			marks, err := p.search(c)
			switch {
			case err != nil && !m.replaying:
				return 0, err
			case err != nil:
				p.unreadable = err
			case marks != p.marks:
				changed[p] = marks
			}
		}
	}
	for p, marks := range changed {
		marked += int64(marks.Count() - p.marks.Count())
		p.marks = marks
	}
	return marked, nil
}

// search returns the part's marks with those of a command. A delete of a whole segment does
// not read it, which is quick, and is the way to be rid of a damaged one.
func (p *part) search(c *command) (_ *scan.Marks, err error) {
	var rows []scan.Address
	switch {
	case c.op == opPut:
		rows, err = c.keys.Find(p.snapshot())
	case p.file != nil && c.filter.ID == "" && c.filter.Where == nil && c.filter.Relate(p.file.Summary()) == geom.Inside:
		return scan.AllMarked(p.file.Rows), nil
	default:
		rows, err = exec.Find(cmp.Or(c.ctx, context.Background()), p.snapshot(), c.filter)
	}
	return p.marks.With(rows), err
}

func (m *machine) remember(c *command, deleted int64) {
	if c.key.Writer != "" {
		m.writers[c.key.Writer] = writer{Seq: c.key.Seq, Stamp: c.stamp, Deleted: deleted, Lasting: c.key.Lasting, Owner: c.key.Owner}
	}
	if c.stamp-m.sweptAt > writerSeconds/4 || c.stamp < m.sweptAt-writerSeconds {
		m.sweptAt = c.stamp
		maps.DeleteFunc(m.writers, func(_ string, w writer) bool { return !w.Lasting && c.stamp-w.Stamp > writerSeconds })
	}
}
