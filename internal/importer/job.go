// Package importer loads files into a table, and loses or doubles no row unseen.
//
// A file is read twice. The first pass, the survey, settles the types and the way times and
// decimals are written, counts the bad rows and hashes the content, so an import that would
// fail stores nothing. The second pass converts and stores. Both take the same path:
//
//	formats.Reader → chunks of records → converter (one a core) → batches → query.Store
//
// Each batch carries a lasting retry key made of the content's hash and the line that the batch
// reaches. So the table itself knows how far a file got, and a rerun goes on from there.
// A stream can be read only once: it is surveyed and converted a chunk at a time.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"golang.org/x/text/encoding"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/unpack"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Options says how to read a file. The zero value works everything out from the file.
type Options struct {
	// Time, Lon and Lat name the file's columns for these keys. Time may name several, with commas between them.
	Time, Lon, Lat string
	// Point names a column of points, in place of Lon and Lat.
	Point string
	// Columns names the columns of CSV that has no header.
	Columns []string
	// Encoding is that of text without a byte-order mark. Nil means UTF-8.
	Encoding encoding.Encoding
	// TimeFormat, if set, is how the times are written.
	TimeFormat *formats.TimeFormat
	// ID names the id column. If it points to an empty name, the rows get no id.
	ID *string
	// Zone is the time zone of times without an offset, and of a new table. Empty means the table's.
	Zone string
	// DayOrder is formats.DayFirst or formats.MonthFirst.
	DayOrder formats.TimeForm
	// EpochUnit is one of formats.EpochUnits.
	EpochUnit formats.TimeForm
	// MaxRejects is the most bad rows that a file may have, in place of the usual rule.
	MaxRejects *int64
	// earlierOrder is the day order that the job's last file showed, for one that shows none.
	earlierOrder formats.TimeForm
	// BatchBytes is the size of a batch, of which two are held. Zero means table.MaxBatchBytes.
	BatchBytes int
}

// Mode says what to do about rows that the table may hold already.
type Mode uint8

// The modes.
const (
	Once   Mode = iota // complete or skip a known file, and stop if in doubt
	Upsert             // replace rows with the same position, time and id
	Again              // add every row, whatever is there
)

// Job imports files into one table.
type Job struct {
	// Store may be nil in a dry run.
	Store query.Store
	Table string
	Options
	Mode Mode
	// DryRun makes every check and writes nothing.
	DryRun bool
	// Rejects is the file for rows that are set aside. Empty means NAME.rejects.csv in the current folder.
	Rejects string

	// Progress, if set, is told how far a stage has come, one call at a time. A total of 0 is unknown.
	Progress func(stage Stage, done, total int64)
	// Ignored, if set, is told of files among several that are left out, and why.
	Ignored func(names, reason string)
	// Planned, if set, gets a file's report before any of its rows is stored.
	Planned func(*Report)
	// Finished, if set, gets the report of a file that was imported or skipped.
	Finished func(*Report)
}

// Stage is a part of an import that takes time.
type Stage string

// The stages. The first two count the bytes of a file.
const (
	Surveying  Stage = "reading"
	Loading    Stage = "storing"
	Compacting Stage = "merging"
)

// Run imports the inputs in order, stops at the first that fails, and otherwise
// ends with the table's rows in segment files.
func (j *Job) Run(ctx context.Context, inputs ...Input) (err error) {
	if err := table.CheckName("table", j.Table); err != nil {
		return err
	}
	if inputs, err = j.expand(inputs); err != nil {
		return err
	}
	rejects := &rejectFiles{path: j.Rejects, inputs: inputs}
	defer func() { err = errors.Join(err, rejects.close()) }()
	if j.Rejects != "" {
		if err := rejects.checkReplaceable(j.Rejects); err != nil {
			return fmt.Errorf("--rejects: %w", err)
		}
	}
	for i, input := range inputs {
		if _, err := j.importInput(ctx, input, rejects, len(inputs) > 1); err != nil {
			return fmt.Errorf("%w%s", err, j.standing(inputs, i))
		}
	}
	if info, err := j.describeTable(ctx); info == nil || j.DryRun {
		return err
	}
	if j.Progress != nil {
		j.Progress(Compacting, 0, 0)
	}
	return j.Store.Compact(ctx, j.Table)
}

// standing says what became of the other inputs when one failed.
func (j *Job) standing(inputs []Input, failed int) string {
	if j.DryRun || failed == 0 {
		return ""
	}
	text := fmt.Sprintf("\n  Stored in %q before this: %s.", j.Table, listInputs(inputs[:failed]))
	if rest := inputs[failed+1:]; len(rest) > 0 {
		text += fmt.Sprintf(" Not begun: %s.", listInputs(rest))
	}
	return text + fmt.Sprintf("\n  To go on, put this right and import again from %s on; the rows already stored stay.", inputs[failed].Name)
}

