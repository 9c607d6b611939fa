package region

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
)

// AppendRows appends the command that adds rows, or with replace puts them, for replicas to follow.
func AppendRows(dst []byte, rows *scan.Batch, replace bool, key query.RetryKey) []byte {
	c := command{op: opAppend, key: key, rows: rows, stamp: time.Now().Unix()}
	if replace {
		c.op = opPut
		c.findKeys()
	}
	dst, _ = c.appendTo(slices.Grow(dst, rows.Size()+1024)) // only a shape can fail to encode
	return dst
}

// AppendDelete is AppendRows for a delete. It leaves out the filter's condition.
func AppendDelete(dst []byte, filter *scan.Filter, key query.RetryKey) ([]byte, error) {
	c := command{op: opDelete, key: key, filter: filter, stamp: time.Now().Unix()}
	return c.appendTo(dst)
}

// Step is an entry that a replicated log has committed.
type Step struct {
	// Command is nil if the entry changes no row. Where is the condition of a delete.
	Command []byte
	Where   scan.Predicate
	// Note is what [Shard.Records] returns for as long as this is the last step that the shard has.
	Note []byte

	// Deleted and Err are the command's result, which is the same on every replica.
	Deleted int64
	Err     error
}

// Follow takes steps in order, and returns how many it took before any failure of this replica's own.
// The replicated log has them already, so it does not wait for a sync. Calls must not overlap.
func (s *Shard) Follow(ctx context.Context, steps []Step) (taken int, err error) {
	if err := s.waitForRoom(ctx); err != nil {
		return 0, err
	}
	defer s.node.relieveMemory(ctx)
	group := make([]request, len(steps))
	for i := 0; i < len(steps) && err == nil; i++ {
		if err = s.prepare(ctx, &steps[i], &group[i]); err != nil {
			group = group[:i]
		}
	}
	taken, failure := s.take(steps, group)
	for _, r := range group {
		if r.command != nil && !r.applied {
			removeAll(r.files)
		}
	}
	return taken, cmp.Or(failure, err)
}

func (s *Shard) prepare(ctx context.Context, step *Step, r *request) (err error) {
	if r.entry = step.Command; r.entry == nil {
		return nil
	}
	if r.command, err = decodeCommand(r.entry); err != nil {
		return fault.Corrupt.Errorf("an entry of the replicated log: %w", err)
	}
	if r.op == opDelete {
		r.filter.Where, r.ctx = step.Where, ctx
		return nil
	}
	if !r.addsRows() || !s.isLarge(r.rows.Len(), len(r.entry)) {
		return nil
	}
	written, err := s.writeFiles(ctx, r.rows)
	if err == nil {
		r.files = written.files
	}
	return err
}

func (s *Shard) take(steps []Step, group []request) (taken int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure != nil {
		return 0, s.failure
	}
	staged := staged{changes: s.node.log.begin()}
	for ; taken < len(group); taken++ {
		r := &group[taken]
		if r.command != nil && !s.stage(&staged, r) {
			err = r.err
			break
		}
		steps[taken].Deleted, steps[taken].Err = r.deleted, r.err
	}
	if taken > 0 {
		staged.set(logKey(keyNote, s.id), steps[taken-1].Note)
	}
	if s.show(&staged, pebble.NoSync); s.failure != nil {
		return 0, s.failure
	}
	return taken, err
}
