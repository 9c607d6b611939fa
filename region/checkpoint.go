package region

import (
	"encoding/json/v2"
	"fmt"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
)

const checkpointVersion = 1

// checkpoint is a shard's whole state after the command Applied, but for two things that lie
// beside it in Pebble: the segments' marks, and the memstores' rows, which are those of the
// commands after Flushed. So it can be taken at any time, without a flush.
type checkpoint struct {
	Version int
	// Dropped keeps the shard's number from being used again, and its files from looking like damage.
	Dropped          bool `json:",omitzero"`
	Layout           segment.Layout
	Applied, Flushed uint64
	NextFile         uint64
	Segments         []storedSegment
	Memstores        []storedMemstore
	Writers          map[string]writer
	SweptAt          int64 `json:",omitzero"`
}

type storedSegment struct {
	File uint64
	segment.Meta
	Marked int
}

type storedMemstore struct {
	UpTo  uint64
	Rows  int
	Marks []byte
}

// addCheckpoint adds the machine's state to changes that must then be committed.
func (s *Shard) addCheckpoint(c changes) error {
	state := checkpoint{
		Version: checkpointVersion, Layout: s.layout, Applied: s.applied, Flushed: s.flushed,
		NextFile: s.nextFile.Load(), Writers: s.writers, SweptAt: s.sweptAt,
	}
	for _, p := range s.segments {
		state.Segments = append(state.Segments, storedSegment{p.file.number, p.file.Meta, p.marks.Count()})
		if p.marks != p.stored {
			c.set(logKey(keyMarks, s.id, p.file.number), p.marks.Encode())
			p.stored = p.marks
		}
	}
	for _, p := range s.memstores {
		state.Memstores = append(state.Memstores, storedMemstore{p.upTo, p.memory.Rows(), p.marks.Encode()})
	}
	s.checkpointed = s.applied
	return state.addTo(c, s.id)
}

func (state *checkpoint) addTo(c changes, shard uint64) error {
	data, err := json.Marshal(state)
	c.set(logKey(keyCheckpoint, shard), data)
	return err
}

// commitCheckpoint commits the changes with a checkpoint. A failure ends the shard's writes,
// since its state is then ahead of the disk's.
func (s *Shard) commitCheckpoint(c changes) error {
	if s.failure = s.addCheckpoint(c); s.failure == nil {
		s.failure = s.node.log.commit(c)
	}
	return s.failure
}

func decodeCheckpoint(shard uint64, data []byte) (*checkpoint, error) {
	var state checkpoint
	if err := json.Unmarshal(data, &state); err != nil {
		return nil, fault.Corrupt.Errorf("the checkpoint of shard %d is damaged: %w", shard, err)
	}
	if state.Version != checkpointVersion {
		return nil, fmt.Errorf("the checkpoint of shard %d has version %d, and this Pyro reads version %d", shard, state.Version, checkpointVersion)
	}
	return &state, nil
}

// restore sets the machine to a checkpoint, and applies the commands that came after it.
func (s *Shard) restore(state *checkpoint) error {
	s.machine = machine{layout: state.Layout, flushed: state.Flushed, applied: state.Flushed, writers: state.Writers, sweptAt: state.SweptAt}
	s.nextFile.Store(state.NextFile)
	s.checkpointed = state.Applied
	if err := s.loadFeed(); err != nil {
		return err
	}
	for _, stored := range state.Segments {
		p := &part{file: s.newFile(stored.File, stored.Meta)}
		if stored.Marked > 0 {
			data, err := s.node.log.get(logKey(keyMarks, s.id, stored.File))
			if err != nil {
				return err
			}
			if p.marks, err = scan.DecodeMarks(data); err != nil || p.marks.Count() != stored.Marked {
				return fault.Corrupt.Errorf("the record of rows deleted from %s is damaged", p.file.path)
			}
		}
		p.stored, s.segments = p.marks, append(s.segments, p)
	}
	for _, stored := range state.Memstores {
		if err := s.refill(stored); err != nil {
			return err
		}
	}
	s.replaying = true
	err := s.replay(^uint64(0), func(index uint64, c *command) error {
		if index != s.applied+1 {
			return fault.Corrupt.Errorf("the log in %s lacks entry %d of shard %d", s.node.log.path, s.applied+1, s.id)
		}
		_, err := s.apply(c)
		return err
	})
	s.replaying = false
	for _, p := range s.segments {
		if p.unreadable != nil {
			// A checkpoint now would forget what the log still has to remove from this segment.
			s.failure = fmt.Errorf("the table takes no writes until it is opened with this file whole: %w", p.unreadable)
		}
	}
	return err
}

// refill rebuilds a memstore. What its commands removed is in the checkpoint already.
func (s *Shard) refill(stored storedMemstore) error {
	s.startMemstore()
	p := s.active()
	err := s.replay(stored.UpTo+1, func(_ uint64, c *command) error {
		if p.logged += c.size; c.addsRows() {
			p.memory.Append(c.rows)
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.applied, p.upTo = stored.UpTo, stored.UpTo
	if p.marks, err = scan.DecodeMarks(stored.Marks); err != nil || p.memory.Rows() != stored.Rows {
		return fault.Corrupt.Errorf("the log in %s does not match the checkpoint of shard %d", s.node.log.path, s.id)
	}
	return nil
}

// replay visits the logged commands after the last one applied and before end.
func (s *Shard) replay(end uint64, visit func(index uint64, c *command) error) error {
	return s.node.log.each(logKey(keyEntry, s.id, s.applied+1), logKey(keyEntry, s.id, end), func(index uint64, data []byte) error {
		c, err := decodeCommand(data)
		if err != nil {
			return fault.Corrupt.Errorf("entry %d of shard %d in %s: %w", index, s.id, s.node.log.path, err)
		}
		return visit(index, c)
	})
}
