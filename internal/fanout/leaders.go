package fanout

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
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
