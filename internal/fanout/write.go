package fanout

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

// Shards is how shards are written to and asked about. As with [Cluster], what fails as fault.Unavailable may be tried again.
type Shards interface {
	// Starts returns the first keys of the shards that are known, in order, from 0.
	Starts(table uint64) []uint64
	// RouteWrite is Cluster.Route for the shards' leaders.
	RouteWrite(ctx context.Context, table uint64, wanted []translator.Span, failures []Failure) ([]Site, error)
	// Write returns once a majority of a shard's replicas has synced a command, which it lets the caller append.
	Write(ctx context.Context, server uint64, w Write, command func(dst []byte) ([]byte, error)) (deleted int64, err error)
	// Inspect returns the [FactsOf] a server's replicas that tile some spans, as Cluster.Pin finds them.
	Inspect(ctx context.Context, server, table uint64, spans []translator.Span, writer string, anyReplica bool) ([]Facts, error)
	// ReadFeed is that of a server's replica of a table's first shard.
	ReadFeed(ctx context.Context, server, table uint64, first translator.Span, request region.FeedRequest) ([]byte, error)
}

// Write says what a command is for.
type Write struct {
	Table uint64
	// Span must be exactly the shard's, or the write is refused. A retry key stands for all of a batch's
	// rows in a shard, so the batch must be cut again after a split.
	Span     translator.Span
	Revision int64
	// Condition is that of a delete, if it has one. It is refused with [ErrOutdated] by a shard that has seen a newer schema.
	Condition []byte
	// NewRows says that the write needs room on the disk.
	NewRows bool
	// Keys is where the write counts as load. It is not logged.
	Keys translator.Span
}

// atLeaders does something for every shard within some spans, at its leader, and again where that fails or the shard splits.
func atLeaders(ctx context.Context, shards Shards, table uint64, wanted []translator.Span, together bool, do func(Site) error) error {
	const mostAtOnce = 64
	var mu sync.Mutex
	var failures []Failure
	for len(wanted) > 0 {
		sites, err := shards.RouteWrite(ctx, table, wanted, failures)
		if err != nil {
			return err
		}
		if !together {
			sites = sitePerShard(sites)
		}
		wanted = nil
		try := func(site Site) error {
			err := do(site)
			if !errors.Is(err, fault.Unavailable) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			wanted, failures = append(wanted, site.Spans...), append(failures, Failure{site.Server, err, time.Now()})
			return nil
		}
		var others errgroup.Group
		others.SetLimit(mostAtOnce)
		for _, site := range sites[1:] {
			others.Go(func() error { return try(site) })
		}
		if err := cmp.Or(try(sites[0]), others.Wait()); err != nil {
			return err
		}
		slices.SortFunc(wanted, func(a, b translator.Span) int { return cmp.Compare(a.From, b.From) })
	}
	return nil
}

// sitePerShard returns a site for each shard.
func sitePerShard(sites []Site) (each []Site) {
	for _, site := range sites {
		for i := range site.Spans {
			each = append(each, Site{site.Server, site.Local, site.Spans[i : i+1]})
		}
	}
	return each
}

// cut is a batch's rows, by the shards that were known when it was made.
type cut struct {
	batch  *scan.Batch
	starts []uint64
	rows   [][]uint32 // nil if there is one shard
}

func newCut(batch *scan.Batch, starts []uint64) *cut {
	c := &cut{batch: batch, starts: starts}
	if len(starts) > 1 {
		c.rows = make([][]uint32, len(starts))
		for row := range batch.Len() {
			i := c.shardOf(translator.ShardKey(batch.Point(row)))
			c.rows[i] = append(c.rows[i], uint32(row))
		}
	}
	return c
}

func (c *cut) shardOf(key uint64) int {
	i, _ := slices.BinarySearch(c.starts, key+1)
	return i - 1
}

func (c *cut) span(i int) translator.Span {
	if i+1 < len(c.starts) {
		return translator.Span{From: c.starts[i], To: c.starts[i+1]}
	}
	return translator.Span{From: c.starts[i], To: translator.Everywhere.To}
}

