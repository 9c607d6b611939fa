package importer

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

func TestFindsKeys(t *testing.T) {
	const at = "2024-02-13 08:00:00"
	for _, c := range []struct {
		header, row string
		options     Options
		want        string // the keys' columns, or a part of the error
	}{
		{"dropoff_time,dropoff_lon,dropoff_lat,pickup_time,pickup_lon,pickup_lat", "@,1,2,@,3,4", Options{}, "pickup_time pickup_lon pickup_lat "},
		{"dropoff_time,dropoff_lon,dropoff_lat,pickup_time,pickup_lon,pickup_lat", "@,1,2,@,3,4", Options{Lon: "Dropoff_Lon"}, "dropoff_time dropoff_lon dropoff_lat "},
		{"ended_at,started_at,end_lng,end_lat,start_lng,start_lat", "@,@,1,2,3,4", Options{}, "started_at start_lng start_lat "},
		{"VendorID,key,pickup_datetime,pickuplon,pickuplat", "1,@,@,1,2", Options{}, "pickup_datetime pickuplon pickuplat "},
		{"ID,# Timestamp,MMSI,Latitude (°N),Longitude (°E)", "1,@,2,3,4", Options{}, "# Timestamp Longitude (°E) Latitude (°N) MMSI"},
		{"platform,along,updated,ts,LONG,LAT,Device Id", "a,1,@,1714564800,2,3,d", Options{}, "ts LONG LAT Device Id"},
		{"phone,seen,x,y,id", "1714564800,@,1,2,7", Options{ID: new("")}, "seen x y "},
		{"date,recorded,lon,lat", "2024-02-13,@,1,2", Options{}, "recorded lon lat "},
		{"created_at,event_time,lon,lat", "@,@,1,2", Options{}, "event_time lon lat "},
		{"Closed Date,updated_at,Created Date,lon,lat", "@,@,@,1,2", Options{}, "Created Date lon lat "},
		{"time,lon,lat,id,mmsi", "@,1,2,a,3", Options{}, "time lon lat id"},
		{"wann,länge,breite,name", "@,1,2,a", Options{Lon: "länge", Lat: "breite", ID: new("name")}, "wann länge breite name"},

		{"time,PULocationID", "@,1", Options{}, "has no coordinates"},
		{"time,pickup_lon,dropoff_lat", "@,1,2", Options{}, "has no coordinates"},
		{"lon,lat,n", "1,2,1714564800", Options{}, "no column of times"},
		{"date,time,lon,lat", "2024-02-13,08:00,1,2", Options{}, "date + time lon lat "},
		{"time,updated,lon,lat", "soon,@,1,2", Options{}, `"soon" is not a time`},
		{"time,lon,lat", "@,1,2", Options{Time: "when"}, `--time "when": the file has no such column`},
		{"time,lon,lat", "@,1,2", Options{Lon: "lat", Lat: "lat"}, "cannot be two of"},
	} {
		var got string
		job := Job{Table: "t", Options: c.options, DryRun: true}
		job.Finished = func(r *Report) { got = strings.Join([]string{r.Time, r.Lon, r.Lat, r.ID}, " ") }
		err := job.Run(t.Context(), stream(c.header+"\n"+strings.ReplaceAll(c.row, "@", at)))
		if err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %q, %v; want %q", c.header, got, err, c.want)
		}
	}
}

