// Package segment writes and reads the immutable files that hold a table's rows.
//
// A segment's rows are divided by place into tiles, which lie in curve order. A tile's rows
// are sorted by time and cut into blocks. So a shape picks tiles, a time range picks blocks,
// and a search picks rows. A page, which holds a few columns of one block, is the unit of
// reading, checksumming and caching. docs/format.md describes the bytes.
package segment

import (
	"encoding/binary"
	"hash/crc32"
	"math"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/cache"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

const (
	magic         = "PYROSEG\n"
	formatVersion = 1
	// footerSize covers the directory's size and checksum, the version and the magic.
	footerSize   = 12 + len(magic)
	checksumSize = 4
	// arrayRows is the number of integers in a full page of the id index.
	arrayRows = 2048
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum starts from the page's number, so that a page in the wrong place fails too.
func checksum(page int32, data []byte) uint32 { return crc32.Update(uint32(page), castagnoli, data) }

type encoding uint8

const (
	packedNumbers  encoding = iota
	dictionaryText          // packed codes into a sorted list of texts
	plainText               // a compressed page for each block
)

// directory is all that must be known to find a page.
type directory struct {
	tree    translator.Tree
	tiles   []tile
	blocks  []block
	columns []column
	// The id index lists the rows of each id in time order: those of code c are
	// postings[starts[c]:starts[c+1]].
	starts, postings array

	offsets  []int64 // of each page, and of the end of the last
	kinds    []pageKind
	numbers  []cache.Slot[byte]
	texts    []cache.Slot[[]string]
	byColumn map[scan.ColumnID]*column
}

type tile struct {
	bounds   geom.Rect
	from, to uint32 // its blocks
}

type block struct {
	first, last int64
	tile        int32
	rows        int32
}

type column struct {
	scan.Column
	encoding encoding
	// The column's page for block b is pages+b. If that is packed, the column is chunk number chunk.
	pages int32
	chunk int
	stats int32 // the page of per-block statistics
	words dictionary
}

// dictionary is a sorted list of texts, in pages of 1<<shift.
type dictionary struct {
	size   int
	shift  int
	pages  int32
	firsts []string // of each page
}

// array is a list of integers in pages of arrayRows.
type array struct {
	size  int
	pages int32
}

// pageKind is the shape that a page must have, and where it is cached.
type pageKind struct {
	rows   int32
	chunks int32 // 0 for a page of texts
	slot   int32 // in texts, for a page of texts
}

func (d *directory) encode() []byte {
	data := wire.AppendUints(nil, len(d.offsets)-1)
	for i, end := range d.offsets[1:] {
		data = wire.AppendUints(data, uint64(end-d.offsets[i]))
	}
	data = wire.AppendUints(data, len(d.tiles))
	previous := int64(0)
	for _, t := range d.tiles {
		data = wire.AppendUints(data, t.to-t.from)
		for _, b := range d.blocks[t.from:t.to] {
			data = binary.AppendVarint(wire.AppendUints(data, b.rows), b.first-previous)
			data, previous = binary.AppendVarint(data, b.last-b.first), b.last
		}
	}
	data = wire.AppendUints(data, len(d.tree))
	for _, node := range d.tree {
		data = wire.AppendUints(data, node.End, node.Tile+1)
		for _, v := range [...]float64{node.Bounds.West, node.Bounds.South, node.Bounds.East, node.Bounds.North} {
			data = wire.AppendFloat(data, v)
		}
	}
	data = wire.AppendUints(data, len(d.columns))
	for _, c := range d.columns {
		data = wire.AppendUints(data, int(c.ID), int(c.Type), int(c.encoding), int(c.pages), c.chunk, int(c.stats))
		if c.encoding == dictionaryText {
			data = wire.AppendUints(data, c.words.size, c.words.shift, int(c.words.pages))
			for _, first := range c.words.firsts {
				data = wire.AppendBytes(data, first)
			}
		}
	}
	return wire.AppendUints(data, d.starts.size, int(d.starts.pages), d.postings.size, int(d.postings.pages))
}

// decodeDirectory accepts only a directory that cannot lead a reader out of bounds.
func decodeDirectory(data []byte) (*directory, error) {
	r, d := wire.NewReader(data), &directory{}
	pages := r.Count()
	d.offsets = make([]int64, pages+1)
	for i := range pages {
		size := r.Int(math.MaxInt32)
		r.Require(size > checksumSize)
		d.offsets[i+1] = d.offsets[i] + int64(size)
	}
	d.decodeTiles(r)
	d.decodeTree(r)
	d.decodeColumns(r, pages)
	d.starts = array{r.Int(math.MaxInt32), int32(r.Int(pages))}
	d.postings = array{r.Int(math.MaxInt32), int32(r.Int(pages))}
	if err := r.End(); err != nil {
		return nil, err
	}
	if !d.assignPages() {
		return nil, wire.ErrMalformed
	}
	return d, nil
}

func (d *directory) decodeTiles(r *wire.Reader) {
	d.tiles = make([]tile, r.Count())
	previous := int64(0)
	for i := range d.tiles {
		from := len(d.blocks)
		for range r.Count() {
			b := block{tile: int32(i), rows: int32(r.Int(scan.BlockRows)), first: previous + r.Varint()}
			b.last = b.first + r.Varint()
			if !r.Require(b.rows > 0) {
				return
			}
			d.blocks, previous = append(d.blocks, b), b.last
		}
		d.tiles[i] = tile{from: uint32(from), to: uint32(len(d.blocks))}
		r.Require(len(d.blocks) > from)
	}
	r.Require(len(d.tiles) > 0)
}

func (d *directory) decodeTree(r *wire.Reader) {
	d.tree = make(translator.Tree, r.Count())
	for i := range d.tree {
		node := translator.Node{End: int32(r.Int(len(d.tree))), Tile: int32(r.Int(len(d.tiles))) - 1}
		node.Bounds = geom.Rect{West: r.Float(), South: r.Float(), East: r.Float(), North: r.Float()}
		if r.Require(int(node.End) > i) && node.Tile >= 0 {
			d.tiles[node.Tile].bounds = node.Bounds
		}
		d.tree[i] = node
	}
}

func (d *directory) decodeColumns(r *wire.Reader, pages int) {
	const mostShift = 16
	d.columns = make([]column, r.Int(table.MaxColumns))
	d.byColumn = make(map[scan.ColumnID]*column, len(d.columns))
	for i := range d.columns {
		c := &d.columns[i]
		c.ID, c.Type = scan.ColumnID(r.Int(math.MaxInt32)), table.Type(r.Int(int(table.JSON)))
		c.encoding, c.pages = encoding(r.Int(int(plainText))), int32(r.Int(pages))
		c.chunk, c.stats = r.Int(groupColumns-1), int32(r.Int(pages))
		if c.encoding == dictionaryText {
			c.words = dictionary{size: r.Int(math.MaxInt32), shift: r.Int(mostShift), pages: int32(r.Int(pages))}
			for code := 0; code < c.words.size && r.Require(true); code += 1 << c.words.shift {
				c.words.firsts = append(c.words.firsts, string(r.Bytes()))
			}
		}
		r.Require(c.Type != table.Untyped && c.Type.InTexts() == (c.encoding != packedNumbers) && d.byColumn[c.ID] == nil)
		d.byColumn[c.ID] = c
	}
	// Searches take for granted that time, lon and lat are the first chunks of the first pages.
	for i, key := range scan.KeyColumns() {
		if c := d.byColumn[key.ID]; key.ID == scan.ID {
			r.Require(c == nil || c.Column == key && c.encoding == dictionaryText)
		} else {
			r.Require(c != nil && c.Column == key && c.pages == 0 && c.chunk == i && c == &d.columns[min(i, len(d.columns)-1)])
		}
	}
}

// assignPages works out each page's shape, and reports whether every page has exactly one.
func (d *directory) assignPages() bool {
	d.kinds = make([]pageKind, len(d.offsets)-1)
	texts, ok := int32(0), true
	assign := func(page int32, rows, chunks int) {
		if int(page) >= len(d.kinds) {
			ok = false
			return
		}
		kind := &d.kinds[page]
		ok = ok && (kind.rows == 0 || int(kind.rows) == rows && kind.chunks > 0 && chunks > 0)
		kind.rows, kind.chunks = int32(rows), max(kind.chunks, int32(chunks))
		if chunks == 0 {
			kind.slot, texts = texts, texts+1
		}
	}
	assignList := func(page int32, size, pageRows, chunks int) {
		for ; size > 0 && ok; page, size = page+1, size-pageRows {
			assign(page, min(size, pageRows), chunks)
		}
	}
	for _, c := range d.columns {
		chunks := c.chunk + 1
		if c.encoding == plainText {
			chunks = 0
		}
		for i, b := range d.blocks {
			assign(c.pages+int32(i), int(b.rows), chunks)
		}
		assign(c.stats, len(d.blocks), statsChunks)
		assignList(c.words.pages, c.words.size, 1<<c.words.shift, 0)
	}
	assignList(d.starts.pages, d.starts.size, arrayRows, 1)
	assignList(d.postings.pages, d.postings.size, arrayRows, 1)
	for _, kind := range d.kinds {
		ok = ok && kind.rows > 0
	}
	d.numbers, d.texts = make([]cache.Slot[byte], len(d.kinds)), make([]cache.Slot[[]string], texts)
	return ok
}

// size estimates the directory's memory.
func (d *directory) size() int {
	size := 40*(len(d.tree)+len(d.tiles)+len(d.kinds)) + 24*len(d.blocks) + 16*len(d.texts)
	for _, c := range d.columns {
		size += 128
		for _, first := range c.words.firsts {
			size += 16 + len(first)
		}
	}
	return size
}
