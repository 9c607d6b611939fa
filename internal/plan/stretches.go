package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// A visit that overlaps the time range is given whole, so a track may have to be read beyond the range.
// How far is found by probes at growing distances: a row outside a zone, or a gap, shows that the visit ends nearer.

// stretch is the part of an id's track to read.
type stretch struct {
	id          string
	first, last int64
	// lasting is the zones whose visit may reach beyond the probes so far. It means nothing before the first.
	lasting []uint32
	probed  bool
}

// probe is the first row of an id from some time on.
type probe struct {
	time  int64
	zones []uint32
}

// eachStretch gives batches with the [TrackColumns], in which each id that can have a visit comes once.
func (p *Plan) eachStretch(take func(ids *table.Batch) error) error {
	memory := budget.Account{Pool: p.memory}
	defer memory.Close()
	earlier, err := p.insideAtStart(&memory)
	if err != nil {
		return err
	}
	widen := func(all []*stretch) error {
		var carried []*stretch
		for _, s := range all {
			if at, inside := earlier[s.id]; inside {
				s.first, carried = at, append(carried, s)
				delete(earlier, s.id)
			}
		}
		err := p.probeAll(carried, p.startOf, p.reachBack)
		if _, hasEnd := p.query.During.Ends(); err == nil && hasEnd {
			err = p.probeAll(slices.Clone(all), func(s *stretch, step int64) int64 { return s.last + 1 + step }, p.reachOn)
		}
		if err != nil || len(all) == 0 {
			return err
		}
		return take(trackBatch(all, func(s *stretch) (int64, int64) { return s.first, s.last }))
	}
	err = p.grouper.Feed(p.grouper.columns.Columns, exec.SinkFunc(func(ids *table.Batch, n int) error {
		all := make([]*stretch, 0, n)
		for i := range n {
			if !ids.Columns[0].IsNull(i) {
				all = append(all, &stretch{id: ids.Columns[0].Texts[i], first: ids.Columns[1].Ints[i], last: ids.Columns[2].Ints[i]})
			}
		}
		return widen(all)
	}))
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(earlier)), scan.BlockRows) {
		silent := make([]*stretch, len(ids))
		for i, id := range ids {
			silent[i] = &stretch{id: id, last: earlier[id]}
		}
		if err := widen(silent); err != nil {
			return err
		}
	}
	return nil
}

// insideAtStart returns the time of each id's last row before the time range, where that row is in the area.
func (p *Plan) insideAtStart(memory *budget.Account) (map[string]int64, error) {
	from, _ := p.query.During.Micros()
	if floor, _ := p.Kept.Micros(); from <= floor {
		return nil, nil
	}
	around, _ := p.area.Clip(geom.Rect(geom.World))
	if around.West > around.East || around.South > around.North {
		return nil, nil
	}
	q := &query.Query{
		Table: p.query.Table, ID: p.Filter.ID, Shape: geom.Box(around), During: p.Kept.Before(time.UnixMicro(from)),
		Latest: true, Columns: []string{table.ID, table.Time, table.Lon, table.Lat}, AnyReplica: p.query.AnyReplica,
	}
	if from <= p.Now() {
		q.MaxAge = p.query.Visits.Gap
	}
	inside, bytes := map[string]int64{}, 0
	var tooMany error
	err := p.Ask(q, func(rows *table.Batch) bool {
		for i, id := range rows.Columns[0].Texts {
			if p.area.Contains(geom.Point{Lon: rows.Columns[2].Floats[i], Lat: rows.Columns[3].Floats[i]}) {
				const entryBytes = 64
				inside[strings.Clone(id)], bytes = rows.Columns[1].Ints[i], bytes+entryBytes+len(id)
			}
		}
		if !memory.Grow(bytes) {
			tooMany = fault.Limit.Errorf("more than %d ids are in the area when the time range starts, which is beyond the memory budget; give a gap, so that silent ones leave", len(inside))
		}
		return tooMany == nil
	})
	return inside, cmp.Or(err, tooMany)
}

// probeAll probes ever farther, at the times that where gives, until settle has reported true for each stretch.
func (p *Plan) probeAll(pending []*stretch, where func(s *stretch, step int64) int64, settle func(s *stretch, at int64, found *probe) bool) error {
	for _, s := range pending {
		s.probed = false
	}
	for step := int64(0); len(pending) > 0; step = max(4*step, (15 * time.Minute).Microseconds()) {
		found, err := p.nextRows(trackBatch(pending, func(s *stretch) (int64, int64) { return where(s, step), where(s, step) - 1 }))
		if err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(s *stretch) bool { return settle(s, where(s, step), found[s.id]) })
	}
	return nil
}

func (p *Plan) startOf(s *stretch, step int64) int64 {
	floor, _ := p.Kept.Micros()
	return max(floor, s.first-step)
}

func (p *Plan) reachBack(s *stretch, at int64, found *probe) bool {
	from, _ := p.query.During.Micros()
	floor, _ := p.Kept.Micros()
	s.first = at
	return found != nil && found.time < from && (p.followsGap(at, found) || s.endsBy(found)) || at == floor
}

func (p *Plan) reachOn(s *stretch, at int64, found *probe) bool {
	if found == nil {
		s.last = min(at-1, table.MaxTime)
		return true
	}
	s.last = found.time
	return p.followsGap(at, found) || s.endsBy(found)
}

// followsGap reports whether a probe fell into a silence that ends every visit.
func (p *Plan) followsGap(at int64, found *probe) bool {
	gap := p.query.Visits.Gap.Microseconds()
	return gap > 0 && found.time-at >= gap
}

// endsBy reports whether, with this probe, each zone has had one outside it.
func (s *stretch) endsBy(found *probe) bool {
	if !s.probed {
		s.lasting, s.probed = found.zones, true
	}
	s.lasting = slices.DeleteFunc(s.lasting, func(zone uint32) bool { return !isAmong(found.zones, zone) })
	return len(s.lasting) == 0
}

func trackBatch(all []*stretch, times func(*stretch) (first, last int64)) *table.Batch {
	batch := &scan.NewBatch(TrackColumns).Batch
	for _, s := range all {
		first, last := times(s)
		c := batch.Columns
		c[0].Texts, c[1].Ints, c[2].Ints = append(c[0].Texts, s.id), append(c[1].Ints, first), append(c[2].Ints, last)
	}
	return batch
}

// nextRows returns, by id, the row that follows each of some empty stretches.
func (p *Plan) nextRows(ids *table.Batch) (map[string]*probe, error) {
	f, found := p.newFollower(nil, nil), make(map[string]*probe, ids.Len())
	step := Step{Kind: Tracks, IDs: ids, Read: append(slices.Clip(f.read), keyColumns[scan.ID])}
	var mu sync.Mutex
	sink := exec.SinkFunc(func(rows *table.Batch, n int) error {
		mu.Lock()
		defer mu.Unlock()
		err := f.test(rows, n)
		for i := 0; i < n && err == nil; i++ {
			id, time := rows.Columns[len(f.read)].Texts[i], rows.Columns[scan.Time].Ints[i]
			if known := found[id]; known == nil || time < known.time {
				found[strings.Clone(id)] = &probe{time, slices.Clone(f.zonesOf(rows, i))}
			}
		}
		return err
	})
	if p.spread != nil {
		return found, p.spread.Rows(step, sink)
	}
	return found, p.FeedStep(step, sink)
}
