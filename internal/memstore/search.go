package memstore

import (
	"math"
	"slices"

	"github.com/google/btree"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// Summary describes the rows.
func (v *View) Summary() *scan.Summary { return &v.summary }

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

// Plan takes rows from an index, or whole blocks where the index would be the longer way.
func (v *View) Plan(w *scan.Work, f *scan.Filter, dst []scan.Candidate) ([]scan.Candidate, error) {
	if f.ID != "" {
		key := idKey(f.ID)
		v.byID.AscendRange(entry{key: key, time: f.From}, entry{key: key, time: f.To}, func(e entry) bool {
			if v.rows.RowID(int(e.row)) == f.ID {
				dst = append(dst, e.row.Candidate(f.Shape == nil))
			}
			return true
		})
		return dst, nil
	}
	start, toTest := len(dst), 0
	for number := range uint32(len(v.full) + 1) {
		block := v.block(number)
		if f.Relate(block) != geom.Outside {
			inside := f.Shape == nil || f.Shape.Relate(block.Bounds) == geom.Inside
			dst = append(dst, scan.Candidate{Block: number, Row: scan.WholeBlock, Inside: inside})
			if !inside {
				toTest += block.Rows
			}
		}
	}
	// A step through the tree costs about as much as testing this many rows in a block.
	const rowsPerStep, fewRows = 8, 1024
	blocks := len(dst)
	if toTest > fewRows {
		var ok bool
		if dst, ok = v.planRanges(w, f, toTest/rowsPerStep, dst); ok {
			return slices.Delete(dst, start, blocks), nil
		}
	}
	w.Blocks += int64(blocks - start)
	return dst[:blocks], nil
}

// planRanges appends the rows of the shape's key ranges, and gives up after so many steps.
func (v *View) planRanges(w *scan.Work, f *scan.Filter, steps int, dst []scan.Candidate) ([]scan.Candidate, bool) {
	var buffer [8]translator.Range
	ranges := translator.Cover(buffer[:0], v.curve, f.Shape, len(buffer))
	for _, r := range ranges {
		v.byPlace.AscendRange(entry{key: r.From, time: math.MinInt64}, entry{key: r.To, time: math.MinInt64}, func(e entry) bool {
			if e.time >= f.From && e.time < f.To {
				dst = append(dst, e.row.Candidate(r.Inside))
			}
			steps--
			return steps >= 0
		})
		if steps < 0 {
			return dst, false
		}
	}
	w.KeyRanges += int64(len(ranges))
	return dst, true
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
	if !c.Inside {
		w.RowsTested += int64(block.Rows)
		lons, lats := v.rows.Columns[scan.Lon].Floats[from:to], v.rows.Columns[scan.Lat].Floats[from:to]
		rows.SetOnly(f.Shape.Filter(lons, lats, rows.List(&w.Index)))
	}
	if block.First < f.From || block.Last >= f.To {
		times := v.rows.Times()[from:to]
		for row := range rows.All() {
			if times[row] < f.From || times[row] >= f.To {
				rows.Unset(row)
			}
		}
	}
	rows.Remove(marks.Block(c.Block))
	dst.Add(c.Block, &rows)
}

// Locate lists the rows that share a time, and a curve position or an id, with one of keys' rows.
func (v *View) Locate(_ *scan.Work, keys *scan.Batch, marks *scan.Marks, dst *scan.List) error {
	const crowd = 8
	type chain struct {
		index *btree.BTreeG[entry]
		key   uint64
		time  int64
	}
	walk := func(c chain, visit func(entry) bool) {
		c.index.AscendRange(entry{key: c.key, time: c.time}, entry{key: c.key, time: c.time + 1}, visit)
	}
	listed := map[chain]bool{}
	for row, time := range keys.Times() {
		if time < v.summary.First || time > v.summary.Last {
			continue
		}
		c, length := chain{v.byPlace, translator.Key(v.curve, keys.Point(row)), time}, 0
		walk(c, func(entry) bool {
			length++
			return length < crowd
		})
		if id := keys.RowID(row); length == crowd && id != "" {
			c = chain{v.byID, idKey(id), time}
		}
		if length == 0 || listed[c] {
			continue
		}
		listed[c] = true
		walk(c, func(e entry) bool {
			if !marks.Has(e.row) {
				dst.AddRow(e.row)
			}
			return true
		})
	}
	return nil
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
