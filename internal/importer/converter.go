package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// Why a row lacks a key. Such rows are set aside, but fail no import.
var (
	errNoTime     = errors.New("the row has no time")
	errNoPosition = errors.New("the row has no position")
)

// converter turns one chunk of records at a time into rows, whatever the file's format.
// It keeps its memory from chunk to chunk.
type converter struct {
	plan    *plan
	times   *formats.TimeParser // of the key
	dates   *formats.TimeParser // of attributes, whose epoch times need not have the key's unit
	records formats.Records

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
	c := &converter{plan: p, times: formats.NewTimeParser(p.zone), dates: formats.NewTimeParser(p.zone)}
	for _, column := range p.columns {
		c.batch.Columns = append(c.batch.Columns, table.Column{Name: column.Name, Type: column.Type})
	}
	return c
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
		c.evidence.columns[i] = c.classify(column.source)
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

// readKeys starts on a chunk: the live rows are those with a time and a position.
func (c *converter) readKeys() {
	c.times.Order, c.times.Unit, c.dates.Order = c.plan.order, c.plan.unit, c.plan.order
	c.live, c.rejects, c.misfits, c.tally = c.live[:0], c.rejects[:0], c.misfits[:0], Tally{}
	c.evidence = evidence{columns: append(c.evidence.columns[:0], make([]columnEvidence, len(c.plan.columns))...)}
	c.batch.Reset()
	for _, malformed := range c.records.Malformed {
		c.reject(malformed.Row, malformed.Reason)
	}
	times, lons, lats := &c.batch.Columns[timeColumn], &c.batch.Columns[lonColumn], &c.batch.Columns[latColumn]
	for record, row := range c.records.Rows {
		time, timeErr := c.readTime(record)
		lon, lonErr := c.readCoordinate(record, lonColumn)
		lat, latErr := c.readCoordinate(record, latColumn)
		var err error
		if timeErr != nil || lonErr != nil || latErr != nil || math.Abs(lon) > 180 || math.Abs(lat) > 90 {
			err = c.explainKeys(lon, lat, timeErr, lonErr, latErr)
		} else if len(c.records.Raw(row)) > table.MaxIDBytes {
			err = c.checkLengths(record)
		}
		if err != nil {
			c.reject(row, err)
			continue
		}
		c.live = append(c.live, uint32(record))
		times.Ints, lons.Floats, lats.Floats = append(times.Ints, time), append(lons.Floats, lon), append(lats.Floats, lat)
	}
}

func (c *converter) readTime(record int) (int64, error) {
	cell, _ := c.records.Columns[c.plan.columns[timeColumn].source].Cell(record)
	time, form, err := c.times.Parse(cell)
	if form == 0 && err != nil {
		if cell = bytes.TrimSpace(cell); formats.Nullness(cell, formats.Bare) != formats.NotNull {
			return 0, errNoTime
		}
		time, form, err = c.times.Parse(cell)
	}
	if !c.evidence.provenTimes && form != 0 {
		c.evidence.provenTimes = !formats.IsHourStamp(cell)
	}
	if c.evidence.keyTimes |= form; err != nil {
		return 0, c.cellError(timeColumn, cell, err)
	}
	return time, nil
}

var errNotNumber = errors.New("is not a number")

// readCoordinate takes either decimal mark, and counts which it was.
func (c *converter) readCoordinate(record, column int) (float64, error) {
	cell, _ := c.records.Columns[c.plan.columns[column].source].Cell(record)
	mark := c.plan.mark
	value, ok := formats.ParseFloat(cell, mark)
	if !ok {
		if cell, mark = bytes.TrimSpace(cell), '.'; formats.Nullness(cell, formats.Bare) != formats.NotNull {
			return 0, errNoPosition
		} else if bytes.IndexByte(cell, ',') >= 0 {
			mark = ','
		}
		if value, ok = formats.ParseFloat(cell, mark); !ok {
			return 0, c.cellError(column, cell, errNotNumber)
		}
	}
	if len(cell) > len("-180") || bytes.IndexByte(cell, mark) >= 0 {
		if mark == ',' {
			c.evidence.commas++
		} else {
			c.evidence.points++
		}
	}
	return value, nil
}

// explainKeys picks the reason to give for a row: what is wrong before what is lacking.
func (c *converter) explainKeys(lon, lat float64, errs ...error) error {
	for _, err := range errs {
		if err != nil && !isLacking(err) {
			return err
		}
	}
	if lon == 181 && lat == 91 { // how AIS says that there is no fix
		return errNoPosition
	}
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	if table.CheckPosition(lat, lon) == nil {
		c.tally.swapped++
	}
	return table.CheckPosition(lon, lat)
}

func isLacking(err error) bool { return errors.Is(err, errNoTime) || errors.Is(err, errNoPosition) }

func (c *converter) checkLengths(record int) error {
	for i := firstValueColumn; i < len(c.plan.columns); i++ {
		isID := i < c.plan.firstAttr()
		if cell, _ := c.records.Columns[c.plan.columns[i].source].Cell(record); isID || len(cell) > table.MaxValueBytes {
			if err := table.CheckText(string(cell), isID); err != nil {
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
