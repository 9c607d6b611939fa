package importer

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/unpack"
)

// stored imports a file and then the same as a stream. It returns the attributes and the rows, or the error.
func stored(t *testing.T, options Options, content string) string {
	t.Helper()
	var results []string
	for _, streamed := range []bool{false, true} {
		f := newFixture(t)
		input := stream(content)
		if !streamed {
			input = f.file(content)
		}
		report, err := f.try(Job{Options: options}, input)
		if err != nil {
			return err.Error()
		}
		result := fmt.Sprint(report.Attrs, " ", strings.Join(f.rows(), " "))
		for _, reject := range report.Rejects {
			result += fmt.Sprintf(" | %s %d: %s", report.Counts, reject.Line, reject.Reason)
		}
		results = append(results, result)
	}
	if results[0] != results[1] {
		t.Errorf("a file gives %s, but a stream %s", results[0], results[1])
	}
	return results[0]
}

type example struct {
	content string
	options Options
	want    string // a part of what stored returns
}

func check(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		expand := strings.NewReplacer("@", "2024-02-13T08:00:00Z").Replace
		if got := stored(t, e.options, expand(e.content)); !strings.Contains(got, expand(e.want)) {
			t.Errorf("%.300s\n got %s\nwant %s", e.content, got, expand(e.want))
		}
	}
}

func TestJSONLayouts(t *testing.T) {
	const a, b = `{"time":"@","lon":1,"lat":2}`, `{"lat":4,"lon":3,"time":"@"}`
	const both, pretty = "[] @,1,2, @,3,4,", "{\n \"time\" : \"@\",\n \"lon\": 1,\r\n\t\"lat\": 2\n}"
	check(t, []example{
		{content: a + "\n\n" + b, want: both},
		{content: "\x1e" + a + "\r\n\x1e" + b + "\r\n", want: both},
		{content: a + b, want: both},
		{content: a + ",\n" + b + ",\n", want: both},
		{content: pretty + "\n" + b, want: both},
		{content: " [\n" + pretty + ",\n{},\n" + b + ",]\n", want: both},
		{content: "[" + a + "]\n[" + b + "]", want: both},
		{content: `{"links":[{"to":1}],"page":{"data":[` + a + "," + b + `],"n":2},"more":[{"to":2}]}`, want: both},
		{content: `{"time":"@","lon":1,"lat":2,"stops":[` + b + "]}", want: "[{stops json}] @,1,2,"},
		{content: a[:20] + "\n" + b + "\n", want: "@,3,4, | line 1: the JSON is cut short"},
		{content: a + "\n" + a + " x\n[1]\n" + b, want: both + ` | line 2: the JSON has " x" in place of the end of the line | line 3`},
		{content: "[" + a + `,{"lon":1,"lon":2},7]`, want: `| record 2: the record has "lon" twice | record 3`},

		{content: "[" + a + ",\n" + b, want: "the JSON is cut short"},
		{content: "[" + a + ",\n" + b[:9], want: "line 2: the JSON is cut short"},
		{content: `{"data":[` + a + "]", want: "after the records, the JSON is cut short"},
		{content: `{"van":[` + a + `],"bus":[` + b + "]}", want: `both "van" and "bus" hold records`},
		{content: "[" + a + "] oops", want: `"oops`},
		{content: "// saved\n" + a, want: "cannot have comments"},
		{content: "[]", want: "no records"},
		{content: "[[1,2],[3,4]]", want: "record 1: the JSON has \"[1,2]\" in place of an object"},
		{content: `[{"a":` + strings.Repeat("[", 1e6), want: "the limit is 256 levels"},
		{content: `[{"a":"` + strings.Repeat("x", 30<<20), want: "limit for one record"},
	})
}

