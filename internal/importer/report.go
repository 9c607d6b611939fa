package importer

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// Report says what an import chose for one file, and what became of the rows.
type Report struct {
	Name   string
	Format string
	// Counts is what the number of a reject counts: "line" or "record".
	Counts string
	// Time, Lon, Lat and ID are the file's columns for the keys. ID is empty if there is none.
	Time, Lon, Lat, ID string
	// TimeFormat says how the times were read, and Zone where, if they had no offset.
	TimeFormat string
	Zone       *time.Location
	Attrs      []table.Field
	// Notes point out what may not be as the user meant.
	Notes []string
	Tally

	// Skipped says that the file had been imported before.
	Skipped bool
	// Resumed says that this completes an import that was cut short, in the mode that it had.
	Resumed bool
	// Stored is the number of rows written now.
	Stored int64
	Displaced
	// RejectsFile lists the rows that were set aside, if any were.
	RejectsFile string
}

func (f *file) report() *Report {
	p := f.plan
	r := &Report{
		Name: f.Name, Counts: p.counts, Format: f.reader.Describe().Format,
		Time: p.sourceName(timeColumn), Lon: p.sourceName(lonColumn), Lat: p.sourceName(latColumn),
		TimeFormat: p.describeTimes(&f.evidence), Zone: p.zone,
		Attrs: p.attrs(), Notes: f.notes(&f.surveyed), Tally: f.surveyed,
	}
	if p.hasID() {
		r.ID = p.sourceName(firstValueColumn)
	}
	if p.mark == ',' {
		r.Format += ", decimal commas"
	}
	return r
}

func (f *file) notes(t *Tally) (notes []string) {
	p := f.plan
	for i := p.firstAttr(); i < len(p.columns); i++ {
		if !p.isSpare(i, p.columns[i].Type) {
			notes = append(notes, p.columns[i].notes(p.sourceName(i), p.counts, &f.evidence.columns[i])...)
		}
	}
	notes = append(notes, p.changes()...)
	if i := slices.IndexFunc(f.sample.keys, func(k sampledKey) bool { return floatID.MatchString(k.id) }); i >= 0 {
		notes = append(notes, fmt.Sprintf("ids are kept as written, and %q looks as if it had been saved as a float", f.sample.keys[i].id))
	}
	if (f.evidence.keyTimes|f.evidence.attrTimes)&formats.TooFine != 0 {
		notes = append(notes, "times are kept to the microsecond, and finer digits are dropped")
	}
	if t.runOns > 0 {
		notes = append(notes, fmt.Sprintf("the row on line %d has a quoted field that spans lines which look like rows, and they became its text; "+
			"look for a stray quote (%s like this)", t.firstRunOn, Count(t.runOns, "row")))
	}
	if hint := f.swapHint(t); hint != "" {
		notes = append(notes, hint)
	}
	return notes
}

// zoneNotes is for a file that gives a new table the default zone.
func (f *file) zoneNotes() []string {
	const halfAnHour = 7.5 // in degrees of longitude
	const wallClock = formats.Local | formats.HasClock
	if f.evidence.keyTimes&wallClock != wallClock || utcName.matches(f.plan.sourceName(timeColumn)) || len(f.sample.keys) == 0 {
		return nil
	}
	// The median, as bounds are stretched by stray rows.
	keys := slices.SortedFunc(slices.Values(f.sample.keys), func(a, b sampledKey) int { return cmp.Compare(a.position.Lon, b.position.Lon) })
	lon := keys[len(keys)/2].position.Lon
	if math.Abs(lon) < halfAnHour {
		return nil
	}
	return []string{fmt.Sprintf("the times have no offset and are read as UTC, but the rows lie around longitude %.0f; "+
		"if they are local times, import them into a new table with --tz, since a later zone does not move them", lon)}
}

var floatID = regexp.MustCompile(`^\d(\d*\.0|[.,]\d+E\+\d+)$`)

// changes points out how a file differs from the table's earlier ones.
func (p *plan) changes() (notes []string) {
	var added []string
	for _, attr := range p.attrs() {
		if _, ok := p.known[table.Fold(attr.Name)]; !ok && len(p.known) > 0 {
			added = append(added, attr.Name)
		}
	}
	if added != nil {
		notes = append(notes, "new to the table: "+table.ListNames(added))
	}
	for _, key := range p.all() {
		if _, ok := p.known[table.Fold(p.fields[key].name)]; ok {
			notes = append(notes, fmt.Sprintf("%q is part of this file's key but an attribute of the table, so earlier rows had other keys", p.fields[key].name))
		}
	}
	return notes
}

func (p *plan) describeTimes(e *evidence) string {
	forms := e.keyTimes
	var parts []string
	if forms&formats.Typed != 0 {
		parts = append(parts, "timestamps")
	}
	if forms&formats.Formatted != 0 {
		parts = append(parts, p.format.String())
	}
	if forms&formats.YearFirst != 0 {
		parts = append(parts, "ISO 8601")
	}
	if forms&formats.MonthName != 0 {
		parts = append(parts, "month names")
	}
	if forms&(formats.DayOrders|formats.EitherOrder) != 0 {
		parts = append(parts, map[formats.TimeForm]string{formats.DayFirst: "day first", formats.MonthFirst: "month first"}[p.order])
	}
	if forms&formats.ShortYear != 0 {
		parts = append(parts, "years from 1969 to 2068")
	}
	if e.clocks != [3]int64{} {
		parts = append(parts, "time of day as "+"HHMMSS"[:p.clockDigits])
	}
	if units := forms & formats.EpochUnits; p.unit != 0 && forms&(formats.EpochUnits|formats.UnknownUnit) != 0 {
		parts = append(parts, "epoch "+p.unit.UnitNames()[0])
	} else if units != 0 {
		parts = append(parts, "epoch "+strings.Join(units.UnitNames(), " and ")+", each told by its size")
	}
	switch {
	case forms&formats.Local != 0:
		parts = append(parts, "read in "+p.keyZone.String())
	case forms&formats.Dates&^formats.Typed != 0:
		parts = append(parts, "with offsets")
	}
	return strings.Join(parts, ", ")
}

func (c *column) notes(source, counts string, e *columnEvidence) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if source != "" && c.Name != source {
		note("column %q is stored as %q", source, c.Name)
	}
	switch {
	case c.Type != table.Text, e.texts > 0 && e.firstTextLine == 0, clockValue.MatchString(e.firstText):
	case e.texts > 0 && (e.numbers >= e.texts || e.seen&(timestamp|boolean) != 0 && e.seen&number == 0 || looksNumeric(e.firstText)):
		note("%q is text, because %s %d has %.40q", c.Name, counts, e.firstTextLine, e.firstText)
	case e.seen&nullWord != 0:
		note("%q is text, so words like NA and None in it are kept, not read as null", c.Name)
	case e.texts == 0 && e.seen&(largeInteger|fraction) == largeInteger|fraction:
		note("%q is text, because a float would change its large whole numbers", c.Name)
	}
	return notes
}

// looksNumeric is true of a number or date in a notation that was not understood, such as 1,234.5.
func looksNumeric(text string) bool {
	return strings.ContainsAny(text, "0123456789") && strings.Trim(text, "0123456789+-−.,'’()/:%$€£ \u00a0\u202f") == ""
}
