package segment

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/table"
)

// mostPageBytes bounds a decompressed page. No segment that is written comes near it.
const mostPageBytes = 1 << 30

// The constructors fail only on wrong options, and these are constant.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(1<<20))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(mostPageBytes), zstd.WithDecoderConcurrency(0))
		return decoder
	})
)

// In a decoded page of texts, null is this text. It is not UTF-8, so no value equals it.
const nullText = "\xff"

func appendTextPage(dst []byte, texts *table.Column) []byte {
	return compressor().EncodeAll(wire.AppendColumn(nil, texts), dst)
}

func decodeTextPage(page []byte, rows int) (texts []string, size int, err error) {
	data, err := decompressor().DecodeAll(page, nil)
	if err != nil {
		return nil, 0, err
	}
	r := wire.NewReader(data)
	c := r.Column(rows)
	if r.Require(c.Type.InTexts()); r.End() != nil {
		return nil, 0, wire.ErrMalformed
	}
	for i, null := range c.Nulls {
		if null {
			c.Texts[i] = nullText
		}
	}
	return c.Texts, len(data) + 16*rows, nil
}

// codeTexts gives each of the rows its text's place in a sorted list of the distinct ones.
// Codes are indexed like the column. Unless forced, it gives up, and returns nil, on texts
// that are long or that rarely repeat.
func codeTexts(c *table.Column, rows []uint32, force bool) (codes []int64, words []string) {
	most := len(rows)/4 + 16
	codes = make([]int64, c.Len())
	seen := map[string]int32{}
	for _, row := range rows {
		if c.IsNull(int(row)) {
			continue
		}
		text := c.Texts[row]
		code, ok := seen[text]
		if !ok {
			if !force && (len(words) >= most || len(text) > table.MaxIDBytes) {
				return nil, nil
			}
			code = int32(len(words))
			seen[text], words = code, append(words, text)
		}
		codes[row] = int64(code)
	}
	ranks, sorted := make([]int64, len(words)), make([]string, len(words))
	for rank, code := range sortedOrder(words) {
		ranks[code.word], sorted[rank] = int64(rank), words[code.word]
	}
	for _, row := range rows {
		codes[row] = ranks[codes[row]]
	}
	return codes, sorted
}

type wordKey struct {
	prefix uint64
	word   int32
}

// sortedOrder sorts by eight bytes held beside each word, since comparing millions of
// scattered strings would spend its time waiting for memory.
func sortedOrder(words []string) []wordKey {
	shared := words[0]
	for _, word := range words {
		for !strings.HasPrefix(word, shared) {
			shared = shared[:len(shared)-1]
		}
	}
	keys := make([]wordKey, len(words))
	for i, word := range words {
		var prefix [8]byte
		copy(prefix[:], word[len(shared):])
		keys[i] = wordKey{binary.BigEndian.Uint64(prefix[:]), int32(i)}
	}
	slices.SortFunc(keys, func(a, b wordKey) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		return strings.Compare(words[a.word], words[b.word])
	})
	return keys
}

// dictionaryShift sizes a dictionary's pages to between 32 and 64 KB of text, on average.
func dictionaryShift(words []string) int {
	size := 0
	for _, word := range words {
		size += len(word) + 1
	}
	return min(14, bits.Len(uint((64<<10)*len(words)/size))-1)
}
