package columnar

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pyro/pyro/internal/formats"
)

var (
	plain   = arrow.PrimitiveTypes
	fixed   = arrow.FixedWidthTypes
	text    = arrow.BinaryTypes.String
	aRecord = arrow.StructOf(arrow.Field{Name: `a"`, Type: plain.Float64, Nullable: true}, arrow.Field{Name: "b", Type: arrow.ListOf(fixed.Date32), Nullable: true})
)

// raw makes an array of values that have no nulls.
func raw[T arrow.NumericType](t arrow.DataType, values ...T) arrow.Array {
	return array.MakeFromData(array.NewData(t, len(values), []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(values))}, nil, 0, 0))
}

func texts(values ...string) arrow.Array {
	b := array.NewStringBuilder(heap)
	b.AppendValues(values, nil)
	return b.NewArray()
}

type typeCase struct {
	values    arrow.Array
	want      string // cells, with bars between
	form      formats.TimeForm
	arrowOnly bool // the library cannot write it as Parquet
}

func typeCases() []typeCase {
	const clock, local, fine = formats.HasClock, formats.Local, formats.TooFine
	dictionary := &arrow.DictionaryType{IndexType: plain.Int8, ValueType: text}
	members := []arrow.Field{{Name: "n", Type: plain.Int32, Nullable: true}, {Name: "s", Type: text, Nullable: true}}
	return []typeCase{
		{values: array.NewNull(2), want: "null|null"},
		{values: fromJSON(fixed.Boolean, `[true,null,false]`), want: "bool:1|null|bool:0"},
		{values: fromJSON(extensions.NewBool8Type(), `[true,null,false]`), want: "bool:1|null|bool:0"},
		{values: fromJSON(plain.Int8, `[-128,null]`), want: "int:-128|null"},
		{values: raw(plain.Int16, int16(-32768)), want: "int:-32768"},
		{values: raw(plain.Int32, int32(math.MinInt32)), want: "int:-2147483648"},
		{values: raw(plain.Int64, int64(math.MinInt64)), want: "int:-9223372036854775808"},
		{values: raw(plain.Uint8, uint8(255)), want: "int:255"},
		{values: raw(plain.Uint16, uint16(65535)), want: "int:65535"},
		{values: raw(plain.Uint32, uint32(math.MaxUint32)), want: "int:4294967295"},
		{values: raw(plain.Uint64, uint64(math.MaxInt64)), want: "int:9223372036854775807"},
		{values: raw[uint64](plain.Uint64, 1, math.MaxUint64), want: "bare:1|bare:18446744073709551615"},
		{values: raw[uint16](fixed.Float16, 0x3e00, 1, 0xfc00, 0x7e00), want: "float:1.5|float:5.960464477539063e-08|float:-Inf|float:NaN"},
		{values: raw(plain.Float32, float32(0.1)), want: "float:0.10000000149011612"},
		{values: raw(plain.Float64, nan, 5e-324), want: "float:NaN|float:5e-324"},
		{values: fromJSON(&arrow.Decimal128Type{Precision: 38, Scale: 3}, `["-0.005",null,"0","12345678901234567890123.5"]`),
			want: "bare:-0.005|null|bare:0.000|bare:12345678901234567890123.500"},
		{values: fromJSON(&arrow.Decimal256Type{Precision: 60}, `["-1`+strings.Repeat("0", 50)+`"]`), want: "bare:-1" + strings.Repeat("0", 50)},
		{values: raw[int32](&arrow.Decimal32Type{Precision: 5, Scale: -2}, -12, 0), want: "bare:-1200|bare:0", arrowOnly: true},
		{values: raw[int64](&arrow.Decimal64Type{Precision: 12, Scale: 2}, 12), want: "bare:0.12", arrowOnly: true},

		{values: raw[int64](fixed.Timestamp_s, -1, math.MaxInt64, math.MinInt64), want: "timestamp:-1000000|far|far", form: clock, arrowOnly: true},
		{values: raw[int64](fixed.Timestamp_ms, 2, 1<<61), want: "timestamp:2000|far", form: clock},
		{values: raw[int64](&arrow.TimestampType{Unit: arrow.Microsecond}, 3), want: "timestamp:3", form: clock | local},
		{values: raw[int64](&arrow.TimestampType{Unit: arrow.Nanosecond, TimeZone: "Asia/Tokyo"}, -1000), want: "timestamp:-1", form: clock},
		{values: raw[int64](fixed.Timestamp_ns, -1, 1999), want: "timestamp:-1|timestamp:1", form: clock | fine},
		{values: raw[int32](fixed.Date32, -1, math.MaxInt32), want: "timestamp:-86400000000|far", form: local},
		{values: raw[int64](fixed.Date64, 86400000), want: "timestamp:86400000000", form: local},
		{values: raw[int64](fixed.Date64, 1), want: "timestamp:1000", form: local | clock, arrowOnly: true},
		{values: raw[int32](fixed.Time32s, 3723), want: "text:01:02:03"},
		{values: raw[int64](fixed.Time64ns, 86399_000120_999), want: "text:23:59:59.000120"},
		{values: raw[int64](fixed.Duration_ms, -1500), want: "float:-1.5", arrowOnly: true},
		{values: fromJSON(fixed.MonthDayNanoInterval, `[{"months":1,"days":2,"nanoseconds":500000000}]`), want: "text:P1M2DT0.5S", arrowOnly: true},

		{values: fromJSON(text, `["",null,"007"]`), want: "text:|null|text:007"},
		{values: texts("é", "\xc3"), want: "text:é|bytes:c3"},
		{values: fromJSON(arrow.BinaryTypes.LargeString, `["a",null]`), want: "text:a|null"},
		{values: fromJSON(arrow.BinaryTypes.StringView, `["a",null,"longer than twelve"]`), want: "text:a|null|text:longer than twelve", arrowOnly: true},
		{values: array.NewDictionaryArray(dictionary, fromJSON(plain.Int8, `[1,null,0,1]`), texts("a", "b")), want: "text:b|null|text:a|text:b"},
		{values: array.NewRunEndEncodedArray(raw[int32](plain.Int32, 2, 3), fromJSON(text, `["a",null]`), 3, 0), want: "text:a|text:a|null", arrowOnly: true},
		{values: fromJSON(arrow.BinaryTypes.Binary, `["AP8=",null,""]`), want: "bytes:00ff|null|bytes:"},
		{values: fromJSON(&arrow.FixedSizeBinaryType{ByteWidth: 2}, `["AP8=",null]`), want: "bytes:00ff|null"},
		{values: fromJSON(extensions.NewUUIDType(), `["00112233-4455-6677-8899-aabbccddeeff",null]`), want: "text:00112233-4455-6677-8899-aabbccddeeff|null"},

		{values: array.NewExtensionArrayWithStorage(must(extensions.NewJSONType(text)), texts(`{"a":1}`, `{"a"`)), want: `json:{"a":1}|text:{"a"`},
		{values: fromJSON(arrow.ListOf(text), `[["\"",null,""],null,[],["b"]]`), want: `json:["\"",null,""]|null|json:[]|json:["b"]`},
		{values: fromJSON(arrow.LargeListOf(arrow.BinaryTypes.Binary), `[["AP8=","YQ=="]]`), want: `json:["\\x00ff","a"]`, arrowOnly: true},
		{values: fromJSON(arrow.ListViewOf(plain.Int8), `[[1],null,[2,3]]`), want: `json:[1]|null|json:[2,3]`, arrowOnly: true},
		{values: fromJSON(arrow.FixedSizeListOf(3, plain.Float64), `[[1.5,"NaN","-Inf"],[1,2,3]]`), want: `json:[1.5,null,"-Infinity"]|json:[1,2,3]`},
		{values: fromJSON(aRecord, `[{"a\"":1.5,"b":["2024-02-13"]},null,{}]`), want: `json:{"a\"":1.5,"b":["2024-02-13"]}|null|json:{"a\"":null,"b":null}`},
		{values: fromJSON(arrow.MapOf(plain.Int32, fixed.Timestamp_ms), `[[{"key":1,"value":1},{"key":2,"value":null}],null,[],[{"key":3,"value":253402300800000}]]`),
			want: `json:{"1":"1970-01-01T00:00:00.001Z","2":null}|null|json:{}|json:{"3":"10000-01-01T00:00:00Z"}`},
		{values: fromJSON(arrow.DenseUnionOf(members, []int8{0, 1}), `[[0,1],[1,"a"],[0,null],[0,2]]`), want: `json:1|json:"a"|null|json:2`, arrowOnly: true},
		{values: fromJSON(arrow.SparseUnionOf(members, []int8{0, 1}), `[[0,1],[1,"a"],[0,2]]`), want: `json:1|json:"a"|json:2`, arrowOnly: true},
	}
}

