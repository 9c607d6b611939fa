// Package multiscan decides which pages of a file to fetch with one read.
//
// Small pages waste few bytes but need many reads, and a read has a price beyond its bytes.
// Where a 64 KB read takes 9 ms and thirteen times as much takes 20 ms, two wanted pages
// ten apart are cheaper together, gap included. A [Profile] holds the measured price by size,
// and a [Planner] finds the cheapest reads that cover the wanted pages. With pages 1…n in
// file order and E the price of one read,
//
//	S[i] = min over j ≤ i of S[j-1] + E(end[i] - start[j])
package multiscan

import "slices"

// Extent is the bytes of a file from Start up to End.
type Extent struct{ Start, End int64 }

// Read fetches the wanted pages From up to To, and whatever lies between them.
type Read struct {
	Extent
	From, To int
}

// Planner plans reads, and keeps its memory between plans. The zero value is ready to use.
type Planner struct {
	cost  []float64 // cost[i] is S[i]
	first []int     // first[i] is the first page of the read that ends S[i]
	reads []Read
}

// Plan returns the cheapest reads that cover pages, which are in file order and do not overlap.
// No read is larger than the profile's largest size, unless one page is. The result is valid
// until the next call.
func (p *Planner) Plan(profile Profile, pages []Extent) []Read {
	p.cost, p.first, p.reads = append(p.cost[:0], 0), append(p.first[:0], 0), p.reads[:0]
	largest := profile[len(profile)-1].Bytes
	for i, last := range pages {
		price := profile.pricer()
		best, first := p.cost[i]+price.of(last.End-last.Start), i
		for j := i - 1; j >= 0 && last.End-pages[j].Start <= largest; j-- {
			if cost := p.cost[j] + price.of(last.End-pages[j].Start); cost <= best {
				best, first = cost, j
			}
		}
		p.cost, p.first = append(p.cost, best), append(p.first, first)
	}
	for to := len(pages); to > 0; to = p.first[to] {
		from := p.first[to]
		p.reads = append(p.reads, Read{Extent{pages[from].Start, pages[to-1].End}, from, to})
	}
	slices.Reverse(p.reads)
	return p.reads
}