func TestTypes(t *testing.T) {
	for _, c := range []struct{ cells, want string }{
		{"1|-2||NA|null", "int: 1|-2|||"},
		{"1|2.5|1e3|NaN|-inf", "float: 1|2.5|1000||-Infinity"},
		{"12E3|45E6", "text: 12E3|45E6"},
		{"1.2E3|1E+3|1E-1|-1E3", "float: 1200|1000|0.1|-1000"},
		{"007|12", "text: 007|12"},
		{"+4930123|5", "text: '+4930123|5"},
		{"9007199254740993|1", "int: 9007199254740993|1"},
		{"9007199254740993|1.5", "text: 9007199254740993|1.5"},
		{"12345678901234567890", "text: 12345678901234567890"},
		{`"1,200"|5`, `text: "1,200"|5`},
		{"TRUE|false|N/A", "bool: true|false|"},
		{"2024-02-13|13/02/2024 8:00|01/03/2024", "timestamp: 2024-02-13T00:00:00Z|2024-02-13T08:00:00Z|2024-03-01T00:00:00Z"},
		{"01/03/2024", "text: 01/03/2024"},
		{"2009-06-15 17:26:21.0000001", "text: 2009-06-15 17:26:21.0000001"},
		{`ZA|NA|NULL|"NULL"||""`, `text: ZA|"NA"||"NULL"||""`},
		{"'-5|'=A1", "text: '-5|'=A1"},
		{"|NA", "untyped: |"},
	} {
		file := "time,lon,lat,v\n"
		for cell := range strings.SplitSeq(c.cells, "|") {
			file += "1714564800,1.5,2," + cell + "\n"
		}
		batch := must(table.Collect(Read(t.Context(), newFile(t, file), Options{})))
		var out bytes.Buffer
		must(formats.Write(&out, formats.CSV, time.UTC, func(yield func(*table.Batch, error) bool) { yield(batch, nil) }))
		lines := strings.Split(strings.ReplaceAll(strings.TrimSuffix(out.String(), "\n"), "2024-05-01T12:00:00Z,1.5,2,", ""), "\n")
		if got := fmt.Sprintf("%s: %s", batch.Column("v").Type, strings.Join(lines[1:], "|")); got != c.want {
			t.Errorf("%s: got %s, want %s", c.cells, got, c.want)
		}
	}
}

