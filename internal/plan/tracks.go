package plan

import (
	"math"
	"slices"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// TrackColumns is an id, and its first and last time inside the area of some visits.
var TrackColumns = []scan.Column{keyColumns[scan.ID], keyColumns[scan.Time], keyColumns[scan.Time]}

var trackTies = slices.Concat(keyColumns[scan.ID:], keyColumns[:scan.ID])

// feedTracks is a site's part in visits.
func (p *Plan) feedTracks(step Step, open func() exec.Sink) error {
	readers := make([]*follower, coresFor(step.IDs.Len()))
	for i := range readers {
		f := &follower{found: &scan.Batch{}}
		f.track = p.track(&f.filter, &f.stats)
		f.next, readers[i] = p.sorted(f.track, order{}, 1), f
	}
	return p.followAll(readers, step.IDs, func(f *follower, id string, first, last int64) error {
		f.filter = scan.Filter{ID: id, From: first, To: last + 1}
		if first <= last {
			if err := f.track.feed(step.Read, open); err != nil {
				return err
			}
		}
		return f.feedNext(last+1, step.Read, open())
	})
}

// gatherVisits fetches the tracks of a batch of ids at a time. The sorter joins their pieces, on the disk if need be.
func (p *Plan) gatherVisits(columns []scan.Column, open func() exec.Sink) error {
	j := &joiner{follower: p.newFollower(columns, open()), lasts: map[string]int64{}}
	read := append(slices.Clip(j.read), keyColumns[scan.ID])
	return p.eachStretch(func(ids *table.Batch) error {
		clear(j.lasts)
		for i, id := range ids.Columns[0].Texts {
			j.lasts[id] = ids.Columns[2].Ints[i]
		}
		tracks := p.sorted(p.gathered(Step{Kind: Tracks, IDs: ids}, trackTies), order{}, math.MaxInt64)
		if err := tracks.feed(read, func() exec.Sink { return j }); err != nil {
			return err
		}
		j.begin("")
		return j.flush()
	})
}

// joiner gives a follower the tracks of many ids, one after another.
type joiner struct {
	*follower
	lasts map[string]int64
	// ended says that the id's row after its last one inside has come. Other sites' are later.
	ended bool
}

func (j *joiner) begin(id string) {
	j.tracker.Finish(j.plan.Now())
	j.filter.ID, j.ended = id, false
}

// Add takes rows with the follower's columns and then the id.
func (j *joiner) Add(rows *table.Batch, n int) error {
	track := table.Batch{Columns: rows.Columns[:len(j.read)]}
	ids, times := rows.Columns[len(j.read)].Texts, rows.Columns[scan.Time].Ints
	for from, to := 0, 0; from < n; from = to {
		if ids[from] != j.filter.ID {
			j.begin(ids[from])
		}
		for last := j.lasts[ids[from]]; to < n && ids[to] == ids[from] && times[to] <= last; {
			to++
		}
		wanted := to > from
		if !wanted {
			wanted, j.ended, to = !j.ended && j.tracker.Inside(), true, to+1
		}
		if wanted {
			if err := j.follower.Add(track.Slice(from, to), to-from); err != nil {
				return err
			}
		}
	}
	return nil
}
