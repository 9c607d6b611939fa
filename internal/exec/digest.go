package exec

import (
	"context"
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Digest returns a hash of some columns of all live rows. It does not depend on their order, or on how they are stored.
func Digest(ctx context.Context, parts []Part, columns []scan.Column) (uint64, error) {
	var sum atomic.Uint64
	err := Feed(ctx, parts, scan.All(), columns, nil, func() Sink {
		return SinkFunc(func(rows *table.Batch, n int) error {
			var total uint64
			for row := range n {
				var hash uint64
				for i := range rows.Columns {
					high, low := bits.Mul64(hash^hashOf(&rows.Columns[i], row)^0xa0761d6478bd642f, 0xe7037ed1a0b428db)
					hash = high ^ low
				}
				total += hash
			}
			sum.Add(total)
			return nil
		})
	})
	return sum.Load(), err
}

func hashOf(c *table.Column, row int) uint64 {
	switch {
	case c.IsNull(row):
		return 0x8ebc6af09c88c6e3
	case c.Type.InTexts():
		return xxhash.Sum64String(c.Texts[row])
	case c.Type == table.Float:
		return math.Float64bits(c.Floats[row])
	}
	return uint64(c.Ints[row])
}
