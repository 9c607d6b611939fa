package formats

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/pyro/pyro/table"
)

func TestParseTime(t *testing.T) {
	berlin := must(time.LoadLocation("Europe/Berlin"))
	for _, c := range []struct {
		text        string
		order, unit TimeForm
		want        string
		err         error
	}{
		{text: "2024-02-13T08:00:00Z", want: "2024-02-13T08:00:00Z"},
		{text: "2024-02-13 08:00:00", want: "2024-02-13T07:00:00Z"},
		{text: "2024-02-13 08:00:00 UTC", want: "2024-02-13T08:00:00Z"},
		{text: "2024-02-13t08:00z", want: "2024-02-13T08:00:00Z"},
		{text: "2024-02-13 8:00:00,5 -0330", want: "2024-02-13T11:30:00.5Z"},
		{text: "2024-02-13 08:00:00.123456789+05", want: "2024-02-13T03:00:00.123456Z"},
		{text: "2024-02-29", want: "2024-02-28T23:00:00Z"},
		{text: "2024/2/3 24:00", want: "2024-02-03T23:00:00Z"},
		{text: "2016-12-31T23:59:60Z", want: "2017-01-01T00:00:00Z"},
		{text: "2023-10-29 02:30:00", want: "2023-10-29T00:30:00Z"}, // the first of two
		{text: "2023-03-26 02:30:00", want: "2023-03-26T01:30:00Z"}, // skipped
		{text: "0001-01-01T00:00:00Z", want: "0001-01-01T00:00:00Z"},
		{text: "9999-12-31T23:59:59.999999Z", want: "9999-12-31T23:59:59.999999Z"},
		{text: "13/02/2024 08:00:00", want: "2024-02-13T07:00:00Z"},
		{text: "2/13/2024 12:05 AM", want: "2024-02-12T23:05:00Z"},
		{text: "2/13/2024, 12:05:00\u202fpm", want: "2024-02-13T11:05:00Z"},
		{text: "01.02.2024 1:00", want: "2024-02-01T00:00:00Z"},
		{text: "02/02/2024 1:00", want: "2024-02-02T00:00:00Z"},
		{text: "01/02/2024 1:00", order: DayFirst, want: "2024-02-01T00:00:00Z"},
		{text: "01/02/2024 1:00", order: MonthFirst, want: "2024-01-02T00:00:00Z"},
		{text: "13-FEB-2024 1:00", want: "2024-02-13T00:00:00Z"},
		{text: "February 3, 2024 1:00 PM", want: "2024-02-03T12:00:00Z"},
		{text: "Sept. 3, 2024 1:00 p.m.", want: "2024-09-03T11:00:00Z"},
		{text: "Tue, 13 Feb 2024 08:00:00 GMT", want: "2024-02-13T08:00:00Z"},
		{text: "Tue Feb 13 2024 08:00:00 GMT+0200 (Eastern European Time)", want: "2024-02-13T06:00:00Z"},
		{text: "2024-02-13T08:00+09:00[Asia/Tokyo]", want: "2024-02-12T23:00:00Z"},
		{text: "20240213T080000.5Z", want: "2024-02-13T08:00:00.5Z"},
		{text: "20240213", want: "2024-02-12T23:00:00Z"},
		{text: "20240213080000", want: "2024-02-13T07:00:00Z"},
		{text: "20240213", unit: Seconds, want: "1970-08-23T06:16:53Z"},
		{text: "2/13/24 8:00", want: "2024-02-13T07:00:00Z"},
		{text: "13.02.69 8:00", want: "1969-02-13T07:00:00Z"},
		{text: "13-Feb-68 8:00", want: "2068-02-13T07:00:00Z"},
		{text: "1714564800", want: "2024-05-01T12:00:00Z"},
		{text: "1714564800000", want: "2024-05-01T12:00:00Z"},
		{text: "1714564800000001", want: "2024-05-01T12:00:00.000001Z"},
		{text: "1714564800000001999", want: "2024-05-01T12:00:00.000001Z"},
		{text: "1714564800,25", want: "2024-05-01T12:00:00.25Z"},
		{text: "1714564800.123456789012345", want: "2024-05-01T12:00:00.123456Z"},
		{text: "1.7145648e9", want: "2024-05-01T12:00:00Z"},
		{text: "0", want: "1970-01-01T00:00:00Z"},
		{text: "-1", unit: Nanoseconds, want: "1969-12-31T23:59:59.999999Z"},
		{text: "86400000", unit: Milliseconds, want: "1970-01-02T00:00:00Z"},

		{text: "01/02/2024", err: errDayOrder},
		{text: "13/02/2024", order: MonthFirst, err: errNoSuchDay},
		{text: "2023-02-29", err: errNoSuchDay},
		{text: "1900-02-29", err: errNoSuchDay},
		{text: "0000-00-00 00:00:00", err: errNoSuchDay},
		{text: "9999-12-31T23:59:59-01:00", err: errTimeRange},
		{text: "1e30", unit: Seconds, err: errTimeRange},
		{text: "45335.33", err: errEpochUnit},
		{text: "20241313", err: errEpochUnit},
		{text: "2024-02-13 08:00:00 EST", err: ErrNotTime},
		{text: "2024-02-13 25:00:00", err: ErrNotTime},
		{text: "2024-02-13 08:0x:00", err: ErrNotTime},
		{text: "2024-02-13 13:00 PM", err: ErrNotTime},
		{text: "2024-02-13 08:00.5", err: ErrNotTime},
		{text: "13/02/24 08:00", err: errDayOrder}, // or year-first
		{text: "", err: ErrNotTime},
	} {
		parser := NewTimeParser(berlin)
		parser.Order, parser.Unit = c.order, c.unit
		micros, _, err := parser.Parse([]byte(c.text))
		if got := FormatTime(micros, time.UTC); !errors.Is(err, c.err) || err == nil && got != c.want {
			t.Errorf("%q: got %s, %v; want %s, %v", c.text, got, err, c.want, c.err)
		}
	}
}

