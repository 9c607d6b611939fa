package importer

import (
	"cmp"
	"math/bits"
	"slices"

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
	// Shifted by inString, the kinds of number are those of JSON strings.
	inString = 4
)

const (
	boolean class = 1 << (8 + iota)
	timestamp
	text
	nested
	null       // spelled out
	nullWord   // such as NA
	quotedWord // one that the file took care to quote
)

// typeFor returns the narrowest type that changes none of the values, or what they make of a fixed type.
func (c class) typeFor(fixed table.Type) table.Type {
	// A string is a number only among other numbers.
	if c&number != 0 || fixed == table.Int || fixed == table.Float {
		c = c&^(0xf<<inString) | c>>inString&0xf
	}
	if fixed == table.Int && c&fraction != 0 && c&largeInteger == 0 {
		return table.Float
	} else if fixed != table.Untyped {
		return fixed
	}
	switch values := c &^ (null | nullWord | quotedWord); {
	case c&nested != 0:
		return table.JSON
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
	points, commas      int64    // coordinates with each decimal mark
	strings             int64    // coordinates that are JSON strings
	clocks              [3]int64 // times of day without colons, by their digits: up to 2, 4 and 6
	thousands           string   // the mark between them
	provenTimes         bool     // some key time cannot be YYYYMMDDHH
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
	e.thousands = cmp.Or(e.thousands, other.thousands)
	e.strings += other.strings
	for i, n := range other.clocks {
		e.clocks[i] += n
	}
	e.columns = append(e.columns, make([]columnEvidence, max(0, len(other.columns)-len(e.columns)))...)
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
		mark: '.', thousands: e.thousands, clockDigits: minuteDigits, quotesNumbers: 2*e.strings > e.points+e.commas,
		order: cmp.Or(options.DayOrder, ifOnlyOne(dates&formats.DayOrders), options.earlierOrder),
		unit:  cmp.Or(options.EpochUnit, ifOnlyOne(e.keyTimes&formats.EpochUnits)),
	}
	if e.commas > e.points && !n.quotesNumbers { // JSON's own numbers have points
		n.mark = ','
	}
	if e.clocks[2] > 0 {
		n.clockDigits = secondDigits
	}
	return n
}

func ifOnlyOne(forms formats.TimeForm) formats.TimeForm {
	if bits.OnesCount32(uint32(forms)) != 1 {
		return 0
	}
	return forms
}

// plainlyText is how many texts, without a number among them, leave nothing to learn of a column.
const plainlyText = 16

// classify notes the kinds of value that a column has in the live rows.
func (c *converter) classify(cells *formats.Cells) (e columnEvidence) {
	if seen, ok := c.classifyValues(cells); ok {
		return columnEvidence{seen: seen}
	}
	cells.Spell()
	for row, record := range c.live {
		cell, quoting := cells.Cell(int(record))
		kind := text
		switch {
		case quoting == formats.Nested:
			return columnEvidence{seen: e.seen | nested}
		case e.texts >= plainlyText && e.numbers == 0:
			if c.plan.open == nil {
				return e
			}
			continue // a nested value may yet come
		case quoting >= formats.Literal:
		case len(cell) == 0 && quoting != formats.String:
			continue
		default:
			if kind = class(formats.FormOfNumber(cell, c.plan.mark)); kind == 0 && c.plan.thousands != "" {
				kind = class(formats.FormOfNumber(c.ungrouped(cell), c.plan.mark))
			}
			switch {
			case kind == 0:
				kind = c.classifyOther(cell, quoting)
			case quoting == formats.String && !c.plan.quotesNumbers:
				kind <<= inString
			default:
				e.numbers++
			}
		}
		if e.seen |= kind; kind == text {
			c.noteThousands(cell)
			if e.texts++; e.texts == 1 && quoting < formats.Literal {
				e.firstText, e.firstTextLine = string(cell[:min(len(cell), 80)]), c.line(row)
			}
		}
	}
	return e
}

// classifyValues takes the file's word for a column's type, unless a time is out of range.
func (c *converter) classifyValues(cells *formats.Cells) (seen class, ok bool) {
	values := &cells.Values
	switch values.Type {
	case table.Untyped:
		return 0, false
	case table.Timestamp:
		c.evidence.attrTimes |= cells.Form & formats.TooFine
		return timestamp, !slices.ContainsFunc(values.Ints, func(t int64) bool { return t < table.MinTime || t > table.MaxTime })
	case table.Bool:
		return boolean, true
	case table.Float:
		return fraction, true
	}
	if slices.ContainsFunc(values.Ints, func(v int64) bool { return !table.FitsFloat(v) }) {
		return largeInteger, true
	}
	return integer, true
}

func (c *converter) classifyOther(cell []byte, quoting formats.Quoting) class {
	if _, form, err := c.dates.ParseDate(cell); form != 0 {
		if form&(formats.ShortYear|formats.HasClock) == formats.ShortYear {
			return text // such as the version 1.2.10
		}
		if c.evidence.attrTimes |= form &^ formats.TooFine; err == nil && form&formats.TooFine == 0 {
			return timestamp
		}
		return text
	}
	switch nullness := formats.Nullness(cell, quoting); {
	case nullness == formats.AlwaysNull:
		return null
	case nullness == formats.NullUnlessText && quoting != formats.Bare:
		return quotedWord
	case nullness == formats.NullUnlessText:
		return nullWord
	}
	if _, ok := formats.ParseBool(cell); ok && (quoting != formats.String || c.plan.quotesNumbers) {
		return boolean
	}
	return text
}
