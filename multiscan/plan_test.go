package multiscan

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// bruteForce tries every way to cut the pages into reads.
func bruteForce(profile Profile, pages []Extent) float64 {
	best := math.Inf(1)
	for cuts := range 1 << (len(pages) - 1) {
		total, from := 0.0, 0
		for i := range pages {
			if i == len(pages)-1 || cuts>>i&1 == 1 {
				size := pages[i].End - pages[from].Start
				if total += profile.Cost(size); size > profile[len(profile)-1].Bytes && i > from {
					total = math.Inf(1)
				}
				from = i + 1
			}
		}
		best = min(best, total)
	}
	return best
}

func TestPlanEqualsBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var planner Planner
	for range 2000 {
		profile := Profile{{1 + r.Int64N(20), 100 + r.Int64N(500)}}
		for range 1 + r.IntN(4) {
			last := profile[len(profile)-1]
			profile = append(profile, Sample{last.Bytes + 1 + r.Int64N(150), last.Nanos + r.Int64N(900)})
		}
		var pages []Extent
		for end := int64(0); len(pages) == 0 || len(pages) < 11 && r.IntN(8) > 0; end = pages[len(pages)-1].End {
			start := end + r.Int64N(3)*r.Int64N(60)
			pages = append(pages, Extent{start, start + 1 + r.Int64N(60)})
		}
		total, next := 0.0, 0
		for _, read := range planner.Plan(profile, pages) {
			if read.From != next || read.Extent != (Extent{pages[read.From].Start, pages[read.To-1].End}) {
				t.Fatalf("%+v does not go on from page %d of %v", read, next, pages)
			}
			total, next = total+profile.Cost(read.End-read.Start), read.To
		}
		if want := bruteForce(profile, pages); next != len(pages) || math.Abs(total-want) > 1e-6 {
			t.Fatalf("the plan for %v under %v costs %v, and the best %v", pages, profile, total, want)
		}
	}
}

func TestPlanBridgesOnlyGapsThatPay(t *testing.T) {
	const block = 64 << 10
	disk := Profile{{block, 9e6}, {13 * block, 20e6}, {64 * block, 67e6}}
	at := func(i int64) Extent { return Extent{i * block, (i + 1) * block} }
	got := new(Planner).Plan(disk, []Extent{at(0), at(3), at(8), at(40)})
	if want := []Read{{Extent{0, 9 * block}, 0, 3}, {at(40), 3, 4}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if cost := disk.Cost(7 * block); math.Abs(cost-14.5e6) > 1 {
		t.Errorf("halfway between 9 and 20 ms is %v ns", cost)
	}
}

func TestMeasureSeesThroughStalls(t *testing.T) {
	reads := 0
	profile, err := measure(8<<20, func(e Extent) (time.Duration, error) {
		if reads++; reads%5 == 0 {
			return time.Second, nil
		}
		return time.Duration(50_000 + e.End - e.Start), nil
	})
	if err != nil || len(profile) < 2 {
		t.Fatal(profile, err)
	}
	for _, sample := range profile {
		if sample.Nanos != 50_000+sample.Bytes {
			t.Errorf("measured %+v", sample)
		}
	}
}

func TestMeasureFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, make([]byte, 2*LargestRead), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	profile, err := MeasureFile(file, 2*LargestRead)
	if err = errors.Join(err, file.Close()); errors.Is(err, errors.ErrUnsupported) {
		t.Skip("this system's cache cannot be bypassed")
	}
	if err != nil || profile[len(profile)-1].Bytes != LargestRead || profile.Cost(LargestRead) < profile.Cost(4096) {
		t.Error(profile, err)
	}
}