func (c typeCase) files(values arrow.Array) [][]byte {
	rows := record(nil, source{name: "c", values: values})
	if c.arrowOnly {
		return [][]byte{asFile(rows), asStream(rows)}
	}
	return inEveryFormat(rows)
}

func TestTypes(t *testing.T) {
	for _, c := range typeCases() {
		t.Run(c.values.DataType().String(), func(t *testing.T) {
			want := strings.Split(c.want, "|")
			for _, file := range c.files(c.values) {
				got := must(readAll(file))
				if got.check(t, "c", want...); got.forms["c"] != c.form {
					t.Errorf("%s: got the form %b; want %b", got.Format, got.forms["c"], c.form)
				}
			}
			// A later chunk is a slice of its batch.
			last, into := len(want)-1, filler{Cells: new(formats.Cells)}
			slice := array.NewSlice(c.values, int64(last), int64(last+1))
			weigh(slice, 0, 1, chunkBytes)
			if into.fill(slice, meaningOf(arrow.Field{Type: slice.DataType()}), []int{0}); show(into.Cells, 0) != want[last] {
				t.Errorf("got %s from a slice; want %s", show(into.Cells, 0), want[last])
			}
		})
	}
}

// oneColumn writes a Parquet file with a single leaf, whose values are all present.
func oneColumn[T any](node schema.Node, values []T, metadata map[string]string, settings ...parquet.WriterProperty) []byte {
	var file bytes.Buffer
	root := must(schema.NewGroupNode("schema", parquet.Repetitions.Required, schema.FieldList{node}, -1))
	w := pqfile.NewParquetWriter(&file, root, pqfile.WithWriterProps(parquet.NewWriterProperties(settings...)))
	must(0, writeValues(must(must(w.AppendRowGroupChecked()).NextColumn()), len(values), func(row int) (T, bool) { return values[row], true }))
	for key, value := range metadata {
		must(0, w.AppendKeyValueMetadata(key, value))
	}
	return must(&file, w.Close()).Bytes()
}

