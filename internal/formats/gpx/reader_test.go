package gpx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

// eachChunk reads a file as the importer does.
func eachChunk(text io.Reader, visit func(*formats.Records)) error {
	reader, err := NewReader(text)
	for records := new(formats.Records); err == nil; {
		if err = reader.Next(records); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			if err = reader.Split(records); err == nil {
				visit(records)
			}
		}
	}
	return err
}

// read returns a line for each point, in which text is quoted and JSON is in backquotes.
func read(text io.Reader) (rows []string, err error) {
	err = eachChunk(text, func(records *formats.Records) {
		for i, row := range records.Rows {
			var cells []string
			for _, column := range records.Columns {
				if cell, quoting := column.Cell(i); len(cell) > 0 || quoting != formats.Bare {
					form := map[formats.Quoting]string{formats.Bare: "%s=%s", formats.Literal: "%s=%q", formats.Nested: "%s=`%s`"}[quoting]
					cells = append(cells, fmt.Sprintf(form, column.Name, cell))
				}
			}
			if rows = append(rows, strings.Join(cells, " ")); row.Line != int64(len(rows)) {
				panic("points are not counted from 1")
			}
		}
	})
	return rows, err
}

// dripping pauses after every few bytes.
type dripping struct{ io.Reader }

func (d dripping) Read(p []byte) (int, error) {
	n, err := d.Reader.Read(p[:min(len(p), 3)])
	if err == nil {
		err = formats.ErrPause
	}
	return n, err
}

var samples = []struct {
	name, file string
	want       []string
}{
	{"no points", `<gpx/>`, nil},
	{"every kind of point", `<?xml version="1.0"?><!DOCTYPE gpx>
<gpx><metadata><name>no id</name><time>2020-01-01T00:00:00Z</time></metadata>
<wpt lon='1' lat = " 2 "><name>007</name><link href="a?b&amp;c>"><text>T</text></link><desc/></wpt>
<rte><name> R </name><rtept lat="3" lon="4"/></rte>
<trk><link><name>no id</name></link><name>NULL</name><extensions><wpt lat="0" lon="0"/></extensions><trkseg>
<!-- <trkpt lat="0" lon="0"/> -->
<trkpt lat="5" lon="6"><ele>7.5</ele><time>
  2024-02-13T08:00:00+01:00
</time><extensions><t:Ext><t:hr>120</t:hr><t:cad/></t:Ext><power>9</power></extensions></trkpt >
</trkseg></trk><wpt lat="8"/></gpx>
`, []string{
		`lon=1 lat=2 name="007" link="a?b&c>" link_text="T"`,
		`lon=4 lat=3 id="R"`,
		`time=2024-02-13T08:00:00+01:00 lon=6 lat=5 id="NULL" ele=7.5 hr=120 power=9`,
		`lat=8`,
	}},
	{"prefixes, and two files in one", `<g:gpx><g:trk><g:name>a</g:name><g:trkseg><g:trkpt lat="1" lon="2"><g:ele>3</g:ele></g:trkpt></g:trkseg></g:trk></g:gpx>
<?xml version="1.0"?><gpx><wpt lat="4"/></gpx>`, []string{`lon=2 lat=1 id="a" ele=3`, `lat=4`}},
	{"unnamed tracks stay apart", `<gpx><trk/><trk><trkpt lat="1"/><trkpt lat="2"/><name>late</name><trkpt lat="3"/></trk><trk><name/><trkpt lat="4"/></trk><rte><rtept lat="5"/></rte></gpx>`,
		[]string{`lat=1`, `lat=2`, `lat=3`, `lat=4 id="track #2"`, `lat=5 id="track #3"`}},
	{"times are in UTC", `<gpx><wpt><time>2024-02-13T08:00:00.5</time></wpt><wpt><time>2024-02-13</time></wpt><wpt><time>2024-02-13 08:00:00-0500</time></wpt></gpx>`,
		[]string{`time=2024-02-13T08:00:00.5Z`, `time=2024-02-13T00:00:00Z`, `time=2024-02-13 08:00:00-0500`}},
	{"escapes", "<gpx><wpt><desc> <![CDATA[ </wpt>&\r\n]]>a<!-- - -->&lt;&#x6771;&#32; </desc><cmt>a\r\nb\rc&#13;</cmt></wpt></gpx>",
		[]string{`desc=" </wpt>&\na<東 " cmt="a\nb\nc\r"`}},
	{"names that are taken", `<gpx><wpt><speed>1</speed><extensions><speed>2</speed><speed>3</speed><id>4</id><time>5</time><x:rpt lat="1"><Subclass>0</Subclass></x:rpt></extensions></wpt></gpx>`,
		[]string{`speed=1 speed_2=2 speed_3=3 id_2=4 time_2=5`}},
	{"Latin-1", "<?xml version='1.0' encoding='ISO-8859-1'?><gpx><wpt><name>Z\xfcrich</name></wpt></gpx>", []string{`name="Zürich"`}},
	{"Shift JIS", "<?xml version='1.0' encoding='Shift_JIS'?><gpx><wpt><name>\x93\x8c\x8b\x9e\x93\x8c</name></wpt></gpx>", []string{`name="東京東"`}},
	{"once UTF-16", "<?xml version='1.0' encoding='UTF-16'?><gpx><wpt><name>東</name></wpt></gpx>", []string{`name="東"`}},
}

func TestRead(t *testing.T) {
	for _, c := range samples {
		for _, text := range []io.Reader{strings.NewReader(c.file), dripping{strings.NewReader(c.file)}} {
			if got, err := read(text); err != nil || !slices.Equal(got, c.want) {
				t.Errorf("%s, from a %T: got %q, %v; want %q", c.name, text, got, err, c.want)
			}
		}
	}
}

