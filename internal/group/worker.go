package group

import (
	"errors"
	"math"
	"slices"

	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/table"
)

// ErrFull says that a share must be cut into smaller ones.
var ErrFull = errors.New("the groups do not fit in memory")

// worker is the groups that one goroutine has seen in one pass.
type worker struct {
	*Grouping
	share  Share
	memory budget.Account

	// A group's tuple has a word for each key and then, if need be, one with a bit for each key that is null.
	groups       index
	texts        interner
	accumulators []accumulator

	reader
	stages  []stage // one for each key by zone, and one for the share
	words   [][]int64
	hashes  []uint64
	numbers []uint32
	present []uint32
	values  table.Column
}

// stage holds rows that were picked from others.
type stage struct {
	reader
	rows, zones []uint32
	picked      table.Batch
}

func (s *stage) pick(from *table.Batch, rows []uint32, spare int) *table.Batch {
	columns := resize(&s.picked.Columns, len(from.Columns)+spare)
	s.picked.Reset()
	for i := range from.Columns {
		columns[i].Type = from.Columns[i].Type
		columns[i].AppendRows(&from.Columns[i], rows)
	}
	return &s.picked
}

func (g *Grouping) newWorker(share Share) *worker {
	w := &worker{Grouping: g, share: share, memory: budget.Account{Pool: g.Memory}, stages: make([]stage, len(g.zoned)+1)}
	w.groups.width = len(g.Keys)
	if slices.ContainsFunc(g.Keys, func(k Key) bool { return !k.Own && k.Zones == nil }) {
		w.groups.width++
	}
	w.words = make([][]int64, w.groups.width)
	for i := range g.Aggregates {
		w.accumulators = append(w.accumulators, g.Aggregates[i].newAccumulator(&w.texts))
	}
	if len(g.Keys) == 0 {
		w.groups.len = 1
	}
	return w
}

// Add implements exec.Sink.
func (w *worker) Add(rows *table.Batch, n int) error { return w.locate(rows, n, 0) }

// locate repeats each row for each zone that covers it, and adds the zone as a column.
func (w *worker) locate(rows *table.Batch, n, level int) error {
	if level == len(w.zoned) {
		return w.addShare(rows, n)
	}
	const mostPairs, batchRows = 1 << 20, 4096
	key, s := &w.Keys[w.zoned[level]], &w.stages[level]
	s.Reset()
	lons, lats, _, err := s.positions(key, rows, n, math.NaN())
	for from, step := 0, mostPairs/max(1, key.Zones.Len())+1; from < n && err == nil; from += step {
		to := min(n, from+step)
		s.rows, s.zones = key.Zones.Locate(lons[from:to], lats[from:to], s.rows[:0], s.zones[:0])
		for i := 0; i < len(s.rows) && from > 0; i++ {
			s.rows[i] += uint32(from)
		}
		for at := 0; at < len(s.rows) && err == nil; at += batchRows {
			end := min(len(s.rows), at+batchRows)
			picked := s.pick(rows, s.rows[at:end], 1)
			column := &picked.Columns[len(rows.Columns)]
			column.Type = table.Int
			zones := resize(&column.Ints, end-at)
			for i, zone := range s.zones[at:end] {
				zones[i] = int64(zone)
			}
			if err = w.locate(picked, end-at, level+1); err == nil && w.Cancelled != nil {
				err = w.Cancelled()
			}
		}
	}
	return err
}

// addShare adds the rows whose groups this pass is for.
func (w *worker) addShare(rows *table.Batch, n int) error {
	if w.share.Bits == 0 {
		return w.add(rows, n)
	}
	if err := w.readKeys(rows, n, hashTexts); err != nil {
		return err
	}
	s := &w.stages[len(w.zoned)]
	s.rows = s.rows[:0]
	hashRows(resize(&w.hashes, n), shareSeed, w.words)
	for row, hash := range w.hashes {
		if w.share.has(hash) {
			s.rows = append(s.rows, uint32(row))
		}
	}
	if len(s.rows) == 0 {
		return nil
	}
	return w.add(s.pick(rows, s.rows, 0), len(s.rows))
}

func (w *worker) readKeys(rows *table.Batch, n int, numberTexts textNumberer) error {
	w.Reset()
	var nullBits []int64
	if len(w.words) > len(w.Keys) {
		nullBits = resize(&w.words[len(w.Keys)], n)
		clear(nullBits)
	}
	zones := rows.Columns[len(w.Input):]
	for i := range w.Keys {
		if w.Keys[i].Zones != nil {
			w.words[i], zones = zones[0].Ints, zones[1:]
			continue
		}
		nulls, err := w.reader.words(&w.Keys[i], rows, resize(&w.words[i], n), numberTexts)
		if err != nil {
			return err
		}
		for row, null := range nulls {
			if null {
				nullBits[row] |= 1 << i
			}
		}
	}
	return nil
}

func (w *worker) add(rows *table.Batch, n int) error {
	if err := w.readKeys(rows, n, w.texts.numberAll); err != nil {
		return err
	}
	if resize(&w.numbers, n); len(w.Keys) > 0 {
		w.groups.numberAll(w.numbers, w.words)
	}
	if err := w.grow(); err != nil {
		return err
	}
	for i, a := range w.accumulators {
		if w.Aggregates[i].Of == nil {
			a.add(w.numbers, nil)
			continue
		}
		values, err := w.Aggregates[i].Of.Eval(&w.State, rows, n)
		if err != nil {
			return err
		}
		if groups, values := w.withoutNulls(values); len(groups) > 0 {
			a.add(groups, values)
		}
	}
	return nil
}

func (w *worker) withoutNulls(values *table.Column) ([]uint32, *table.Column) {
	if len(values.Nulls) == 0 {
		return w.numbers, values
	}
	w.present = w.present[:0]
	for row, null := range values.Nulls {
		if !null {
			w.present = append(w.present, uint32(row))
		}
	}
	w.values.Reset()
	w.values.Type = values.Type
	w.values.AppendRows(values, w.present)
	for i, row := range w.present {
		w.present[i] = w.numbers[row]
	}
	return w.present, &w.values
}

// grow makes room for new groups, and accounts for all that is held.
func (w *worker) grow() error {
	size := w.groups.size() + w.texts.size()
	for _, a := range w.accumulators {
		size += a.grow(w.groups.len)
	}
	if !w.memory.Grow(size) {
		return ErrFull
	}
	return nil
}

// absorb takes in the groups of another worker.
func (w *worker) absorb(other *worker) error {
	texts := make([]int64, len(other.texts.texts))
	for i, text := range other.texts.texts {
		texts[i] = int64(w.texts.number(text))
	}
	groups := make([]uint32, other.groups.len)
	for i := 0; i < len(groups) && len(w.Keys) > 0; i++ {
		tuple := other.groups.at(i)
		for k := range w.Keys {
			if w.Keys[k].interned() {
				tuple[k] = texts[tuple[k]]
			}
		}
		groups[i] = w.groups.number(tuple)
	}
	if err := w.grow(); err != nil {
		return err
	}
	for i, a := range w.accumulators {
		a.merge(other.accumulators[i], groups, texts)
	}
	other.memory.Close()
	return w.grow()
}
