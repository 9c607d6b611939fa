package region

import (
	"cmp"
	"log/slog"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/multiscan"
)

// The memory budget where none is given, and the smallest allowed.
const (
	DefaultMemory = 1 << 30
	LeastMemory   = 32 << 20
)

// Options configures a node. The zero value of each field means its default.
type Options struct {
	FS     vfs.FS
	Logger *slog.Logger
	// MustExist refuses a directory that holds no store, where one would be made.
	MustExist bool
	// Memory is the budget, in bytes, that the page cache, memstores and merges share.
	Memory int64
	// Profile prices reads. By default the disk is measured.
	Profile multiscan.Profile

	// Layout is that of new shards.
	Layout segment.Layout
	// MemstoreRows is the number of rows at which a memstore is flushed.
	MemstoreRows int
	// DirectRows is the number of rows from which a batch goes straight into a segment.
	DirectRows int
	// MergeBytes is the most that one merge takes in, counted like a batch's size.
	MergeBytes int
}

func (o Options) withDefaults() Options {
	if o.FS == nil {
		o.FS = privateFS{vfs.Default}
	}
	o.Logger = cmp.Or(o.Logger, slog.Default())
	o.Memory = cmp.Or(o.Memory, DefaultMemory)
	o.Layout.TileRows = cmp.Or(o.Layout.TileRows, segment.DefaultLayout.TileRows)
	o.Layout.BlockRows = cmp.Or(o.Layout.BlockRows, segment.DefaultLayout.BlockRows)
	o.MemstoreRows = cmp.Or(o.MemstoreRows, 1<<17)
	o.DirectRows = cmp.Or(o.DirectRows, 1<<15)
	return o
}

func (o *Options) share(divisor, most int64) int { return int(min(o.Memory/divisor, most)) }

func (o *Options) memstoreLimit() int { return o.share(16, 64<<20) }
func (o *Options) logMemtable() int   { return o.share(32, 32<<20) }
func (o *Options) mergeLimit() int    { return cmp.Or(o.MergeBytes, o.share(6, 192<<20)) }