func newFile(tb testing.TB, content string) string {
	path := tb.TempDir() + "/file.csv"
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestLastRowDecides(t *testing.T) {
	const rows = 20_000
	file := "time;lon;lat;a;b;c;d\n" + strings.Repeat("01/02/2024 00:00;0;0;1;2;;3,5\n", rows) + "01/13/2024 00:00;1,5;2;1,5;x;true;4\nTotal;;;many;;;\n"
	batch := must(table.Collect(Read(t.Context(), newFile(t, file), Options{BatchBytes: 1})))
	first, last := table.Record{Batch: batch}.Row(), table.Record{Batch: batch, Index: rows}.Row()
	got := fmt.Sprintf("%d %s %#v %#v", batch.Len(), first.Time.Format(time.DateOnly), first.Attrs, last.Attrs)
	want := `20001 2024-01-02 map[string]interface {}{"a":1, "b":"2", "d":3.5} map[string]interface {}{"a":1.5, "b":"x", "c":true, "d":4}`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAmbiguousTimes(t *testing.T) {
	for _, c := range []struct {
		times   string
		refusal string
		options Options
		want    []string
	}{
		{"01/02/2024 03/04/2024", "could be day-first or month-first", Options{DayOrder: formats.MonthFirst}, []string{"2024-01-02T00:00:00Z", "2024-03-04T00:00:00Z"}},
		{"13/02/2024 02/14/2024", "both day-first and month-first", Options{DayOrder: formats.DayFirst}, []string{"2024-02-13T00:00:00Z"}},
		{"86400 172800", "not epoch times from 1980", Options{EpochUnit: formats.Seconds}, []string{"1970-01-02T00:00:00Z", "1970-01-03T00:00:00Z"}},
		{"1714564800000 1728000000 -86400000", "have no one unit", Options{EpochUnit: formats.Milliseconds}, []string{"1969-12-31T00:00:00Z", "1970-01-21T00:00:00Z", "2024-05-01T12:00:00Z"}},
		{"2024021308 2024021309", "--epoch s", Options{EpochUnit: formats.Seconds}, []string{"2034-02-20T04:08:28Z", "2034-02-20T04:08:29Z"}},
		{"2024021308 2024021324", "", Options{}, []string{"2034-02-20T04:08:28Z", "2034-02-20T04:08:44Z"}},
		{"1714564800000 86400000", "", Options{}, []string{"1970-01-02T00:00:00Z", "2024-05-01T12:00:00Z"}},
	} {
		f := newFixture(t)
		input := f.file("time,lon,lat\n" + strings.ReplaceAll(c.times+" ", " ", ",1,2\n"))
		if c.refusal != "" {
			f.refuse(Job{}, input, c.refusal)
		}
		f.load(Job{Options: c.options}, input)
		f.wantRows(c.want, "time")
	}
}

func TestNamesGetSuffixes(t *testing.T) {
	f := newFixture(t)
	report := f.load(Job{Time: "at", ID: new("")}, f.file(",at,Time,time_2,lon,lat,ID,\"a\nb\",A B,\n1,2024-02-13,2,3,4,5,6,7,8,\n"))
	var names []string
	for _, attr := range must(f.store.Table(t.Context(), "t")).Attrs {
		names = append(names, attr.Name)
	}
	if want := []string{"column_1", "Time_3", "time_2", "ID_2", "a b", "A B_2"}; !slices.Equal(names, want) || len(report.Attrs) != len(want) {
		t.Errorf("got %q, reported as %v; want %q", names, report.Attrs, want)
	}
}

func TestTableGuidesParsing(t *testing.T) {
	f := newFixture(t)
	must(0, f.store.CreateTable(t.Context(), table.Schema{Name: "t", Zone: "Europe/Berlin", Strict: true, Attrs: []table.Field{
		{Name: "Zip", Type: table.Text}, {Name: "n", Type: table.Int}, {Name: "ok", Type: table.Bool},
		{Name: "seen", Type: table.Timestamp}, {Name: "doc", Type: table.JSON},
	}}))
	f.refuse(Job{}, f.file("time,lon,lat,other\n2024-02-13,1,2,3\n"), `strict and has no column "other"`)
	input := f.file(`time,lon,lat,zip,N,ok,seen,doc
2024-02-13 08:00,1,2,1.50,1,1,1714564800000,"{""a"":1}"
2024-02-13 09:00,1,2,10115,x,no,,
2024-02-13 10:00,1,2,10115,1,false,,{
2024-02-13 11:00,1,2,,NA,,2024-02-13,
`)
	if report := f.load(Job{DryRun: true}, input); report.Rows != 2 || report.Bad != 2 {
		t.Errorf("the survey found %d good and %d bad rows", report.Rows, report.Bad)
	}
	f.load(Job{}, input)
	f.wantRows([]string{`2024-02-13T07:00:00Z,1,2,,1.50,1,true,2024-05-01T12:00:00Z,"{""a"":1}"`, "2024-02-13T10:00:00Z,1,2,,,,,2024-02-12T23:00:00Z,"})
}

func TestRejectThresholds(t *testing.T) {
	for _, c := range []struct {
		good, bad, lacking int
		limit              *int64
		refusal            string
	}{
		{good: 1, bad: 10},
		{good: 99, bad: 11},
		{good: 1, lacking: 500},
		{good: 1, bad: 11, limit: new(int64(11))},
		{good: 98, bad: 11, refusal: "11 of 109 rows are bad, so nothing was stored"},
		{good: 30_000, bad: 4000, refusal: "4,000 of 34,000 rows are bad"},
		{good: 100, bad: 1, limit: new(int64(0)), refusal: "--max-rejects 1"},
		{lacking: 3, refusal: "no row is usable"},
	} {
		f, job := newFixture(t), Job{MaxRejects: c.limit, BatchBytes: 1}
		input := f.file(numbered(0, c.good) + strings.Repeat("2024-02-13,200,1,1\n", c.bad) + strings.Repeat("2024-02-13,,,1\n", c.lacking))
		if c.refusal != "" {
			f.refuse(job, input, c.refusal)
		} else if report := f.load(job, input); report.Stored != int64(c.good) || report.Bad != int64(c.bad) || report.Lacking != int64(c.lacking) {
			t.Errorf("%+v: got %+v", c, report)
		}
		listed := strings.Split(strings.TrimSpace(string(must(os.ReadFile(f.rejectsPath())))), "\n")
		if len(listed) != 1+c.bad+c.lacking || !strings.HasPrefix(listed[1], fmt.Sprintf("%s,%d,", input.Name, c.good+2)) {
			t.Errorf("%+v: the rejects file has %d lines, first %q", c, len(listed), listed[1])
		}
	}
}

func TestValuesBeyondLimitsAreSetAside(t *testing.T) {
	f := newFixture(t)
	row := func(id, note int) string {
		return "2024-02-13,1,2," + strings.Repeat("i", id) + "," + strings.Repeat("n", note) + "\n"
	}
	report := f.load(Job{}, f.file("time,lon,lat,id,note\n"+row(table.MaxIDBytes, table.MaxValueBytes)+row(table.MaxIDBytes+1, 1)+row(1, table.MaxValueBytes+1)))
	if got := fmt.Sprint(report.Rejects); report.Stored != 1 || !strings.Contains(got, "1 KiB") || !strings.Contains(got, "4 MiB") {
		t.Errorf("stored %d rows and set aside %s", report.Stored, got)
	}
}

func TestNoRows(t *testing.T) {
	f := newFixture(t)
	f.refuse(Job{}, f.file("time,lon,lat,n\n"), "a header but no rows")
	f.refuse(Job{}, stream("time,lon,lat,n"), "a header but no rows")
}

func TestStreamWidensAsItGoes(t *testing.T) {
	f := newFixture(t)
	early := strings.ReplaceAll(numbered(0, 20_000), "\n", ",\n")
	report := f.load(Job{}, stream(strings.Replace(early, ",\n", ",late\n", 1)+"2024-02-13,1,2,0.5,word\n2024-02-13,1,2,many,\n"))
	if got := fmt.Sprint(report.Stored, report.Attrs, report.Rejects[0].Line); got != "20001 [{n float} {late text}] 20003" {
		t.Errorf("got %s", got)
	}
	if rows := f.rows("late", "n"); rows[0] != ",0" || rows[20_000] != "word,0.5" {
		t.Errorf("got rows from %q to %q", rows[0], rows[20_000])
	}
	f.refuse(Job{}, stream(early), "already holds")
}

func TestStreamStopsAtManyBadRows(t *testing.T) {
	f := newFixture(t)
	f.refuse(Job{}, stream(numbered(0, 5)+strings.Repeat("bad\n", 11)), "nothing was stored")
	_, err := f.try(Job{BatchBytes: 1}, stream(numbered(0, 30_000)+strings.Repeat("bad\n", 5000)))
	if want := "stopped after storing " + Count(f.count(), "row"); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestSlowStreamIsStoredAsItComes(t *testing.T) {
	f := newFixture(t)
	from, to := io.Pipe()
	store := &faultyStore{Store: f.store, afterRows: func() { must(0, to.Close()) }}
	go func() { must(io.WriteString(to, numbered(0, 3))) }()
	f.load(Job{Store: store}, Input{Name: "stdin", Stream: from}) // would hang if it waited for the end
	f.wantCount(3)
}

// FuzzRead checks that whatever a file holds, the rows that come of it are ones that a store takes.
func FuzzRead(f *testing.F) {
	f.Add("time,lon,lat,id,a,\n2024-02-13,1,2,x,1,\n1714564800,1.5,2,,NA,\n,,,,,\n")
	f.Add("title\nts;x;y;a;A\r\n13/02/2024;\"1,5\";2;true;'=1\r\nbad\r\n")
	f.Add(`{"at":{"ts":1714564800},"geom":"POINT Z(1 2 3)","a":[1],"b":"2"}` + "\n" + `{"at":{"ts":0},"geom":{"type":"Point","coordinates":[1,2]},"a":"x"}`)
	f.Add("year,month,day,date,time,hour,min,lon,lat\n2024,2,13,2024-02-13 00:00,830,8,30,1,2\n")
	f.Fuzz(func(t *testing.T, content string) {
		source, err := openSource(t.Context(), stream(content))
		if err != nil {
			return
		}
		defer source.close()
		file, err := surveyFile(t.Context(), source, Options{}, table.Schema{}, nil)
		if err != nil {
			return
		}
		file.report()
		for batch, err := range file.batches(t.Context(), 0, 0) {
			if err == nil {
				if _, err := batch.rows.Normalize(); err != nil {
					t.Error(err)
				}
			}
		}
	})
}

func TestCodesDoNotFitNumberColumns(t *testing.T) {
	f := newFixture(t)
	report := f.load(Job{}, stream(numbered(0, 20_000)+"2024-02-13,1,2,02134\n"))
	if report.Bad != 1 || report.Stored != 20_000 {
		t.Errorf("a stream: %d stored, %d bad", report.Stored, report.Bad)
	}
	report = f.load(Job{}, f.file("time,lon,lat,n\n2024-03-01,1,2,02134\n2024-03-02,1,2,12E3\n2024-03-03,1,2,0\n"))
	if report.Bad != 2 || report.Stored != 1 {
		t.Errorf("a second file: %d stored, %d bad", report.Stored, report.Bad)
	}
}

func TestStrayQuoteIsNoted(t *testing.T) {
	for rows, noted := range map[string]bool{
		"a,@\n\"b,@\nc,@\nd\",@\n":   true,
		"a,@\n\"b, c, d, e\nf\",@\n": false,
	} {
		f := newFixture(t)
		report := f.load(Job{}, f.file("note,time,lon,lat\n"+strings.ReplaceAll(rows, "@", "2024-02-13,1,2")))
		if strings.Contains(fmt.Sprint(report.Notes), "line 3 has a quoted field") != noted {
			t.Errorf("%q: got notes %q", rows, report.Notes)
		}
	}
}
