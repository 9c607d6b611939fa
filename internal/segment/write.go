package segment

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// groupColumns is the most columns in one page.
const groupColumns = 8

// Meta is what a checkpoint records of a segment: enough to skip it unopened, and to know it again.
type Meta struct {
	scan.Summary
	FileSize int64
	Checksum uint32 // of the directory
	Stored   ColumnSet
	// Hash is the digest of the whole file. The earliest segments have none.
	Hash string `json:",omitzero"`
}

// ColumnSet has a bit for each column number.
type ColumnSet []byte

// Union returns the columns of s and of o.
func (s ColumnSet) Union(o ColumnSet) ColumnSet {
	union := make(ColumnSet, max(len(s), len(o)))
	copy(union, s)
	for i, set := range o {
		union[i] |= set
	}
	return union
}

// Len returns the number of columns.
func (s ColumnSet) Len() (n int) {
	for _, set := range s {
		n += bits.OnesCount8(set)
	}
	return n
}

// Write stores one or more rows of a batch, listed in time order, in a new file, and syncs it.
// It sets addresses[row] for each of them. If it fails, the caller removes the file.
func Write(ctx context.Context, fs vfs.FS, path string, layout Layout, batch *scan.Batch, rows []uint32, addresses []scan.Address) (Meta, error) {
	b, err := build(ctx, batch, rows, addresses, layout)
	if err != nil {
		return Meta{}, err
	}
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return Meta{}, err
	}
	var hash dump.Hasher
	w := pageWriter{out: bufio.NewWriterSize(io.MultiWriter(&hash, file), 256<<10), offsets: []int64{0}}
	meta := b.writeTo(&w)
	if err = w.out.Flush(); err == nil {
		meta.Hash, err = hash.Digest(), file.Sync()
	}
	return meta, errors.Join(err, file.Close())
}

// pageWriter leaves errors to its bufio.Writer, which reports the first when flushed.
type pageWriter struct {
	out     *bufio.Writer
	offsets []int64
	buffer  []byte
}

func (w *pageWriter) next() int32 { return int32(len(w.offsets) - 1) }

// add writes a page, which should have been appended to w.buffer[:0].
func (w *pageWriter) add(page []byte) {
	number := w.next()
	w.buffer = binary.LittleEndian.AppendUint32(page, checksum(number, page))
	_, _ = w.out.Write(w.buffer)
	w.offsets = append(w.offsets, w.offsets[number]+int64(len(w.buffer)))
}

func (w *pageWriter) addArray(values []int64) array {
	a := array{len(values), w.next()}
	var encoder pack.Encoder
	var chunk []byte
	for part := range slices.Chunk(values, arrayRows) {
		chunk = encoder.AppendInts(chunk[:0], part, nil)
		w.add(pack.AppendPage(w.buffer[:0], chunk))
	}
	return a
}

func (w *pageWriter) addDictionary(words []string) dictionary {
	d := dictionary{size: len(words), shift: dictionaryShift(words), pages: w.next()}
	for part := range slices.Chunk(words, 1<<d.shift) {
		d.firsts = append(d.firsts, part[0])
		w.add(appendTextPage(w.buffer[:0], &table.Column{Type: table.Text, Texts: part}))
	}
	return d
}

// addGroup writes, for each block, a page that holds these packed columns.
func (w *pageWriter) addGroup(group []*encodedColumn) {
	chunks := make([][]byte, len(group))
	for i, c := range group {
		c.pages, c.chunk = w.next(), i
	}
	for block := range group[0].blocks {
		for i, c := range group {
			chunks[i] = c.blocks[block]
		}
		w.add(pack.AppendPage(w.buffer[:0], chunks...))
	}
}

func (b *builder) writeTo(w *pageWriter) Meta {
	var stored, packed []*encodedColumn
	for i := range b.encoded {
		if c := &b.encoded[i]; c.blocks != nil {
			if stored = append(stored, c); c.encoding != plainText {
				packed = append(packed, c)
			}
		}
	}
	// Time and position have pages to themselves, since a search needs nothing else.
	w.addGroup(packed[:scan.ID])
	for group := range slices.Chunk(packed[scan.ID:], groupColumns) {
		w.addGroup(group)
	}
	times := b.batch.Times()
	meta := Meta{Rows: len(b.rows), First: times[b.rows[0]], Last: times[b.rows[len(b.rows)-1]], Bounds: b.tree[0].Bounds}
	for _, c := range stored {
		switch c.encoding {
		case plainText:
			c.pages = w.next()
			for _, page := range c.blocks {
				w.add(append(w.buffer[:0], page...))
			}
		case dictionaryText:
			c.words = w.addDictionary(c.sorted)
		case packedNumbers:
		}
		if c.ID == scan.ID {
			b.starts, b.postings = w.addArray(c.starts), w.addArray(c.postings)
		}
		c.column.stats = w.next()
		w.add(appendStatsPage(w.buffer[:0], c.stats))
		b.columns = append(b.columns, c.column)
		meta.Size += c.size
		meta.Stored = meta.Stored.Union(append(make(ColumnSet, c.ID/8), 1<<(c.ID%8)))
	}

	b.offsets = w.offsets
	tail := b.directory.encode()
	meta.Checksum = crc32.Checksum(tail, castagnoli)
	tail = appendFooter(tail, len(tail), meta.Checksum)
	_, _ = w.out.Write(tail)
	meta.FileSize = w.offsets[w.next()] + int64(len(tail))
	return meta
}

func appendFooter(dst []byte, directorySize int, sum uint32) []byte {
	for _, v := range [...]uint32{uint32(directorySize), sum, formatVersion} {
		dst = binary.LittleEndian.AppendUint32(dst, v)
	}
	return append(dst, magic...)
}
