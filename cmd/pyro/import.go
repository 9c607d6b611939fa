package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/table"
)

func (a *app) importCommand() *cobra.Command {
	var (
		job     importer.Job
		reading ask.Reading
		again   bool
	)
	cmd := &cobra.Command{
		Use:   "import TABLE FILE...",
		Short: "Load files into a table",
		Long: `Load files into a table, which is created if need be: CSV, NDJSON, JSON, GeoJSON, GPX, Parquet or Arrow,
plain or packed with gzip, zstd or zip. A folder stands for the files in it, and "-" for standard input.

Import finds the time, position and id columns and the types by itself, and says what it chose.
Running it again completes an import that was cut short, and skips a finished one.`,
		Example: "  pyro import trips yellow_tripdata_2015-*.csv --tz America/New_York\n  pyro import ships ais.csv.gz --dry-run",
		Args:    takes("TABLE", "FILE..."),
		RunE: func(cmd *cobra.Command, args []string) error {
			job.Table = args[0]
			if err := cmp.Or(reading.Parse(given(cmd)), given(cmd).RefuseEmpty("rejects"), checkNewTable(job.Table, "")); err != nil {
				return err
			}
			if job.Options = reading.Options; reading.Upsert {
				job.Mode = importer.Upsert
			} else if again {
				job.Mode = importer.Again
			}
			if err := a.refuseFileAsTable(cmd.Context(), job.Table); err != nil {
				return err
			}
			return a.runImport(cmd, &job, args[1:])
		},
	}
	flags := cmd.Flags()
	addFlags(cmd, ask.ReadingParams, &reading)
	flags.BoolVar(&again, "again", false, "add every row, even if the table has it already")
	flags.BoolVar(&job.DryRun, "dry-run", false, "show what would be stored, and write nothing")
	flags.StringVar(&job.Rejects, "rejects", "", "the `file` for rows that are set aside (default NAME.rejects.csv)")
	cmd.MarkFlagsMutuallyExclusive("upsert", "again")
	return cmd
}

// refuseFileAsTable catches a forgotten table name, unless a table is really called so.
func (a *app) refuseFileAsTable(ctx context.Context, name string) error {
	if info, err := os.Stat(name); (err != nil || info.IsDir()) && !importer.LooksLikeData(name) {
		return nil
	}
	err := a.withStore(ctx, fail, func(store pyro.Store) error {
		_, err := store.Table(ctx, name)
		return err
	})
	if _, absent := errors.AsType[noStoreError](err); absent || errors.Is(err, fault.NotFound) {
		return ask.Usagef("%q looks like a file, but the table's name comes first: pyro import TABLE FILE. For a table of that name, use pyro table create", name)
	}
	return err
}

func (a *app) runImport(cmd *cobra.Command, job *importer.Job, paths []string) error {
	memory, err := a.memoryBytes()
	if err != nil {
		return err
	}
	job.BatchBytes = importer.BatchBytes(memory)
	var inputs []importer.Input
	for i, path := range paths {
		if path == "-" {
			if slices.Index(paths, path) < i {
				return ask.Usagef("standard input can be read only once")
			}
			inputs = append(inputs, importer.Input{Name: "stdin", Stream: a.in})
		} else if _, err := os.Stat(path); err != nil { // a slip in the last name should not cost a long wait
			return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
		} else {
			inputs = append(inputs, importer.Input{Name: path})
		}
	}
	var start time.Time
	job.Progress = func(stage importer.Stage, done, total int64) { a.progress(string(stage), done, total) }
	job.Ignored = func(names, reason string) { a.say("Left out, as %s: %s.", reason, names) }
	job.Planned = a.sayPlan
	job.Finished = func(report *importer.Report) {
		a.sayOutcome(job, report, time.Since(start))
		start = time.Now()
	}
	load := func(store pyro.Store) error {
		defer a.endProgress()
		job.Store, start = store, time.Now()
		return job.Run(cmd.Context(), inputs...)
	}
	if !job.DryRun {
		return a.withStore(cmd.Context(), create, load)
	}
	err = a.withStore(cmd.Context(), fail, load)
	if _, absent := errors.AsType[noStoreError](err); absent {
		return load(nil)
	}
	return err
}

func (a *app) sayPlan(r *importer.Report) {
	if r.Skipped {
		return
	}
	a.say("%s: %s", r.Name, r.Format)
	a.say("  time     %s (%s)", r.Time, cmp.Or(r.TimeFormat, "no value that reads as a time"))
	a.say("  lon      %s\n  lat      %s\n  id       %s", r.Lon, r.Lat, cmp.Or(r.ID, "(none)"))
	if len(r.Attrs) > 0 {
		a.say("  columns  %s", listFields(r.Attrs))
	}
	if r.Resumed {
		a.say("  Completing an import of this file that was cut short.")
	}
}

// listFields wraps its lines to stand under each other in a plan.
func listFields(fields []table.Field) string {
	const lineLength, indent = 88, "\n           "
	var list strings.Builder
	used := 0
	for i, field := range fields {
		item := field.Name + ":" + field.Type.String()
		if i > 0 && used+len(item) > lineLength {
			list.WriteString("," + indent)
			used = 0
		} else if i > 0 {
			list.WriteString(", ")
		}
		list.WriteString(item)
		used += len(item) + len(", ")
	}
	return list.String()
}

func (a *app) sayOutcome(job *importer.Job, r *importer.Report, took time.Duration) {
	if r.Skipped {
		a.say("%s: skipped, because %q has this file already. --again adds its rows once more.", r.Name, job.Table)
		return
	}
	if r.Rows > 0 {
		a.say("  times    %s\n  bounds   %s", describePeriod(r.First, r.Last, r.Zone), describeBounds(r.Bounds))
	}
	for _, note := range r.Notes {
		a.say("  Note: %s.", note)
	}
	if r.AtOrigin > 0 {
		a.say("  Note: %s at 0,0, which often means no position, kept as given.", importer.Count(r.AtOrigin, "row"))
	}
	if r.Rejected() > 0 {
		where := ""
		if r.RejectsFile != "" {
			where = " in " + r.RejectsFile
		}
		a.say("  Set aside %s%s: %d without a time or position, %d bad.", importer.Count(r.Rejected(), "row"), where, r.Lacking, r.Bad)
		for _, reject := range r.Rejects {
			a.say("    %s %d: %s", r.Counts, reject.Line, reject.Reason)
		}
	}
	if job.DryRun {
		a.say("Dry run: the file has %s for %q. Nothing was written.", importer.Count(r.Rows, "row"), job.Table)
		return
	}
	if r.Superseded > 0 {
		a.say("  Note: %s of this file gave way to later rows of it with the same position, time and id.", importer.Count(r.Superseded, "row"))
	}
	if r.Either > 0 {
		a.say("  Note: %s, of the table or earlier in this file, gave way to rows with the same position, time and id.", importer.Count(r.Either, "row"))
	}
	summary := fmt.Sprintf("Stored %s in %q in %v", importer.Count(r.Stored-r.Superseded, "row"), job.Table, took.Round(time.Millisecond))
	if r.Resumed {
		summary += fmt.Sprintf(", after %s stored before", importer.Count(r.Rows-r.Stored, "row"))
	}
	if r.Replaced > 0 {
		summary += fmt.Sprintf(", replacing %s with the same position, time and id", importer.Count(r.Replaced, "row"))
	}
	a.say("%s.", summary)
}
