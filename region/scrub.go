package region

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/pyro/pyro/fault"
)

// The defaults of Scrubbing.
const (
	DefaultScrubRate  = 8 << 20
	DefaultScrubEvery = 24 * time.Hour
)

// Scrubbing says how files are checked again.
type Scrubbing struct {
	// Rate is in bytes a second, and Every the least time between the starts of two passes.
	Rate  int64
	Every time.Duration
	// Found is told of each damaged file.
	Found func(*Shard, error)
}

// suspects is the files in which a reader has met damage. The scrubber looks at them out of turn.
type suspects struct {
	paths sync.Map
	wake  chan struct{}
}

func (s *suspects) add(path string) {
	if _, known := s.paths.LoadOrStore(path, true); !known {
		select {
		case s.wake <- struct{}{}:
		default:
		}
	}
}

type pacedDiscard struct {
	ctx   context.Context
	limit *rate.Limiter
}

func (w pacedDiscard) Write(data []byte) (int, error) {
	return len(data), w.limit.WaitN(w.ctx, len(data))
}

// Scrub checks every segment against its digest, again and again until the context ends.
func (n *Node) Scrub(ctx context.Context, how Scrubbing) {
	var urgent sync.WaitGroup
	defer urgent.Wait()
	urgent.Go(func() { n.checkSuspects(ctx, how) })
	paced := pacedDiscard{ctx, rate.NewLimiter(rate.Limit(how.Rate), 256<<10)}
	for ctx.Err() == nil {
		next := time.After(how.Every)
		// In a random order, a server that restarts often still gets to every file.
		for _, f := range shuffled(n.allFiles()) {
			if err := f.verify(ctx, paced); errors.Is(err, fault.Corrupt) {
				n.suspects.paths.Delete(f.path) // so that it is reported once more
				n.suspects.add(f.path)
			} else {
				n.logUnchecked(ctx, f, err)
			}
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}

func (n *Node) logUnchecked(ctx context.Context, f shardFile, err error) {
	if err != nil && ctx.Err() == nil {
		n.options.Logger.Error("a file could not be checked", "file", f.path, "error", err)
	}
}

func shuffled[T any](items []T) []T {
	rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

type shardFile struct {
	*file
	shard *Shard
}

func (n *Node) allFiles() (files []shardFile) {
	for _, s := range n.Shards() {
		if v, err := s.Pin(); err == nil {
			for _, f := range v.files.files {
				files = append(files, shardFile{f, s})
			}
			v.Release()
		}
	}
	return files
}

// verify passes over a file that has been merged away since it was listed.
func (f shardFile) verify(ctx context.Context, to io.Writer) error {
	v, err := f.shard.Pin()
	if err != nil || ctx.Err() != nil {
		return nil // there is nothing left to check
	}
	defer v.Release()
	if !slices.Contains(v.files.files, f.file) {
		return nil
	}
	return f.file.verify(ctx, to)
}

func (f *file) verify(ctx context.Context, to io.Writer) error {
	if f.Hash == "" {
		return f.Check(ctx)
	}
	_, err := f.CopyTo(to)
	return err
}

func (n *Node) checkSuspects(ctx context.Context, how Scrubbing) {
	for {
		select {
		case <-n.suspects.wake:
		case <-ctx.Done():
			return
		}
		for _, f := range n.allFiles() {
			if unchecked, _ := n.suspects.paths.Load(f.path); unchecked == true {
				n.suspects.paths.Store(f.path, false)
				if err := f.verify(ctx, io.Discard); errors.Is(err, fault.Corrupt) {
					how.Found(f.shard, err)
				} else {
					n.suspects.paths.Delete(f.path)
					n.logUnchecked(ctx, f, err)
				}
			}
		}
	}
}

// DamagedFiles returns how many of the files in use are known to be damaged.
func (n *Node) DamagedFiles() (count int) {
	for _, f := range n.allFiles() {
		if _, known := n.suspects.paths.Load(f.path); known {
			count++
		}
	}
	return count
}
