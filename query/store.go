package query

import (
	"context"
	"iter"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// Store is a set of tables. It is safe for concurrent use.
//
// A write is atomic, in a cluster per shard, and is synced and visible when it returns. If it ends with the
// context's error, it may or may not have happened; repeat it with the same [RetryKey].
// The store keeps no reference to a batch once a call has returned.
type Store interface {
	// Append adds every row, equal ones too. It creates the table and new columns.
	Append(ctx context.Context, name string, rows *table.Batch, options ...WriteOption) error
	// Put is Append that first removes stored rows with the same position, time and id.
	// Positions are compared as numbers, so 180 is not -180. Among such rows of one batch, the last wins.
	Put(ctx context.Context, name string, rows *table.Batch, options ...WriteOption) error
	// Delete removes the selected rows and returns their number.
	// It refuses an empty selection; to remove all rows, select geom.World.
	Delete(ctx context.Context, name string, rows Selection, options ...WriteOption) (int64, error)
	// LastSeq returns the highest sequence number that the table has taken from a writer, or 0.
	// Of a lasting writer, it is the highest that every shard has taken.
	LastSeq(ctx context.Context, name, writer string) (uint64, error)
	// UnfinishedSeq returns the number of a lasting writer's write that only some of a cluster's
	// shards have taken, or 0. Repeating that write, with the same rows, completes it.
	UnfinishedSeq(ctx context.Context, name, writer string) (uint64, error)

	// Query streams the rows of one moment of a table. There is always a first batch, which
	// names the columns even if it has no rows. A batch is valid until the next step of the
	// loop; strings taken from it stay valid. The result is complete only if no error comes.
	Query(ctx context.Context, q Query) iter.Seq2[*table.Batch, error]
	// Count returns the number of rows that Query would.
	Count(ctx context.Context, q Query) (int64, error)
	// Watch streams what happens to a table from now on, or after a cursor, until the loop or the context
	// ends. The first update comes once no later write can be missed, and others at least every 15 seconds.
	Watch(ctx context.Context, w Watch) iter.Seq2[Update, error]

	// CreateTable makes an empty table: for a time zone, strictness or fixed types, or to query it before the first write.
	CreateTable(ctx context.Context, schema table.Schema) error
	// AlterTable makes all of the changes or none.
	AlterTable(ctx context.Context, name string, change Alteration) error
	// DropTable removes a table and its rows.
	DropTable(ctx context.Context, name string) error
	// Table describes a table.
	Table(ctx context.Context, name string) (TableInfo, error)
	// Tables describes every table, in order of name.
	Tables(ctx context.Context) ([]TableInfo, error)

	// Compact moves a table's recent rows into segment files, and returns once no merge of
	// files is due. The store does both by itself; call it to settle a table after a bulk load.
	Compact(ctx context.Context, name string) error
	// Check reads all that a table has stored, and verifies checksums, order, bounds and indexes.
	// Its error lists each damaged file.
	Check(ctx context.Context, name string) error
	Files
	// Close waits for writes in progress, but not for queries. Later calls fail.
	Close() error
}

// WriteOption changes how a write is made.
type WriteOption interface{ applyTo(*WriteOptions) }

// WriteOptions is the sum of a write's options, for those who implement [Store].
type WriteOptions struct {
	Key   RetryKey
	Purge bool
}

// Purge is a [WriteOption] that makes Delete return only once the bytes of all deleted and replaced
// rows are gone from the table's files and logs, on every replica. Watches' earlier cursors expire.
var Purge WriteOption = purge{}

type purge struct{}

func (purge) applyTo(options *WriteOptions) { options.Purge = true }

// NewWriteOptions sums options.
func NewWriteOptions(options []WriteOption) WriteOptions {
	var sum WriteOptions
	for _, option := range options {
		option.applyTo(&sum)
	}
	return sum
}

// RetryKey is a [WriteOption] that makes a repeated write take effect once. A table skips,
// and reports success for, a write whose Seq is not above the last that it took from that
// Writer. So a writer makes one write at a time, with rising numbers from 1.
type RetryKey struct {
	Writer string
	Seq    uint64
	// Lasting keeps the writer's number as long as the table, not for an idle hour.
	Lasting bool
	// Owner, if set, is a name of its own for each program that might use the same Writer at once.
	// A write is then skipped only as a repeat of that owner's last, and made only if the writer's
	// number is still After. Otherwise it fails with fault.Aborted.
	Owner string
	After uint64
}

func (k RetryKey) applyTo(options *WriteOptions) { options.Key = k }

// Alteration lists changes to a table, which are made in the order of these fields.
type Alteration struct {
	Drop   []string          // attributes to remove, with their values
	Rename map[string]string // attributes' new names, by their old ones
	Add    []table.Field
	Zone   *string
	Strict *bool
	// Retain removes the rows that are older, now and from now on. 0 keeps them for ever.
	Retain *time.Duration
}

// TableInfo describes a table and what it holds.
type TableInfo struct {
	table.Schema
	Rows     int64
	Segments int
	Bytes    int64 // of the segment files
	// Bounds and the times from First to Last, in microseconds since 1970, hold every row.
	// After a delete they may be wider than the rows need. They mean nothing if Rows is 0.
	Bounds      geom.Rect
	First, Last int64
}
