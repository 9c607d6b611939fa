package multiscan

import (
	"math/rand/v2"
	"slices"
	"time"
)

// Sample is the time that one read of a size takes.
type Sample struct{ Bytes, Nanos int64 }

// Profile prices reads. It has at least two samples, in order of size,
// and prices between and beyond them lie on straight lines.
type Profile []Sample

// LargestRead is the size of the largest read in a measured profile.
const LargestRead = 1 << 20

// SSD returns the profile of a typical solid-state disk, for use until the real one is measured.
func SSD() Profile { return Profile{{4 << 10, 80_000}, {LargestRead, 1_000_000}} }

// Cost returns the price of one read, in nanoseconds.
func (p Profile) Cost(bytes int64) float64 {
	price := p.pricer()
	return price.of(bytes)
}

// pricer prices rising sizes, so that it need not search the profile for each.
type pricer struct {
	rest         Profile
	limit        int64
	fixed, slope float64
}

func (p Profile) pricer() pricer { return pricer{rest: p, limit: -1} }

func (p *pricer) of(bytes int64) float64 {
	if bytes > p.limit {
		p.advance(bytes)
	}
	return p.fixed + p.slope*float64(bytes)
}

func (p *pricer) advance(bytes int64) {
	for len(p.rest) > 2 && bytes > p.rest[1].Bytes {
		p.rest = p.rest[1:]
	}
	low, high := p.rest[0], p.rest[1]
	p.slope = float64(high.Nanos-low.Nanos) / float64(high.Bytes-low.Bytes)
	p.fixed, p.limit = float64(low.Nanos)-p.slope*float64(low.Bytes), high.Bytes
}

// measure profiles a disk by reading from a file on it, of at least twice [LargestRead].
// timedRead must fetch the bytes from the device, not from a cache.
func measure(fileSize int64, timedRead func(Extent) (time.Duration, error)) (Profile, error) {
	const smallest, rounds = 4 << 10, 5
	var profile Profile
	for size := int64(smallest); size <= LargestRead; size *= 4 {
		var times [rounds]time.Duration
		for i := range times {
			start := rand.Int64N(fileSize-size) &^ (smallest - 1)
			var err error
			if times[i], err = timedRead(Extent{start, start + size}); err != nil {
				return nil, err
			}
		}
		nanos := slices.Min(times[:]).Nanoseconds() // noise only ever adds
		if n := len(profile); n > 0 {
			// Noise must not make a read cheaper than a smaller one, or dearer than its four quarters.
			nanos = min(max(nanos, profile[n-1].Nanos), 4*profile[n-1].Nanos-1)
		}
		profile = append(profile, Sample{size, max(nanos, 1)})
	}
	return profile, nil
}