func TestJSONValues(t *testing.T) {
	var examples []example
	for values, want := range map[string]string{
		`1|null|-2`:                     "int}] @,1,0,,1 @,1,1,, @,1,2,,-2",
		`9007199254740993`:              "int}] @,1,0,,9007199254740993",
		`12E3|NaN|-Infinity|"Infinity"`: "float}] @,1,0,,12000 @,1,1,, @,1,2,,-Infinity @,1,3,,Infinity",
		`"12"|"true"|"null"`:            `text}] @,1,0,,12 @,1,1,,true @,1,2,,"null"`,
		`7|"007"`:                       "text}] @,1,0,,7 @,1,1,,007",
		`""`:                            `text}] @,1,0,,""`,
		`"\u00e9\ud83d\ude95\/"`:        "text}] @,1,0,,é🚕/",
		`"@"|""`:                        "timestamp}] @,1,0,,@ @,1,1,,",
		`"a"|2|[ NaN ]|null`:            `json}] @,1,0,,"""a""" @,1,1,,2 @,1,2,,[null] @,1,3,,`,
		`1|tru|[1 2]`:                   `int}] @,1,0,,1 | line 2: in "v", the JSON has "tru" in place of a value | line 3`,
	} {
		var file string
		for i, value := range strings.Split(values, "|") {
			file += fmt.Sprintf(`{"time":"@","lon":1,"lat":%d,"v":%s}`+"\n", i, value)
		}
		examples = append(examples, example{content: file, want: want})
	}
	check(t, append(examples,
		example{content: `{"time":"@","lon":"1.5","lat":"2","n":"3","zip":"007"}`, want: "[{n int} {zip text}] @,1.5,2,,3,007"},
		example{content: `{"time":"@","lon":"1,5","lat":"2,5","a":"1.234,5","b":1.234}`, want: `@,1.5,2.5,,"1.234,5",1.234`},
		example{content: `{"at":{"time":1707811200},"gps":{"lat":2,"lng":1},"vehicle":{"id":7}}`, want: "json}] @,1,2,7,"},
		example{content: `{"time":"@","loc":[2,1]}`, want: "columns are: time, loc, loc.0, loc.1"},
		example{content: `{"time":"@","loc":[2,1]}`, options: Options{Lon: "loc.1", Lat: "loc.0"}, want: "@,1,2,"},
	))
}

func TestColumnsThatComeLate(t *testing.T) {
	var file strings.Builder
	const rows = 30_000
	for i := range rows {
		fmt.Fprintf(&file, `{"time":%d,"lon":1,"lat":2,"c%d":%d}`+"\n", 1707811200+i, i/5000, i)
	}
	got := stored(t, Options{}, file.String())
	if !strings.HasPrefix(got, "[{c0 int} {c1 int} {c2 int} {c3 int} {c4 int} {c5 int}] 2024-02-13T08:00:00Z,1,2,,0,,,,, ") || !strings.HasSuffix(got, ",,,,,,29999") {
		t.Errorf("got %.100s ... %s", got, got[len(got)-50:])
	}
	f := newFixture(t)
	if report := f.load(Job{}, f.file(strings.Repeat(`{"status":"waiting for a fix"}`+"\n", 20_000)+file.String())); report.Rows != rows || report.Lacking != 20_000 {
		t.Errorf("got %+v", report.Tally)
	}
}

