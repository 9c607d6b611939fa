package replica

import (
	"cmp"
	"slices"

	"github.com/pyro/pyro/translator"
)

// Sample stands for some requests to one table, whose keys lie from From up to To.
type Sample struct {
	Table, From, To uint64
	// Rate is in requests a second, and fades with the sample's age.
	Rate  float64
	Age   int  `json:",omitzero"`
	Write bool `json:",omitzero"`
}

// Load is the requests to one shard, in a second.
type Load struct {
	// Rate is smoothed over a few seconds. Fresh is that of the last moment, and Reads the part of Rate that is not writes.
	Rate, Fresh, Reads float64
	// Middle is a key with a good share of the requests wholly on either side, or 0.
	Middle uint64
}

// A sample loses Fading of its rate with each step of age, and is dropped at MostAge.
const (
	Fading  = 0.4
	MostAge = 6
)

// Loads adds samples up by shard. The shards must be sorted by table and From. It sorts the samples.
func Loads(shards []Shard, samples []Sample) []Load {
	slices.SortFunc(samples, func(a, b Sample) int { return cmp.Or(cmp.Compare(a.Table, b.Table), cmp.Compare(a.From, b.From)) })
	loads := make([]Load, len(shards))
	for len(samples) > 0 {
		first := samples[0]
		next, _ := slices.BinarySearchFunc(shards, first, func(s Shard, x Sample) int {
			return cmp.Or(cmp.Compare(s.Table, x.Table), cmp.Compare(s.From, x.From+1))
		})
		n := 1
		for n < len(samples) && samples[n].Table == first.Table && (next == len(shards) || shards[next].Table != first.Table || samples[n].From < shards[next].From) {
			n++
		}
		if next > 0 && shards[next-1].Table == first.Table {
			loads[next-1] = loadOf(samples[:n])
		}
		samples = samples[n:]
	}
	return loads
}

func loadOf(samples []Sample) (l Load) {
	for _, s := range samples {
		if l.Rate += s.Rate; !s.Write {
			l.Reads += s.Rate
		}
		if s.Age == 0 {
			l.Fresh += s.Rate / Fading
		}
	}
	l.Middle = middle(samples, l.Rate)
	return l
}

// middle tries the keys around the median. A request that would need both halves counts for neither.
func middle(samples []Sample, total float64) (best uint64) {
	const fewestSamples, candidates = 16, 8
	if len(samples) < fewestSamples {
		return 0
	}
	most := total / 5
	for i := 1; i < candidates; i++ {
		j := i * len(samples) / candidates
		low, high := samples[j-1].From, samples[j].From
		if low == high {
			continue
		}
		key := translator.KeyBetween(low, high)
		var below, above float64
		for _, s := range samples {
			if s.To <= key {
				below += s.Rate
			} else if s.From >= key {
				above += s.Rate
			}
		}
		if min(below, above) > most {
			best, most = key, min(below, above)
		}
	}
	return best
}
