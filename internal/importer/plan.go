package importer

import (
	"cmp"
	"fmt"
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

// plan says how a file's records become rows.
type plan struct {
	header  []string
	columns []column
	hasID   bool
	zone    *time.Location
	notation
}

// notation is how a file writes numbers and times.
type notation struct {
	mark        byte
	order, unit formats.TimeForm
}

type column struct {
	table.Field
	source int // the file's column
	// fixed is the type that the table has for it, and that values must fit or widen.
	fixed table.Type
}

func newPlan(header []string, head *formats.Records, options Options, schema table.Schema) (*plan, error) {
	zone, err := options.location(schema)
	if err != nil {
		return nil, err
	}
	keys, err := options.findKeys(header, head)
	if err != nil {
		return nil, err
	}
	p := &plan{header: header, hasID: len(keys) > firstValueColumn, zone: zone, notation: new(evidence).notation(options)}
	for i, source := range keys {
		key := table.Keys()[i]
		p.columns = append(p.columns, column{key, source, key.Type})
	}
	known := map[string]table.Type{}
	for _, attr := range schema.Attrs {
		known[table.Fold(attr.Name)] = attr.Type
	}
	for source, name := range attrNames(header, keys) {
		if slices.Contains(keys, source) {
			continue
		}
		if err := table.CheckName("column", name); err != nil {
			return nil, err
		}
		fixed := known[table.Fold(name)]
		p.columns = append(p.columns, column{table.Field{Name: name, Type: fixed}, source, fixed})
	}
	return p, nil
}

// attrNames gives each column that is not a key a name that no key or other column has.
// A suffix never takes the name that another column came with.
func attrNames(header []string, keys []int) []string {
	names, taken := make([]string, len(header)), map[string]bool{}
	for _, key := range table.Keys() {
		taken[key.Name] = true
	}
	var colliding []int
	for i, name := range header {
		if slices.Contains(keys, i) {
			continue
		}
		names[i] = cmp.Or(strings.Join(strings.Fields(name), " "), fmt.Sprintf("column_%d", i+1))
		if taken[table.Fold(names[i])] {
			colliding = append(colliding, i)
		}
		taken[table.Fold(names[i])] = true
	}
	for _, i := range colliding {
		for stem, n := names[i], 2; taken[table.Fold(names[i])]; n++ {
			names[i] = fmt.Sprintf("%s_%d", stem, n)
		}
		taken[table.Fold(names[i])] = true
	}
	return names
}

// sourceName returns what the file calls a column.
func (p *plan) sourceName(i int) string { return p.header[p.columns[i].source] }

// isSpare reports whether a column has neither a name nor a value, as one after a last separator.
func (p *plan) isSpare(i int, holds table.Type) bool {
	return holds == table.Untyped && p.sourceName(i) == ""
}

func (p *plan) firstAttr() int {
	if p.hasID {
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
		p.columns[i].Type = e.columns[i].seen.typeFor(p.columns[i].fixed)
	}
}

// fixTypes binds later rows of a stream to the types that earlier ones were stored with.
func (p *plan) fixTypes() {
	for i := range p.columns {
		p.columns[i].fixed = p.columns[i].Type
	}
}

// checkTimes refuses a file whose times could be read in more than one way.
func (p *plan) checkTimes(e *evidence, options Options) error {
	name, forms := p.sourceName(timeColumn), e.keyTimes
	switch units := forms & formats.EpochUnits; {
	case options.DayOrder == 0 && forms&formats.DayOrders == formats.DayOrders:
		return fault.Invalid.Errorf("column %q has both day-first and month-first dates: give --day-first or --month-first, and those that do not fit are set aside", name)
	case p.order == 0 && forms&formats.EitherOrder != 0:
		return fault.Invalid.Errorf("every date in column %q could be day-first or month-first, as 01/02/2024 could: give --day-first or --month-first", name)
	case options.EpochUnit == 0 && units != 0 && !e.provenTimes:
		return fault.Invalid.Errorf("every number in column %q could be a date and hour, as 2024021308 could, or epoch seconds in 2030 or later. "+
			"If they are epoch seconds, give --epoch s; if they are dates, save them like 2024-02-13 08:00:00", name)
	case p.unit != 0 || forms&formats.UnknownUnit == 0:
	case units != 0:
		return fault.Invalid.Errorf("the epoch times in column %q have no one unit: give it with --epoch s, ms, us or ns", name)
	case forms&formats.Dates == 0:
		return fault.Invalid.Errorf("the numbers in column %q are not epoch times from 1980 to 2099. If they are epoch times, give --epoch s, ms, us or ns; "+
			"if they are a spreadsheet's day numbers or dates like 20240213, save them like 2024-02-13 08:00:00", name)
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
