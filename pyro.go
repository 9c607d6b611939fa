// Package pyro is an embedded store for things that happened at a place and a time, such as
// taxi trips, vehicle positions and sensor readings. It answers "what was in this area during
// this time?" exactly.
//
// [Open] returns a [Store]. Write to it with [NewBatch] and Append, and read it with a [Query].
// Shapes are in package geom, column batches in package table, and kinds of error in package fault.
package pyro

import (
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

type (
	// Store is a set of tables; see [query.Store] for its methods.
	Store = query.Store
	// Query asks for rows of a table.
	Query = query.Query
	// Watch asks to be told when ids enter and leave areas.
	Watch = query.Watch
	// Selection picks rows by shape, time range and id.
	Selection = query.Selection
	// Stats says how much work a query did.
	Stats = query.Stats
	// RetryKey makes a repeated write take effect once.
	RetryKey = query.RetryKey
	// Row is one row to write.
	Row = table.Row
	// Batch holds rows as columns.
	Batch = table.Batch
	// Record is a view of one row of a result.
	Record = table.Record
)

// Purge makes a delete also erase the rows' bytes; see [query.Purge].
var Purge = query.Purge

// Option changes how a directory is opened.
type Option struct{ apply func(*region.Options) }

// WithMemory sets the bytes that cached pages, unflushed rows and merges share.
// The default is 1 GiB, and the least 32 MiB.
func WithMemory(bytes int64) Option { return Option{func(o *region.Options) { o.Memory = bytes }} }

// WithLogger sets where failures of background work are reported. The default is slog's.
func WithLogger(logger *slog.Logger) Option {
	return Option{func(o *region.Options) { o.Logger = logger }}
}

// MustExist makes Open fail with fault.NotFound where it would make a new store.
func MustExist() Option { return Option{func(o *region.Options) { o.MustExist = true }} }

// Open opens the store in a directory, and makes both if need be. A directory is open in one
// place at a time; elsewhere Open fails with fault.Locked.
func Open(dir string, options ...Option) (Store, error) {
	var all region.Options
	for _, option := range options {
		option.apply(&all)
	}
	store, err := coord.Open(dir, all)
	if errors.Is(err, fault.Locked) {
		return nil, fmt.Errorf("%w; if that is a Pyro server, connect to it with client.Dial", err)
	} else if err != nil {
		return nil, err
	}
	return store, nil
}

// NewBatch turns rows into a batch to write.
func NewBatch(rows ...Row) (*Batch, error) { return table.NewBatch(rows...) }

// Records turns a query's batches into rows. An error, if there is one, comes last.
func Records(batches iter.Seq2[*Batch, error]) iter.Seq2[Record, error] {
	return table.Records(batches)
}

// Events turns a watch's updates into events. An error comes last.
func Events(updates iter.Seq2[query.Update, error]) iter.Seq2[query.Event, error] {
	return query.Events(updates)
}

// Between returns the time range that includes from and ends just before to.
func Between(from, to time.Time) query.TimeRange { return query.Between(from, to) }

// Since returns the time range that starts at from and has no end.
func Since(from time.Time) query.TimeRange { return query.Since(from) }

// Before returns the time range that has no start and ends just before to.
func Before(to time.Time) query.TimeRange { return query.Before(to) }
