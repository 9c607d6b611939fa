package importer

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// The places of the keys in a plan and in its batches. The id, if there is one, follows them.
const (
	timeColumn = iota
	lonColumn
	latColumn
	firstValueColumn
)

// plan says how a file's records become rows. Converters share it, so it does not change while they work.
type plan struct {
	schema table.Schema
	// oldest is the earliest time that the table takes.
	oldest int64
	fields []field
	keys
	columns []column
	counts  string // what a row's number counts
	// keyZone is zone, unless the name of the key says UTC.
	zone, keyZone *time.Location
	// scale is what coordinates are divided by, as a name like latitudeE7 says.
	scale  float64
	format *formats.TimeFormat
	notation

	// open has the names of the fields, if later records may bring more.
	open  map[string]bool
	known map[string]table.Type // the table's columns, by folded name
}

// notation is how a file writes numbers and times.
type notation struct {
	mark        byte
	order, unit formats.TimeForm
	thousands   string
	clockDigits int
	// quotesNumbers says that JSON has even its coordinates as strings, so that a string may be any number.
	quotesNumbers bool
}

type column struct {
	table.Field
	source int // among the fields
	// fixed is the type that the table has for it, and that values must fit or widen.
	fixed table.Type
	// mentioned says that some usable row has a cell for it, if only a null.
	mentioned bool
}

var (
	utcName    = newNamePattern(`(?i)(^|[^a-z]|time|date|stamp)(utc|gmt)($|[^-+\w ]|[_ ][^-+\d]|time|date)`)
	scaledName = newNamePattern(`(?:longitude|lon|lng)e([5-7])$`)
)

func newPlan(h *head, options Options, schema table.Schema) (p *plan, err error) {
	p = &plan{schema: schema, fields: h.fields, format: options.TimeFormat, notation: new(evidence).notation(options), known: map[string]table.Type{}, counts: counts(h.Description)}
	if p.zone, err = options.location(schema); err != nil {
		return nil, err
	}
	if p.oldest = table.MinTime; schema.Retain > 0 {
		// With a margin, no row expires between the survey and its write.
		p.oldest = time.Now().Add(min(schema.Retain/100, time.Hour) - schema.Retain).UnixMicro()
	}
	if p.keys, err = options.findKeys(h, schema.Attrs); err != nil {
		return nil, err
	}
	for i, source := range append([]int{p.time.date[0], p.position[0], p.position[len(p.position)-1]}, p.id...) {
		key := table.Keys()[i]
		p.columns = append(p.columns, column{Field: key, source: source, fixed: key.Type})
	}
	if p.keyZone, p.scale = p.zone, 1; utcName.matches(p.sourceName(timeColumn)) {
		p.keyZone = time.UTC
	}
	if power := scaledName.parts(squash(p.sourceName(lonColumn))); power != nil {
		p.scale = math.Pow10(int(power[1][0] - '0'))
	}
	for _, attr := range schema.Attrs {
		p.known[table.Fold(attr.Name)] = attr.Type
	}
	if h.Columns == nil {
		p.open = map[string]bool{}
	}
	if p.hasPoints() {
		p.fields = append(p.fields, field{name: "z", axis: 2}, field{name: "m", axis: 3})
	}
	return p, p.addAttrs(0)
}

func counts(d formats.Description) string {
	if d.Counted {
		return "record"
	}
	return "line"
}

func (p *plan) hasID() bool     { return p.id != nil }
func (p *plan) hasPoints() bool { return len(p.position) == 1 }

// extended returns a plan with the columns that a chunk is the first to have, or p if there are none.
func (p *plan) extended(records *formats.Records) (*plan, error) {
	next := p
	for i := 0; i < len(records.Columns) && p.open != nil; i++ {
		if name := records.Columns[i].Name; !p.open[name] {
			if next == p {
				next = new(*p)
				next.fields, next.columns, next.open = slices.Clone(p.fields), slices.Clone(p.columns), maps.Clone(p.open)
			}
			next.fields = append(next.fields, named(name))
		}
	}
	if next == p {
		return p, nil
	}
	return next, next.addAttrs(len(p.fields))
}

// addAttrs makes columns of the fields from first on that are no keys, with names that no other column has.
// A suffix never takes the name that another of them came with.
func (p *plan) addAttrs(first int) error {
	taken, keys := map[string]bool{table.ID: true}, p.all()
	for _, c := range p.columns {
		taken[table.Fold(c.Name)] = true
	}
	var colliding []int
	added := len(p.columns)
	for i := first; i < len(p.fields); i++ {
		f := &p.fields[i]
		if f.column == byName {
			p.open[f.key] = true
		}
		if f.path != nil || slices.Contains(keys, i) {
			continue
		}
		name := cmp.Or(strings.Join(strings.Fields(f.name), " "), fmt.Sprintf("column_%d", i+1))
		if taken[table.Fold(name)] {
			colliding = append(colliding, len(p.columns))
		}
		p.columns, taken[table.Fold(name)] = append(p.columns, column{Name: name, source: i}), true
	}
	for _, i := range colliding {
		c := &p.columns[i]
		for stem, n := c.Name, 2; taken[table.Fold(c.Name)]; n++ {
			c.Name = fmt.Sprintf("%s_%d", stem, n)
		}
		taken[table.Fold(c.Name)] = true
	}
	for i := added; i < len(p.columns); i++ {
		c := &p.columns[i]
		if err := table.CheckName("column", c.Name); err != nil {
			return err
		}
		c.fixed = p.known[table.Fold(c.Name)]
		c.Type = c.fixed
	}
	if len(p.columns) > table.MaxColumns {
		return fault.Limit.Errorf("the file has more columns than the limit, %d", table.MaxColumns)
	}
	return nil
}

