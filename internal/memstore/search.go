package memstore

import (
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// Summary describes the rows.
func (v *View) Summary() *scan.Summary { return &v.summary }

// Rows returns the rows, each at its address. They must not be changed.
func (v *View) Rows() *scan.Batch { return &v.rows }

// Columns lists the columns that have a type.
func (v *View) Columns(*scan.Work) ([]scan.Column, error) {
	var columns []scan.Column
	for i, id := range v.rows.IDs {
		if t := v.rows.Columns[i].Type; t != table.Untyped {
			columns = append(columns, scan.Column{ID: id, Type: t})
		}
	}
	return columns, nil
}

// Cached is always true.
func (v *View) Cached(scan.Candidate) bool { return true }

// Load has nothing to do.
func (v *View) Load(*scan.Work, []scan.Column, *scan.List) error { return nil }

func (v *View) block(number uint32) *scan.Summary {
	if int(number) < len(v.full) {
		return &v.full[number]
	}
	return &v.last
}

// Plan takes rows from each run's index, or whole blocks where the index would be the longer way.
func (v *View) Plan(w *scan.Work, f *scan.Filter, dst []scan.Candidate) ([]scan.Candidate, error) {
	// An entry of an index costs about as much as testing this many rows in a block.
	const rowsPerEntry, mostRanges = 4, 4
	var buffer [4 * mostRanges]translator.Range
	var found [mostRanges][]entry
	var near window
	ranges := buffer[:0]
	for i := range v.runs {
		r := &v.runs[i]
		switch relation := f.Relate(&r.summary); {
		case relation == geom.Outside:
			continue
		case f.ID == "" && (f.Shape == nil || relation == geom.Inside):
			dst = v.planBlocks(f, r.from, r.to, dst)
			continue
		case len(ranges) > 0:
		case f.ID != "":
			key := idKey(f.ID)
			ranges, near = append(ranges, translator.Range{From: key, To: key + 1, Inside: f.Shape == nil}), windowOf(f.Shape)
		default:
			ranges, near = translator.Cover(ranges, v.curve, f.Shape, mostRanges), windowOf(f.Shape)
			w.KeyRanges += int64(len(ranges))
		}
		index, entries := &r.byPlace, 0
		if f.ID != "" {
			index = &r.byID
		}
		for j, keys := range ranges {
			found[j] = index.around(keys)
			entries += len(found[j])
		}
		if entries*rowsPerEntry > v.rowsInTime(f, r) {
			dst = v.planBlocks(f, r.from, r.to, dst)
			continue
		}
		for j, keys := range ranges {
			w.Rows = near.keep(w.Rows[:0], found[j], keys)
			for _, row := range w.Rows {
				dst = append(dst, scan.Address(row).Candidate(keys.Inside))
			}
		}
	}
	return v.planBlocks(f, uint32(len(v.full)), uint32(len(v.full)+1), dst), nil
}

// rowsInTime returns the rows of those of a run's blocks that reach the filter's time range.
func (v *View) rowsInTime(f *scan.Filter, r *run) (rows int) {
	for i := r.from; i < r.to; i++ {
		rows += scan.BlockRows * bit(v.full[i].Last >= f.From && v.full[i].First < f.To)
	}
	return rows
}

// planBlocks appends the blocks that may match.
func (v *View) planBlocks(f *scan.Filter, from, to uint32, dst []scan.Candidate) []scan.Candidate {
	for number := from; number < to; number++ {
		if relation := f.Relate(v.block(number)); relation != geom.Outside {
			dst = append(dst, scan.Candidate{Block: number, Row: scan.WholeBlock, Inside: relation == geom.Inside || f.Shape == nil})
		}
	}
	return dst
}

// Select tests the candidates' rows.
func (v *View) Select(w *scan.Work, f *scan.Filter, marks *scan.Marks, run []scan.Candidate, dst *scan.List) error {
	for len(run) > 0 {
		n := 1
		if run[0].Row == scan.WholeBlock {
			v.selectBlock(w, f, marks, run[0], dst)
		} else {
			for n < min(len(run), scan.BlockRows) && run[n].Row != scan.WholeBlock {
				n++
			}
			v.selectRows(w, f, marks, run[:n], dst)
		}
		run = run[n:]
	}
	return nil
}

// selectRows fetches the keys before it tests any, so that the waits for memory overlap.
func (v *View) selectRows(w *scan.Work, f *scan.Filter, marks *scan.Marks, run []scan.Candidate, dst *scan.List) {
	w.Codes = slices.Grow(w.Codes[:0], len(run))[:len(run)]
	times, lons, lats := v.rows.Times(), v.rows.Columns[scan.Lon].Floats, v.rows.Columns[scan.Lat].Floats
	for i, c := range run {
		row := scan.At(c.Block, int(c.Row))
		w.Codes[i], w.Lons[i], w.Lats[i] = times[row], lons[row], lats[row]
	}
	for i, c := range run {
		row := scan.At(c.Block, int(c.Row))
		if w.Codes[i] < f.From || w.Codes[i] >= f.To || marks.Has(row) || f.ID != "" && f.ID != v.rows.RowID(int(row)) {
			continue
		}
		if w.RowsTested += int64(bit(!c.Inside)); c.Inside || f.Shape.Contains(geom.Point{Lon: w.Lons[i], Lat: w.Lats[i]}) {
			dst.AddRow(row)
		}
	}
}

func (v *View) selectBlock(w *scan.Work, f *scan.Filter, marks *scan.Marks, c scan.Candidate, dst *scan.List) {
	block := v.block(c.Block)
	from := int(scan.At(c.Block, 0))
	to := from + block.Rows
	var rows pack.Mask
	rows.SetRange(0, block.Rows)
	if w.Blocks++; !c.Inside || f.ID != "" {
		w.RowsTested += int64(block.Rows)
	}
	if !c.Inside {
		lons, lats := v.rows.Columns[scan.Lon].Floats[from:to], v.rows.Columns[scan.Lat].Floats[from:to]
		rows.SetOnly(f.Shape.Filter(lons, lats, rows.List(&w.Index)))
	}
	if block.First < f.From || block.Last >= f.To || f.ID != "" {
		times, ids := v.rows.Times()[from:to], v.rows.Columns[scan.ID].Texts[from:to]
		for row := range rows.All() {
			if times[row] < f.From || times[row] >= f.To || f.ID != "" && ids[row] != f.ID {
				rows.Unset(row)
			}
		}
	}
	rows.Remove(marks.Block(c.Block))
	dst.Add(c.Block, &rows)
}

// Read copies one column of the listed rows.
func (v *View) Read(w *scan.Work, id scan.ColumnID, rows *scan.List, dst *table.Column) error {
	at := slices.Index(v.rows.IDs, id)
	if at < 0 {
		dst.AppendNulls(rows.Len)
		return nil
	}
	w.Rows = w.Rows[:0]
	for _, row := range rows.Addresses() {
		w.Rows = append(w.Rows, uint32(row))
	}
	dst.AppendRows(&v.rows.Columns[at], w.Rows)
	return nil
}
