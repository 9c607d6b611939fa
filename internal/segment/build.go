package segment

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// Layout says how rows are arranged.
type Layout struct {
	Curve     curve.Curve
	TileRows  int
	BlockRows int // at most scan.BlockRows
}

// DefaultLayout is the layout that measures best on the whole.
var DefaultLayout = Layout{Curve: curve.Moore, TileRows: 8192, BlockRows: scan.BlockRows}

// builder holds a segment that is encoded but not yet written.
type builder struct {
	directory
	batch     *scan.Batch
	rows      []uint32   // in time order
	blockRows [][]uint32 // each block's rows
	addresses []scan.Address
	encoded   []encodedColumn
}

type encodedColumn struct {
	column
	blocks [][]byte // for each block a chunk, or a whole page of plain text
	stats  []blockStats
	size   int
	sorted []string
	// starts and postings are set for the id.
	starts, postings []int64
}

func build(ctx context.Context, batch *scan.Batch, rows []uint32, addresses []scan.Address, layout Layout) (*builder, error) {
	b := &builder{batch: batch, rows: rows, addresses: addresses, encoded: make([]encodedColumn, len(batch.Columns))}
	b.arrange(layout)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	// The id is the most work, so it starts first.
	for i := range batch.Columns {
		i = (i + int(scan.ID)) % len(batch.Columns)
		group.Go(func() error {
			if ctx.Err() == nil {
				b.encoded[i] = b.encode(batch.IDs[i], &batch.Columns[i])
			}
			return ctx.Err()
		})
	}
	return b, group.Wait()
}

// arrange cuts the rows into tiles and blocks.
func (b *builder) arrange(layout Layout) {
	lons, lats := b.batch.Columns[scan.Lon].Floats, b.batch.Columns[scan.Lat].Floats
	var tiles [][]uint32
	b.tree, tiles = translator.BuildTree(layout.Curve, lons, lats, b.rows, layout.TileRows)
	long := longTexts(b.batch)
	for _, rows := range tiles {
		from, blocks := len(b.blocks), (len(rows)+layout.BlockRows-1)/layout.BlockRows
		for i := range blocks {
			for part := rows[i*len(rows)/blocks : (i+1)*len(rows)/blocks]; len(part) > 0; {
				n := rowsThatFit(part, long)
				b.addBlock(part[:n])
				part = part[n:]
			}
		}
		b.tiles = append(b.tiles, tile{from: uint32(from), to: uint32(len(b.blocks))})
	}
}

// mostBlockText keeps a read of one row from costing hundreds of long texts.
const mostBlockText = 1 << 20

// longTexts returns the columns of which a full block could exceed mostBlockText.
func longTexts(batch *scan.Batch) (columns [][]string) {
	for _, c := range batch.Columns {
		if slices.ContainsFunc(c.Texts, func(text string) bool { return len(text) > mostBlockText/scan.BlockRows }) {
			columns = append(columns, c.Texts)
		}
	}
	return columns
}

// rowsThatFit returns how many of the rows, one at least, go into the next block.
func rowsThatFit(rows []uint32, long [][]string) int {
	for i, size := 0, 0; i < len(rows) && long != nil; i++ {
		for _, texts := range long {
			size += len(texts[rows[i]])
		}
		if size > mostBlockText {
			return max(i, 1)
		}
	}
	return len(rows)
}

func (b *builder) addBlock(rows []uint32) {
	for i, row := range rows {
		b.addresses[row] = scan.At(uint32(len(b.blocks)), i)
	}
	times := b.batch.Times()
	b.blockRows = append(b.blockRows, rows)
	b.blocks = append(b.blocks, block{first: times[rows[0]], last: times[rows[len(rows)-1]], rows: int32(len(rows))})
}

// encode returns a column without blocks if all of its rows are null.
func (b *builder) encode(id scan.ColumnID, source *table.Column) encodedColumn {
	out := encodedColumn{ID: id, Type: source.Type}
	if !hasValue(source, b.rows) {
		return out
	}
	out.size = 8 * len(b.rows)
	if source.Type.InTexts() {
		for _, row := range b.rows {
			out.size += len(source.Texts[row])
		}
		out.encoding = plainText
		if codes, words := codeTexts(source, b.rows, id == scan.ID); codes != nil {
			out.encoding, out.sorted = dictionaryText, words
			source = &table.Column{Type: table.Int, Ints: codes, Nulls: source.Nulls}
		}
	}
	if id == scan.ID {
		out.starts, out.postings = b.indexIDs(source, len(out.sorted))
	}

	var encoder pack.Encoder
	values := table.Column{Type: source.Type}
	var data []byte
	out.blocks, out.stats = make([][]byte, len(b.blocks)), make([]blockStats, len(b.blocks))
	for i, rows := range b.blockRows {
		values.Reset()
		values.AppendRows(source, rows)
		// Blocks share buffers, each of which is left behind before it would have to move.
		if cap(data)-len(data) < 32*len(rows)+128 {
			data = make([]byte, 0, min(256<<10, 32*len(b.rows)+128))
		}
		out.stats[i] = statsOf(&values)
		switch data = data[len(data):]; {
		case values.Type.InTexts():
			data = appendTextPage(data, &values)
		case values.Type == table.Float:
			data = encoder.AppendFloats(data, values.Floats, values.Nulls)
		default:
			data = encoder.AppendInts(data, values.Ints, values.Nulls)
		}
		out.blocks[i] = data
	}
	return out
}

func hasValue(c *table.Column, rows []uint32) bool {
	for _, row := range rows {
		if !c.IsNull(int(row)) {
			return true
		}
	}
	return false
}

// indexIDs sorts the rows' addresses by id. Counting keeps each id's rows in time order.
func (b *builder) indexIDs(codes *table.Column, ids int) (starts, postings []int64) {
	next := make([]int64, ids+2)
	for _, row := range b.rows {
		if !codes.IsNull(int(row)) {
			next[codes.Ints[row]+2]++
		}
	}
	for i := range ids {
		next[i+2] += next[i+1]
	}
	postings = make([]int64, next[ids+1])
	for _, row := range b.rows {
		if !codes.IsNull(int(row)) {
			cursor := &next[codes.Ints[row]+1]
			postings[*cursor] = int64(b.addresses[row])
			*cursor++
		}
	}
	return next[:ids+1], postings
}
