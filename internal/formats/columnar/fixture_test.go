package columnar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func section(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func open(data []byte) (formats.Reader, error) {
	switch {
	case bytes.HasPrefix(data, []byte("PAR")):
		return NewParquetReader(section(data))
	case bytes.HasPrefix(data, ipc.Magic):
		return NewArrowFileReader(section(data))
	}
	return NewArrowStreamReader(bytes.NewReader(data))
}

// scan splits each chunk beside the next call of Next, as the importer does, until visit returns false.
func scan(r formats.Reader, visit func(*formats.Records) bool) error {
	records, ahead := new(formats.Records), new(formats.Records)
	err := r.Next(records)
	for ; err == nil; records, ahead = ahead, records {
		var next sync.WaitGroup
		next.Go(func() { err = r.Next(ahead) })
		failure := r.Split(records)
		if next.Wait(); failure != nil || !visit(records) {
			return failure
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// content is a file's cells by column, as show gives them.
type content struct {
	formats.Description
	cells map[string][]string
	forms map[string]formats.TimeForm
}

func readAll(data []byte) (content, error) {
	r, err := open(data)
	if err != nil {
		return content{}, err
	}
	return collect(r)
}

func collect(r formats.Reader) (content, error) {
	all, line := content{r.Describe(), map[string][]string{}, map[string]formats.TimeForm{}}, int64(0)
	return all, scan(r, func(records *formats.Records) bool {
		for row := range records.Rows {
			if line++; records.Rows[row].Line != line {
				panic(fmt.Sprint("row ", line, " is numbered ", records.Rows[row].Line))
			}
			for i := range records.Columns {
				c := &records.Columns[i]
				if text, _ := c.Cell(row); len(text) > records.Longest {
					panic("a cell is longer than the longest")
				}
				all.cells[c.Name] = append(all.cells[c.Name], show(c, row))
				all.forms[c.Name] |= c.Form
			}
		}
		return true
	})
}

// show gives a cell's kind and content.
func show(c *formats.Cells, row int) string {
	if c.Values.Type != table.Untyped {
		return showValue(&c.Values, row)
	}
	switch text, quoting := c.Cell(row); {
	case isNull(c, row):
		return "null"
	case quoting == formats.Binary:
		return fmt.Sprintf("bytes:%x", text)
	default:
		return map[formats.Quoting]string{formats.Bare: "bare:", formats.Literal: "text:", formats.Nested: "json:"}[quoting] + string(text)
	}
}

func showValue(c *table.Column, row int) string {
	switch {
	case c.IsNull(row):
		return "null"
	case c.Type == table.Timestamp && (c.Ints[row] < table.MinTime || c.Ints[row] > table.MaxTime):
		return "far"
	case c.Type.InInts():
		return fmt.Sprint(c.Type, ":", c.Ints[row])
	case c.Type == table.Float:
		return fmt.Sprint("float:", c.Floats[row])
	}
	return fmt.Sprint(c.Type, ":", c.Texts[row])
}

func (c content) check(t *testing.T, column string, want ...string) {
	t.Helper()
	if got := c.cells[column]; !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Errorf("%s, column %s, from row %d:\n got %.200q\nwant %.200q", c.Format, column, at, got[at:min(at+5, len(got))], want[at:min(at+5, len(want))])
	}
}

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v; want %q with %q", err, kind, text)
	}
}

var heap = memory.DefaultAllocator

func fromJSON(t arrow.DataType, text string) arrow.Array {
	values, _, err := array.FromJSON(heap, t, strings.NewReader(text))
	return must(values, err)
}

// source is a column of a file that a test makes.
type source struct {
	name     string
	values   arrow.Array
	metadata map[string]string
}

func record(metadata map[string]string, columns ...source) arrow.RecordBatch {
	var fields []arrow.Field
	var arrays []arrow.Array
	for _, c := range columns {
		fields = append(fields, arrow.Field{Name: c.name, Type: c.values.DataType(), Nullable: true, Metadata: arrow.MetadataFrom(c.metadata)})
		arrays = append(arrays, c.values)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, new(arrow.MetadataFrom(metadata))), arrays, int64(arrays[0].Len()))
}

func asParquet(rows arrow.RecordBatch, settings ...parquet.WriterProperty) []byte {
	var file bytes.Buffer
	w := must(pqarrow.NewFileWriter(rows.Schema(), &file, parquet.NewWriterProperties(settings...), pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())))
	return must(&file, errors.Join(w.Write(rows), w.Close())).Bytes()
}

func asFile(rows arrow.RecordBatch, options ...ipc.Option) []byte {
	var file bytes.Buffer
	w := must(ipc.NewFileWriter(&file, append(options, ipc.WithSchema(rows.Schema()))...))
	return must(&file, errors.Join(w.Write(rows), w.Close())).Bytes()
}

func asStream(rows arrow.RecordBatch, options ...ipc.Option) []byte {
	var file bytes.Buffer
	w := ipc.NewWriter(&file, append(options, ipc.WithSchema(rows.Schema()))...)
	return must(&file, errors.Join(w.Write(rows), w.Close())).Bytes()
}

func inEveryFormat(rows arrow.RecordBatch) [][]byte {
	return [][]byte{asParquet(rows), asFile(rows), asStream(rows)}
}

func stream(batches ...*table.Batch) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

func wkbPoint(x, y float64) string {
	return fmt.Sprintf("bytes:%x", appendXY(appendHeader(nil, point), x, y))
}

var nan = math.NaN()

var havePyarrow = sync.OnceValue(func() bool { return exec.Command("python", "-c", "import pyarrow").Run() == nil })

// pyarrow runs a script of testdata, and returns its output.
func pyarrow(t *testing.T, script string, args ...string) []byte {
	t.Helper()
	if !havePyarrow() {
		t.Skip("there is no python with pyarrow on the path")
	}
	command := exec.CommandContext(t.Context(), "python", append([]string{"testdata/" + script}, args...)...)
	command.Stderr = t.Output()
	out, err := command.Output()
	if err != nil {
		t.Fatal(script, args, err)
	}
	return out
}