func TestTimesInZones(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, name := range []string{"UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "Asia/Kathmandu"} {
		location := must(time.LoadLocation(name))
		parser, printer := NewTimeParser(location), newZone(location)
		for i := range 20_000 {
			instant := time.UnixMicro(table.MinTime + rng.Int64N(table.MaxTime-table.MinTime))
			if i%4 > 0 { // near a change of offset
				_, change := time.Date(1975+rng.IntN(70), time.Month(rng.IntN(12)), 1, 0, 0, 0, 0, location).ZoneBounds()
				instant = change.Add(time.Duration(rng.IntN(12*60)-6*60) * time.Minute)
			}
			local := instant.In(location)
			if local.Year() < 2 || local.Year() > 9998 {
				continue
			}
			text := printer.appendTime(nil, instant.UnixMicro())
			if _, offset := local.Zone(); offset%60 == 0 && string(text) != local.Format(time.RFC3339Nano) {
				t.Fatalf("%v is written %s", local, text)
			}
			if got, _, err := parser.Parse(text); err != nil || got != instant.UnixMicro() {
				t.Fatalf("%v is written %s, which reads as %d, %v", local, text, got, err)
			}
			const layout = "2006-01-02 15:04:05.999999"
			wall := local.Format(layout)
			got, _, err := parser.Parse([]byte(wall))
			if err != nil || got > instant.UnixMicro() || time.UnixMicro(got).In(location).Format(layout) != wall {
				t.Fatalf("%s in %s reads as %v, %v", wall, name, time.UnixMicro(got).In(location), err)
			}
		}
	}
}

func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2024-02-29 23:59:59", "2023-02-29T00:00:00Z", "2024-02-13T08:00:00.5+01:00", "2/13/2024 1:05 PM", "13 Feb 2024", "1714564800.25", "1e-9999"} {
		f.Add(seed)
	}
	parser := NewTimeParser(must(time.LoadLocation("America/New_York")))
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := parser.Parse([]byte(text))
		if err == nil && (got < table.MinTime || got > table.MaxTime) {
			t.Errorf("%q reads as %d, which cannot be stored", text, got)
		}
		quick, quickForm, quickErr := parser.ParseDate([]byte(text))
		if micros, form, err := parser.parseAnyDate([]byte(text)); micros != quick || form != quickForm || !errors.Is(err, quickErr) {
			t.Errorf("%q: the short cut gives %d, %b, %v, and the general parser %d, %b, %v", text, quick, quickForm, quickErr, micros, form, err)
		}
		want, wantErr := time.Parse(time.RFC3339Nano, text)
		if wantErr == nil && err == nil && got != want.UnixMicro() {
			t.Errorf("%q reads as %d, want %d", text, got, want.UnixMicro())
		}
		if err != nil && wantErr == nil && want.UTC().Format(time.RFC3339Nano) == text && want.Year() > 0 {
			t.Errorf("%q is refused: %v", text, err)
		}
	})
}
