package importer

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// converter turns one chunk of records at a time into rows, whatever the file's format.
// It keeps its memory from chunk to chunk.
type converter struct {
	plan  *plan
	times *formats.TimeParser // of the key
	dates *formats.TimeParser // of attributes, whose epoch times need not have the key's unit
	view
	points  *formats.Cells
	sides   []*formats.Cells // of the plan's hemispheres
	sources []*formats.Cells // of each column of the plan

	live     []uint32 // the record of each row of batch
	batch    table.Batch
	rejects  []Reject
	tally    Tally
	evidence evidence

	misfits []bool // by row; empty if every value fits its column
	joined  []byte // the texts of one column
	ends    []int  // of each text in joined
}

func newConverter(p *plan) *converter {
	return &converter{plan: p, times: formats.NewTimeParser(p.keyZone), dates: formats.NewTimeParser(p.zone)}
}

func (c *converter) line(row int) int64 { return c.records.Rows[c.live[row]].Line }

// survey gathers evidence, and finds the same rejects as convert. Of the batch, only the keys are complete.
func (c *converter) survey() {
	c.readKeys()
	for i := firstValueColumn; i < len(c.plan.columns); i++ {
		column := &c.plan.columns[i]
		if column.fixed.InTexts() {
			if column.fixed == table.JSON {
				c.fill(i, column.fixed)
			}
			continue
		}
		c.evidence.columns[i] = c.classify(c.sources[i])
		if seen := c.evidence.columns[i].seen; column.fixed != table.Untyped && !seen.fits(seen.typeFor(column.fixed)) {
			c.fill(i, seen.typeFor(column.fixed))
		}
	}
	c.finish()
}

// convert fills the batch.
func (c *converter) convert() {
	c.readKeys()
	for i := firstValueColumn; i < len(c.plan.columns); i++ {
		c.fill(i, c.plan.columns[i].Type)
	}
	c.finish()
}

// start finds the cells of a new chunk.
func (c *converter) start() {
	p := c.plan
	c.times.Order, c.times.Unit, c.times.Format, c.dates.Order, c.dates.Format = p.order, p.unit, p.format, p.order, p.format
	c.live, c.rejects, c.misfits, c.tally = c.live[:0], c.rejects[:0], c.misfits[:0], Tally{}
	c.evidence = evidence{thousands: p.thousands, columns: append(c.evidence.columns[:0], make([]columnEvidence, len(p.columns))...)}
	for _, column := range p.columns[len(c.batch.Columns):] {
		c.batch.Columns = append(c.batch.Columns, table.Column{Name: column.Name, Type: column.Type})
	}
	c.batch.Reset()
	c.reset()
	c.sources = append(c.sources[:0], c.timeCells())
	c.sides = c.sides[:0]
	for _, i := range p.hemispheres {
		c.sides = append(c.sides, c.texts(&p.fields[i]))
	}
	var axes [4]*formats.Cells
	if p.hasPoints() {
		c.points = c.texts(p.field(lonColumn))
		axes = c.splitPoints(c.points)
	}
	for i := lonColumn; i < len(p.columns); i++ {
		switch f := p.field(i); {
		case f.axis > 0:
			c.sources = append(c.sources, axes[f.axis])
		case i < firstValueColumn && p.hasPoints():
			c.sources = append(c.sources, axes[i-lonColumn])
		default:
			c.sources = append(c.sources, c.cells(f))
		}
	}
}

func (c *converter) checkLengths(record int) error {
	for i := firstValueColumn; i < len(c.plan.columns); i++ {
		isID := i < c.plan.firstAttr()
		if c.sources[i].Values.Type != table.Untyped {
			continue
		}
		if cell, quoting := c.sources[i].Cell(record); isID && len(cell) > table.MaxIDBytes/4 || len(cell) > table.MaxValueBytes/4 {
			if err := table.CheckText(string(formats.AppendText(nil, cell, quoting)), isID); err != nil {
				return fmt.Errorf("column %q: %w", c.plan.sourceName(i), err)
			}
		}
	}
	return nil
}

func (c *converter) cellError(column int, cell []byte, problem error) error {
	// Escapes show up a look-alike, such as the typographic minus.
	return fmt.Errorf("column %q: %+.60q %w", c.plan.sourceName(column), cell, problem)
}

func (c *converter) reject(row formats.Row, reason error) {
	reject := Reject{Line: row.Line, Reason: reason.Error(), Lacking: isLacking(reason), record: bytes.TrimRight(c.records.Raw(row), "\r")}
	c.rejects = append(c.rejects, reject)
}

// finish drops the rows with a value that did not fit, and counts.
func (c *converter) finish() {
	if len(c.misfits) > 0 {
		var keep []uint32
		for row, misfit := range c.misfits {
			if !misfit {
				c.live[len(keep)], keep = c.live[row], append(keep, uint32(row))
			}
		}
		for i, all := range c.batch.Columns {
			if all.Len() > 0 {
				c.batch.Columns[i] = table.Column{Name: all.Name, Type: all.Type}
				c.batch.Columns[i].AppendRows(&all, keep)
			}
		}
		c.live = c.live[:len(keep)]
	}
	slices.SortFunc(c.rejects, func(a, b Reject) int { return cmp.Compare(a.Line, b.Line) })
	c.tally.count(&c.batch, c.rejects)
	if lines := c.records.RunOns; len(lines) > 0 {
		c.tally.runOns, c.tally.firstRunOn = int64(len(lines)), lines[0]
	}
}
