package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/importer"
)

// repair is what may be done about a damaged file.
type repair struct {
	from     *backup.Repository
	setAside bool
}

func (a *app) checkCommand() *cobra.Command {
	var (
		how     repair
		mending bool
		place   string
	)
	cmd := &cobra.Command{
		Use:   "check [TABLE...]",
		Short: "Verify the stored data, and repair it",
		Long: `Read all that the named tables, or all tables, have stored, and verify checksums, order, bounds and indexes.
In a cluster, also compare the replicas; it rebuilds a damaged one by itself.`,
		Example: "  pyro check\n  pyro check --repair --from /mnt/backups\n  pyro check trips --repair --set-aside",
		RunE: func(cmd *cobra.Command, names []string) (err error) {
			g := given(cmd)
			if err = cmp.Or(g.Needs("repair", "from", "set-aside"), g.Needs("from", "repair"), g.Needs("set-aside", "repair")); err == nil && g.Any("from") {
				how.from, err = openBackups(cmd, place, backup.Open)
			}
			if err != nil {
				return err
			}
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error {
				return a.check(cmd.Context(), store, names, func(name string) error {
					if mending {
						return a.repair(cmd.Context(), store, name, how)
					}
					return store.Check(cmd.Context(), name)
				})
			})
		},
	}
	cmd.Flags().BoolVar(&mending, "repair", false, "repair damaged files, as --from and --set-aside allow")
	cmd.Flags().StringVar(&place, "from", "", "take a damaged file's copy from the backups in this `place`")
	cmd.Flags().BoolVar(&how.setAside, "set-aside", false, "where there is no copy, keep the readable rows and give up the others")
	addPassphraseFlag(cmd)
	return cmd
}

// verdicts prints a line for each thing that is checked.
type verdicts struct {
	out    io.Writer
	failed int64
	// unfinished counts what could not be checked in full, and may well be sound.
	unfinished int64
	err        error
}

func (v *verdicts) tell(name string, problem error) {
	verdict := "ok"
	if problem != nil {
		verdict = strings.ReplaceAll(problem.Error(), "\n", "\n  ")
		if (errors.Is(problem, fault.Aborted) || errors.Is(problem, fault.Unavailable)) && !errors.Is(problem, fault.Corrupt) {
			v.unfinished++
		} else {
			v.failed++
		}
	}
	_, err := fmt.Fprintf(v.out, "%s: %s\n", name, verdict)
	v.err = cmp.Or(v.err, err)
}

func (v *verdicts) outcome(thing string) error {
	if v.failed > 0 {
		return fmt.Errorf("%s failed the check", importer.Count(v.failed, thing))
	} else if v.unfinished > 0 {
		return fmt.Errorf("%s could not be checked in full", importer.Count(v.unfinished, thing))
	}
	return v.err
}

func (a *app) check(ctx context.Context, store pyro.Store, names []string, check func(name string) error) error {
	for _, name := range names {
		if _, err := store.Table(ctx, name); errors.Is(err, fault.NotFound) {
			return err
		}
	}
	if len(names) == 0 {
		tables, err := store.Tables(ctx)
		if err != nil {
			return err
		}
		for _, t := range tables {
			names = append(names, t.Name)
		}
	}
	v := verdicts{out: a.out}
	for _, name := range names {
		problem := check(name)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		v.tell(name, problem)
	}
	return v.outcome("table")
}

// repair returns what is still wrong afterwards.
func (a *app) repair(ctx context.Context, store pyro.Store, name string, how repair) error {
	files, err := store.Damage(ctx, name)
	problems := []error{err}
	for _, damage := range files {
		a.say("%s", damage.Cause)
		if err = fault.NotFound.Errorf("no backups were named with --from"); how.from != nil {
			err = how.from.Mend(ctx, store, name, damage)
		}
		switch {
		case err == nil:
			a.say("  Replaced it by its copy. No row is lost.")
		case !errors.Is(err, fault.NotFound) && !errors.Is(err, fault.Corrupt):
			problems = append(problems, err)
		case !how.setAside:
			problems = append(problems, fmt.Errorf("there is no sound copy of %s (%w); try other backups, give --set-aside, or restore the table", damage.File, err))
		default:
			if errors.Is(err, fault.Corrupt) {
				a.say("  Its copy is of no use: %v.", err)
			}
			lost, err := store.SetAside(ctx, name, damage.File)
			if problems = append(problems, err); err == nil && lost.Rows == 0 {
				a.say("  Rewrote it. No row is lost.")
			} else if err == nil {
				a.say("  Lost %s of its %d, from %s in the box %s. What is left of the file is in the folder 'damaged'.",
					importer.Count(lost.Rows, "row"), damage.Rows, describePeriod(lost.First, lost.Last, time.UTC), describeBounds(lost.Bounds))
			}
		}
	}
	return errors.Join(problems...)
}