// describeTable returns nil if there is no table yet.
func (j *Job) describeTable(ctx context.Context) (*query.TableInfo, error) {
	if j.Store == nil {
		return nil, nil
	}
	info, err := j.Store.Table(ctx, j.Table)
	if errors.Is(err, fault.NotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &info, nil
}

// importInput imports a file, or those in an archive, and returns the bytes that it unpacked to.
// Its error names the file that failed.
func (j *Job) importInput(ctx context.Context, input Input, rejects *rejectFiles, oneOfMany bool) (unpacked int64, err error) {
	source, err := openSource(ctx, input)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", input.Name, err)
	}
	defer source.close()
	var members []Input
	if source.kind == unpack.Zip && input.member == nil {
		members, err = j.listArchive(input, source.section())
	} else if err = j.importFile(ctx, source, rejects); oneOfMany && errors.Is(err, formats.ErrEmpty) {
		j.ignore([]Input{input}, "without rows")
		return 0, nil
	}
	unpacked = max(source.size, source.unpacked.Load())
	for i := 0; i < len(members) && err == nil; i++ {
		more, memberErr := j.importInput(ctx, members[i], rejects, oneOfMany || len(members) > 1)
		if memberErr != nil && i > 0 && !j.DryRun {
			return 0, fmt.Errorf("%w\n  Stored in %q before this: %s, which a rerun skips", memberErr, j.Table, listInputs(members[:i]))
		} else if memberErr != nil {
			return 0, memberErr
		}
		// The members may be packed once more, each within its own limit.
		unpacked += more
		err = unpack.CheckRatio(uint64(source.size), uint64(unpacked))
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", input.Name, err)
	}
	return unpacked, nil
}

func (j *Job) ignore(files []Input, reason string) {
	if j.Ignored != nil && len(files) > 0 {
		j.Ignored(listInputs(files), reason)
	}
}

func (j *Job) importFile(ctx context.Context, source *source, rejects *rejectFiles) error {
	info, err := j.describeTable(ctx)
	if err != nil {
		return err
	}
	schema := table.Schema{Name: j.Table, Zone: j.Zone}
	if info != nil {
		schema = info.Schema
	}
	f, err := surveyFile(ctx, source, j.Options, schema, j.Progress)
	if err != nil {
		return err
	}

	if f.evidence.keyTimes&formats.DayOrders != 0 {
		j.earlierOrder = f.plan.order
	}
	report := f.report()
	if !j.DryRun {
		f.setAside = func(found []Reject) (err error) {
			report.RejectsFile, err = rejects.add(source.Input, found)
			return err
		}
	}
	err = f.checkRejects(&f.surveyed)
	if err != nil && !j.DryRun {
		if listErr := f.listRejects(ctx); listErr != nil {
			return errors.Join(err, listErr)
		}
	}
	run := run{mode: j.Mode}
	if err == nil && info != nil {
		run, err = j.chooseRun(ctx, f)
	}
	if report.Skipped, report.Resumed = run.skip, run.resume; j.Planned != nil {
		j.Planned(report)
	}
	if err == nil && !run.skip {
		err = j.load(ctx, f, run, info, report)
	}
	if tooMany, ok := errors.AsType[*rejectsError](err); ok {
		tooMany.file = report.RejectsFile
	}
	if info == nil && j.Zone == "" {
		report.Notes = append(report.Notes, f.zoneNotes()...)
	}
	if err == nil && j.Finished != nil {
		j.Finished(report)
	}
	return err
}

// load makes the second pass, and completes the report.
func (j *Job) load(ctx context.Context, f *file, run run, before *query.TableInfo, report *Report) error {
	if j.DryRun && !f.isStream() {
		return nil
	}
	if f.surveyed.Rejected() > 0 && f.setAside != nil {
		if err := f.setAside(nil); err != nil { // if they cannot be listed, find out before storing
			return err
		}
	}
	w := &writer{job: j, file: f, run: run, tableExists: before != nil}
	for batch, err := range f.batches(ctx, run.line, run.halfLine) {
		if err == nil && !j.DryRun {
			err = w.write(ctx, batch)
		}
		if err != nil {
			return w.interrupted(err)
		}
	}
	if err := w.finish(ctx); err != nil {
		return w.interrupted(err)
	}
	report.Tally, report.Stored = f.loaded, w.stored
	report.Attrs, report.Notes = f.plan.attrs(), f.notes(&f.loaded) // a stream has shown more by now
	// The rows that shards skipped, of a batch that was repeated, would count as replaced.
	if run.mode == Upsert && w.stored > 0 && run.halfLine == 0 {
		after, err := j.Store.Table(ctx, j.Table)
		if err != nil {
			return err
		}
		report.Displaced = w.displaced(cmp.Or(before, &query.TableInfo{}).Rows, after.Rows)
	}
	return nil
}

// Read streams the rows of a file as an import would store them, and leaves out those that
// it would set aside. A batch is valid until the next step of the loop. An error comes last.
func Read(ctx context.Context, path string, options Options) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		fail := func(err error) { yield(nil, fmt.Errorf("%s: %w", path, err)) }
		source, err := openSource(ctx, Input{Name: path})
		if err != nil {
			fail(err)
			return
		}
		defer source.close()
		f, err := surveyFile(ctx, source, options, table.Schema{}, nil)
		if err == nil {
			err = f.checkRejects(&f.surveyed)
		}
		if err != nil {
			fail(err)
			return
		}
		for batch, err := range f.batches(ctx, 0, 0) {
			if err != nil {
				fail(err)
			} else if !yield(batch.rows, nil) {
				return
			}
		}
	}
}

// location returns the zone in which a file's times are read.
func (o Options) location(schema table.Schema) (*time.Location, error) {
	return table.Schema{Zone: cmp.Or(o.Zone, schema.Zone)}.Location()
}
