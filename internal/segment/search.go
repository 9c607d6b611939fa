package segment

import (
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// Plan finds candidates by the tree or, where that gives less to test, by the id index.
func (r *Reader) Plan(w *scan.Work, f *scan.Filter, dst []scan.Candidate) ([]scan.Candidate, error) {
	d, err := r.directory(w)
	if err != nil {
		return dst, err
	}
	w.Segments++
	if f.ID == "" {
		return d.planTiles(w, f, dst), nil
	}
	from, to, err := r.postingsOf(w, d, f)
	if err != nil {
		return dst, err
	}
	// Searching a block costs about as much as fetching this many rows one by one.
	const rowsPerBlock = 4
	if to-from > fewPostings {
		before := w.Stats
		if blocks := d.planTiles(w, f, dst); (len(blocks)-len(dst))*rowsPerBlock < to-from {
			return blocks, nil
		}
		w.Stats = before
	}
	return r.planPostings(w, d, f, from, to, dst)
}

func (d *directory) planTiles(w *scan.Work, f *scan.Filter, dst []scan.Candidate) []scan.Candidate {
	start, next := len(dst), int32(-1)
	d.tree.Walk(f.Shape, func(tile int32, inside bool) {
		if tile != next {
			w.KeyRanges++
		}
		next = tile + 1
		before := len(dst)
		for b, end := d.firstBlock(tile, f.From), d.tiles[tile].to; b < end && d.blocks[b].first < f.To; b++ {
			dst = append(dst, scan.Candidate{Block: b, Row: scan.WholeBlock, Inside: inside})
		}
		if len(dst) > before {
			w.Tiles++
		}
	})
	w.Blocks += int64(len(dst) - start)
	return dst
}

// firstBlock returns the first of a tile's blocks that reaches the target time, or the tile's end.
func (d *directory) firstBlock(tile int32, target int64) uint32 {
	low, high := d.tiles[tile].from, d.tiles[tile].to
	for low < high {
		if middle := (low + high) >> 1; d.blocks[middle].last < target {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// Cached reports whether the candidate's key page is in memory.
func (r *Reader) Cached(c scan.Candidate) bool {
	d := r.loaded.Get()
	return d != nil && d.cached(int32(c.Block))
}

// selector tests the candidates of one run.
type selector struct {
	*Reader
	w      *scan.Work
	d      *directory
	f      *scan.Filter
	ids    *column // set if blocks must be searched for the id
	idCode int64
	tests  []test

	// The part of the shape that lies in the last tile seen.
	tile  int32
	clip  geom.Rect
	exact bool
}

// Select tests time, id, conditions and position, in that order, on packed values as far as it can.
func (r *Reader) Select(w *scan.Work, f *scan.Filter, marks *scan.Marks, run []scan.Candidate, dst *scan.List) error {
	d, err := r.directory(w)
	if err != nil {
		return err
	}
	s := selector{Reader: r, w: w, d: d, f: f, tile: -1}
	if f.ID != "" && run[0].Row == scan.WholeBlock {
		code, err := r.findID(w, d, f.ID)
		if code < 0 {
			return err
		}
		s.ids, s.idCode = d.byColumn[scan.ID], int64(code)
	}
	if len(f.Conditions) > 0 {
		if run, err = s.applyStatistics(run); err != nil {
			return err
		}
	}
	for _, c := range run {
		if s.needsKeys(c) {
			d.want(w, int32(c.Block))
		}
		if s.ids != nil {
			d.want(w, s.ids.pages+int32(c.Block))
		}
	}
	if _, err := r.fetch(w, d); err != nil {
		return err
	}
	s.prefetchKeys(run)
	for _, c := range run {
		if err := s.test(c, marks.Block(c.Block), dst); err != nil {
			return err
		}
	}
	return nil
}

// prefetchKeys brings the places where searches for the time range will look into the processor's cache.
func (s *selector) prefetchKeys(run []scan.Candidate) {
	if len(run) < 4 {
		return
	}
	for _, c := range run {
		if page := s.d.numbers[c.Block].Get(); page != nil && s.needsKeys(c) {
			pack.PrefetchHeaders(page, int(scan.ID))
		}
	}
	for _, c := range run {
		b := &s.d.blocks[c.Block]
		switch page := s.d.numbers[c.Block].Get(); {
		case page == nil || !s.needsKeys(c):
		case c.Row != scan.WholeBlock:
			pack.PrefetchRow(page, int(scan.ID), int(c.Row))
		case b.first < s.f.From && s.f.From <= b.last:
			pack.PrefetchRow(page, 1, int(float64(s.f.From-b.first)/float64(b.last-b.first)*float64(b.rows-1)))
		}
	}
}

func (s *selector) needsKeys(c scan.Candidate) bool {
	b := &s.d.blocks[c.Block]
	return !c.Inside || b.first < s.f.From || b.last >= s.f.To
}

func (s *selector) test(c scan.Candidate, marked *pack.Mask, dst *scan.List) (err error) {
	b := &s.d.blocks[c.Block]
	var keys pack.Page
	if s.needsKeys(c) {
		if keys, err = s.numberPage(s.w, s.d, int32(c.Block)); err != nil {
			return err
		}
		s.w.Pages++
	}
	from, to := int(c.Row), int(c.Row)+1
	if c.Row == scan.WholeBlock {
		from, to = b.between(keys, s.f.From, s.f.To)
	} else if keys != nil {
		if time := pack.Open(keys, int(scan.Time), int(b.rows)).Int(from); time < s.f.From || time >= s.f.To {
			return nil
		}
	}
	if from == to || c.Inside && marked == nil && s.ids == nil && s.tests == nil {
		dst.AddRange(c.Block, from, to)
		return nil
	}
	var rows pack.Mask
	rows.SetRange(from, to)
	rows.Remove(marked)
	if s.ids != nil || !c.Inside {
		s.w.RowsTested += int64(to - from)
	}
	if s.ids != nil {
		codes, err := s.chunk(s.w, s.d, s.ids, c.Block)
		if err != nil {
			return err
		}
		s.w.Pages++
		codes.KeepInts(&rows, s.idCode, s.idCode)
	}
	if s.tests != nil {
		if err := s.keepPassing(&rows, c.Block); err != nil || rows.Empty() {
			return err
		}
	}
	if !c.Inside {
		s.keepInShape(&rows, b, keys, from, to)
	}
	dst.Add(c.Block, &rows)
	return nil
}

// between returns the block's rows in a half-open time range. It needs keys only if the range cuts the block.
func (b *block) between(keys pack.Page, early, late int64) (from, to int) {
	to = int(b.rows)
	if b.first < early {
		from = pack.Open(keys, int(scan.Time), to).Search(0, early)
	}
	if b.last >= late && from < to {
		to = pack.Open(keys, int(scan.Time), to).Search(from, late)
	}
	return from, to
}

// keepInShape narrows rows, which lie from up to to.
func (s *selector) keepInShape(rows *pack.Mask, b *block, keys pack.Page, from, to int) {
	bounds := &s.d.tiles[b.tile].bounds
	if s.tile != b.tile {
		s.tile = b.tile
		s.clip, s.exact = s.f.Shape.Clip(*bounds)
	}
	lons, lats := pack.Open(keys, int(scan.Lon), int(b.rows)), pack.Open(keys, int(scan.Lat), int(b.rows))
	if s.clip.West > bounds.West || s.clip.East < bounds.East {
		lons.KeepFloats(rows, s.clip.West, s.clip.East)
	}
	if (s.clip.South > bounds.South || s.clip.North < bounds.North) && !rows.Empty() {
		lats.KeepFloats(rows, s.clip.South, s.clip.North)
	}
	if s.exact || rows.Empty() {
		return
	}
	index := rows.List(&s.w.Index)
	which := pack.Rows{Index: index}
	if len(index) == to-from {
		which = pack.Rows{First: from}
	}
	x, y := s.w.Lons[:len(index)], s.w.Lats[:len(index)]
	lons.Floats(x, which)
	lats.Floats(y, which)
	rows.SetOnly(s.f.Shape.Filter(x, y, index))
}
