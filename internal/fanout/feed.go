package fanout

import (
	"context"

	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

// A table's first shard has its feed. An id crosses shards, and only one log can put all its rows in one order.

// atFirstShard does something at the leader of a table's first shard.
func atFirstShard(ctx context.Context, shards Shards, table uint64, do func(Site) error) error {
	return atLeaders(ctx, shards, table, []translator.Span{{To: 1}}, false, func(site Site) error {
		if site.Spans[0].From > 0 { // it has split off meanwhile
			return nil
		}
		return do(site)
	})
}

// Publish makes a write to the feed. The command gets a key of its own, since the same shard may have taken rows under this one.
func Publish(ctx context.Context, shards Shards, t Table, key query.RetryKey, needsRoom bool, command func([]byte, query.RetryKey) []byte) error {
	key = query.RetryKey{Writer: key.Writer + "\x00feed", Seq: key.Seq, Lasting: key.Lasting}
	return atFirstShard(ctx, shards, t.ID, func(site Site) error {
		w := Write{Table: t.ID, Span: site.Spans[0], Revision: t.Revision, NewRows: needsRoom, Keys: translator.Span{To: 1}}
		_, err := shards.Write(ctx, site.Server, w, func(dst []byte) ([]byte, error) { return command(dst, key), nil })
		return err
	})
}

// ReadFeed is that of region.Shard.
func ReadFeed(ctx context.Context, shards Shards, table uint64, request region.FeedRequest) (data []byte, err error) {
	err = atFirstShard(ctx, shards, table, func(site Site) (err error) {
		data, err = shards.ReadFeed(ctx, site.Server, table, site.Spans[0], request)
		return err
	})
	return data, err
}
