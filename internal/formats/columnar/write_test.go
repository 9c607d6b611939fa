package columnar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"

	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

type writeFunc = func(io.Writer, *time.Location, iter.Seq2[*table.Batch, error]) (int64, error)

var writers = map[string]writeFunc{"parquet": WriteParquet, "arrow": WriteArrow, "arrows": WriteArrowStream}

func export(write writeFunc, batches ...*table.Batch) []byte {
	var file bytes.Buffer
	must(write(&file, must(time.LoadLocation("Asia/Tokyo")), stream(batches...)))
	return file.Bytes()
}

func everyType() *table.Batch {
	last := []bool{false, false, true}
	return &table.Batch{Columns: []table.Column{
		{Name: "time", Type: table.Timestamp, Ints: []int64{table.MinTime, table.MaxTime, 0}},
		{Name: "lon", Type: table.Float, Floats: []float64{-73.98299299999998, 180, 0}, Nulls: last},
		{Name: "lat", Type: table.Float, Floats: []float64{40.7, -90, 0}},
		{Name: "Geometry", Type: table.Text, Texts: []string{"", "é\x00", ""}, Nulls: last},
		{Name: "a.b", Type: table.Int, Ints: []int64{math.MinInt64, math.MaxInt64, 0}, Nulls: last},
		{Name: "float", Type: table.Float, Floats: []float64{math.Inf(-1), 5e-324, math.Copysign(0, -1)}},
		{Name: "bool", Type: table.Bool, Ints: []int64{1, 0, 0}, Nulls: last},
		{Name: "json", Type: table.JSON, Texts: []string{`{"a":[1]}`, `"b"`, ""}, Nulls: last},
		{Name: "none", Nulls: []bool{true, true, true}},
	}}
}

func (c content) checkRows(t *testing.T, want *table.Batch) {
	t.Helper()
	for i, column := range want.Columns {
		var cells []string
		for row := range want.Len() {
			cells = append(cells, showValue(&want.Columns[i], row))
		}
		c.check(t, column.Name, cells...)
	}
}

func TestExportThenImport(t *testing.T) {
	many := everyType()
	for many.Len() <= groupRows {
		many.Append(many.Slice(0, many.Len()))
	}
	for _, rows := range []*table.Batch{everyType(), everyType().Slice(0, 0), {Columns: everyType().Columns[2:]}, many, {}} {
		for _, write := range writers {
			got := must(readAll(export(write, rows.Slice(0, 0), rows.Slice(0, rows.Len()/9), rows.Slice(rows.Len()/9, rows.Len()))))
			if got.checkRows(t, rows); len(got.Columns) != len(rows.Columns) || got.Geometry != "" {
				t.Errorf("got %+v", got.Description)
			}
		}
	}
}

func TestRowGroupsAreBoundedAndHaveStatistics(t *testing.T) {
	large := &table.Batch{Columns: []table.Column{{Name: "c", Type: table.Text, Texts: slices.Repeat([]string{strings.Repeat("x", 3<<20)}, 16)}}}
	if groups := must(pqfile.NewParquetReader(section(export(WriteParquet, large)))).NumRowGroups(); groups != 4 {
		t.Errorf("got %d row groups", groups)
	}
	group := must(pqfile.NewParquetReader(section(export(WriteParquet, everyType())))).MetaData().RowGroup(0)
	texts := must(must(group.ColumnChunk(3)).Statistics())
	if !texts.HasMinMax() || string(texts.EncodeMin()) != "" || string(texts.EncodeMax()) != "é\x00" || texts.NullCount() != 1 {
		t.Errorf("got texts from %q to %q, and %d nulls", texts.EncodeMin(), texts.EncodeMax(), texts.NullCount())
	}
}

func TestTypesThatChange(t *testing.T) {
	of := func(c table.Column) *table.Batch { c.Name = "c"; return &table.Batch{Columns: []table.Column{c}} }
	none, float := of(table.Column{Nulls: []bool{true}}), of(table.Column{Type: table.Float, Floats: []float64{1.5}})
	ints := of(table.Column{Type: table.Int, Ints: make([]int64, groupRows)})
	for _, write := range writers {
		must(readAll(export(write, none, ints.Slice(0, 1), float, none))).check(t, "c", "null", "float:0", "float:1.5", "null")
		_, err := write(io.Discard, nil, stream(ints, float))
		wantError(t, err, fault.Invalid, `column "c" changes from int to float`)
	}
}

func taxi(rows int, last error) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		for batch := range datasets.Taxi(1, rows) {
			if !yield(batch, nil) {
				return
			}
		}
		if last != nil {
			yield(nil, last)
		}
	}
}

