package columnar

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

// The library's codecs unpack as much as a page's data claims, whatever its header and so
// the budget said. They can only be replaced for the whole program.
func init() {
	builtIn := func(kind compress.Compression) compress.ErrorCodec {
		codec, _ := compress.GetCodec(kind)
		return codec.(compress.ErrorCodec)
	}
	lz4 := builtIn(compress.Codecs.Lz4Raw)
	compress.RegisterCodec(compress.Codecs.Lz4, boundedCodec{lz4, func(dst, src []byte) ([]byte, error) {
		if unpackHadoop(lz4, dst, src) {
			return dst, nil
		}
		return lz4.DecodeWithError(dst, src)
	}})
	compress.RegisterCodec(compress.Codecs.Snappy, quickSnappy{boundedCodec{builtIn(compress.Codecs.Snappy), unpackSnappy}})
	for kind, unpack := range map[compress.Compression]func(dst, src []byte) ([]byte, error){
		compress.Codecs.Zstd:   func(dst, src []byte) ([]byte, error) { return zstdDecoder().DecodeAll(src, dst[:0]) },
		compress.Codecs.Gzip:   builtIn(compress.Codecs.Gzip).DecodeWithError,
		compress.Codecs.Brotli: builtIn(compress.Codecs.Brotli).DecodeWithError,
	} {
		compress.RegisterCodec(kind, boundedCodec{builtIn(kind), unpack})
	}
}

// boundedCodec unpacks no more than its destination holds.
type boundedCodec struct {
	compress.Codec
	unpack func(dst, src []byte) ([]byte, error)
}

func (c boundedCodec) DecodeWithError(dst, src []byte) ([]byte, error) {
	if len(dst) == 0 {
		return dst, nil
	}
	return c.unpack(dst, src)
}

// quickSnappy packs several times faster than the library's choice, and almost as well.
type quickSnappy struct{ boundedCodec }

func (quickSnappy) EncodeLevel(dst, src []byte, _ int) []byte { return s2.EncodeSnappy(dst, src) }

func unpackSnappy(dst, src []byte) ([]byte, error) {
	if size, err := s2.DecodedLen(src); err != nil || size != len(dst) {
		return nil, errors.New("a page has another size than its header says")
	}
	return s2.Decode(dst, src)
}

// zstdDecoder starts no goroutine, as it reads no stream.
var zstdDecoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true))
	return decoder
})

// unpackHadoop reads LZ4 blocks that each start with their two sizes, as Spark writes them.
// Other writers put one bare block under the same codec's number.
func unpackHadoop(lz4 compress.ErrorCodec, dst, src []byte) bool {
	for len(src) >= 8 {
		size, packed := uint64(binary.BigEndian.Uint32(src)), uint64(binary.BigEndian.Uint32(src[4:]))
		if src = src[8:]; size > uint64(len(dst)) || packed > uint64(len(src)) {
			return false
		} else if block, err := lz4.DecodeWithError(dst[:size], src[:packed]); err != nil || uint64(len(block)) != size {
			return false
		}
		dst, src = dst[size:], src[packed:]
	}
	return len(dst) == 0 && len(src) == 0
}