func TestPoints(t *testing.T) {
	feature := func(geometry, rest string) string {
		return `{"type":"Feature",` + rest + `"properties":{"time":"@","end_lon":5,"end_lat":6},"geometry":` + geometry + "}"
	}
	const point, line = `{"coordinates":[1.5, 2],"type":"Point"}`, `{"type":"LineString","coordinates":[[1,2],[3,4]]}`
	const crs = `"crs":{"type":"name","properties":{"name":"urn:ogc:def:crs:EPSG::2263"}}`
	check(t, []example{
		{content: "time,wkt\n@,POINT (1.5 2)\n@,point z(3 4 5)\n@,POINT EMPTY", want: "[{z float}] @,1.5,2,, @,3,4,,5 | line 4: the row has no position"},
		{content: "time,geom\n@,SRID=4326;POINTM(1 2 3)", want: "[{m float}] @,1,2,,3"},
		{content: "time,geom\n@,0101000020E6100000000000000000F83F0000000000000040", want: "[] @,1.5,2,"},
		{content: "time,geom\n@,\\x00000000013ff80000000000004000000000000000", want: "[] @,1.5,2,"},
		{content: "time,to,from\n@,POINT(3 4),POINT(1 2)", want: "[{to text}] @,1,2,"},
		{content: "time,x,y,shape\n@,9000,8000,POINT(1 2)", want: "@,1,2,,9000,8000"},
		{content: "time,lon,lat,shape\n@,3,4,POINT(1 2)", want: "@,3,4,,POINT(1 2)"},
		{content: "time,lon,lat,shape\n@,3,4,POINT(1 2)", options: Options{Point: "shape"}, want: "[{lon_2 int} {lat_2 int}] @,1,2,,3,4"},
		{content: "time,wkt\n@,\"POLYGON((0 0,1 1,1 0,0 0))\"", want: "is a Polygon, and only points"},
		{content: "time,wkt\n@,POINT(987000.5 203000)", want: "look projected"},
		{content: "time,wkt\n@,SRID=3857;POINT(1 2)", want: "look projected"},
		{content: "time,x,y\n@,987000.5,203000", want: "look projected"},
		{content: "time,lat,ns,lon,ew\n@,2,S,1.5,E", want: "[] @,1.5,-2,"},
		{content: "time,lat,lon\n@,2° N,1.5W\n@,2W,1", want: `@,-1.5,2, | line 3: column "lat": "2W" is not a number`},
		{content: `{"time":"@","latitudeE7":525200066,"longitudeE7":-134049540}`, want: "@,-13.404954,52.5200066,"},
		{content: `{"fields":[{"a":1}],"data":[{"time":"@","at":"POINT(1 2)"}]}`, want: "[] @,1,2,"},
		{content: `{"a":[{"time":"@","at":"POINT(1 2)"}],"b":[{},{"at":"POINT(1 2)"}]}`, want: `both "a" and "b"`},
		{content: `{"type": "FeatureCollection", "features": [ ` + strings.Repeat(feature(point, "")+",\n", 9000) + "{}]}", want: "[{end_lon int} {end_lat int}] @"},
		{content: feature(point, `"id":"a",`), want: "@,1.5,2,a,5,6"},
		{
			content: `{"type":"FeatureCollection","features":[` + strings.Join([]string{feature(point, ""), feature(point, ""), feature(line, ""), feature("null", "")}, ",") + "]}",
			want:    "is a LineString, and only points can be stored | record 4: the row has no position",
		},
		{content: `{"features":[` + feature(point, "") + "]," + crs + "}", want: "look projected"},
		{content: "{" + crs + `,"features":[{"geometry":` + point + `,"properties":{"time":"@"}}]}`, want: "look projected"},
	})
}

