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
	// A row from an index costs about as much as testing this many in a block.
	const rowsPerEntry, mostRanges = 6, 4
	var buffer [4 * mostRanges]translator.Range
	var found [mostRanges][]entry
	ranges := buffer[:0]
	for i := range v.runs {
		r, start, toTest := &v.runs[i], len(dst), 0
		if dst, toTest = v.planBlocks(f, r.from, r.to, dst); toTest == 0 {
			continue
		}
		index := r.byPlace
		if f.ID != "" {
			key := idKey(f.ID)
			index, ranges = r.byID, append(buffer[:0], translator.Range{From: key, To: key + 1, Inside: f.Shape == nil})
		} else if len(ranges) == 0 {
			ranges = translator.Cover(ranges, v.curve, f.Shape, mostRanges)
			w.KeyRanges += int64(len(ranges))
		}
		entries := 0
		for j, keys := range ranges {
			found[j] = within(index, keys)
			entries += len(found[j])
		}
		if entries*rowsPerEntry > toTest {
			continue
		}
		dst = dst[:start]
		for j, keys := range ranges {
			for _, e := range found[j] {
				if time := v.rows.Times()[e.row]; time >= f.From && time < f.To && (f.ID == "" || f.ID == v.rows.RowID(int(e.row))) {
					dst = append(dst, e.row.Candidate(keys.Inside))
				}
			}
		}
	}
	dst, _ = v.planBlocks(f, uint32(len(v.full)), uint32(len(v.full)+1), dst)
	return dst, nil
}

// planBlocks appends the blocks that may match, and says how many of their rows need a test of place or id.
func (v *View) planBlocks(f *scan.Filter, from, to uint32, dst []scan.Candidate) (_ []scan.Candidate, toTest int) {
	for number := from; number < to; number++ {
		block := v.block(number)
		if relation := f.Relate(block); relation != geom.Outside {
			inside := relation == geom.Inside || f.Shape == nil
			dst = append(dst, scan.Candidate{Block: number, Row: scan.WholeBlock, Inside: inside})
			if !inside || f.ID != "" {
				toTest += block.Rows
			}
		}
	}
	return dst, toTest
}

// Select tests the candidates' rows.
func (v *View) Select(w *scan.Work, f *scan.Filter, marks *scan.Marks, run []scan.Candidate, dst *scan.List) error {
	for _, c := range run {
		if c.Row == scan.WholeBlock {
			v.selectBlock(w, f, marks, c, dst)
			continue
		}
		row := scan.At(c.Block, int(c.Row))
		if !c.Inside {
			w.RowsTested++
		}
		if !marks.Has(row) && (c.Inside || f.Shape.Contains(v.rows.Point(int(row)))) {
			dst.AddRow(row)
		}
	}
	return nil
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