// full takes so many bytes, and then fails.
type full int

var errFailed = errors.New("it failed")

func (f *full) Write(data []byte) (int, error) {
	if *f -= full(len(data)); *f < 0 {
		return 0, errFailed
	}
	return len(data), nil
}

func TestFailedExportIsNotWhole(t *testing.T) {
	for name, write := range writers {
		for _, rows := range []int{10, 2*groupRows + 1} {
			var file bytes.Buffer
			_, err := write(&file, nil, taxi(rows, errFailed))
			wantError(t, err, errFailed, "")
			if err = readThrough(file.Bytes()); err == nil {
				t.Errorf("%s: %d rows look whole", name, rows)
			}
			if r, err := ipc.NewReader(&file); name == "arrows" && err == nil {
				for r.Next() {
				}
				wantError(t, r.Err(), io.ErrUnexpectedEOF, "")
			}
			_, err = write(new(full(100)), nil, taxi(rows, nil))
			wantError(t, err, errFailed, "")
		}
	}
}

func outlines(shapes ...string) *table.Batch {
	return &table.Batch{Columns: []table.Column{
		{Name: "count", Type: table.Int, Ints: make([]int64, len(shapes))}, {Name: "geometry", Type: table.JSON, Texts: shapes},
	}}
}

const square, squares = `{"type":"Polygon","coordinates":[[[1,2],[3,2],[3,4],[1,2]]]}`, `{"type":"MultiPolygon","coordinates":[[[[-1,2],[3,2],[3,4],[-1,2]]]]}`

func TestOutlines(t *testing.T) {
	rows := outlines(square, squares, "")
	rows.Columns[1].Nulls = []bool{false, false, true}
	got := string(must(GeoJSON(section(export(WriteParquetOutlines, rows)))))
	const start = `{"type":"Feature","properties":{"count":0},"geometry":`
	if want := `{"type":"FeatureCollection","features":[` + start + square + "},\n" + start + squares + "},\n" + start + "null}]}"; got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
	_, err := WriteParquetOutlines(io.Discard, nil, stream(outlines(`{"type":"Point"}`)))
	wantError(t, err, fault.Invalid, "not a polygon")
}

func TestPyarrowReadsExports(t *testing.T) {
	save := func(data []byte) string {
		path := filepath.Join(t.TempDir(), "export")
		return must(path, os.WriteFile(path, data, 0o600))
	}
	types := []string{
		"time timestamp[us, tz=Asia/Tokyo]", "lon double", "lat double", "Geometry string", "a.b int64", "float double",
		"bool bool", "json extension<arrow.json>", "none null", "geometry_2 binary",
	}
	const described = `{"version":"1.1.0","primary_column":%q,"columns":{%[1]q:{"encoding":"WKB","geometry_types":%s}}}`
	rows := everyType()
	for name, write := range writers {
		files := askPyarrow(t, save(export(write, rows)), save(export(write, rows.Slice(0, 0))))
		got := content{cells: files[0].Cells}
		got.checkRows(t, rows)
		want := types[:len(types)-1]
		if name == "parquet" {
			want = types
			got.check(t, "geometry_2", wkbPoint(-73.98299299999998, 40.7), wkbPoint(180, -90), "null")
			if files[0].Geo != fmt.Sprintf(described, "geometry_2", `["Point"],"bbox":[-73.98299299999998,-90,180,40.7]`) ||
				files[1].Geo != fmt.Sprintf(described, "geometry_2", "[]") {
				t.Errorf("got %s and %s", files[0].Geo, files[1].Geo)
			}
		}
		if !slices.Equal(files[0].Types, want) || !slices.Equal(files[1].Types, want) {
			t.Errorf("%s: got %q and %q", name, files[0].Types, files[1].Types)
		}
	}
	trips := must(table.Collect(taxi(groupRows+10, nil)))
	files := askPyarrow(t, save(export(WriteParquet, trips)), save(export(WriteParquetOutlines, outlines(square, squares))))
	content{cells: files[0].Cells}.checkRows(t, trips)
	if want := fmt.Sprintf(described, "geometry", `["Polygon","MultiPolygon"],"bbox":[-1,2,3,4]`); files[1].Geo != want {
		t.Errorf("got %s", files[1].Geo)
	}
}

const benchRows = 1 << 20

func BenchmarkWrite(b *testing.B) {
	trips := must(table.Collect(taxi(benchRows, nil)))
	for name, write := range writers {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(write(io.Discard, nil, stream(trips)))
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	for name, write := range writers {
		file := export(write, must(table.Collect(taxi(benchRows, nil))))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				must(0, readThrough(file))
			}
		})
	}
}