func TestRefuse(t *testing.T) {
	many := strings.Repeat("<wpt lat='1' lon='2'/>\n", 20_000)
	for _, c := range []struct {
		file string
		kind error
		want string
	}{
		{"<?xml version='1.0'?>\n", fault.Invalid, "ends before its <gpx>"},
		{"<kml xmlns='x'><Document>", fault.Invalid, "KML, not GPX; convert its points with: ogr2ogr"},
		{"<TrainingCenterDatabase>", fault.Invalid, "is TCX"},
		{"<!DOCTYPE html>\n<html lang=en>", fault.Invalid, "web page"},
		{"<rows/>", fault.Invalid, "starts with <rows>"},
		{"<?xml version='1.0' encoding='x'?><gpx/>", fault.Invalid, `encoding "x"`},
		{"<!DOCTYPE gpx [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]><gpx/>", fault.Invalid, "line 1: the file declares entities"},
		{"<gpx>" + many + "<wpt><name>&b;</name></wpt></gpx>", fault.Invalid, `line 20001: the & in "&b;"`},
		{"<gpx>" + many + "<wpt><name>\xfc</name></wpt></gpx>", fault.Invalid, "line 20001: the text is not UTF-8"},
		{"<gpx>" + many + "<wpt><ele>1</wpt></gpx>", fault.Invalid, "line 20001: <ele> is closed by </wpt>"},
		{"<gpx>" + many + "<trk><trkpt la", fault.Invalid, "line 20001: the file is cut short within <trk>"},
		{"<gpx><wpt><name>a < b</name></wpt></gpx>", fault.Invalid, "is not a tag"},
		{"<gpx/>more", fault.Invalid, "outside the <gpx>"},
		{"<gpx>" + strings.Repeat("<a>", 300), fault.Limit, "nested too deeply"},
		{"<gpx><wpt>" + strings.Repeat("<a>", 300), fault.Limit, "nested too deeply"},
		{"<gpx><wpt>" + strings.Repeat("<a>1</a>", 3000) + "</wpt></gpx>", fault.Limit, "more columns"},
		{"<gpx><wpt><" + strings.Repeat("a", 5000) + "/>", fault.Limit, "name of <aaa"},
		{"<gpx><trk><name>" + strings.Repeat("a", 2000) + "</name>", fault.Limit, "limit for an id"},
		{"<gpx>\n<wpt><desc>" + strings.Repeat("a", formats.MaxRecordBytes+1<<20), fault.Limit, "line 2: a point, tag or text is longer"},
	} {
		if _, err := read(strings.NewReader(c.file)); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.file, err, c.want)
		}
	}
}

func TestRealFiles(t *testing.T) {
	for name, want := range map[string][2]int{"gpx_garmin_etrex.gpx": {104, 104}, "gpx_gpsbabel.gpx": {873, 513}} {
		file, err := os.ReadFile("../../../../shared/data/wild/" + name)
		if err != nil {
			t.Skip("the real GPX files are not beside the checkout")
		}
		rows, err := read(strings.NewReader(string(file)))
		if got := [2]int{len(rows), strings.Count(strings.Join(rows, " "), "time=")}; err != nil || got != want {
			t.Errorf("%s: got %v points and times, %v; want %v", name, got, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range samples {
		f.Add(c.file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		whole, err := read(strings.NewReader(file))
		slow, slowErr := read(dripping{strings.NewReader(file)})
		if (err == nil) != (slowErr == nil) || err == nil && !slices.Equal(whole, slow) {
			t.Errorf("at once: %q, %v; with pauses: %q, %v", whole, err, slow, slowErr)
		}
	})
}

// FuzzText holds the scanner to what encoding/xml makes of an element's content.
func FuzzText(f *testing.F) {
	f.Add("a&amp;&#x41;&#66;<![CDATA[<&\r\n]]><!-- c --><?p i?>\r\n")
	f.Fuzz(func(t *testing.T, content string) {
		var want struct {
			Text     string     `xml:",chardata"`
			Children []struct{} `xml:",any"`
		}
		element := "<desc>(" + content + ")</desc>"
		markup := strings.NewReplacer("<!--", "", "<![CDATA[", "").Replace(content)
		if xml.Unmarshal([]byte(element), &want) != nil || want.Children != nil || strings.Contains(markup, "<!") || strings.Contains(markup, "</") {
			return
		}
		got, err := read(strings.NewReader("<gpx><wpt>" + element + "</wpt></gpx>"))
		// encoding/xml lets through surrogates, and in comments any bytes.
		if err != nil && (errors.Is(err, errNotUTF8) || strings.Contains(want.Text, "\ufffd")) {
			return
		}
		if err != nil || got[0] != fmt.Sprintf("desc=%q", want.Text) {
			t.Errorf("got %q, %v; want %q", got, err, want.Text)
		}
	})
}

func BenchmarkRead(b *testing.B) {
	const points = 100_000
	const start = `<trkpt lat="45.2735188510" lon="13.7142099626"><ele>211.15</ele><time>2020-12-18T06:15:50Z</time>`
	for name, more := range map[string]string{
		"plain": "",
		"extensions": `<extensions><pyro:passengers>1</pyro:passengers><pyro:distance>0.99</pyro:distance><pyro:fare>5.0</pyro:fare>` +
			`<pyro:payment type="text">CSH</pyro:payment></extensions>`,
	} {
		file := "<gpx><trk><name>a</name><trkseg>" + strings.Repeat(start+more+"</trkpt>\n", points) + "</trkseg></trk></gpx>"
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := eachChunk(strings.NewReader(file), func(*formats.Records) {}); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.N)*points/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