func (p *plan) field(i int) *field { return &p.fields[p.columns[i].source] }

// sourceName returns what the file calls a column.
func (p *plan) sourceName(i int) string {
	if i != timeColumn {
		return p.field(i).name
	}
	var names []string
	for _, source := range p.time.all() {
		names = append(names, p.fields[source].name)
	}
	return strings.Join(names, " + ")
}

// isSpare reports whether a column has no value and no usable row names it, as one after a last separator.
func (p *plan) isSpare(i int, holds table.Type) bool {
	f := p.field(i)
	return holds == table.Untyped && (f.name == "" || f.axis > 0 || f.column == byName && !p.columns[i].mentioned)
}

func (p *plan) firstAttr() int {
	if p.hasID() {
		return firstValueColumn + 1
	}
	return firstValueColumn
}

func (p *plan) attrs() (fields []table.Field) {
	for i := p.firstAttr(); i < len(p.columns); i++ {
		if !p.isSpare(i, p.columns[i].Type) {
			fields = append(fields, p.columns[i].Field)
		}
	}
	return fields
}

// widen gives each column the type that its values call for.
func (p *plan) widen(e *evidence) {
	for i := range e.columns {
		c, seen := &p.columns[i], e.columns[i].seen
		c.Type, c.mentioned = seen.typeFor(c.fixed), seen != 0
	}
}

// fixTypes binds later rows of a stream to the types that earlier ones were stored with.
func (p *plan) fixTypes() {
	for i := range p.columns {
		p.columns[i].fixed = p.columns[i].Type
	}
}

// checkTimes refuses a file whose times could be read in more than one way.
func (p *plan) checkTimes(e *evidence, rows *Tally, options Options) error {
	name, forms := p.sourceName(timeColumn), e.keyTimes
	switch units := forms & formats.EpochUnits; {
	case options.DayOrder == 0 && forms&formats.DayOrders == formats.DayOrders:
		return fault.Invalid.Errorf("column %q has both day-first and month-first dates: give --day-first or --month-first, and those that do not fit are set aside", name)
	case e.clocks[0] > 0 && e.clocks[1]+e.clocks[2] == 0, e.clocks[2] > 0 && 10*e.clocks[2] < e.clocks[0]+e.clocks[1]:
		return fault.Invalid.Errorf("the digits in %q do not show how the time of day is written. Give --time %q with a --time-format "+
			"that has the date and then %%H, %%H%%M, %%H%%M%%S or %%H.%%M, like '%%Y-%%m-%%d %%H%%M'", name, strings.ReplaceAll(name, " + ", ","))
	case forms&formats.ShortYear != 0 && rows.Last > time.Now().AddDate(5, 0, 0).UnixMicro():
		return fault.Invalid.Errorf("the dates in column %q have years of two digits, and would reach %d: "+
			"name columns with the whole year, or if that century is meant, give a --time-format with %%y", name, time.UnixMicro(rows.Last).UTC().Year())
	case p.order == 0 && forms&formats.EitherOrder != 0 && forms&formats.ShortYear != 0:
		return fault.Invalid.Errorf("the dates in column %q have years of two digits, and do not show their order: give --day-first or --month-first, "+
			"or for the year first a --time-format like '%%y/%%m/%%d %%H:%%M'", name)
	case p.order == 0 && forms&formats.EitherOrder != 0:
		return fault.Invalid.Errorf("every date in column %q could be day-first or month-first, as 01/02/2024 could: give --day-first or --month-first", name)
	case options.EpochUnit == 0 && units != 0 && !e.provenTimes:
		return fault.Invalid.Errorf("every number in column %q could be a date and hour, as 2024021308 could, or epoch seconds in 2030 or later. "+
			"If they are epoch seconds, give --epoch s; if they are dates, --time-format %%Y%%m%%d%%H", name)
	case p.unit != 0 || forms&formats.UnknownUnit == 0:
	case units != 0:
		return fault.Invalid.Errorf("the epoch times in column %q have no one unit: give it with --epoch s, ms, us or ns", name)
	case forms&formats.Dates == 0:
		return fault.Invalid.Errorf("the numbers in column %q are not epoch times from 1980 to 2099. If they are epoch times, give --epoch s, ms, us or ns; "+
			"if they are a spreadsheet's day numbers, --time-format excel", name)
	}
	return nil
}

func (p *plan) checkStrict(schema table.Schema) error {
	for _, attr := range p.attrs() {
		if schema.Strict && !slices.ContainsFunc(schema.Attrs, func(f table.Field) bool { return table.Fold(f.Name) == table.Fold(attr.Name) }) {
			return fault.Invalid.Errorf("table %q is strict and has no column %q: add it with pyro table alter", schema.Name, attr.Name)
		}
	}
	return nil
}
