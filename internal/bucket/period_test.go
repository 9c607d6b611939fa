package bucket

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Between them: half-hour offsets and changes, skipped and repeated midnights and days, and changes at 00:01.
var hardZones = []string{
	"UTC", "Europe/Berlin", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Sao_Paulo",
	"America/Havana", "Pacific/Apia", "America/St_Johns", "America/Sitka", "Africa/Casablanca",
}

// hardTimes returns sorted times, most of them near the zone's changes.
func hardTimes(rng *rand.Rand, zone *time.Location) []int64 {
	times := []int64{table.MinTime, table.MaxTime, -1, 0}
	for range 100 {
		times = append(times, table.MinTime+rng.Int64N(table.MaxTime-table.MinTime))
	}
	for _, year := range []int{1867, 1883, 1919, 1985, 2006, 2011, 2017, 2040, 9996} {
		for month := time.January; month <= time.December; month += 3 {
			_, end := time.Date(year, month, 1, 0, 0, 0, 0, zone).ZoneBounds()
			if end.IsZero() {
				continue
			}
			change := end.UnixMicro()
			times = append(times, change-1, change, change-hour, change+hour, change+hour-1)
			for range 10 {
				times = append(times, change+rng.Int64N(4*hour)-2*hour, change+rng.Int64N(4*day)-2*day)
			}
		}
	}
	slices.Sort(times)
	return times
}

// plainBucket names t's bucket by what the clock shows at its start, and the offset if that matters.
func plainBucket(t time.Time, length int64, months int) [2]int64 {
	_, offset := t.Zone()
	if months > 0 {
		return [2]int64{int64((t.Year()*12 + int(t.Month()) - 1 + (months-1)*24_000) / months)}
	}
	wall := t.UnixMicro() + int64(offset)*second - time.Date(2000, 1, 3, 0, 0, 0, 0, time.UTC).UnixMicro()
	if length > hour {
		offset = 0
	}
	return [2]int64{wall - (wall%length+length)%length, int64(offset)}
}

func TestPeriodsAgreeWithPackageTime(t *testing.T) {
	periods := []struct {
		text   string
		length int64
		months int
	}{
		{"1us", 1, 0}, {"500ms", second / 2, 0}, {"10s", 10 * second, 0}, {"7m", 7 * minute, 0}, {"15m", 15 * minute, 0},
		{"1h", hour, 0}, {"90m", 90 * minute, 0}, {"6h", 6 * hour, 0}, {"1d", day, 0}, {"7d", week, 0}, {"2W", 2 * week, 0},
		{"1mo", 0, 1}, {"3mo", 0, 3}, {"7mo", 0, 7}, {"1y", 0, 12}, {"10000y", 0, 120_000},
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for _, name := range hardZones {
		zone := must(time.LoadLocation(name))
		times := hardTimes(rng, zone)
		for _, c := range periods {
			period := must(ParsePeriod(c.text, zone))
			plain := func(t int64) [2]int64 { return plainBucket(time.UnixMicro(t).In(zone), c.length, c.months) }
			numbers := checkSteady(t, period, times)
			for i, at := range times {
				start := period.Value(numbers[i])
				if start > at || start < table.MinTime || plain(start) != plain(at) || start > table.MinTime && plain(start-1) == plain(at) {
					t.Fatalf("%s in %s: %v is in the bucket of %v", c.text, name, time.UnixMicro(at).In(zone), time.UnixMicro(start).In(zone))
				}
				if i == 0 {
					continue
				}
				step := numbers[i] - numbers[i-1]
				if (step == 0) != (plain(at) == plain(times[i-1])) || cmp.Compare(step, 0) != cmp.Compare(start, period.Value(numbers[i-1])) {
					t.Fatalf("%s in %s: the number moves by %d at %v", c.text, name, step, time.UnixMicro(at).In(zone))
				}
				if at == times[i-1]+1 && step > 4 && (c.length <= hour || c.length >= day) {
					t.Fatalf("%s in %s: the number jumps by %d at %v", c.text, name, step, time.UnixMicro(at).In(zone))
				}
			}
		}
	}
}

// checkSteady compares Steady with the numbers of sorted times, and returns those.
func checkSteady(t *testing.T, period Period, times []int64) []int64 {
	t.Helper()
	numbers := slices.Clone(times)
	period.Number(numbers, numbers)
	for i := range times {
		for j := i; j < min(i+12, len(times)); j++ {
			number, ok := period.Steady(times[i], times[j])
			if ok && (slices.Min(numbers[i:j+1]) != number || slices.Max(numbers[i:j+1]) != number) || !ok && i == j {
				t.Fatalf("Steady(%d, %d) = %d, %v, but the numbers are %v", times[i], times[j], number, ok, numbers[i:j+1])
			}
		}
	}
	return numbers
}

func TestHourAndWeekday(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	zones := []*time.Location{time.FixedZone("", -9*3600), time.FixedZone("", 1800)}
	for _, name := range hardZones {
		zones = append(zones, must(time.LoadLocation(name)))
	}
	for _, zone := range zones {
		times := hardTimes(rng, zone)
		hours, weekdays := checkSteady(t, Hour(zone), times), checkSteady(t, Weekday(zone), times)
		for i, micros := range times {
			at := time.UnixMicro(micros).In(zone)
			if hours[i] != int64(at.Hour()) || weekdays[i] != int64(at.Weekday()+6)%7+1 {
				t.Fatalf("%v has hour %d and weekday %d", at, hours[i], weekdays[i])
			}
		}
	}
}

func TestALongDayIsSteady(t *testing.T) {
	zone := must(time.LoadLocation("Europe/Berlin"))
	days, midnight := must(ParsePeriod("1d", zone)), time.Date(2023, 10, 29, 0, 0, 0, 0, zone).UnixMicro()
	if number, ok := days.Steady(midnight, midnight+25*hour-1); !ok || days.Value(number) != midnight {
		t.Error("the day's 25 hours are not one bucket")
	}
}

func TestBadPeriods(t *testing.T) {
	for _, text := range []string{"", "h", "15", "0s", "-1h", "1.5h", "1M", "1h30m", "10001y", "9223372036854775807w", "1 fortnight"} {
		if _, err := ParsePeriod(text, time.UTC); !errors.Is(err, fault.Invalid) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}

func BenchmarkPeriods(b *testing.B) {
	zone := must(time.LoadLocation("America/New_York"))
	times, numbers := make([]int64, 1000), make([]int64, 1000)
	for i := range times {
		times[i] = 1_700_000_000*second + int64(i)*7*minute
	}
	for name, period := range map[string]Period{
		"15m": must(ParsePeriod("15m", zone)), "1d": must(ParsePeriod("1d", zone)), "1mo": must(ParsePeriod("1mo", zone)), "hour": Hour(zone),
	} {
		b.Run(name+"/1000 times", func(b *testing.B) {
			for b.Loop() {
				period.Number(numbers, times)
			}
		})
		b.Run(name+"/steady", func(b *testing.B) {
			for b.Loop() {
				period.Steady(times[0], times[1])
			}
		})
	}
	b.Run("list a zone", func(b *testing.B) {
		for b.Loop() {
			newClock(zone)
		}
	})
}
