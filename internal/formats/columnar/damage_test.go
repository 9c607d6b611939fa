package columnar

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

// readThrough reads a file and keeps nothing. It stops after a few million rows, as a run of nulls may have any length.
func readThrough(data []byte) error {
	r, err := open(data)
	if err != nil {
		return err
	}
	var records formats.Records
	for range 500 {
		if err = r.Next(&records); errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			err = r.Split(&records)
		}
		if err != nil {
			return err
		}
		for i := range records.Columns {
			for row := 0; row < min(len(records.Rows), 10); row++ {
				if cell, quoting := records.Columns[i].Cell(row); quoting == formats.Nested && !jsontext.Value(cell).IsValid(jsontext.AllowDuplicateNames(true)) {
					panic(fmt.Sprintf("%s is not JSON", cell))
				}
			}
		}
	}
	return nil
}

func samples() (files [][]byte) {
	for _, c := range typeCases() {
		files = append(files, c.files(c.values)...)
	}
	words := record(geo("WKB", ""), source{name: "c", values: texts("one", "once", "two")}, wkb(triangle, "", triangle))
	for _, codec := range []compress.Compression{compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Lz4} {
		files = append(files, asParquet(words, parquet.WithCompression(codec)))
	}
	for _, encoding := range []parquet.Encoding{parquet.Encodings.DeltaByteArray, parquet.Encodings.DeltaLengthByteArray} {
		files = append(files, asParquet(words, parquet.WithDictionaryDefault(false), parquet.WithEncoding(encoding), parquet.WithDataPageVersion(parquet.DataPageV2)))
	}
	return append(files, export(WriteParquet, everyType()), asFile(words, ipc.WithZstd()), asStream(words, ipc.WithLZ4()))
}

func survive(t *testing.T, data []byte) {
	if err := readThrough(data); err != nil && !errors.Is(err, fault.Invalid) && !errors.Is(err, fault.Limit) {
		t.Errorf("%v has no kind", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range samples() {
		f.Add(file)
	}
	f.Fuzz(survive)
}

func TestDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, file := range samples() {
		must(0, readThrough(file))
		for range 100 {
			damaged := slices.Clone(file)
			copy(damaged[random.IntN(len(file)):], [][]byte{{byte(random.Uint32())}, {0}, {0xff, 0xff, 0xff, 0x7f}, {0x80, 0x80, 0x80, 0x80, 0x07}}[random.IntN(4)])
			survive(t, damaged)
		}
	}
}

func TestCutShort(t *testing.T) {
	for _, write := range writers {
		file := export(write, everyType())
		for size := range len(file) {
			wantError(t, readThrough(file[:size]), fault.Invalid, "")
		}
		wantError(t, readThrough(file[:len(file)-8]), fault.Invalid, "cut short")
	}
	wantError(t, readThrough(bytes.Repeat(export(WriteArrowStream, everyType()), 2)), fault.Invalid, "more data follows")
}

func TestEncrypted(t *testing.T) {
	const key = "0123456789abcdef"
	for _, options := range [][]parquet.EncryptOption{nil, {parquet.WithPlaintextFooter()}} {
		file := asParquet(record(nil, wkb("")), parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(key, options...)))
		wantError(t, readThrough(file), fault.Invalid, "is encrypted")
	}
}

func TestChecksums(t *testing.T) {
	dir := t.TempDir()
	pyarrow(t, "make.py", dir, "100")
	file := must(os.ReadFile(dir + "/spark.parquet"))
	file[100] ^= 1
	wantError(t, readThrough(file), fault.Invalid, `column "time": the Parquet file cannot be read, and may be damaged: a page does not match its checksum`)
}

// withFooter returns a Parquet file whose metadata has been changed.
func withFooter(file []byte, change func(footer)) []byte {
	f := must(readFooter(section(file)))
	change(f)
	raw := must(f.Serialize(context.Background()))
	return slices.Concat(file, raw, binary.LittleEndian.AppendUint32(nil, uint32(len(raw))), []byte("PAR1"))
}

func TestWrongRowCounts(t *testing.T) {
	for _, rows := range []int64{2, 4, 1 << 60} {
		file := withFooter(export(WriteParquet, everyType()), func(f footer) { f.RowGroups[0].NumRows = rows })
		wantError(t, readThrough(file), fault.Invalid, "another number of rows")
	}
}

func TestLimitsOfSchemas(t *testing.T) {
	refuse := func(text string, columns ...source) {
		t.Helper()
		rows := record(nil, columns...)
		for _, file := range [][]byte{asParquet(rows.NewSlice(0, 0)), asStream(rows.NewSlice(0, 0))} {
			wantError(t, readThrough(file), fault.Limit, text)
		}
	}
	var many []source
	for i := range maxFields + 1 {
		many = append(many, source{name: fmt.Sprint(i), values: array.NewNull(0)})
	}
	refuse("more columns", many[:2001]...)
	refuse("more fields", many...)
	refuse("name is longer", source{name: strings.Repeat("x", maxPathBytes+1), values: array.NewNull(0)})

	deep := arrow.DataType(text)
	for range maxDepth {
		deep = arrow.StructOf(arrow.Field{Name: "a", Type: deep})
	}
	var file bytes.Buffer
	rows := record(nil, source{name: "c", values: fromJSON(deep, "[]")})
	must(0, ipc.NewWriter(&file, ipc.WithSchema(rows.Schema())).Close())
	wantError(t, readThrough(file.Bytes()), fault.Limit, "nested more deeply")
	wantError(t, readThrough(asParquet(rows)), fault.Limit, "nested more deeply")
	wantError(t, readThrough(withFooter(asParquet(record(nil, wkb(""))), func(f footer) { *f.GetSchema()[0].NumChildren = 1<<31 - 1 })), fault.Invalid, "not a tree")
}

