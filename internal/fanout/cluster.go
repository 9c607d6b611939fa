// Package fanout answers a query whose table lies in many shards, on any number of servers.
package fanout

import (
	"context"
	"errors"
	"time"

	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/translator"
)

// Table is a table as one revision of the catalog has it.
type Table struct {
	ID       uint64
	Revision int64
	Planned  *plan.Table
	// Kept is the period that retention leaves at present.
	Kept query.TimeRange
}

// Cluster is how shards are found and reached. An error of the kind fault.Unavailable from Pin or Ask
// means that the same spans may be routed and asked again.
type Cluster interface {
	// Route returns whom to ask for each shard that overlaps one of the sorted spans. Shards only ever split,
	// so spans that Route has returned before are always tiled exactly. After failures it pauses, and avoids
	// those servers where it can. Its own error is final.
	Route(ctx context.Context, table uint64, wanted []translator.Span, how Reading, failures []Failure) ([]Site, error)
	// Pin pins this server's replicas that tile the sorted spans exactly. Unless anyReplica is set, each
	// has every write that was acknowledged before the call. The caller releases their versions.
	Pin(ctx context.Context, table uint64, spans []translator.Span, anyReplica bool) ([]Pinned, error)
	// Ask has another server answer a task, and passes each of its replies on in order. It returns nil
	// only if that server's Answer did. Of an error, only the kind and the message arrive.
	Ask(ctx context.Context, server uint64, q *query.Query, task []byte, reply func([]byte) error) error
}

// Reading is what the choice of replicas depends on.
type Reading struct {
	AnyReplica bool
	// Light says that a replica here is better than asking another server, as for little work.
	Light bool
}

// Site is some shards, in order, and the server to ask for them.
type Site struct {
	Server uint64
	Local  bool
	Spans  []translator.Span
}

// Failure is an attempt that a server did not complete.
type Failure struct {
	Server uint64
	Err    error
	At     time.Time
}

// Pinned is a replica at one moment.
type Pinned struct {
	Span    translator.Span
	Shard   *region.Shard
	Version *region.Version
	// Revision is the newest of the table's schemas that any of its rows was written under.
	Revision int64
}

// ErrOutdated says that a shard has rows of a newer schema than the query's. The query has yielded nothing,
// and can be made again once the catalog has caught up.
var ErrOutdated = errors.New("the table's columns have changed")
