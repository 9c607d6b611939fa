package segment

import (
	"cmp"
	"slices"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// Locate lists the rows that share a time, and a tile or an id, with one of keys' rows.
func (r *Reader) Locate(w *scan.Work, keys *scan.Batch, marks *scan.Marks, dst *scan.List) error {
	d, err := r.directory(w)
	if err != nil {
		return err
	}
	type place struct {
		tile int32
		time int64
	}
	var places []place
	listed := map[scan.Key]bool{}
	for row, time := range keys.Times() {
		if time < r.First || time > r.Last {
			continue
		}
		tile, byID := d.tree.Find(keys.Point(row)), scan.Key{ID: keys.RowID(row), Time: time}
		switch {
		case tile < 0 || listed[byID]:
		case byID.ID == "" || !d.crowded(tile, time):
			places = append(places, place{tile, time})
		default:
			listed[byID] = true
			if err := r.locateID(w, d, &scan.Filter{ID: byID.ID, From: time, To: time + 1}, marks, dst); err != nil {
				return err
			}
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Or(cmp.Compare(a.tile, b.tile), cmp.Compare(a.time, b.time)) })

	type probe struct {
		block uint32
		time  int64
	}
	var probes []probe
	for _, p := range slices.Compact(places) {
		for b := d.firstBlock(p.tile, p.time); b < d.tiles[p.tile].to && d.blocks[b].first <= p.time; b++ {
			probes = append(probes, probe{b, p.time})
		}
	}
	const runProbes = 512
	for run := range slices.Chunk(probes, runProbes) {
		for _, p := range run {
			d.want(w, int32(p.block))
		}
		if _, err := r.fetch(w, d); err != nil {
			return err
		}
		var rows pack.Mask
		for i, p := range run {
			page, err := r.numberPage(w, d, int32(p.block))
			if err != nil {
				return err
			}
			rows.SetRange(d.blocks[p.block].between(page, p.time, p.time+1))
			if i+1 == len(run) || run[i+1].block != p.block {
				rows.Remove(marks.Block(p.block))
				dst.Add(p.block, &rows)
				rows = pack.Mask{}
			}
		}
	}
	return nil
}

// crowded reports whether a tile has whole blocks of rows at one time, as files with dates alone do.
func (d *directory) crowded(tile int32, time int64) bool {
	third := d.firstBlock(tile, time) + 2
	return third < d.tiles[tile].to && d.blocks[third].first <= time
}

func (r *Reader) locateID(w *scan.Work, d *directory, f *scan.Filter, marks *scan.Marks, dst *scan.List) error {
	from, to, err := r.postingsOf(w, d, f)
	if err != nil {
		return err
	}
	rows, err := r.planPostings(w, d, f, from, to, nil)
	if err != nil || len(rows) == 0 {
		return err
	}
	return r.Select(w, f, marks, rows, dst)
}