func TestSplitTimes(t *testing.T) {
	format := func(pattern string) *formats.TimeFormat { return must(formats.ParseTimeFormat(pattern, false)) }
	var examples []example
	for _, c := range []struct {
		header, row string
		options     Options
		want        string
	}{
		{header: "Date,Time", row: "13/02/2024,8:00 AM"},
		{header: "acq_date,acq_time", row: "2024-02-13,800"},
		{header: "date,time", row: "20240213,080000.00"},
		{header: "date,hour", row: "2024-02-13,8"},
		{header: "date,HH,MM", row: "2024-02-13,8.0,0"},
		{header: "year,month,day,hour,minute,second", row: "2024,Feb,13,8,0,0"},
		{header: "YY,MM,DD,hh,mm", row: "2024,02,13,08,00"},
		{header: "year,month,day,time", row: "2024,2,13,08:00"},
		{header: "crash_date,crash_time", row: "2024-02-13T00:00:00.000,8:00"},
		{header: "DATE OCC,TIME OCC", row: "02/13/2024 12:00:00 AM,0800"},
		{header: "End Date,End Time,Start Date,Start Time", row: "2024-02-14,09:00,2024-02-13,08:00"},
		{header: "created_date,created_time", row: "2024-02-13,08:00"},
		{header: "a,b,c,d", row: "13,2,2024,8:00", options: Options{Time: "c,b,a,d"}},
		{header: "year,doy,h", row: "2024,044,08", options: Options{Time: "year,doy,h", TimeFormat: format("%Y %j %H")}},
		{header: "when", row: "24/02/13 9h00 +0100", options: Options{TimeFormat: format("%y/%m/%d %Hh%M %z")}},
		{header: "time", row: "45335.333333333", options: Options{TimeFormat: format("excel")}},
		{header: "date,time", row: "2024-02-13T00:00:00.000Z,1899-12-30 08:00:00"},
		{header: "date,time,half,zone", row: "2024-02-13,1:00,PM,+05:00"},
		{header: "half,date,time", row: "AM,2024-02-13,8:00", options: Options{Time: "date,time,half"}},
		{header: "Date Rptd,DATE OCC,TIME OCC", row: "2024-02-20,2024-02-13,800"},
		{header: "Time (UTC)", row: "2024-02-13 08:00", options: Options{Zone: "Asia/Tokyo"}},
		{header: "date,time,end", row: "2024-02-13,800,2024-02-13 09:00", options: Options{Time: "date,time", TimeFormat: format("%Y-%m-%d %H%M")}},
		{header: "date,time", row: "2024-02-13,800\n1,2,2024-02-13,99999"},
		{header: "time", row: "28-APR-67 14:45", want: "would reach 2067"},
		{header: "date,duration", row: "2024-02-13,00:08:00", want: "2024-02-13T00:00:00Z"},
		{header: "date,time", row: "2024-02-13,8", want: "do not show how the time of day"},
		{header: "date,time", row: "2024-02-13,0875", want: "is not a time"},
		{header: "date,time", row: "2024-02-13,\n1,2,2024-02-13,8:00", want: "line 2: the row has no time"},
		{header: "time", row: "24/02/13 8:00", want: "years of two digits"},
		{header: "time", row: "30.02.2024", options: Options{TimeFormat: format("%d.%m.%Y")}, want: "is not a time in the format"},
	} {
		if c.want == "" {
			c.want = "] @,1,2,"
		}
		examples = append(examples, example{"lon,lat," + c.header + "\n1,2," + c.row, c.options, c.want})
	}
	check(t, examples)
	for _, pattern := range []string{"dd/mm/yyyy", "%H:%M", "%F %I:%M", "%F %T %Z"} {
		if _, err := formats.ParseTimeFormat(pattern, false); err == nil {
			t.Errorf("%q is taken", pattern)
		}
	}
}

func TestTheWholeFileSettlesAClock(t *testing.T) {
	f := newFixture(t)
	f.load(Job{}, f.file("date,time,lon,lat\n"+strings.Repeat("2024-02-13,830,1,2\n", 20_000)+strings.Repeat("2024-02-13,120000,1,2\n", 5000)))
	if rows := f.rows("time"); rows[0] != "2024-02-13T00:08:30Z" || rows[20_000] != "2024-02-13T12:00:00Z" {
		t.Errorf("got %s and %s", rows[0], rows[20_000])
	}
}

func TestNamedColumnsAndEncodings(t *testing.T) {
	columns := Options{Columns: []string{"id", "time", "lon", "lat"}}
	check(t, []example{
		{content: "a;@;1,5;2\nb;@;3;4", options: columns, want: "[] @,1.5,2,a @,3,4,b"},
		{content: "ID,Time,Lon,Lat\na,@,1,2", options: columns, want: "[] @,1,2,a"},
		{content: "a,@,1", options: columns, want: "has 4 names, but the file's rows have 3"},
		{
			content: "<?xml version='1.0' encoding='latin1'?><gpx><wpt lon='1' lat='2'><time>@</time><name>caf\xe9</name></wpt><wpt><sym>x</sym></wpt></gpx>",
			options: Options{Encoding: must(unpack.Encoding("latin1"))}, want: "[{name text}] @,1,2,,café",
		},
		{content: "a,@,1,2", want: "give --columns"},
		{content: "time,lon,lat,v\n@,1,2,caf\xe9", want: "line 2 is not UTF-8 text: name the file's encoding, as with --encoding"},
		{content: "time,lon,lat,v\n@,1,2,caf\xe9", options: Options{Encoding: must(unpack.Encoding("latin1"))}, want: "café"},
		{content: "time,lon,lat,v\n@,1,2,caf\xe9", options: Options{Encoding: must(unpack.Encoding("utf-8"))}, want: "not UTF-8"},
	})
}