func leaf(logical schema.LogicalType, physical parquet.Type, size int) schema.Node {
	return must(schema.NewPrimitiveNodeLogical("c", parquet.Repetitions.Optional, logical, physical, size, -1))
}

func TestInt96(t *testing.T) {
	at := func(day uint32, nanos uint64) parquet.Int96 {
		return parquet.Int96(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, nanos), day))
	}
	node := leaf(schema.NoLogicalType{}, parquet.Types.Int96, -1)
	values := []parquet.Int96{at(2440588, 1001), at(1721426, 0), at(5373484, 86400e9-1000), at(math.MaxInt32, 0), at(0, 0)}
	for _, dictionary := range []bool{false, true} {
		got := must(readAll(oneColumn(node, values, nil, parquet.WithDictionaryDefault(dictionary))))
		got.check(t, "c", "timestamp:1", "timestamp:-62135596800000000", "timestamp:253402300799999999", "far", "far")
		if got.forms["c"] != formats.HasClock|formats.TooFine {
			t.Errorf("got the form %b", got.forms["c"])
		}
	}
	group := must(schema.NewGroupNode("g", parquet.Repetitions.Required, schema.FieldList{node}, -1))
	must(readAll(oneColumn(group, values[1:2], nil))).check(t, "g", `json:{"c":"0001-01-01T00:00:00Z"}`)
}

