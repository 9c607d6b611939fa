package fanout

import (
	"context"
	"sync"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

// Facts describes one shard or several, and what they remember of a writer.
type Facts struct {
	Shards, Segments int
	Rows, Bytes      int64
	Summary          scan.Summary
	// Seq is the highest of the writer's numbers in any of the shards, and LeastSeq the lowest.
	Seq, LeastSeq uint64
	Lasting       bool
}

// FactsOf describes a version of a shard. The writer may be empty.
func FactsOf(shard *region.Shard, version *region.Version, writer string) (f Facts, err error) {
	for _, part := range version.Parts {
		if part.Live() > 0 {
			f.Rows += int64(part.Live())
			f.Summary.Add(part.Source.Summary())
		}
	}
	if f.Segments, f.Bytes = version.Files(); writer != "" {
		f.Seq, f.Lasting, err = shard.LastSeq(writer)
	}
	f.Shards, f.LeastSeq = 1, f.Seq
	return f, err
}

func (f *Facts) add(o *Facts) {
	if f.Shards == 0 || o.LeastSeq < f.LeastSeq {
		f.LeastSeq = o.LeastSeq
	}
	f.Shards, f.Segments, f.Rows, f.Bytes = f.Shards+o.Shards, f.Segments+o.Segments, f.Rows+o.Rows, f.Bytes+o.Bytes
	f.Seq, f.Lasting = max(f.Seq, o.Seq), f.Lasting || o.Lasting
	f.Summary.Add(&o.Summary)
}

// Inspect describes all shards of a table.
func Inspect(ctx context.Context, shards Shards, table uint64, writer string) (Facts, error) {
	return inspect(ctx, shards, table, []translator.Span{translator.Everywhere}, writer)
}

// InspectAny is Inspect for whichever replicas are up, however old they are.
func InspectAny(ctx context.Context, cluster Cluster, shards Shards, table uint64) (all Facts, err error) {
	sites, err := cluster.Route(ctx, table, everywhere, Reading{AnyReplica: true}, nil)
	for i := 0; i < len(sites) && err == nil; i++ {
		var facts []Facts
		facts, err = shards.Inspect(ctx, sites[i].Server, table, sites[i].Spans, "", true)
		for i := range facts {
			all.add(&facts[i])
		}
	}
	return all, err
}

// Repeats reports whether a write has been taken by every shard that has some of its rows or, without rows, of its shape.
func Repeats(ctx context.Context, shards Shards, table uint64, rows *scan.Batch, shape geom.Shape, key query.RetryKey) (bool, error) {
	spans := translator.Spans(shape)
	if rows != nil {
		spans = newCut(rows, shards.Starts(table)).spans()
	}
	facts, err := inspect(ctx, shards, table, spans, key.Writer)
	return err == nil && facts.LeastSeq >= key.Seq, err
}

func inspect(ctx context.Context, shards Shards, table uint64, spans []translator.Span, writer string) (all Facts, err error) {
	var mu sync.Mutex
	err = atLeaders(ctx, shards, table, spans, true, func(site Site) error {
		facts, err := shards.Inspect(ctx, site.Server, table, site.Spans, writer, false)
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < len(facts) && err == nil; i++ {
			all.add(&facts[i])
		}
		return err
	})
	return all, err
}
