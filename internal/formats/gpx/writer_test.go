package gpx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

func streamOf(columns ...table.Column) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) { yield(&table.Batch{Columns: columns}, nil) }
}

// keys returns the columns of rows at one point, a minute apart.
func keys(rows int) []table.Column {
	times := make([]int64, rows)
	for i := range times {
		times[i] = int64(i) * time.Minute.Microseconds()
	}
	return []table.Column{
		{Name: "time", Type: table.Timestamp, Ints: times},
		{Name: "lon", Type: table.Float, Floats: make([]float64, rows)},
		{Name: "lat", Type: table.Float, Floats: make([]float64, rows)},
	}
}

func TestWriteThenRead(t *testing.T) {
	firstNull := []bool{true, false, false}
	columns := append(keys(3),
		table.Column{Name: "id", Type: table.Text, Texts: []string{"", " 007", " 007"}},
		table.Column{Name: "ele", Type: table.Float, Floats: []float64{3, 1e20, math.Inf(1)}},
		table.Column{Name: "2 é_x0041_", Type: table.Int, Ints: []int64{0, math.MinInt64, 1}, Nulls: firstNull},
		table.Column{Name: "f", Type: table.Float, Floats: []float64{-2, 1e20, 0.5}},
		table.Column{Name: "text", Type: table.Text, Texts: []string{"", "12", "<\r\n>"}},
		table.Column{Name: "doc", Type: table.JSON, Texts: []string{"", `{"a":"&"}`, "1"}, Nulls: firstNull},
		table.Column{Name: "seen", Type: table.Timestamp, Ints: make([]int64, 3), Nulls: []bool{true, true, false}},
	)
	columns[1].Floats, columns[2].Floats = []float64{180, -180, 1e-7}, []float64{-90, 90, 0.25}
	var file strings.Builder
	if rows, err := WriteSegments(&file, time.FixedZone("", 3600), time.Second, streamOf(columns...)); rows != 3 || err != nil {
		t.Fatal(rows, err)
	}
	for _, want := range []string{
		`<trk><trkseg>` + "\n" + `<trkpt lat="-90" lon="-180"><ele>3.0</ele><time>1970-01-01T00:00:00Z</time><extensions>`,
		"</trkseg></trk>\n<trk><name>&#32;007</name><trkseg>\n",
		"</trkseg><trkseg>\n" + `<trkpt lat="0.25" lon="0.0000001"><time>`,
	} {
		if !strings.Contains(file.String(), want) {
			t.Errorf("%s lacks %s", &file, want)
		}
	}
	want := []string{
		`time=1970-01-01T00:00:00Z lon=180 lat=-90 ele=3.0 2 é_x0041_=null f=-2.0 text="" doc=null seen=null`,
		"time=1970-01-01T00:01:00Z lon=-180 lat=90 id=\" 007\" ele=100000000000000000000.0 2 é_x0041_=-9223372036854775808 f=1e+20 text=\"12\" doc=`{\"a\":\"&\"}`",
		"time=1970-01-01T00:02:00Z lon=0.0000001 lat=0.25 id=\" 007\" ele=Infinity 2 é_x0041_=1 f=0.5 text=\"<\\r\\n>\" doc=`1` seen=1970-01-01T01:00:00+01:00",
	}
	if got, err := read(strings.NewReader(file.String())); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestWriteRefuses(t *testing.T) {
	offTheGlobe := keys(2)
	offTheGlobe[2].Floats[1] = 91
	for want, columns := range map[string][]table.Column{
		"GPX needs a timestamp named time":                           keys(1)[1:],
		"row 2 has no position":                                      offTheGlobe,
		`row 2, column "note": GPX cannot hold the character U+001B`: append(keys(2), table.Column{Name: "note", Type: table.Text, Texts: []string{"", "\x1b"}}),
	} {
		if _, err := Write(io.Discard, nil, streamOf(columns...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzNameAndText requires that both come back, from a file that encoding/xml can read.
func FuzzNameAndText(f *testing.F) {
	for _, text := range []string{"rpt", "link", "a:b", "_x0041 ", "-😀\u0085", " ]]>\t"} {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, name, text string) {
		if table.CheckName("column", name) != nil || slices.Contains(keyNames, table.Fold(name)) || !utf8.ValidString(text) {
			return
		}
		var file strings.Builder
		_, err := Write(&file, nil, streamOf(append(keys(1), table.Column{Name: name, Type: table.Text, Texts: []string{text}})...))
		var other struct {
			Leaf struct {
				Text string `xml:",any"`
			} `xml:"trk>trkseg>trkpt>extensions"`
		}
		if errors.Is(err, fault.Limit) && strings.ContainsFunc(text, func(r rune) bool { return !isCharacter(r) }) {
			return
		} else if err = errors.Join(err, xml.Unmarshal([]byte(file.String()), &other)); err != nil || other.Leaf.Text != text {
			t.Fatalf("encoding/xml reads %q, %v", other.Leaf.Text, err)
		}
		if got, err := read(strings.NewReader(file.String())); err != nil || !strings.HasSuffix(got[0], fmt.Sprintf(" %s=%q", name, text)) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	const rows = 200_000
	var trips table.Batch
	for batch := range datasets.Taxi(1, rows) {
		trips.Append(batch)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Write(io.Discard, nil, streamOf(trips.Columns...)); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(b.N)*rows/b.Elapsed().Seconds(), "rows/s")
}
