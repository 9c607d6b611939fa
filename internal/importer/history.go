package importer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// A table remembers a file by two lasting retry keys, both named for its content. Their
// numbers may only rise, so each has the number of the run (one more for
// each --again or --upsert) above a value:
//
//	import:HASH           the line that the stored rows reach, or finished
//	import:HASH:settings  how the run reads the file, and whether it replaces rows
//
// A run writes its settings first, and then its progress with each batch, atomically. In a cluster
// that holds for each shard, so the last batch may be in only some. The next attempt repeats
// that very batch, which the shards that have it skip.
const (
	valueBits = 44
	finished  = 1<<valueBits - 1
	upsertBit = 1 // of the settings
)

// run is one go through a file, which may take several attempts.
type run struct {
	number uint64
	mode   Mode
	line   int64 // that earlier attempts reached
	// halfLine, if not 0, ends a batch that follows line and that only some shards have.
	halfLine int64
	resume   bool
	skip     bool
	// progress is the table's number for the file, as this attempt last saw or set it.
	progress uint64
}

func (r run) key(writer string, value uint64) query.RetryKey {
	return query.RetryKey{Writer: writer, Seq: r.number<<valueBits | value, Lasting: true}
}

func (f *file) progressWriter() string { return fmt.Sprintf("import:%016x", f.content) }
func (f *file) settingsWriter() string { return f.progressWriter() + ":settings" }

// settings is a fingerprint of all that decides the keys of the rows. It is never 0.
func (f *file) settings() uint64 {
	p, forms := f.plan, f.evidence.keyTimes
	var parts []any
	for _, key := range p.all() {
		parts = append(parts, key)
	}
	if p.format != nil {
		parts = append(parts, p.format)
	}
	if forms&formats.Local != 0 {
		parts = append(parts, p.keyZone.String())
	}
	if forms&(formats.DayOrders|formats.EitherOrder) != 0 {
		parts = append(parts, p.order == formats.DayFirst)
	}
	if forms&(formats.EpochUnits|formats.UnknownUnit) != 0 {
		parts = append(parts, p.unit.UnitNames())
	}
	return xxhash.Sum64String(fmt.Sprintln(parts...))&finished&^upsertBit | 2
}

const choices = "Give --upsert to replace rows that have the same position, time and id, or --again to add every row"

// startOver is the advice where the stored rows have other keys, and so cannot be replaced.
const startOver = "To change how the rows are read, drop the table first, or delete the old rows and give --again. " +
	"--upsert would not replace them, as their keys differ; --again alone keeps both"

// chooseRun decides, from what an existing table remembers and holds, where to start on a file.
func (j *Job) chooseRun(ctx context.Context, f *file) (chosen run, _ error) {
	var progress, unfinished, settings uint64
	defer func() {
		if chosen.progress = progress; chosen.halfLine == 0 {
			chosen.progress = max(progress, unfinished)
		}
	}()
	if !f.isStream() {
		var progressErr, unfinishedErr, settingsErr error
		progress, progressErr = j.Store.LastSeq(ctx, j.Table, f.progressWriter())
		unfinished, unfinishedErr = j.Store.UnfinishedSeq(ctx, j.Table, f.progressWriter())
		settings, settingsErr = j.Store.LastSeq(ctx, j.Table, f.settingsWriter())
		if err := errors.Join(progressErr, unfinishedErr, settingsErr); err != nil {
			return run{}, err
		}
	}
	last := run{number: settings >> valueBits, mode: Again}
	if settings&upsertBit != 0 {
		last.mode = Upsert
	}
	if progress>>valueBits == last.number {
		last.line = int64(progress & finished)
	}
	if unfinished>>valueBits == last.number {
		last.halfLine = int64(unfinished & finished)
	}
	unknown := progress == 0 && unfinished == 0
	fresh := run{number: last.number + 1, mode: j.Mode}
	sameSettings := settings&finished&^upsertBit == f.settings()

	switch {
	case j.Mode == Again && (unknown || !sameSettings):
		return fresh, nil
	case unknown:
		return fresh, j.checkUnknown(ctx, f)
	case !sameSettings && last.line == finished:
		return run{}, fault.Exists.Errorf("this file was imported into %q with other key columns, time zone or time format, so nothing was stored. %s", j.Table, startOver)
	case !sameSettings:
		return run{}, fault.Exists.Errorf("an import of this file into %q, with other key columns, time zone or time format, was cut short. "+
			"Repeat it with the flags that it had to complete it. %s", j.Table, startOver)
	case j.Mode != Once && (last.line == finished || j.Mode != last.mode):
		return fresh, nil
	}
	keys := f.sample.upTo(last.line)
	stored, err := j.countStored(ctx, keys)
	switch {
	case err != nil:
		return run{}, err
	case stored < len(keys) && j.Mode == Once:
		return run{}, fault.Exists.Errorf("this file was imported into %q before, but %d of %d rows sampled from it are gone, so nothing was stored. %s", j.Table, len(keys)-stored, len(keys), choices)
	case stored < len(keys):
		return fresh, nil
	case last.line == finished:
		return run{skip: true}, nil
	}
	last.resume = true
	return last, nil
}

