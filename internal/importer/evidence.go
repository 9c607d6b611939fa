package importer

import (
	"cmp"
	"math/bits"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// class is a set of the kinds of value that a column has shown.
type class uint16

const (
	integer      = class(formats.Integer)
	largeInteger = class(formats.LargeInteger)
	fraction     = class(formats.Fraction)
	number       = integer | largeInteger | fraction
)

const (
	boolean class = 1 << (8 + iota)
	timestamp
	text
	nullWord   // such as NA
	quotedWord // one that the file took care to quote
)

// typeFor returns the narrowest type that changes none of the values, or what they make of a fixed type.
func (c class) typeFor(fixed table.Type) table.Type {
	if fixed == table.Int && c&fraction != 0 && c&largeInteger == 0 {
		return table.Float
	} else if fixed != table.Untyped {
		return fixed
	}
	switch values := c &^ (nullWord | quotedWord); {
	case values == 0 && c&quotedWord == 0:
		return table.Untyped
	case values == 0:
		return table.Text
	case values&^(integer|largeInteger) == 0:
		return table.Int
	case values&^(integer|fraction) == 0:
		return table.Float
	case values == boolean:
		return table.Bool
	case values == timestamp:
		return table.Timestamp
	}
	return table.Text
}

// fits reports whether every value is sure to fit a column of the type.
func (c class) fits(typ table.Type) bool {
	own := c.typeFor(table.Untyped)
	return own == typ || own == table.Untyped || own == table.Int && typ == table.Float && c&largeInteger == 0
}

// evidence is what a survey has seen.
type evidence struct {
	keyTimes, attrTimes formats.TimeForm
	points, commas      int64 // coordinates with each decimal mark
	provenTimes         bool  // some key time cannot be YYYYMMDDHH
	columns             []columnEvidence
}

type columnEvidence struct {
	seen           class
	numbers, texts int64
	firstText      string
	firstTextLine  int64
}

func (e *evidence) add(other *evidence) {
	e.keyTimes, e.attrTimes = e.keyTimes|other.keyTimes, e.attrTimes|other.attrTimes
	e.points, e.commas = e.points+other.points, e.commas+other.commas
	e.provenTimes = e.provenTimes || other.provenTimes
	for i, more := range other.columns {
		c := &e.columns[i]
		if c.texts == 0 {
			c.firstText, c.firstTextLine = more.firstText, more.firstTextLine
		}
		c.seen, c.numbers, c.texts = c.seen|more.seen, c.numbers+more.numbers, c.texts+more.texts
	}
}

// notation returns the one that the options give or the evidence proves. Coordinates settle
// the decimal mark, since they alone cannot have a mark between thousands.
func (e *evidence) notation(options Options) notation {
	dates := e.keyTimes
	if dates&formats.DayOrders == 0 {
		dates = e.attrTimes
	}
	n := notation{
		mark:  '.',
		order: cmp.Or(options.DayOrder, ifOnlyOne(dates&formats.DayOrders)),
		unit:  cmp.Or(options.EpochUnit, ifOnlyOne(e.keyTimes&formats.EpochUnits)),
	}
	if e.commas > e.points {
		n.mark = ','
	}
	return n
}

func ifOnlyOne(forms formats.TimeForm) formats.TimeForm {
	if bits.OnesCount16(uint16(forms)) != 1 {
		return 0
	}
	return forms
}

// plainlyText is how many texts, without a number among them, leave nothing to learn of a column.
const plainlyText = 16

// classify notes the kinds of value that a column has in the live rows.
func (c *converter) classify(source int) (e columnEvidence) {
	for row, record := range c.live {
		cell, quoting := c.records.Columns[source].Cell(int(record))
		if quoting != formats.Literal {
			if len(cell) == 0 {
				continue
			}
			kind := class(formats.FormOfNumber(cell, c.plan.mark))
			if kind == 0 {
				kind = c.classifyOther(cell, quoting)
			}
			if e.seen |= kind; kind&number != 0 {
				e.numbers++
			}
			if kind != text {
				continue
			}
		}
		if e.seen |= text; e.texts == 0 {
			e.firstText, e.firstTextLine = string(cell[:min(len(cell), 80)]), c.line(row)
		}
		if e.texts++; e.texts == plainlyText && e.numbers == 0 {
			break
		}
	}
	return e
}

func (c *converter) classifyOther(cell []byte, quoting formats.Quoting) class {
	if _, form, err := c.dates.ParseDate(cell); form != 0 {
		if c.evidence.attrTimes |= form; err == nil && form&formats.TooFine == 0 {
			return timestamp
		}
		return text
	}
	switch null := formats.Nullness(cell, quoting); {
	case null == formats.AlwaysNull:
		return 0
	case null == formats.NullUnlessText && quoting == formats.Quoted:
		return quotedWord
	case null == formats.NullUnlessText:
		return nullWord
	}
	if _, ok := formats.ParseBool(cell); ok {
		return boolean
	}
	return text
}
