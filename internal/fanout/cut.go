package fanout

import (
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/translator"
)

// cut is a batch's rows, by the shards that were known when it was made.
type cut struct {
	batch  *scan.Batch
	starts []uint64
	rows   [][]uint32 // nil if there is one shard
}

func newCut(batch *scan.Batch, starts []uint64) *cut {
	c := &cut{batch: batch, starts: starts}
	if len(starts) > 1 {
		c.rows = make([][]uint32, len(starts))
		for row := range batch.Len() {
			i := c.shardOf(translator.ShardKey(batch.Point(row)))
			c.rows[i] = append(c.rows[i], uint32(row))
		}
	}
	return c
}

func (c *cut) shardOf(key uint64) int {
	i, _ := slices.BinarySearch(c.starts, key+1)
	return i - 1
}

func (c *cut) span(i int) translator.Span {
	if i+1 < len(c.starts) {
		return translator.Span{From: c.starts[i], To: c.starts[i+1]}
	}
	return translator.Span{From: c.starts[i], To: translator.Everywhere.To}
}

// spans returns those that have rows. An empty batch belongs to the first.
func (c *cut) spans() (spans []translator.Span) {
	for i, rows := range c.rows {
		if len(rows) > 0 {
			spans = append(spans, c.span(i))
		}
	}
	if spans == nil {
		return []translator.Span{c.span(0)}
	}
	return spans
}

// within returns the rows of a shard, which may have been split off since.
func (c *cut) within(span translator.Span) *scan.Batch {
	i := c.shardOf(span.From)
	whole := span == c.span(i)
	var rows []uint32
	switch {
	case whole && (c.rows == nil || len(c.rows[i]) == c.batch.Len()):
		return c.batch
	case whole:
		rows = c.rows[i]
	default:
		for row := range c.batch.Len() {
			if span.Contains(c.batch.Point(row)) {
				rows = append(rows, uint32(row))
			}
		}
	}
	return c.batch.Pick(rows)
}
