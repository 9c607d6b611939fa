// Package exec runs a query on one version of a shard.
//
// A query starts on the caller's goroutine, and most end there. One that turns out to be
// long calls in a helper for each other core; all take runs of candidates from one feed.
package exec

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
)

// Part is a source and the marks that it has in one version.
type Part struct {
	Source scan.Source
	Marks  *scan.Marks
	// Unreadable, if set, fails every query that the part may have rows for.
	Unreadable error
}

// Live returns the number of rows that are not marked.
func (p *Part) Live() int { return p.Source.Summary().Rows - p.Marks.Count() }

const (
	// A run is large enough to plan reads over, and small enough to share out evenly.
	mostRunCandidates, leastRunCandidates = 256, 16
	// mostRunBytes, of raw rows, keeps a run of wide rows from evicting its own pages.
	mostRunBytes = 8 << 20
	// helpAfter is about twice what it takes to wake a sleeping core.
	helpAfter = 60 * time.Microsecond
)

// search is one query's feed of work.
type search struct {
	ctx    context.Context
	filter scan.Filter
	// complete says that the filter's conditions are all there is to its Where.
	complete bool
	// counting lets parts that lie wholly inside be counted without a look at their rows.
	counting bool
	stopped  atomic.Bool
	found    atomic.Int64

	started time.Time
	helped  bool
	helpers sync.WaitGroup

	mu         sync.Mutex
	parts      []Part // not yet planned
	part       *Part
	candidates []scan.Candidate // of part
	taken      int
	longestRun int // doubles with each run
	stats      query.Stats
	err        error
}

// worker is one goroutine's memory.
type worker struct {
	scan.Work
	Clock
	filter           scan.Filter // the search's, or narrower
	run              []scan.Candidate
	list, head, kept scan.List
	tested           result
	passed           []uint32
}

var (
	searches = sync.Pool{New: func() any { return new(search) }}
	workers  = sync.Pool{New: func() any { return new(worker) }}
)

func newSearch(ctx context.Context, parts []Part, filter *scan.Filter) *search {
	s := searches.Get().(*search)
	*s = search{ctx: ctx, filter: *filter, parts: parts, candidates: s.candidates[:0], longestRun: mostRunCandidates, started: time.Now()}
	if filter.Where != nil {
		s.filter.Conditions, s.complete = filter.Where.Conditions()
	}
	return s
}

// finish returns the first failure, and adds the work done to stats, which may be nil.
// No helper may be running.
func (s *search) finish(stats *query.Stats) error {
	err := s.err
	if stats != nil {
		stats.Add(&s.stats)
	}
	*s = search{candidates: s.candidates}
	searches.Put(s)
	return err
}

func (s *search) newWorker() *worker {
	w := workers.Get().(*worker)
	w.Stats, w.filter, w.Clock = query.Stats{}, s.filter, NewClock(s.ctx)
	return w
}

// retire ends a worker, and with an error the whole search.
func (s *search) retire(w *worker, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stats.Add(&w.Stats)
	if err != nil && s.err == nil {
		s.err = err
		s.stopped.Store(true)
	}
	w.filter, w.Clock = scan.Filter{}, Clock{}
	workers.Put(w)
}

// next selects the rows of another run into w.list, and returns their part, or nil at the end.
func (s *search) next(w *worker) (*Part, error) {
	if err := w.Pace(); err != nil {
		return nil, err
	}
	part, err := s.take(w)
	if part == nil || err != nil {
		return nil, err
	}
	decided, err := s.decidedBy(w, part)
	if err != nil {
		return nil, err
	}
	w.list.Reset()
	w.list.CountOnly = s.counting && decided
	if err = part.Source.Select(&w.Work, &w.filter, part.Marks, w.run, &w.list); err == nil && !decided {
		err = s.keepMatching(w, part)
	}
	return part, err
}

func (s *search) take(w *worker) (_ *Part, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		if err = s.ctx.Err(); err != nil || s.stopped.Load() {
			return nil, err
		}
		if s.taken < len(s.candidates) {
			break
		}
		if !s.nextPart(&w.filter) {
			return nil, nil
		}
		if s.part.Unreadable != nil {
			return nil, s.part.Unreadable
		}
		s.taken = 0
		if s.candidates, err = s.part.Source.Plan(&w.Work, &w.filter, s.candidates[:0]); err != nil {
			s.candidates = s.candidates[:0]
			return nil, err
		}
	}
	rest, n := s.candidates[s.taken:], s.longestRun
	s.longestRun = min(2*n, mostRunCandidates)
	if rest[0].Row == scan.WholeBlock && s.part.Source.Cached(rest[0]) {
		n = min(n, max(leastRunCandidates, len(rest)/4))
	}
	if !s.counting || s.filter.Where != nil {
		n = min(n, mostRunBytes/(s.part.rowSize(0)*scan.BlockRows)+1)
	}
	w.run = append(w.run[:0], rest[:min(n, len(rest))]...)
	s.taken += len(w.run)
	return s.part, nil
}

// nextPart moves on to a part that needs searching.
func (s *search) nextPart(filter *scan.Filter) bool {
	for len(s.parts) > 0 {
		s.part, s.parts = &s.parts[0], s.parts[1:]
		switch relation := filter.Relate(s.part.Source.Summary()); {
		case relation == geom.Outside || s.part.Live() == 0:
		case relation == geom.Inside && s.counting && filter.ID == "" && filter.Where == nil && s.part.Unreadable == nil:
			s.found.Add(int64(s.part.Live()))
		default:
			return true
		}
	}
	return false
}

// wantsHelp reports, once, that the search has proved long. Only the first goroutine may ask.
func (s *search) wantsHelp() bool {
	patience := helpAfter
	if s.filter.ID != "" {
		patience *= 8 // a track waits for memory at first, and has few rows
	}
	if s.helped || time.Since(s.started) < patience {
		return false
	}
	s.helped = true
	s.mu.Lock()
	defer s.mu.Unlock()
	inRange := func(p Part) bool {
		return p.Source.Summary().First < s.filter.To && p.Source.Summary().Last >= s.filter.From
	}
	return helperCount() > 0 && (s.taken < len(s.candidates) || slices.ContainsFunc(s.parts, inRange))
}

func helperCount() int { return runtime.GOMAXPROCS(0) - 1 }

func (s *search) startHelpers(help func()) {
	for range helperCount() {
		s.startHelper(help)
	}
}

// startHelper turns a panic into the search's error, since no caller could recover it on this goroutine.
func (s *search) startHelper(help func()) {
	s.helpers.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.retire(new(worker), Panicked(cause))
			}
		}()
		help()
	})
}

// Panicked logs a recovered panic with its stack, and returns an error that is fit to send to a caller.
func Panicked(cause any) error {
	slog.Error("a query panicked", "cause", cause, "stack", string(debug.Stack()))
	return errors.New("internal error; the log has the cause")
}
