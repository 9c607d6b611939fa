// Package group sorts rows into groups and works out figures about each.
//
// Every key becomes a 64-bit word: a number as it is, a bucket or a zone by its number, a text
// by the number that an interner gave it. Each goroutine keeps its own groups, and they are
// merged at the end. If they outgrow their memory, the rows are read again in several passes,
// each for a share of the groups.
package group

import (
	"errors"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// MostKeys is as many keys as a word has bits to say which are null.
const MostKeys = 64

// Grouping is the groups of some rows. Its columns are numbered from 0: the keys, the
// aggregates, the outline, and then each key's word.
type Grouping struct {
	Keys       []Key
	Aggregates []Aggregate
	// Input lists the columns that the expressions read, and Read feeds them to sinks, the same rows each time.
	Input []scan.Column
	Read  func(open func() exec.Sink) error
	// Gather, if set, takes the place of Read. It opens a taker for each [Grouping.Partial] of a share, and gives it the pieces in order.
	Gather func(s Share, open func() (take func(piece []byte) error)) error
	Memory *budget.Pool
	// Cancelled returns why the work is no longer wanted, if so.
	Cancelled func() error

	zoned       []int // the keys by zone
	needsValues bool
	outlines    map[int64]string // of zones, which are large and come again
}

// Outline returns the column with the GeoJSON of the first key that is a cell or a zone, if there is one.
func (g *Grouping) Outline() (scan.Column, bool) {
	return scan.Column{ID: scan.ColumnID(len(g.Keys) + len(g.Aggregates)), Type: table.JSON}, g.firstPlace() >= 0
}

func (g *Grouping) firstPlace() int {
	return slices.IndexFunc(g.Keys, func(k Key) bool { return k.Value == nil })
}

// Order returns the columns by which groups come in order of their keys.
func (g *Grouping) Order() []scan.Column {
	columns := make([]scan.Column, len(g.Keys))
	for i, k := range g.Keys {
		columns[i] = scan.Column{ID: scan.ColumnID(i), Type: k.Type()}
		if k.Cells != nil || k.Zones != nil {
			columns[i] = scan.Column{ID: scan.ColumnID(len(g.Keys) + len(g.Aggregates) + 1 + i), Type: table.Int}
		}
	}
	return columns
}

// Feed gives some columns of every group to a sink, in no order.
func (g *Grouping) Feed(columns []scan.Column, sink exec.Sink) error {
	g.findZoned()
	return g.feedShare(Share{}, columns, sink)
}

func (g *Grouping) findZoned() {
	g.zoned = nil
	for i := range g.Keys {
		if g.Keys[i].Zones != nil {
			g.zoned = append(g.zoned, i)
		}
	}
}

func (g *Grouping) feedShare(s Share, columns []scan.Column, sink exec.Sink) error {
	full, err := g.pass(s, func(w *worker) error { return w.emit(columns, sink) })
	if !full {
		return err
	}
	if len(g.Keys) == 0 || s.Bits == MostShareBits {
		return g.Memory.Exceeded("the groups and their distinct values")
	}
	return s.EachQuarter(func(s Share) error { return g.feedShare(s, columns, sink) })
}

// pass reads all rows once. If the share's groups do not fit, it does not use them.
func (g *Grouping) pass(s Share, use func(*worker) error) (full bool, err error) {
	workers := []*worker{g.newWorker(s)}
	defer func() {
		for _, w := range workers {
			w.memory.Close()
		}
	}()
	opened := 0
	settles := s.Bits == 0 && g.settles()
	grid := g.onlyGrid() // which goes by what settles has noted
	var talliers []*tallier
	open := func() exec.Sink {
		if opened++; opened > len(workers) {
			workers = append(workers, g.newWorker(s))
		}
		if settles && grid >= 0 {
			talliers = append(talliers, &tallier{worker: workers[opened-1], grid: grid, lattice: g.Keys[grid].lattice(), axes: g.Keys[grid].lattice().Axes()})
			return talliers[opened-1]
		} else if settles {
			return &settler{worker: workers[opened-1]}
		}
		return workers[opened-1]
	}
	if g.Gather == nil {
		if err = g.Read(open); err == nil {
			err = flushAll(talliers)
		}
	} else {
		err = g.Gather(s, workers[0].newTaker)
	}
	for ; len(workers) > 1 && err == nil; workers = slices.Delete(workers, 1, 2) {
		if err = workers[0].absorb(workers[1]); err != nil {
			break
		}
	}
	if err == nil {
		err = workers[0].grow()
	}
	if err != nil {
		return errors.Is(err, ErrFull), err
	}
	return false, use(workers[0])
}

func (w *worker) emit(columns []scan.Column, sink exec.Sink) error {
	figures, batch := make([]table.Column, len(columns)), table.Batch{Columns: make([]table.Column, len(columns))}
	for i, c := range columns {
		batch.Columns[i].Type, figures[i].Type = c.Type, c.Type
		if a, ok := w.aggregateOf(c); ok {
			if err := w.accumulators[a].result(&figures[i]); err != nil {
				return fault.Invalid.Errorf("%s %w", w.Aggregates[a].Name, err)
			}
			padNulls(&figures[i])
		}
	}
	batchRows := 512
	if outline, _ := w.Outline(); len(w.zoned) > 0 && slices.Contains(columns, outline) {
		batchRows = 4 // a zone's may be megabytes, and a sink copies it for each row
	}
	for from := 0; from < w.groups.len; from += batchRows {
		to := min(w.groups.len, from+batchRows)
		for i, c := range columns {
			if _, ok := w.aggregateOf(c); ok {
				batch.Columns[i] = figures[i].Slice(from, to)
			} else {
				w.readColumn(int(c.ID), from, to, &batch.Columns[i])
			}
		}
		if err := sink.Add(&batch, to-from); err != nil {
			return err
		}
	}
	return nil
}

func (g *Grouping) aggregateOf(c scan.Column) (int, bool) {
	a := int(c.ID) - len(g.Keys)
	return a, 0 <= a && a < len(g.Aggregates)
}

func padNulls(c *table.Column) {
	if len(c.Nulls) > 0 {
		c.PadNulls(c.Len())
	}
}

// readColumn sets dst to a column, other than an aggregate, of some groups.
func (w *worker) readColumn(column, from, to int, dst *table.Column) {
	k, outline := column, len(w.Keys)+len(w.Aggregates)
	if column == outline {
		k = w.firstPlace()
	} else if column > outline {
		k = column - outline - 1
	}
	dst.Reset()
	for group := from; group < to; group++ {
		switch tuple := w.groups.at(group); {
		case len(tuple) > len(w.Keys) && tuple[len(w.Keys)]>>k&1 != 0:
			dst.AppendNulls(1)
		case column > outline:
			dst.Ints = append(dst.Ints, tuple[k])
		case column == outline:
			dst.Texts = append(dst.Texts, w.outlineOf(&w.Keys[k], tuple[k:]))
		default:
			w.Keys[k].appendValue(dst, tuple[k], w.texts.texts)
		}
	}
	padNulls(dst)
}

func (g *Grouping) outlineOf(k *Key, tuple []int64) string {
	if k.Zones == nil {
		return k.outline(tuple)
	}
	if g.outlines == nil {
		g.outlines = map[int64]string{}
	}
	if g.outlines[tuple[0]] == "" {
		g.outlines[tuple[0]] = k.outline(tuple)
	}
	return g.outlines[tuple[0]]
}
