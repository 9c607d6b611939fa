package fanout

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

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
