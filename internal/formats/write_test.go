package formats

import (
	"errors"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/table"
)

func streamOf(batches ...*table.Batch) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

func everyType() *table.Batch {
	lastNull := []bool{false, false, true}
	return &table.Batch{Columns: []table.Column{
		{Name: "time", Type: table.Timestamp, Ints: []int64{0, 1_714_564_800_250_000, table.MinTime}},
		{Name: "lon", Type: table.Float, Floats: []float64{-73.98299299999998, 180, 1e-7}},
		{Name: "lat", Type: table.Float, Floats: []float64{40.5, -90, 0}},
		{Name: "=n", Type: table.Int, Ints: []int64{math.MaxInt64, -1, 0}, Nulls: lastNull},
		{Name: "f", Type: table.Float, Floats: []float64{math.Inf(-1), 1e20, 0}, Nulls: lastNull},
		{Name: "ok", Type: table.Bool, Ints: []int64{1, 0, 0}, Nulls: lastNull},
		{Name: "text", Type: table.Text, Texts: []string{"=1+1", "東京\x1b\n", ""}},
		{Name: "doc", Type: table.JSON, Texts: []string{"{\n\"a\": 1}", "2", ""}, Nulls: lastNull},
		{Name: "void", Nulls: []bool{true, true, true}},
	}}
}

func TestWrite(t *testing.T) {
	for format, want := range map[Format]string{
		CSV: `time,lon,lat,'=n,f,ok,text,doc,void
1969-12-31T19:00:00-05:00,-73.98299299999998,40.5,9223372036854775807,-Infinity,true,'=1+1,"{
""a"": 1}",
2024-05-01T08:00:00.25-04:00,180,-90,-1,1e+20,false,"東京` + "\x1b" + `
",2,
0001-01-01T00:00:00Z,1e-07,0,,,,"",,
`,
		NDJSON: `{"time":"1969-12-31T19:00:00-05:00","lon":-73.98299299999998,"lat":40.5,"=n":9223372036854775807,"f":"-Infinity","ok":true,"text":"=1+1","doc":{"a":1},"void":null}
{"time":"2024-05-01T08:00:00.25-04:00","lon":180,"lat":-90,"=n":-1,"f":1e+20,"ok":false,"text":"東京\u001b\n","doc":2,"void":null}
{"time":"0001-01-01T00:00:00Z","lon":1e-07,"lat":0,"=n":null,"f":null,"ok":null,"text":"","doc":null,"void":null}
`,
		JSON: `[
{"time":"1969-12-31T19:00:00-05:00","lon":-73.98299299999998,"lat":40.5,"=n":9223372036854775807,"f":"-Infinity","ok":true,"text":"=1+1","doc":{"a":1},"void":null},
{"time":"2024-05-01T08:00:00.25-04:00","lon":180,"lat":-90,"=n":-1,"f":1e+20,"ok":false,"text":"東京\u001b\n","doc":2,"void":null},
{"time":"0001-01-01T00:00:00Z","lon":1e-07,"lat":0,"=n":null,"f":null,"ok":null,"text":"","doc":null,"void":null}
]
`,
		GeoJSON: `{"type":"FeatureCollection","features":[
{"type":"Feature","geometry":{"type":"Point","coordinates":[-73.98299299999998,40.5]},"properties":{"time":"1969-12-31T19:00:00-05:00","=n":9223372036854775807,"f":"-Infinity","ok":true,"text":"=1+1","doc":{"a":1},"void":null}},
{"type":"Feature","geometry":{"type":"Point","coordinates":[180,-90]},"properties":{"time":"2024-05-01T08:00:00.25-04:00","=n":-1,"f":1e+20,"ok":false,"text":"東京\u001b\n","doc":2,"void":null}},
{"type":"Feature","geometry":{"type":"Point","coordinates":[1e-07,0]},"properties":{"time":"0001-01-01T00:00:00Z","=n":null,"f":null,"ok":null,"text":"","doc":null,"void":null}}
]}
`,
		Table: `time                                         lon   lat                   =n          f  ok     text          doc         void
1969-12-31T19:00:00-05:00     -73.98299299999998  40.5  9223372036854775807  -Infinity  true   =1+1          {\n"a": 1}
2024-05-01T08:00:00.25-04:00                 180   -90                   -1      1e+20  false  東京\u001b\n  2
0001-01-01T00:00:00Z                       1e-07     0
`,
	} {
		var got strings.Builder
		batch := everyType()
		rows, err := Write(&got, format, must(time.LoadLocation("America/New_York")), streamOf(batch.Slice(0, 0), batch.Slice(0, 1), batch.Slice(1, 3)))
		if rows != 3 || err != nil || got.String() != want {
			t.Errorf("%s: %d rows, error %v:\n%s\nwant:\n%s", format, rows, err, &got, want)
		}
	}
}

func TestWriteStreams(t *testing.T) {
	broken := errors.New("the store failed")
	for format := range encoders {
		var out strings.Builder
		_, err := Write(&out, format, time.UTC, func(yield func(*table.Batch, error) bool) {
			for batch := range datasets.Taxi(1, 5000) {
				yield(batch, nil)
			}
			yield(nil, broken)
		})
		if lines := strings.Count(out.String(), "\n"); !errors.Is(err, broken) || lines < 4000 || strings.HasSuffix(out.String(), "]}\n") {
			t.Errorf("%s: %d lines came before the error, %v", format, lines, err)
		}
	}
}

func TestForTerminal(t *testing.T) {
	var screen strings.Builder
	must(io.WriteString(ForTerminal(&screen), "é\x1b[2J\u009b\x7f\r\u202e\xff\n"))
	if want := `é\u001b[2J\u009b\u007f\r\u202e` + "\ufffd\n"; screen.String() != want {
		t.Errorf("got %q, want %q", screen.String(), want)
	}
}

func TestWriteFileIsWholeOrAbsent(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out.csv")
	write := func(text string, result error) {
		err := WriteFile(path, func(w io.Writer) error {
			must(io.WriteString(w, text))
			return result
		})
		if !errors.Is(err, result) {
			t.Fatalf("got %v, want %v", err, result)
		}
	}
	write("half", io.ErrUnexpectedEOF)
	if files := must(os.ReadDir(dir)); len(files) != 0 {
		t.Errorf("a failure left %v", files)
	}
	write("whole", nil)
	write("half", io.ErrUnexpectedEOF)
	if got, files := must(os.ReadFile(path)), must(os.ReadDir(dir)); string(got) != "whole" || len(files) != 1 {
		t.Errorf("a failure left %q in %v", got, files)
	}
}

func BenchmarkWrite(b *testing.B) {
	const rows = 200_000
	var trips table.Batch
	for batch := range datasets.Taxi(1, rows) {
		trips.Append(batch)
	}
	for _, format := range []Format{CSV, NDJSON, GeoJSON, Table} {
		b.Run(string(format), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(Write(io.Discard, format, must(time.LoadLocation("America/New_York")), streamOf(&trips)))
			}
			b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
