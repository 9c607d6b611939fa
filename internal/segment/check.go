package segment

import (
	"context"
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Check reads the whole file from the disk, and verifies its checksums, the order and bounds
// of its rows, its statistics, its dictionaries and its id index.
func (r *Reader) Check(ctx context.Context) error {
	c := checker{Reader: r.Detached(), w: &scan.Work{}}
	info, err := r.disk.FS.Stat(r.path)
	if err == nil && info.Size() != r.FileSize {
		return r.damaged("it has %d bytes, but was written with %d", info.Size(), r.FileSize)
	}
	if c.d, err = c.directory(c.w); err != nil {
		return err
	}
	for i := range c.d.columns {
		if err := c.checkColumn(ctx, &c.d.columns[i]); err != nil {
			return err
		}
	}
	if err := c.checkTree(); err != nil {
		return err
	}
	return c.checkIndex()
}

type checker struct {
	*Reader
	w *scan.Work
	d *directory
	// Every row's time and id code, or -1 for none, by block.
	times, codes [][]int64
}

func (c *checker) checkColumn(ctx context.Context, col *column) error {
	const runBlocks = 256
	stats, err := c.numberPage(c.w, c.d, col.stats)
	if err != nil {
		return err
	}
	values := table.Column{Type: col.Type}
	for b := range c.d.blocks {
		if b%runBlocks == 0 {
			for next := b; next < min(b+runBlocks, len(c.d.blocks)); next++ {
				c.d.want(c.w, col.pages+int32(next))
			}
			if _, err := c.fetch(c.w, c.d); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		got, err := c.checkBlock(col, uint32(b), &values)
		if err != nil {
			return err
		}
		for stat, want := range got {
			if pack.Open(stats, stat, len(c.d.blocks)).Int(b) != want {
				return c.damaged("the statistics of column %d, block %d do not match its rows", col.ID, b)
			}
		}
	}
	return c.checkDictionary(col)
}

// checkBlock returns the statistics that a block of a column ought to have.
func (c *checker) checkBlock(col *column, number uint32, values *table.Column) (blockStats, error) {
	b := c.d.blocks[number]
	var rows scan.List
	rows.AddRange(number, 0, int(b.rows))
	values.Reset()
	var err error
	if col.encoding == dictionaryText {
		*values = table.Column{Type: table.Int, Ints: make([]int64, b.rows)}
		err = c.readPacked(c.w, c.d, col, &rows, pack.AsFloats(values.Ints), values, 0)
		if len(values.Nulls) > 0 {
			values.PadNulls(values.Len())
		}
	} else {
		err = c.Read(c.w, col.ID, &rows, values)
	}
	if err != nil {
		return blockStats{}, err
	}
	stats := statsOf(values)

	ok, bounds := true, c.d.tiles[b.tile].bounds
	switch col.ID {
	case scan.Time:
		times := slices.Clone(values.Ints)
		c.times = append(c.times, times)
		ok = slices.IsSorted(times) && times[0] == b.first && times[len(times)-1] == b.last && b.first >= c.First && b.last <= c.Last &&
			(number == c.d.tiles[b.tile].from || c.d.blocks[number-1].last <= b.first)
	case scan.Lon:
		ok = slices.Min(values.Floats) >= bounds.West && slices.Max(values.Floats) <= bounds.East
	case scan.Lat:
		ok = slices.Min(values.Floats) >= bounds.South && slices.Max(values.Floats) <= bounds.North
	case scan.ID:
		for i, null := range values.Nulls {
			if null {
				values.Ints[i] = -1
			}
		}
		c.codes = append(c.codes, values.Ints)
	}
	if col.encoding == dictionaryText {
		ok = stats[statMin] >= 0 && stats[statMax] < int64(col.words.size)
	}
	if !ok {
		return stats, c.damaged("column %d, block %d is out of order or outside its bounds", col.ID, number)
	}
	return stats, nil
}

func (c *checker) checkDictionary(col *column) error {
	last := ""
	for i, first := range col.words.firsts {
		words, err := c.textPage(c.w, c.d, col.words.pages+int32(i))
		if err != nil {
			return err
		}
		if words[0] != first || i > 0 && first <= last || !slices.IsSorted(words) {
			return c.damaged("the dictionary of column %d is out of order", col.ID)
		}
		last = words[len(words)-1]
	}
	return nil
}

func (c *checker) checkTree() error {
	within := func(inner, outer geom.Rect) bool { return outer.Union(inner) == outer }
	rows, seen := 0, make([]bool, len(c.d.tiles))
	for i, node := range c.d.tree {
		for _, below := range c.d.tree[i:node.End] {
			if !within(below.Bounds, node.Bounds) || !within(below.Bounds, c.Bounds) {
				return c.damaged("node %d of its tree does not bound the nodes below it", i)
			}
		}
		if node.Tile >= 0 {
			seen[node.Tile] = true
		}
	}
	for _, b := range c.d.blocks {
		rows += int(b.rows)
	}
	if rows != c.Rows || slices.Contains(seen, false) {
		return c.damaged("its tree does not hold its %d rows", c.Rows)
	}
	return nil
}

func (c *checker) checkIndex() error {
	unlisted := 0
	for _, codes := range c.codes {
		for _, code := range codes {
			if code >= 0 {
				unlisted++
			}
		}
	}
	for code, next := 0, 0; code < c.d.starts.size && c.codes != nil; code++ {
		end, err := c.element(c.w, c.d, c.d.starts, code)
		for previous := table.MinTime; err == nil && next < end; next++ {
			var row scan.Address
			if row, err = c.posting(c.w, c.d, next); err != nil {
				break
			}
			listed, time := &c.codes[row.Block()][row.Row()], c.times[row.Block()][row.Row()]
			if *listed != int64(code-1) || *listed < 0 || time < previous {
				return c.damaged("entry %d of its id index is wrong", next)
			}
			*listed, previous = -1, time
			unlisted--
		}
		if err != nil {
			return err
		}
	}
	if unlisted != 0 {
		return c.damaged("its id index leaves out %d rows", unlisted)
	}
	return nil
}
