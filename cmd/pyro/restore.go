package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

type restoreFlags struct {
	id, as string
	tables []string
	query.LoadOptions
}

func (a *app) restoreCommand() *cobra.Command {
	var f restoreFlags
	cmd := onBackups("restore SOURCE", "Restore tables from a backup", func(cmd *cobra.Command, r *backup.Repository, _ []string) error {
		if err := given(cmd).RefuseEmpty("backup", "as"); err != nil {
			return err
		}
		ctx := cmd.Context()
		b, err := f.find(ctx, r)
		if err != nil {
			return err
		} else if !b.Whole && f.id == "" && f.tables == nil {
			a.say("No backup here is whole, so only the tables of the newest are restored. See 'pyro backup list'.")
		}
		tables, err := f.choose(b)
		if err != nil {
			return err
		} else if f.as != "" && len(tables) != 1 {
			return ask.Usagef("--as needs one --table")
		}
		return a.withStore(ctx, create, func(store pyro.Store) error {
			for i := 0; i < len(tables) && !f.Replace; i++ {
				if name := cmp.Or(f.as, tables[i].Name); exists(store.Table(ctx, name)) {
					return fmt.Errorf("table %q exists %s, so nothing was restored; give --replace, choose others with --table, or give it another name with --as", name, a.place())
				}
			}
			if b.Guarded {
				if err := a.keepGuarded(ctx, store); err != nil {
					return err
				}
			}
			for _, t := range tables {
				name := cmp.Or(f.as, t.Name)
				a.progress("restoring "+name, 0, 0)
				if err := r.Restore(ctx, store, t, name, f.LoadOptions); err != nil {
					return fmt.Errorf("table %q was not restored: %w", name, err)
				}
				a.say("Restored table %q with %s from backup %s.", name, importer.Count(t.Rows, "row"), b.ID)
				if info, err := store.Table(ctx, name); err == nil && info.Retain > 0 {
					a.say("Its retention of %v holds, and removes older rows. To have those too, restore with --forever.", (*ask.Duration)(&info.Retain))
				}
			}
			return nil
		})
	})
	cmd.Long = `Restore a backup's tables into a data directory, a server or a cluster. Each table appears only once it is whole.
A table that exists is left alone, unless --replace is given.`
	cmd.Example = "  pyro restore /mnt/backups --dir new\n  pyro restore s3://fleet/pyro --table vans --as vans_may --backup 20250601-020000.000"
	flags := cmd.Flags()
	flags.StringVar(&f.id, "backup", "", "the backup's `id` (default: the newest whole one, or with --table the newest that has those)")
	flags.StringArrayVar(&f.tables, "table", nil, "restore only the table of this `name`; may be repeated")
	flags.StringVar(&f.as, "as", "", "give that one table this `name`")
	flags.BoolVar(&f.Replace, "replace", false, "take the place of tables that exist")
	flags.BoolVar(&f.Forever, "forever", false, "lift the tables' retention, which would remove the rows that have grown too old")
	addPassphraseFlag(cmd)
	return cmd
}

// exists counts a table that is too damaged to describe.
func exists(_ query.TableInfo, err error) bool { return err == nil || errors.Is(err, fault.Corrupt) }

func (f *restoreFlags) find(ctx context.Context, r *backup.Repository) (*backup.Backup, error) {
	if f.id == "" {
		return r.Newest(ctx, f.tables...)
	}
	return r.Find(ctx, f.id)
}

func (f *restoreFlags) choose(b *backup.Backup) (tables []backup.Table, err error) {
	var names []string
	for _, t := range b.Tables {
		if names = append(names, t.Name); f.tables == nil || slices.ContainsFunc(f.tables, func(name string) bool { return table.SameName(name, t.Name) }) {
			tables = append(tables, t)
		}
	}
	for _, name := range f.tables {
		if !slices.ContainsFunc(names, func(have string) bool { return table.SameName(name, have) }) {
			return nil, fmt.Errorf("backup %s has no table %q; it has %s", b.ID, name, table.ListNames(names))
		}
	}
	return tables, nil
}
