package latest

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/memstore"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Options configures an index.
type Options struct {
	// Floor is a time shortly before the present.
	Floor int64
	// Room is the most bytes that the index may take when it is new.
	Room int
	// Dropped lists columns that need not be copied.
	Dropped []scan.ColumnID
}

// ErrTooLarge says that an index or a set does not fit into its room.
var ErrTooLarge = errors.New("the newest rows of all ids take too much of the memory budget")

// Basis is the rows that an index is built from.
type Basis struct {
	parts []exec.Part
	floor int64 // the lowest that they allow
}

// BasisOf returns the basis that all parts of a shard make.
func BasisOf(parts []exec.Part) Basis { return Basis{parts, table.MinTime} }

// Basis returns the index's rows, from which the next index is built without a read of the disk.
// It must follow a snapshot, with no write between.
func (x *Index) Basis() Basis {
	return Basis{[]exec.Part{{Source: x.store.View(), Marks: x.marks}}, x.options.Floor}
}

// Build returns a new index.
func (b Basis) Build(ctx context.Context, options Options) (*Index, error) {
	options.Floor = max(options.Floor, b.floor)
	x := &Index{
		options: options, store: memstore.New(curve.Moore), settled: math.MinInt64,
		live: map[string][]uint32{}, bereft: map[string]bool{},
	}
	if err := x.fetchSettled(ctx, b.parts, ""); err != nil {
		return nil, err
	}
	for _, part := range b.parts {
		rows, err := exec.Find(ctx, part, &scan.Filter{From: options.Floor, To: table.MaxTime + 1})
		if err != nil {
			return nil, err
		}
		ahead := pick{Part: part}
		for _, row := range rows {
			ahead.add(row, options.Floor)
		}
		if ahead.count > 0 {
			batch, err := x.copyOf(ctx, ahead.subset())
			if err != nil {
				return nil, err
			}
			x.Append(batch)
		}
	}
	if x.built = x.Memory(); x.built > options.Room || x.err != nil {
		return nil, ErrTooLarge
	}
	return x, nil
}

// fetchSettled adds the newest row before the floor of one id, or of each if id is empty.
func (x *Index) fetchSettled(ctx context.Context, parts []exec.Part, id string) error {
	found, err := Search(ctx, parts, table.MinTime, x.options.Floor, id, x.options.Dropped, nil)
	for _, part := range found {
		batch, err := x.copyOf(ctx, part)
		if err != nil {
			return err
		}
		x.insert(batch, false)
	}
	return cmp.Or(err, x.err)
}

// copyOf returns a part's rows. During a build it first makes sure that they can fit.
func (x *Index) copyOf(ctx context.Context, part exec.Part) (*scan.Batch, error) {
	const growth = 3 // from raw rows to indexed ones
	if x.built == 0 && x.Memory()+growth*part.Source.Summary().Size > x.options.Room {
		return nil, ErrTooLarge
	}
	stored, err := part.Source.Columns(&scan.Work{})
	if err != nil {
		return nil, err
	}
	columns := append(scan.KeyColumns(), slices.DeleteFunc(stored, func(c scan.Column) bool {
		return c.ID < scan.FirstAttr || slices.Contains(x.options.Dropped, c.ID)
	})...)
	rows := scan.NewBatch(columns)
	_, err = exec.Copy(ctx, part, columns, rows)
	return rows, err
}
