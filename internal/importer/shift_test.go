package importer

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// hourly returns what five fixed sensors report in some hours around a change to summer time.
func hourly(from, to int, stagger time.Duration, reading func(sensor, hour int) int) string {
	file := []byte("time,lon,lat,id,reading\n")
	for hour := from; hour < to; hour++ {
		for sensor := range 5 {
			at := time.Date(2024, 3, 9, hour, 0, 0, 0, time.UTC).Add(time.Duration(sensor) * stagger)
			file = fmt.Appendf(file, "%s,%d.5,40,s%d,%d\n", at.Format(time.DateTime), sensor, sensor, reading(sensor, hour))
		}
	}
	return string(file)
}

func varying(sensor, hour int) int { return (hour*hour + 7*sensor) % 31 }

func TestRowsUnderAnotherZoneStopAnImport(t *testing.T) {
	for _, content := range []string{numbered(0, 500), hourly(0, 60, 0, varying)} {
		f := newFixture(t)
		f.load(Job{}, f.file(content))
		edited := f.file(strings.Replace(content, ",0\n", ",99\n", 1))
		f.refuse(Job{Zone: "America/New_York"}, stream(content), "h earlier, as if read in another time zone")
		f.refuse(Job{Zone: "Asia/Kathmandu"}, edited, "5.75 h later")
		f.refuse(Job{Zone: "Asia/Tokyo", Mode: Upsert}, edited, "9 h later")
		f.load(Job{Mode: Upsert}, edited)
		f.load(Job{Zone: "Asia/Tokyo", Mode: Again}, stream(content))
	}
}

func TestHourlySensorsAreNotTakenForAnotherZone(t *testing.T) {
	constant := func(int, int) int { return 1 }
	ownValue := func(sensor, _ int) int { return sensor }
	for _, c := range []struct {
		hours   int
		stagger time.Duration
		reading func(sensor, hour int) int
	}{
		{1, 0, ownValue}, {2, 0, ownValue}, {3, 0, ownValue}, {24, 0, ownValue},
		{1, time.Minute, constant}, {24, 0, constant}, {1, time.Minute, varying}, {24, 0, varying},
	} {
		f := newFixture(t)
		for part := range 3 {
			f.load(Job{}, f.file(hourly(part*c.hours, (part+1)*c.hours, c.stagger, c.reading)))
		}
	}
}