func TestTypesOfParquetAlone(t *testing.T) {
	words := []parquet.ByteArray{[]byte("1")}
	must(readAll(oneColumn(leaf(schema.EnumLogicalType{}, parquet.Types.ByteArray, -1), words, nil))).check(t, "c", "text:1")
	must(readAll(oneColumn(leaf(schema.JSONLogicalType{}, parquet.Types.ByteArray, -1), words, nil))).check(t, "c", "json:1")
	span := []parquet.FixedLenByteArray{{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}}
	must(readAll(oneColumn(leaf(schema.IntervalLogicalType{}, parquet.Types.FixedLenByteArray, 12), span, nil))).check(t, "c", "text:P1M2DT0.003S")

	origin := base64.StdEncoding.EncodeToString(asStream(record(nil, source{name: "c", values: raw[int64](fixed.Duration_ms, 0)})))
	for origin, want := range map[string]string{origin: "float:1.5", origin[:40]: "int:1500"} {
		file := oneColumn(leaf(schema.NoLogicalType{}, parquet.Types.Int64, -1), []int64{1500}, map[string]string{arrowSchemaKey: origin})
		must(readAll(file)).check(t, "c", want)
	}
}

func TestChunksAreBounded(t *testing.T) {
	const rows = 20_000
	var words, want []string
	indexes := make([]int32, rows)
	for i := range rows {
		words, want = append(words, fmt.Sprint(i)), append(want, fmt.Sprint("text:", i))
		indexes[i] = int32(oneIf(i >= rows-50))
	}
	large := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: plain.Int32, ValueType: text}, raw(plain.Int32, indexes...), texts("", strings.Repeat("x", 300<<10)))
	for _, file := range inEveryFormat(record(nil, source{name: "c", values: texts(words...)}, source{name: "large", values: large})) {
		must(readAll(file)).check(t, "c", want...)
		must(0, scan(must(open(file)), func(records *formats.Records) bool {
			size := 0
			for row := range records.Rows {
				cell, _ := records.Columns[1].Cell(row)
				size += len(cell)
			}
			if size > chunkBytes || len(records.Rows) > chunkRows {
				t.Errorf("a chunk has %d rows and %d bytes", len(records.Rows), size)
			}
			return true
		}))
	}
}

// pausing gives a byte at a time, with a pause before each.
type pausing struct {
	data   []byte
	paused bool
}

func (p *pausing) Read(into []byte) (int, error) {
	if p.paused = !p.paused; p.paused {
		return 0, formats.ErrPause
	} else if len(p.data) == 0 {
		return 0, io.EOF
	}
	into[0], p.data = p.data[0], p.data[1:]
	return 1, nil
}

func TestStreamGoesOnAfterPauses(t *testing.T) {
	words := func(values ...string) arrow.RecordBatch {
		kind := &arrow.DictionaryType{IndexType: plain.Int8, ValueType: text}
		return record(nil, source{name: "c", values: array.NewDictionaryArray(kind, raw(plain.Int8, int8(len(values)-1)), texts(values...))})
	}
	var file bytes.Buffer
	w := ipc.NewWriter(&file, ipc.WithSchema(words("a").Schema()), ipc.WithDictionaryDeltas(true))
	must(0, errors.Join(w.Write(words("a")), w.Write(words("a", "b")), w.Write(words("c")), w.Close()))
	must(collect(must(NewArrowStreamReader(&pausing{data: file.Bytes()})))).check(t, "c", "text:a", "text:b", "text:c")

	r, records := must(NewArrowStreamReader(&pausing{data: file.Bytes()})), new(formats.Records)
	if err := r.Next(records); err != nil || !records.Paused {
		t.Errorf("got %v, and no pause", err)
	}
}
