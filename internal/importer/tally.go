package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/unpack"
	"github.com/pyro/pyro/table"
)

const (
	shownRejects = 5
	// A file fails if more than badAllowed rows, and more than one in badShare, are bad.
	badAllowed = 10
	badShare   = 10
)

// Tally counts the rows of a file.
type Tally struct {
	Rows     int64 // that can be stored
	AtOrigin int64 // of those, at 0,0, which often stands for no position
	Lacking  int64 // set aside for having no time or no position
	Bad      int64 // set aside for any other reason
	// Bounds and the times from First to Last hold the usable rows.
	Bounds      geom.Rect
	First, Last int64
	// Rejects are the first few rows that were set aside.
	Rejects []Reject

	swapped  int64 // bad rows that would be good with longitude and latitude exchanged
	firstBad Reject
	misfits  []string // the columns with a value that is not of their type
	// runOns counts the rows that seem to have swallowed others, and firstRunOn is the line of one.
	runOns, firstRunOn int64
}

// Rejected returns the number of rows set aside.
func (t *Tally) Rejected() int64 { return t.Lacking + t.Bad }

func (t *Tally) noteMisfits(columns ...string) {
	for _, name := range columns {
		if !slices.Contains(t.misfits, name) {
			t.misfits = append(t.misfits, name)
		}
	}
}

func (t *Tally) count(rows *table.Batch, rejects []Reject) {
	for _, reject := range rejects {
		reject.record = nil
		if len(t.Rejects) < shownRejects {
			t.Rejects = append(t.Rejects, reject)
		}
		if reject.Lacking {
			t.Lacking++
		} else if t.Bad++; t.Bad == 1 {
			t.firstBad = reject
		}
	}
	times, lons, lats := rows.Columns[timeColumn].Ints, rows.Columns[lonColumn].Floats, rows.Columns[latColumn].Floats
	if t.Rows = int64(len(times)); t.Rows == 0 {
		return
	}
	t.First, t.Last = slices.Min(times), slices.Max(times)
	t.Bounds.West, t.Bounds.East = span(lons)
	t.Bounds.South, t.Bounds.North = span(lats)
	for i, lon := range lons {
		if lon == 0 && lats[i] == 0 {
			t.AtOrigin++
		}
	}
}

// span is several times as fast as slices.Min and Max, which must mind NaN.
func span(values []float64) (low, high float64) {
	low, high = values[0], values[0]
	for _, value := range values {
		if value < low {
			low = value
		} else if value > high {
			high = value
		}
	}
	return low, high
}

func (t *Tally) add(more *Tally) {
	if t.Rows == 0 {
		t.Bounds, t.First, t.Last = more.Bounds, more.First, more.Last
	} else if more.Rows > 0 {
		t.Bounds, t.First, t.Last = t.Bounds.Union(more.Bounds), min(t.First, more.First), max(t.Last, more.Last)
	}
	if t.Bad == 0 {
		t.firstBad = more.firstBad
	}
	t.noteMisfits(more.misfits...)
	t.runOns, t.firstRunOn = t.runOns+more.runOns, cmp.Or(t.firstRunOn, more.firstRunOn)
	t.Rejects = append(t.Rejects, more.Rejects[:min(len(more.Rejects), shownRejects-len(t.Rejects))]...)
	t.Rows, t.AtOrigin = t.Rows+more.Rows, t.AtOrigin+more.AtOrigin
	t.Lacking, t.Bad, t.swapped = t.Lacking+more.Lacking, t.Bad+more.Bad, t.swapped+more.swapped
}

func (f *file) tooManyBad(t *Tally) bool {
	if limit := f.options.MaxRejects; limit != nil {
		return t.Bad > *limit
	}
	return t.Bad > badAllowed && t.Bad*badShare > t.Rows+t.Rejected()
}

// checkRejects says why a file with this tally must not be stored. A stream whose first rows
// all lack a key may yet have usable ones, so only its end shows that it has none.
func (f *file) checkRejects(t *Tally) error {
	unusable := t.Rows == 0 && f.options.MaxRejects == nil && (!f.isStream() || f.drained)
	if !unusable && !f.tooManyBad(t) {
		return nil
	}
	if t.Rejected() == 0 {
		return fmt.Errorf("%w: it has a header but no rows", formats.ErrEmpty)
	}
	return &rejectsError{tally: *t, hint: f.hint(t), counts: f.plan.counts}
}

func (f *file) hint(t *Tally) string {
	if strings.Contains(t.firstBad.Reason, formats.ErrNotTime.Error()) {
		return "say how the times are written, as with --time-format '%d/%m/%Y %Hh%M'"
	}
	if strings.Contains(t.firstBad.Reason, misfitWords) {
		return "if the column holds more than one kind of value, drop the table, run `" + f.plan.createCommand(t.misfits) + "`, and import all its files again"
	}
	return f.swapHint(t)
}

// createCommand makes the table anew, with some columns as text.
func (p *plan) createCommand(texts []string) string {
	words := []string{"pyro table create", unpack.ShellWord(p.schema.Name)}
	for _, name := range texts {
		words = append(words, unpack.ShellWord(name+":text"))
	}
	if p.schema.Zone != "" {
		words = append(words, "--tz", unpack.ShellWord(p.schema.Zone))
	}
	return strings.Join(words, " ")
}

func (f *file) swapHint(t *Tally) string {
	if t.swapped == 0 {
		return ""
	}
	return fmt.Sprintf("longitude and latitude look swapped in %s; if they are in all, give --lon %q --lat %q",
		Count(t.swapped, "row"), f.plan.sourceName(latColumn), f.plan.sourceName(lonColumn))
}

// Count writes a number of things, such as "1 row" or "1,200 rows".
func Count(n int64, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return humanize.Comma(n) + " " + thing
}

// rejectsError is the failure of a file with too many bad rows.
type rejectsError struct {
	tally  Tally
	hint   string
	counts string
	file   string // that lists the rows
	stored int64  // of a stream, before it came to this
}

func (e *rejectsError) Unwrap() error { return fault.Invalid }

func (e *rejectsError) Error() string {
	t, first := &e.tally, e.tally.firstBad
	problem := fmt.Sprintf("%s of %s are bad", humanize.Comma(t.Bad), Count(t.Rows+t.Rejected(), "row"))
	if t.Rows == 0 {
		problem = "no row is usable"
	}
	if t.Bad == 0 {
		first = t.Rejects[0]
	}
	lines := []string{problem + ", so nothing was stored.", fmt.Sprintf("First, %s %d: %s.", e.counts, first.Line, first.Reason)}
	if e.stored > 0 {
		lines[0] = fmt.Sprintf("%s, so the import stopped after storing %s.", problem, Count(e.stored, "row"))
	}
	if e.hint != "" {
		lines = append(lines, "Hint: "+e.hint+".")
	}
	if e.file != "" {
		lines = append(lines, fmt.Sprintf("The rows are in %s, each with its reason.", e.file))
	}
	if t.Rows > 0 {
		lines = append(lines, fmt.Sprintf("To store the other rows, give --max-rejects %d or more.", t.Bad))
	}
	return strings.Join(lines, "\n  ")
}