// checkUnknown refuses a file that the table does not remember, if storing it would double rows.
func (j *Job) checkUnknown(ctx context.Context, f *file) error {
	keys := telling(f.sample.upTo(finished))
	shift, shifted, err := j.findShifted(ctx, f.plan, keys)
	if err != nil {
		return err
	} else if shifted > 0 {
		return fault.Exists.Errorf("table %q already holds %d of %d rows sampled from this file, but %s, as if read in another time zone, so nothing was stored. "+
			"Give --tz with the zone that they were read in. %s", j.Table, shifted, len(keys), describeShift(shift), startOver)
	}
	if j.Mode == Upsert {
		return nil
	}
	stored, err := j.countStored(ctx, keys)
	if err == nil && stored > 0 {
		err = fault.Exists.Errorf("table %q already holds %d of %d rows sampled from this file, so nothing was stored. %s", j.Table, stored, len(keys), choices)
	}
	return err
}

// writer stores the batches of one run.
type writer struct {
	job         *Job
	file        *file
	run         run
	tableExists bool
	begun       bool
	owner       string
	stored      int64
	written     keyHashes // of an upsert
}

func (w *writer) begin(ctx context.Context) error {
	j := w.job
	if !w.tableExists {
		if err := j.Store.CreateTable(ctx, table.Schema{Name: j.Table, Zone: j.Zone}); err != nil && !errors.Is(err, fault.Exists) {
			return err
		}
	}
	if w.begun = true; w.file.isStream() {
		return nil
	}
	settings := w.file.settings()
	if w.run.mode == Upsert {
		settings |= upsertBit
	}
	return j.Store.Append(ctx, j.Table, &table.Batch{}, w.run.key(w.file.settingsWriter(), settings))
}

func (w *writer) write(ctx context.Context, b batch) error {
	if !w.begun {
		if err := w.begin(ctx); err != nil {
			return err
		}
	}
	store := w.job.Store.Append
	if w.run.mode == Upsert {
		store = w.job.Store.Put
		w.written.add(b.rows)
	}
	if err := w.advance(ctx, store, b.rows, uint64(b.line)); err != nil {
		return err
	}
	w.stored += int64(b.rows.Len())
	return nil
}

func (w *writer) finish(ctx context.Context) error {
	if w.job.DryRun || w.file.isStream() || w.file.loaded.Rows == 0 {
		return nil
	}
	return w.advance(ctx, w.job.Store.Append, &table.Batch{}, finished)
}

// advance stores rows and the line that they reach, unless another import of the file has moved on meanwhile.
func (w *writer) advance(ctx context.Context, store func(context.Context, string, *table.Batch, ...query.WriteOption) error, rows *table.Batch, line uint64) error {
	if w.file.isStream() {
		return store(ctx, w.job.Table, rows)
	}
	if half := uint64(w.run.halfLine); half != 0 && w.run.progress < w.run.key("", half).Seq {
		// The half-made write keeps its number, even if its rows are refused this time.
		if line > half {
			if err := w.advance(ctx, store, &table.Batch{}, half); err != nil {
				return err
			}
		}
		line = max(line, half)
	}
	if w.owner == "" {
		w.owner = rand.Text()
	}
	key := w.run.key(w.file.progressWriter(), line)
	key.Owner, key.After = w.owner, w.run.progress
	err := store(ctx, w.job.Table, rows, key)
	if errors.Is(err, fault.Aborted) {
		return fault.Aborted.Errorf("another import of this file into %q is running, so this one stopped", w.job.Table)
	}
	w.run.progress = key.Seq
	return err
}

// interrupted adds to an error what became of the rows.
func (w *writer) interrupted(err error) error {
	if tooMany, ok := errors.AsType[*rejectsError](err); ok {
		tooMany.stored = w.stored
		return err
	}
	switch {
	case !w.begun || errors.Is(err, fault.Aborted):
		return err
	case w.file.isStream():
		return fmt.Errorf("%w\n  At least %s had been stored; --upsert loads the input again without doubling them", err, Count(w.stored, "row"))
	}
	return fmt.Errorf("%w\n  At least %s had been stored; run the same command again to complete the import", err, Count(w.stored, "row"))
}
