package columnar

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/apache/thrift/lib/go/thrift"
)

// The numbers of fields and kinds in parquet.thrift's PageHeader, which the library does not export.
const (
	pageKind, pageBytes, pageStoredBytes, pageChecksum = 1, 2, 3, 4
	pageV1, pageDictionary, pageV2                     = 5, 7, 8
	pageValues, v1Encoding, v2Rows, v2Encoding         = 1, 2, 3, 4

	kindV1, kindDictionary, kindV2 = 0, 2, 3

	maxHeaderBytes = 4 << 20
)

// pageHeader holds a header's numbers by their field, and by their field within that or else 0.
type pageHeader map[[2]int16]int64

func (h pageHeader) get(field, inner int16) int64 { return h[[2]int16{field, inner}] }

func newProtocol(data *bytes.Buffer) thrift.TProtocol {
	return thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: data}, &thrift.TConfiguration{MaxMessageSize: int32(data.Len()) + 1})
}

func (h pageHeader) read(ctx context.Context, from thrift.TProtocol, outer int16) error {
	_, err := from.ReadStructBegin(ctx)
	for err == nil {
		var kind thrift.TType
		var field int16
		switch _, kind, field, err = from.ReadFieldBegin(ctx); {
		case err != nil:
		case kind == thrift.STOP:
			return from.ReadStructEnd(ctx)
		case kind == thrift.I32 && outer == 0:
			h[[2]int16{field}], err = from.ReadI64(ctx)
		case kind == thrift.I32:
			h[[2]int16{outer, field}], err = from.ReadI64(ctx)
		case kind == thrift.STRUCT && outer == 0 && field != 0:
			err = h.read(ctx, from, field)
		default:
			err = from.Skip(ctx, kind)
		}
	}
	return err
}

// readPageHeader also returns where the page's data starts.
func readPageHeader(file *io.SectionReader, at int64) (pageHeader, int64, error) {
	for size := int64(256); size <= maxHeaderBytes; size *= 4 {
		raw, err := readAt(file, at, min(size, file.Size()-at))
		if err != nil {
			return nil, 0, err
		}
		header, rest := pageHeader{}, bytes.NewBuffer(raw)
		if header.read(context.Background(), newProtocol(rest), 0) == nil {
			return header, at + int64(len(raw)-rest.Len()), nil
		}
	}
	return nil, 0, errPageHeader
}

var errPageHeader = errors.New("a page's header is not valid")

// checkPages does for one column of a row group what the library leaves out: it verifies
// checksums, and the counts by which decoders allocate outside the budget.
func checkPages(file *io.SectionReader, group *pqfile.RowGroupReader, leaf int, column *schema.Column) error {
	chunk, err := group.MetaData().ColumnChunk(leaf)
	if err != nil {
		return err
	}
	at := chunk.DataPageOffset()
	if chunk.HasDictionaryPage() && chunk.DictionaryPageOffset() > 0 {
		at = min(at, chunk.DictionaryPageOffset())
	}
	deltas := false
	for end, values := at+chunk.TotalCompressedSize(), int64(0); at < end && values < chunk.NumValues(); {
		header, start, err := readPageHeader(file, at)
		if err != nil {
			return err
		}
		size := header.get(pageStoredBytes, 0)
		valid := size >= 0 && size <= file.Size()-start
		for _, n := range header {
			valid = valid && n == int64(int32(n))
		}
		switch header.get(pageKind, 0) {
		case kindV1:
			values += header.get(pageV1, pageValues)
			deltas = deltas || isDelta(parquet.Encoding(header.get(pageV1, v1Encoding)))
		case kindV2:
			values += header.get(pageV2, v2Rows) // as the library counts
			deltas = deltas || isDelta(parquet.Encoding(header.get(pageV2, v2Encoding)))
		case kindDictionary:
			valid = valid && header.get(pageDictionary, pageValues) <= header.get(pageBytes, 0)
		default:
			valid = false
		}
		if !valid {
			return errPageHeader
		} else if want, ok := header[[2]int16{pageChecksum}]; ok {
			if err := verify(io.NewSectionReader(file, start, size), uint32(want)); err != nil {
				return err
			}
		}
		at = start + size
	}
	if deltas {
		return checkDeltaPages(group, leaf, column)
	}
	return nil
}

func verify(page io.Reader, want uint32) error {
	sum := crc32.NewIEEE()
	if _, err := io.Copy(sum, page); err != nil || sum.Sum32() == want {
		return err
	}
	return errors.New("a page does not match its checksum")
}
