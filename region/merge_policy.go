package region

import (
	"math/bits"
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
)

const (
	// Segments merge once this many are of about one size, so a row is rewritten a few times at most.
	leastMerged, mostMerged = 4, 32
	// Writes wait while this many segments are too small.
	mostSmallSegments = 100
)

func liveSize(s *scan.Summary, marks *scan.Marks) int {
	return int(int64(s.Size) * int64(s.Rows-marks.Count()) / int64(max(s.Rows, 1)))
}

// pickMerge returns the segments to merge next, if any, and how many are too small.
// segments are in time order, so those picked are neighbours in time among their size.
// A merge reads at most mostBytes, and a segment of a quarter of that is large enough.
func pickMerge(segments []*part, mostBytes int) (picked []*part, small int) {
	var tiers [32][]*part
	var wasteful *part
	for _, p := range segments {
		size := liveSize(p.file.Summary(), p.marks)
		if p.marks.Count() > p.file.Rows/4 && (!p.damaged || size == 0) && wasteful == nil {
			wasteful = p
		}
		if !p.damaged && size < mostBytes/leastMerged {
			// Each tier's segments are a quarter the size of the next one's. All tiny ones share a tier.
			tier := bits.Len(uint(mostBytes/leastMerged/max(size, mostBytes>>12, 1))/2) / 2
			tiers[tier], small = append(tiers[tier], p), small+1
		}
	}
	if i := slices.IndexFunc(segments, (*part).awaitsRewrite); i >= 0 {
		return []*part{segments[i]}, small
	}
	for _, tier := range slices.Backward(tiers[:]) {
		for ; len(tier) >= leastMerged; tier = tier[1:] {
			if fitting := fitMerge(tier, mostBytes); len(fitting) >= leastMerged {
				return fitting, small
			}
		}
	}
	if wasteful != nil {
		picked = []*part{wasteful}
	}
	return picked, small
}

// fitMerge returns the first segments that one merge can hold. A merge gives every row every
// column of its inputs, so narrow segments and wide ones take far more together than apart.
func fitMerge(segments []*part, mostBytes int) (picked []*part) {
	var columns segment.ColumnSet
	rows, text := 0, 0
	for _, p := range segments {
		live := p.file.Rows - p.marks.Count()
		ownText := liveSize(p.file.Summary(), p.marks) - 8*live*p.file.Stored.Len()
		union := columns.Union(p.file.Stored)
		if 8*(rows+live)*union.Len()+text+ownText <= mostBytes && len(picked) < mostMerged {
			picked, columns, rows, text = append(picked, p), union, rows+live, text+ownText
		}
	}
	return picked
}
