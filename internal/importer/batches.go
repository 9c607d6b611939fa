package importer

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sort"

	"github.com/pyro/pyro/table"
)

// batch is as many of a file's rows as one write may have.
type batch struct {
	rows *table.Batch
	line int64 // of its last row
}

// BatchBytes returns the size of batches that leaves room in a memory budget for two, and for the store's work on one.
func BatchBytes(memory int64) int { return int(min(memory/8, table.MaxBatchBytes)) }

// batches streams the rows that start after a line. It fills one batch while the caller
// has the other, which is valid until the next step of the loop. An error comes last.
// If firstEnd is not 0, the first batch has exactly the rows up to that line, whatever their size.
func (f *file) batches(ctx context.Context, afterLine, firstEnd int64) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		full := make(chan batch)
		b := batcher{
			file: f, full: full, afterLine: afterLine, firstEnd: firstEnd,
			limit: min(cmp.Or(f.options.BatchBytes, table.MaxBatchBytes), table.MaxBatchBytes),
		}
		var err error
		go func() {
			defer close(full)
			if err = f.convert(ctx, func(c *converter) error { return b.add(ctx, c) }); err == nil {
				err = b.send(ctx)
			}
		}()
		defer func() {
			cancel()
			f.stop()
			for range full { // waits for the goroutine
			}
		}()
		for batch := range full {
			if !yield(batch, nil) {
				return
			}
		}
		if err != nil {
			yield(batch{}, err)
		}
	}
}

// batcher gathers chunks into batches.
type batcher struct {
	file           *file
	full           chan<- batch
	limit          int
	afterLine      int64
	firstEnd       int64 // 0 once that batch is sent
	filling, spare table.Batch
	size           int
	line           int64
}

func (b *batcher) add(ctx context.Context, c *converter) error {
	if b.file.isStream() && b.file.tooManyBad(&b.file.loaded) {
		return b.file.checkRejects(&b.file.loaded)
	}
	rowAfter := func(line int64) int {
		return sort.Search(len(c.live), func(row int) bool { return c.line(row) > line })
	}
	from := rowAfter(b.afterLine)
	if b.firstEnd != 0 {
		to := rowAfter(b.firstEnd)
		if from < to {
			rows := c.batch.Slice(from, to)
			b.filling.Append(rows)
			b.size, b.line = b.size+rows.Size(), c.line(to-1)
		}
		if to == len(c.live) {
			return nil
		} else if err := b.send(ctx); err != nil {
			return err
		}
		from, b.firstEnd = to, 0
	}
	if err := b.addRows(ctx, c, from, len(c.live)); err != nil {
		return err
	}
	if c.records.Paused {
		return b.send(ctx)
	}
	return nil
}

func (b *batcher) addRows(ctx context.Context, c *converter, from, to int) error {
	if from == to {
		return nil
	}
	rows := &c.batch
	if to-from < rows.Len() {
		rows = rows.Slice(from, to)
	}
	size := rows.Size() + 8*rows.Len() // with room for an id column that the store may add
	if middle := (from + to) / 2; size > b.limit && middle > from {
		if err := b.addRows(ctx, c, from, middle); err != nil {
			return err
		}
		return b.addRows(ctx, c, middle, to)
	}
	if b.size+size > b.limit || len(rows.Columns) != len(b.filling.Columns) {
		if err := b.send(ctx); err != nil {
			return err
		}
	}
	if len(rows.Columns) != len(b.filling.Columns) {
		b.filling = table.Batch{} // a stream has brought more
	}
	b.filling.Append(rows)
	if b.size == 0 {
		b.reserve(min(b.file.surveyed.Rows-b.file.loaded.Rows, int64(b.limit/size+1)*int64(rows.Len())))
	}
	b.size, b.line = b.size+size, c.line(to-1)
	return nil
}

// reserve makes room for more rows at once, where growing would copy the batch many times.
func (b *batcher) reserve(rows int64) {
	n := int(max(rows, 0))
	for i := range b.filling.Columns {
		switch c := &b.filling.Columns[i]; {
		case c.Type.InInts():
			c.Ints = slices.Grow(c.Ints, n)
		case c.Type.InTexts():
			c.Texts = slices.Grow(c.Texts, n)
		case c.Type == table.Float:
			c.Floats = slices.Grow(c.Floats, n)
		}
	}
}

// send hands over the batch. The channel has no buffer, so the caller is done with the spare by then.
func (b *batcher) send(ctx context.Context) error {
	if b.size == 0 {
		return nil
	}
	select {
	case b.full <- batch{b.file.plan.withoutSpares(&b.filling), b.line}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	b.filling, b.spare, b.size = b.spare, b.filling, 0
	b.filling.Reset()
	return nil
}

func (p *plan) withoutSpares(all *table.Batch) *table.Batch {
	rows := &table.Batch{}
	for i, column := range all.Columns {
		if !p.isSpare(i, column.Type) {
			rows.Columns = append(rows.Columns, column)
		}
	}
	return rows
}
