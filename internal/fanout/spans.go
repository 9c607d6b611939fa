package fanout

import (
	"cmp"
	"errors"
	"slices"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/translator"
)

var errCoverage = errors.New("the shards that answered do not cover the query's keys exactly once")

// spansAround is translator.Spans, but rougher for a shape within a few kilometres.
// A close cover of that takes as long as a small query, and seldom spares it a shard.
func spansAround(shape geom.Shape) []translator.Span {
	const mostRanges = 4
	if shape == nil {
		return everywhere
	}
	var buffer [4 * mostRanges]translator.Range
	spans := make([]translator.Span, 0, mostRanges)
	for _, r := range translator.Cover(buffer[:0], curve.Moore, shape, mostRanges) {
		spans = append(spans, translator.Span{From: r.From, To: r.To})
	}
	if !areFew(spans) {
		return translator.Spans(shape)
	}
	return spans
}

// areFew reports whether some spans have no more keys than a few kilometres across have.
func areFew(spans []translator.Span) bool {
	keys := uint64(0)
	for _, s := range spans {
		keys += s.To - s.From
	}
	return keys <= 1<<36
}

// spansOf returns all spans of some sites, sorted.
func spansOf(sites []Site) (spans []translator.Span) {
	if len(sites) == 1 {
		return sites[0].Spans
	}
	for _, site := range sites {
		spans = append(spans, site.Spans...)
	}
	slices.SortFunc(spans, func(a, b translator.Span) int { return cmp.Compare(a.From, b.From) })
	return spans
}

// covers reports whether some spans are sorted and disjoint, and have all keys of some sorted others.
func covers(have, wanted []translator.Span) bool {
	for i := 1; i < len(have); i++ {
		if have[i].From < have[i-1].To {
			return false
		}
	}
	for _, want := range wanted {
		for key := want.From; key < want.To; key = have[0].To {
			for len(have) > 0 && have[0].To <= key {
				have = have[1:]
			}
			if len(have) == 0 || have[0].From > key {
				return false
			}
		}
	}
	return true
}

// tiles reports whether two lists of sorted spans have the same keys, each once.
func tiles(a, b []translator.Span) bool { return covers(a, b) && covers(b, a) }

// narrow returns the sites with only some of their shards.
func narrow(sites []Site, keep func(translator.Span) bool) (kept []Site) {
	for _, site := range sites {
		site.Spans = slices.DeleteFunc(slices.Clone(site.Spans), func(s translator.Span) bool { return !keep(s) })
		if len(site.Spans) > 0 {
			kept = append(kept, site)
		}
	}
	return kept
}

// touching returns a test for the spans that overlap one of some others.
func touching(others []translator.Span) func(translator.Span) bool {
	return func(s translator.Span) bool { return slices.ContainsFunc(others, s.Overlaps) }
}