// spans returns those that have rows. An empty batch belongs to the first.
func (c *cut) spans() (spans []translator.Span) {
	for i, rows := range c.rows {
		if len(rows) > 0 {
			spans = append(spans, c.span(i))
		}
	}
	if spans == nil {
		return []translator.Span{c.span(0)}
	}
	return spans
}

// within returns the rows of a shard, which may have been split off since.
func (c *cut) within(span translator.Span) *scan.Batch {
	i := c.shardOf(span.From)
	whole := span == c.span(i)
	var rows []uint32
	switch {
	case whole && (c.rows == nil || len(c.rows[i]) == c.batch.Len()):
		return c.batch
	case whole:
		rows = c.rows[i]
	default:
		for row := range c.batch.Len() {
			if span.Contains(c.batch.Point(row)) {
				rows = append(rows, uint32(row))
			}
		}
	}
	return c.batch.Pick(rows)
}

// Add stores each row in its shard. The key must be set, since a shard may be asked more than once.
func Add(ctx context.Context, shards Shards, t Table, rows *scan.Batch, replace bool, key query.RetryKey) error {
	c := newCut(rows, shards.Starts(t.ID))
	return writeShards(ctx, shards, t.ID, c.spans(), key, func(site Site, key query.RetryKey) error {
		own := c.within(site.Spans[0])
		if own.Len() == 0 && !isKnownToAll(key) && (rows.Len() > 0 || site.Spans[0].From > 0) {
			return nil
		}
		w := Write{Table: t.ID, Span: site.Spans[0], Revision: t.Revision, NewRows: own.Len() > 0, Keys: site.Spans[0]}
		if w.NewRows {
			key := translator.ShardKey(own.Point(rand.N(own.Len())))
			w.Keys = translator.Span{From: key, To: key + 1}
		}
		_, err := shards.Write(ctx, site.Server, w, func(dst []byte) ([]byte, error) { return region.AppendRows(dst, own, replace, key), nil })
		return err
	})
}

// Delete removes the rows that pass a filter, whose Where is encoded in the condition.
func Delete(ctx context.Context, shards Shards, t Table, filter *scan.Filter, condition []byte, key query.RetryKey) (int64, error) {
	var total atomic.Int64
	err := writeShards(ctx, shards, t.ID, translator.Spans(filter.Shape), key, func(site Site, key query.RetryKey) error {
		w := Write{Table: t.ID, Span: site.Spans[0], Revision: t.Revision, Condition: condition, Keys: site.Spans[0]}
		deleted, err := shards.Write(ctx, site.Server, w, func(dst []byte) ([]byte, error) { return region.AppendDelete(dst, filter, key) })
		total.Add(deleted)
		return err
	})
	return total.Load(), err
}

// isKnownToAll reports whether every shard must take a write, so that its writer's number says how far all have come.
func isKnownToAll(key query.RetryKey) bool { return key.Lasting || key.Owner != "" }

// writeShards makes a write in each shard that needs it. Among owners of a key, the table's first shard decides.
func writeShards(ctx context.Context, shards Shards, table uint64, wanted []translator.Span, key query.RetryKey, write func(Site, query.RetryKey) error) error {
	if isKnownToAll(key) {
		wanted = []translator.Span{translator.Everywhere}
	}
	if key.Owner != "" {
		decided, err := writeFirstShard(ctx, shards, table, key, write)
		if wanted[0].From = decided.To; err != nil || decided == translator.Everywhere {
			return err
		}
		key.Owner, key.After = "", 0
	}
	return atLeaders(ctx, shards, table, wanted, false, func(site Site) error { return write(site, key) })
}

// writeFirstShard makes a write in the first shard, and returns that shard's span. It lets an owner complete another's write.
func writeFirstShard(ctx context.Context, shards Shards, table uint64, key query.RetryKey, write func(Site, query.RetryKey) error) (first translator.Span, err error) {
	err = atFirstShard(ctx, shards, table, func(site Site) error {
		first = site.Spans[0]
		return write(site, key)
	})
	if errors.Is(err, fault.Aborted) {
		if all, failure := Inspect(ctx, shards, table, key.Writer); failure == nil && all.Seq == key.Seq && all.LeastSeq == key.After {
			return first, nil
		}
	}
	return first, err
}