func packed(content string, newWriter func(io.Writer) io.WriteCloser) string {
	var out bytes.Buffer
	w := newWriter(&out)
	must(io.WriteString(w, content))
	must(0, w.Close())
	return out.String()
}

func gzipped(content string) string {
	return packed(content, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
}

func zstded(content string) string {
	return packed(content, func(w io.Writer) io.WriteCloser { return must(zstd.NewWriter(w)) })
}

func zipped(namesAndContents ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for i := 0; i < len(namesAndContents); i += 2 {
		must(io.WriteString(must(w.Create(namesAndContents[i])), namesAndContents[i+1]))
	}
	must(0, w.Close())
	return out.String()
}

func TestPacking(t *testing.T) {
	one, two, bomb := numbered(0, 1), numbered(1, 2), "time,lon,lat\n"+strings.Repeat(strings.Repeat(" ", 1<<20)+"\n", 70)
	archive := zipped("b/2.csv.gz", gzipped(two), "README.txt", "Hello", "__MACOSX/._1.csv", "\x00", "1.csv", one)
	for _, c := range [][2]string{
		{zstded(one), ",0.5,40.5,,0"},
		{archive, ",0.5,40.5,,0 2023-11-14T22:13:21Z,1.5"},
		{zipped("a.csv", "time,lon,lat\n", "b.json", "[]", "c.csv", "", "license_plates.csv", one), ",0.5,40.5,,0"},
		{zipped("a.csv", "time,lon,lat\n13/02/2024,1,2", "b.csv", "time,lon,lat\n01/03/2024,3,4"), "2024-03-01T00:00:00Z,3,4"},
		{zipped("a.csv.gz", gzipped(one+bomb[13:40<<20]), "b.csv.gz", gzipped(two+bomb[13:40<<20])), "more than 250 times"},
		{zipped("log.txt", one), ",0.5,40.5,,0"},
		{zstded(numbered(0, 9000))[:999], "zstd data is damaged or cut short"},
		{archive[:100], "zip archive is damaged"},
		{zipped("a.pdf", ""), "no file that is named like data"},
		{zipped("xl/workbook.xml", ""), "save it as CSV"},
		{zipped("a.shp", ""), "ogr2ogr"},
		{zipped("a.zip", archive), "unpack it first"},
		{gzipped(bomb), "more than 250 times"},
		{zstded(bomb), "more than 250 times"},
		{zipped("a.csv", bomb), "more than 250 times"},
	} {
		if got := stored(t, Options{}, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("got %s, want %s", got, c[1])
		}
	}
}

func TestFolders(t *testing.T) {
	f := newFixture(t)
	folder := filepath.Join(f.dir, "in")
	for name, content := range map[string]string{
		"van=a%20b/part.csv": numbered(0, 1), "van=c/part.json": `{"time":1700000001,"lon":1,"lat":2,"extra":true}`,
		"_SUCCESS": "", ".git/x.csv": "", "notes.txt": "", "part.rejects.csv": "",
	} {
		must(0, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		must(0, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	var ignored string
	for range 2 {
		f.load(Job{Ignored: func(names, _ string) { ignored = strings.ReplaceAll(names, folder, "") }}, Input{Name: folder})
		f.wantRows([]string{"a b,0,", "c,,true"}, "van", "n", "extra")
	}
	if ignored != "/notes.txt, /part.rejects.csv" {
		t.Errorf("ignored %q", ignored)
	}
}

func TestThousands(t *testing.T) {
	check(t, []example{
		{content: "time;lon;lat;a;b\n@;1.5;2;-1,234,567.5;1,200\n@;3;4;5;12", want: "[{a float} {b int}] @,1.5,2,,-1234567.5,1200"},
		{content: "time;lon;lat;a;b\n@;1,5;2;1.234,500;1.200", want: "@,1.5,2,,1234.5,1200"},
		{content: "time;lon;lat;a;b;c\n@;1,5;2;1 234,5;612 345 678;1 20", want: "@,1.5,2,,1234.5,612 345 678,1 20"},
		{content: "time;lon;lat;a;b\n@;1.5;2;1,200;1.234,5", want: "[{a text} {b text}]"},
	})
}
