package fanout

import (
	"slices"
	"sync"

	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/table"
)

func appendBatch(dst []byte, batch *table.Batch) []byte {
	dst = wire.AppendUints(slices.Grow(dst, batch.Size()+(batch.Len()+16)*len(batch.Columns)+64), batch.Len(), len(batch.Columns))
	for i := range batch.Columns {
		dst = wire.AppendColumn(dst, &batch.Columns[i])
	}
	return dst
}

// batches has those that were read and have been used.
var batches = sync.Pool{New: func() any { return new(table.Batch) }}

func readBatch(r *wire.Reader) *table.Batch {
	batch, n, columns := batches.Get().(*table.Batch), r.Count(), r.Count()
	batch.Columns = slices.Grow(batch.Columns[:0], columns)[:columns]
	for i := range batch.Columns {
		c := &batch.Columns[i]
		c.Name, c.Type = "", table.Type(r.Int(int(table.JSON)))
		nulls, values, lengths := r.Count(), r.Count(), r.Count()
		r.Require(wire.DecodeBuffers(c, n, r.Take(nulls), r.Take(values), r.Take(lengths)))
	}
	return batch
}