func replace(file, old, with []byte) []byte {
	if !bytes.Contains(file, old) {
		panic(fmt.Sprintf("%x is not in the file", old))
	}
	return bytes.Replace(file, old, with, 1)
}

func TestBombs(t *testing.T) {
	const size = 3 << 20
	word := func(v uint64) []byte { return binary.LittleEndian.AppendUint64(nil, v) }
	zeros := record(nil, source{name: "c", values: raw(plain.Int8, make([]int8, size)...)})
	for _, file := range [][]byte{asFile(zeros, ipc.WithZstd()), asStream(zeros, ipc.WithZstd())} {
		const frame = "\x28\xb5\x2f\xfd"
		wantError(t, readThrough(replace(file, append(word(size), frame...), append(word(1<<31), frame...))), fault.Limit, "one record batch")
	}
	wantError(t, readThrough(replace(asStream(zeros), word(size), word(1<<40))), fault.Limit, "record batch is larger")

	views := record(nil, source{name: "c", values: fromJSON(arrow.BinaryTypes.StringView, `["longer than twelve"]`)})
	for _, counts := range []string{"\x00\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00", "\x01\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00"} {
		file := asStream(views)
		metadata := file[2*prefixBytes+binary.LittleEndian.Uint32(file[4:]):]
		_, at := flatRoot(metadata).table(messageHeader).vector(batchViewBuffers, 8)
		copy(metadata[at-4:], counts)
		wantError(t, readThrough(file), fault.Invalid, "number of buffers")
	}

	wantError(t, readThrough(asStream(record(nil, source{name: "c", values: array.NewNull(1 << 30)}))), fault.Limit, "more rows")

	// One list of a billion nulls takes no bytes.
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, 1 << 30}))
	list := array.NewData(arrow.ListOf(arrow.Null), 1, []*memory.Buffer{nil, offsets}, []arrow.ArrayData{array.NewNull(1 << 30).Data()}, 0, 0)
	wantError(t, readThrough(asStream(record(nil, source{name: "c", values: array.MakeFromData(list)}))), fault.Limit, "a row is larger")

	node, noDictionary := leaf(schema.NoLogicalType{}, parquet.Types.ByteArray, -1), parquet.WithDictionaryDefault(false)
	large := parquet.ByteArray(make([]byte, size))
	values := append(make([]parquet.ByteArray, 1024), slices.Repeat([]parquet.ByteArray{large}, 100)...)
	wantError(t, readThrough(oneColumn(node, values, nil, parquet.WithDictionaryPageSizeLimit(1<<30), parquet.WithCompression(compress.Codecs.Zstd))),
		fault.Limit, "the values of one batch")
	wantError(t, readThrough(oneColumn(node, values, nil, noDictionary, parquet.WithEncoding(parquet.Encodings.DeltaByteArray))), fault.Limit, "delta-encoded")

	deltas := oneColumn(leaf(schema.NoLogicalType{}, parquet.Types.Int64, -1), []int64{1, 1 << 40, 3}, nil, noDictionary, parquet.WithEncoding(parquet.Encodings.DeltaBinaryPacked))
	_, header, _ := bytes.Cut(deltas, []byte{0x80, 1, 4, 3})
	copy(deltas[len(deltas)-len(header)-4:], []byte{0x80, 0x80, 0x80, 0x80, 8, 1, 3})
	wantError(t, readThrough(deltas), fault.Limit, "delta-encoded")

	// A page's header starts with its kind and its size.
	page := oneColumn(node, []parquet.ByteArray{large}, nil, noDictionary, parquet.WithCompression(compress.Codecs.Zstd))
	wantError(t, readThrough(slices.Concat(page[:7], binary.AppendVarint(nil, 1<<30), page[11:])), fault.Limit, "the pages of one row group")
}

func TestCodecsKeepToTheirDestination(t *testing.T) {
	for _, kind := range []compress.Compression{compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Lz4} {
		codec := must(compress.GetCodec(kind))
		packed := codec.Encode(make([]byte, 1<<17), make([]byte, 1<<16))
		if got, err := compress.Decode(codec, make([]byte, 10), packed); err == nil {
			t.Errorf("%s: got %d bytes", kind, len(got))
		} else if got, _ := compress.Decode(codec, nil, packed); len(got) > 0 {
			t.Errorf("%s: got %d bytes", kind, len(got))
		}
	}
	hadoop := bytes.Repeat([]byte("\x00\x00\x00\x02\x00\x00\x00\x03\x20ab"), 2)
	if got, err := compress.Decode(must(compress.GetCodec(compress.Codecs.Lz4)), make([]byte, 4), hadoop); string(got) != "abab" {
		t.Errorf("got %q, %v", got, err)
	}
}
