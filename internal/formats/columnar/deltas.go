package columnar

import (
	"encoding/binary"
	"math/bits"

	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pyro/pyro/fault"
)

// In Parquet's delta encodings, a few bytes can stand for gigabytes, which the library allocates at once.

var errLargeDeltas = fault.Limit.Errorf("a delta-encoded page would take more memory than the limit, %d MiB", baseBytes>>20)

func isDelta(e parquet.Encoding) bool {
	return e == parquet.Encodings.DeltaBinaryPacked || e == parquet.Encodings.DeltaLengthByteArray || e == parquet.Encodings.DeltaByteArray
}

// checkDeltaPages panics at a page that is too large.
func checkDeltaPages(group *pqfile.RowGroupReader, leaf int, column *schema.Column) error {
	pages, err := group.GetColumnPageReader(leaf)
	if err != nil {
		return err
	}
	for pages.Next() {
		page := pages.Page()
		if !isDelta(parquet.Encoding(page.Encoding())) {
			continue
		}
		data := deltaStream(page.Data())
		switch page := page.(type) {
		case *pqfile.DataPageV1:
			data.skipLevels(page.RepetitionLevelEncoding(), column.MaxRepetitionLevel(), page.NumValues())
			data.skipLevels(page.DefinitionLevelEncoding(), column.MaxDefinitionLevel(), page.NumValues())
		case *pqfile.DataPageV2:
			data = data[page.RepetitionLevelByteLen():][page.DefinitionLevelByteLen():]
		}
		if parquet.Encoding(page.Encoding()) == parquet.Encodings.DeltaByteArray {
			data.checkPrefixes()
		}
		data.header()
	}
	return pages.Err()
}

// deltaStream is the rest of a page. Its methods panic on damage.
type deltaStream []byte

func (d *deltaStream) take(n uint64) (taken []byte) {
	if n > uint64(len(*d)) {
		panic("a page ends within its values")
	}
	taken, *d = (*d)[:n], (*d)[n:]
	return taken
}

func (d *deltaStream) unsigned() uint64 {
	v, n := binary.Uvarint(*d)
	d.take(uint64(n))
	return v
}

func (d *deltaStream) signed() int32 {
	v := d.unsigned()
	return int32(v>>1 ^ -(v & 1))
}

func (d *deltaStream) skipLevels(encoding parquet.Encoding, highest int16, values int32) {
	if highest > 0 && encoding == parquet.Encodings.RLE {
		d.take(uint64(binary.LittleEndian.Uint32(d.take(4))))
	} else {
		d.take((uint64(values)*uint64(bits.Len16(uint16(highest))) + 7) / 8)
	}
}

func (d *deltaStream) header() (block, miniblocks, count uint64) {
	block, miniblocks, count = d.unsigned(), d.unsigned(), d.unsigned()
	if max(block, count) > baseBytes/8 {
		panic(errLargeDeltas)
	}
	return block, miniblocks, count
}

// checkPrefixes adds up the bytes that texts share with those before them.
func (d *deltaStream) checkPrefixes() {
	block, miniblocks, count := d.header()
	if count > 1 && (miniblocks == 0 || block < miniblocks) {
		panic("a page has empty blocks")
	}
	length, total := d.signed(), int64(0)
	for done := uint64(1); done < count; {
		least, run := d.signed(), block/miniblocks
		for _, width := range d.take(miniblocks) {
			if done == count {
				break
			}
			packed := d.take(run * uint64(width) / 8)
			for i := uint64(0); i < run && done < count; i, done = i+1, done+1 {
				var word [8]byte
				at := i * uint64(width)
				copy(word[:], packed[at/8:])
				length += least + int32(binary.LittleEndian.Uint64(word[:])>>(at%8)&(1<<width-1))
				if total += int64(max(length, 0)); total > baseBytes {
					panic(errLargeDeltas)
				}
			}
		}
	}
}
