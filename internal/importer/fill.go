package importer

import (
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// fill reads the live rows of one column as a type.
func (c *converter) fill(i int, typ table.Type) {
	column, cells, rows := &c.batch.Columns[i], c.sources[i], len(c.live)
	if column.Type = typ; c.copyValues(column, cells) {
		return
	}
	switch cells.Spell(); typ {
	case table.Untyped:
		column.AppendNulls(rows)
	case table.Float:
		column.Floats = slices.Grow(column.Floats, rows)[:rows]
		for row, record := range c.live {
			cell, _ := cells.Cell(int(record))
			value, ok := formats.ParseFloat(cell, c.plan.mark)
			if !ok {
				value, ok = formats.ParseFloat(c.ungrouped(cell), c.plan.mark)
			}
			if column.Floats[row] = value; !ok || formats.IsPaddedWhole(cell) {
				column.Floats[row] = 0
				c.nullOrMisfit(i, row)
			}
		}
	case table.Text, table.JSON:
		c.fillTexts(i)
	default:
		parse := c.intParser(typ)
		column.Ints = slices.Grow(column.Ints, rows)[:rows]
		for row, record := range c.live {
			cell, _ := cells.Cell(int(record))
			value, ok := parse(cell)
			if column.Ints[row] = value; !ok {
				column.Ints[row] = 0
				c.nullOrMisfit(i, row)
			}
		}
	}
}

// copyValues fills a column from values that the file has in its type.
func (c *converter) copyValues(column *table.Column, cells *formats.Cells) bool {
	if cells.Values.Type != column.Type || column.Type == table.Untyped {
		return false
	} else if _, inRange := c.classifyValues(cells); !inRange {
		return false
	}
	column.AppendRows(&cells.Values, c.live)
	for row := 0; row < len(column.Ints) && cells.Form&formats.Local != 0; row++ {
		column.Ints[row] = c.dates.Instant(column.Ints[row])
	}
	return true
}

// intParser returns the parser of a type that is kept as an int64.
func (c *converter) intParser(typ table.Type) func([]byte) (int64, bool) {
	switch typ {
	case table.Bool:
		return parseFlag
	case table.Timestamp:
		return func(cell []byte) (int64, bool) {
			time, form, err := c.dates.ParseDate(cell)
			if form == 0 {
				time, _, err = c.dates.Parse(cell)
			}
			return time, err == nil
		}
	default:
		return func(cell []byte) (int64, bool) {
			value, ok := formats.ParseInt(cell)
			if !ok {
				value, ok = formats.ParseInt(c.ungrouped(cell))
			}
			return value, ok && !formats.IsPaddedWhole(cell)
		}
	}
}

// parseFlag also takes 0 and 1, which only a table's own bool column makes bools.
func parseFlag(cell []byte) (int64, bool) {
	if value, ok := formats.ParseBool(cell); value {
		return 1, true
	} else if ok {
		return 0, true
	}
	value, ok := formats.ParseInt(cell)
	return value, ok && (value == 0 || value == 1)
}

// fillTexts copies a column's texts into one string, so that they cost one allocation and do not pin the chunk.
func (c *converter) fillTexts(i int) {
	column, cells := &c.batch.Columns[i], c.sources[i]
	c.joined, c.ends = c.joined[:0], c.ends[:0]
	for row, record := range c.live {
		cell, quoting := cells.Cell(int(record))
		if column.Type == table.JSON && (quoting == formats.String || bytes.HasSuffix(cell, []byte("Infinity"))) {
			c.joined, _ = jsontext.AppendQuote(c.joined, cell) // the chunk is UTF-8
		} else if null := formats.Nullness(cell, quoting); null == formats.AlwaysNull || null != formats.NotNull && column.Type == table.JSON {
			c.setNull(column, row)
		} else {
			c.joined = formats.AppendText(c.joined, cell, quoting)
		}
		c.ends = append(c.ends, len(c.joined))
	}
	joined, start := string(c.joined), 0
	for _, end := range c.ends {
		column.Texts, start = append(column.Texts, joined[start:end]), end
	}
	if column.Type == table.JSON {
		for row, text := range column.Texts {
			if !column.IsNull(row) {
				if err := table.CheckJSON(text); err != nil {
					c.misfit(row, fmt.Errorf("column %q: %w", c.plan.sourceName(i), err))
				}
			}
		}
	}
}

func (c *converter) setNull(column *table.Column, row int) {
	if len(column.Nulls) == 0 {
		column.PadNulls(len(c.live))
	}
	column.Nulls[row] = true
}

const misfitWords = "does not fit the table's "

// nullOrMisfit deals with a cell that did not parse.
func (c *converter) nullOrMisfit(i, row int) {
	column := &c.batch.Columns[i]
	if cell, quoting := c.sources[i].Cell(int(c.live[row])); formats.Nullness(cell, quoting) != formats.NotNull || isUnknown(cell, quoting) {
		c.setNull(column, row)
	} else {
		c.tally.noteMisfits(column.Name)
		c.misfit(row, c.cellError(i, cell, errors.New(misfitWords+column.Type.String()+" column")))
	}
}

// isUnknown knows words that are too likely to be meant to count as null while a column has no type.
func isUnknown(cell []byte, quoting formats.Quoting) bool {
	return quoting < formats.Literal && (bytes.EqualFold(cell, []byte("unknown")) || bytes.EqualFold(cell, []byte("undefined")))
}

func (c *converter) misfit(row int, reason error) {
	if len(c.misfits) == 0 {
		c.misfits = append(c.misfits, make([]bool, len(c.live))...)
	}
	if !c.misfits[row] {
		c.misfits[row] = true
		c.reject(c.records.Rows[c.live[row]], reason)
	}
}
