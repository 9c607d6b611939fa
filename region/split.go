package region

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// Split gives the rows from a key on to a new shard, and commits the records of both at once. No row is copied:
// the two share the files by hard links, and each marks the other's rows. No write may be in progress.
func (s *Shard) Split(ctx context.Context, at uint64, note []byte, ofUpper Records) (upper *Shard, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.flushAll(ctx); err != nil {
		return nil, err
	}
	lowerMarks := make([]*scan.Marks, len(s.segments))
	upper, err = s.node.createWith(func(upper *Shard) (err error) {
		upper.layout, upper.sweptAt = s.layout, s.sweptAt
		for name, w := range s.writers {
			w.Deleted = 0 // a repeated delete adds up what both say
			upper.writers[name] = w
		}
		for i := 0; i < len(s.segments) && err == nil; i++ {
			lowerMarks[i], err = s.segments[i].divide(ctx, at, upper)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, p := range s.segments {
		p.marks = lowerMarks[i]
	}
	c := s.node.log.begin()
	c.set(logKey(keyNote, s.id), note)
	upper.addRecords(c, ofUpper)
	if err := s.commitCheckpoint(c); err != nil {
		return nil, err
	}
	s.latest.discard()
	s.publish(false)
	s.mergeUnsettled = true
	s.schedule()
	upper.mu.Lock()
	defer upper.mu.Unlock()
	upper.schedule()
	return upper, nil
}

// divide gives upper a link to the segment if it has rows from a key on, and returns its marks without those rows.
func (p *part) divide(ctx context.Context, at uint64, upper *Shard) (*scan.Marks, error) {
	without := func(span translator.Span) (*scan.Marks, error) {
		filter := scan.All()
		filter.Shape = span
		return p.search(&command{op: opDelete, filter: filter, ctx: ctx})
	}
	lowerMarks, err := without(translator.Span{From: at, To: translator.Everywhere.To})
	if err != nil || lowerMarks.Count() == p.marks.Count() {
		return p.marks, err
	}
	linked := upper.addSegment(p.file.Meta)
	if linked.marks, err = without(translator.Span{To: at}); err != nil {
		return nil, err
	}
	return lowerMarks, vfs.LinkOrCopy(upper.node.disk.FS, p.file.path, linked.file.path)
}

// Size returns the number of a version's live rows, and their bytes as a batch counts them.
func (v *Version) Size() (rows, bytes int64) {
	for _, p := range v.Parts {
		rows, bytes = rows+int64(p.Live()), bytes+int64(liveSize(p.Source.Summary(), p.Marks))
	}
	return rows, bytes
}

// Middle returns a key that about halves the rows and leaves neither side empty, or 0 if it finds none.
func (v *Version) Middle(ctx context.Context) (uint64, error) {
	keys, err := v.sampleKeys(ctx)
	if err != nil || len(keys) == 0 {
		return 0, err
	}
	n := len(keys)
	low, high := keys[n*9/20], keys[n*11/20]
	if low == high {
		// Many rows share the middle key, so the cut goes before or after them all.
		first, _ := slices.BinarySearch(keys, low)
		end, _ := slices.BinarySearch(keys, low+1)
		switch {
		case first == 0 && end == n:
			return 0, nil
		case first > n-end:
			low = keys[first-1]
		default:
			high = keys[end]
		}
	}
	return translator.KeyBetween(low, high), nil
}

// sampleKeys returns the sorted keys of some thousands of the rows.
func (v *Version) sampleKeys(ctx context.Context) (keys []uint64, err error) {
	const wanted = 8192
	var mu sync.Mutex
	rows, _ := v.Size()
	stride := int(rows/wanted) + 1
	sink := exec.SinkFunc(func(batch *table.Batch, n int) error {
		mu.Lock()
		defer mu.Unlock()
		for i := rand.N(stride); i < n; i += stride {
			keys = append(keys, translator.ShardKey(geom.Point{Lon: batch.Columns[0].Floats[i], Lat: batch.Columns[1].Floats[i]}))
		}
		return nil
	})
	err = exec.Feed(ctx, v.Parts, scan.All(), scan.KeyColumns()[scan.Lon:scan.ID], nil, func() exec.Sink { return sink })
	slices.Sort(keys)
	return keys, err
}
