package server

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/pyro/pyro/internal/protocol"
)

// admission keeps large requests from taking the memory and the cores that small ones need.
// A small request never waits here.
type admission struct {
	// A result of more than one message needs a place in a lane. The medium one is for results
	// of up to mediumBytes, so that they do not queue behind scans of everything.
	medium, large lane

	writes     *semaphore.Weighted
	writeBytes int64

	epoch     time.Time
	lastSmall atomic.Int64 // since epoch
	mu        sync.Mutex
	paidUntil time.Time
}

const (
	// messageBytes bounds a message of several rows. gRPC keeps one that a client leaves unread, outside any lane.
	messageBytes = 256 << 10
	mediumBytes  = 2 << 20
	// placeBytes is about what a query in a lane holds: its batches, pages in hand and unsent messages.
	placeBytes = 4 << 20
	// crowdedStall is how long a client may leave a result unread while others wait for its place.
	crowdedStall = 3 * time.Second

	// A query is long once it has worked for freeWork. While small requests keep coming,
	// long queries together get pacedShare of the cores.
	freeWork   = 5 * time.Millisecond
	pacedShare = 0.25
)

func newAdmission(memory int64) *admission {
	// A write takes about three times its size while it is decoded and stored.
	a := &admission{epoch: time.Now(), writeBytes: memory / 3}
	a.writes = semaphore.NewWeighted(a.writeBytes)
	places := max(2, memory/2/placeBytes)
	a.medium.places, a.large.places = semaphore.NewWeighted(places), semaphore.NewWeighted(places)
	return a
}

// roomForWrite waits for room. A write that is larger than all the room runs alone.
func (a *admission) roomForWrite(ctx context.Context, size int64) (release func(), err error) {
	if size <= protocol.SmallWriteBytes {
		return func() {}, nil
	}
	size = min(size, a.writeBytes)
	if err := a.writes.Acquire(ctx, size); err != nil {
		return func() {}, err
	}
	return func() { a.writes.Release(size) }, nil
}

// lane lets a number of queries through at a time, first come first served.
type lane struct {
	places  *semaphore.Weighted
	waiting atomic.Int64
}

func (l *lane) enter(ctx context.Context) error {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	return l.places.Acquire(ctx, 1)
}

func (a *admission) noteSmall(now time.Time) { a.lastSmall.Store(int64(now.Sub(a.epoch))) }

// pace charges a long query for its work, and holds it back if that exceeds the share. Only small
// requests since the query's start count, so a client is not slowed by its own earlier ones.
func (a *admission) pace(ctx context.Context, started time.Time, worked time.Duration) error {
	const recent, shortestSleep = time.Second, time.Millisecond
	now, small := time.Now(), a.epoch.Add(time.Duration(a.lastSmall.Load()))
	if small.Before(started) || now.Sub(small) > recent {
		return nil
	}
	a.mu.Lock()
	if a.paidUntil.Before(now) {
		a.paidUntil = now
	}
	// A step that took very long was waiting, for a disk or a core, and not working.
	a.paidUntil = a.paidUntil.Add(time.Duration(float64(min(worked, freeWork)) / pacedShare / float64(runtime.GOMAXPROCS(0))))
	wait := a.paidUntil.Sub(now)
	a.mu.Unlock()
	if wait < shortestSleep {
		return nil
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// pacer holds one query to its share.
type pacer struct {
	limits  *admission
	ctx     context.Context
	started time.Time
	worked  atomic.Int64 // a time.Duration
}

// Pace implements exec.Pacer.
func (p *pacer) Pace(worked time.Duration) error {
	if time.Duration(p.worked.Add(int64(worked))) < freeWork {
		return nil
	}
	return p.limits.pace(p.ctx, p.started, worked)
}
