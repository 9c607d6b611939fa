// Package latest finds each id's newest row.
//
// [Search] works for any time range, from the segments' id indexes. An [Index] answers for the
// present from memory, and is told of every write. Both give parts for the executor to run on.
package latest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/query"
)

// Search returns parts that hold each id's newest row in a half-open time range, or only that of
// id if it is not empty. Dropped columns settle no ties. It adds its work to stats, which may be nil.
//
// It merges the segments' sorted lists of ids, so its memory is at most a bit a row and an entry for
// each id in a memstore, however many ids there are.
func Search(ctx context.Context, parts []exec.Part, from, to int64, id string, dropped []scan.ColumnID, stats *query.Stats) ([]exec.Part, error) {
	s := &search{ctx: ctx, clock: exec.NewClock(ctx), filter: scan.Filter{From: from, To: to, ID: id}, ties: tieBreaker{dropped: dropped}}
	err := s.run(parts)
	if stats != nil {
		stats.Add(&s.work.Stats)
	}
	if err != nil {
		return nil, err
	}
	var found []exec.Part
	for _, p := range s.picks {
		if p.count > 0 {
			found = append(found, p.subset())
		}
	}
	return found, nil
}

type search struct {
	ctx    context.Context
	clock  exec.Clock
	filter scan.Filter
	work   scan.Work
	picks  []*pick             // of the parts that reach the time range, newest first
	recent map[string]location // the best row of each id in the memstores
	rows   []scan.Address
	ties   tieBreaker
}

// location is a row of a part. The zero value is none.
type location struct {
	part *pick
	row  scan.Address
	time int64
}

// cursor is a segment's place in the merge.
type cursor struct {
	*segment.IDCursor
	rank int // in picks
}

func (s *search) run(parts []exec.Part) error {
	for _, p := range parts {
		if s.filter.Relate(p.Source.Summary()) != geom.Outside && p.Live() > 0 {
			if p.Unreadable != nil {
				return p.Unreadable
			}
			s.picks = append(s.picks, &pick{Part: p})
		}
	}
	slices.SortFunc(s.picks, func(a, b *pick) int { return cmp.Compare(b.Source.Summary().Last, a.Source.Summary().Last) })
	s.recent = map[string]location{}
	var queue []cursor
	for rank, p := range s.picks {
		var err error
		switch source := p.Source.(type) {
		case *memstore.View:
			err = s.searchMemstore(p, source.Rows())
		case *segment.Reader:
			c := cursor{rank: rank}
			if c.IDCursor, err = source.IDs(&s.work, s.filter.ID); err == nil {
				queue, err = advance(queue, c)
			}
		default:
			err = fmt.Errorf("a %T has no index of ids", source)
		}
		if err != nil {
			return err
		}
	}
	if err := s.merge(queue); err != nil {
		return err
	}
	for _, best := range s.recent {
		best.part.add(best.row, best.time)
	}
	return s.ctx.Err()
}

func (s *search) searchMemstore(p *pick, rows *scan.Batch) error {
	found, err := exec.Find(s.ctx, p.Part, &s.filter)
	if err != nil {
		return err
	}
	s.clock.Restart() // the executor has reported its own time
	s.work.RowsTested += int64(len(found))
	for _, row := range slices.Backward(found) {
		id, time := rows.RowID(int(row)), rows.Times()[row]
		if best := s.recent[id]; id != "" && (best.part == nil || time >= best.time) {
			if s.recent[id], err = s.newer(best, location{p, row, time}); err != nil {
				return err
			}
		}
	}
	return s.clock.Pace()
}

// advance moves a cursor on and, unless it is at its end, puts it into a queue sorted by id and rank.
func advance(queue []cursor, c cursor) ([]cursor, error) {
	if more, err := c.Next(); !more {
		return queue, err
	}
	order := func(a, b cursor) int { return cmp.Or(strings.Compare(a.ID, b.ID), a.rank-b.rank) }
	// Where segments hold the same ids, which is usual, each goes to the back.
	if len(queue) == 0 || order(queue[len(queue)-1], c) < 0 {
		return append(queue, c), nil
	}
	at, _ := slices.BinarySearchFunc(queue, c, order)
	return slices.Insert(queue, at, c), nil
}

func (s *search) merge(queue []cursor) (err error) {
	const idsPerCheck = 1024
	room := make([]cursor, 0, 8*len(queue)) // through which the queue crawls, again and again
	for n := 1; len(queue) > 0; n++ {
		if n%idsPerCheck == 0 {
			if err := cmp.Or(s.ctx.Err(), s.clock.Pace()); err != nil {
				return err
			}
		}
		id := queue[0].ID
		best, inMemstore := s.recent[id]
		if inMemstore {
			delete(s.recent, id)
		}
		for len(queue) > 0 && queue[0].ID == id {
			if len(queue) == cap(queue) {
				queue = append(room, queue...)
			}
			c := queue[0]
			queue = queue[1:]
			if best, err = s.improve(best, c, len(queue) > 0 && queue[0].ID == id); err != nil {
				return err
			}
			if queue, err = advance(queue, c); err != nil {
				return err
			}
		}
		if best.part != nil {
			best.part.add(best.row, best.time)
		}
	}
	return nil
}

// improve returns the newer of best and the cursor's newest row. rivals says that more segments have the id.
func (s *search) improve(best location, c cursor, rivals bool) (_ location, err error) {
	p, from := s.picks[c.rank], s.filter.From
	if best.part != nil {
		if from, rivals = best.time, true; p.Source.Summary().Last < from {
			return best, nil
		}
	}
	var time int64
	s.rows, time, err = c.Newest(from, s.filter.To, p.Marks, rivals, s.rows[:0])
	for i := 0; i < len(s.rows) && err == nil; i++ {
		best, err = s.newer(best, location{p, s.rows[i], time})
	}
	return best, err
}

// newer picks one of two rows, of which b is no older than a.
func (s *search) newer(a, b location) (location, error) {
	if a.part == nil || a.time < b.time {
		return b, nil
	}
	order, err := s.ties.compare(&s.work, a, b)
	if order < 0 {
		return b, err
	}
	return a, err
}
