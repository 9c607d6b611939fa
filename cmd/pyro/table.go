package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func (a *app) tableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "table",
		Short: "List, show, create, alter and drop tables",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return ask.Usagef("give one of list, show, create, alter and drop")
		},
	}
	cmd.AddCommand(a.listCommand(), a.showCommand(), a.createCommand(), a.alterCommand(), a.dropCommand())
	return cmd
}

func zoneName(schema table.Schema) string { return cmp.Or(schema.Zone, "UTC") }

func (a *app) listCommand() *cobra.Command {
	return a.listing("list", "List the tables", func(ctx context.Context, store pyro.Store) (*table.Batch, error) {
		tables, err := store.Tables(ctx)
		if err != nil {
			return nil, err
		}
		return ask.ListOf(tables, []string{"name", "rows", "columns", "bytes", "zone"}, func(t query.TableInfo) []any {
			return []any{t.Name, t.Rows, len(t.Fields()), t.Bytes, zoneName(t.Schema)}
		})
	})
}

func (a *app) showCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "show TABLE",
		Short: "Describe a table and its columns",
		Args:  takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error {
				info, err := store.Table(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				zone, err := info.Location()
				if err != nil {
					return err
				}
				_, err = a.out.Write(describeTable(info, zone))
				return err
			})
		},
	}
}

func describeSize(info query.TableInfo) string {
	if info.Segments == 0 && info.Rows > 0 {
		return "no segments yet; the rows are in the log"
	}
	return humanize.IBytes(uint64(info.Bytes)) + " in " + importer.Count(int64(info.Segments), "segment")
}

func describeTable(info query.TableInfo, zone *time.Location) []byte {
	text := fmt.Appendf(nil, "table    %s\nzone     %s\nstrict   %t\nrows     %s\nsize     %s\n", info.Name, zoneName(info.Schema), info.Strict,
		humanize.Comma(info.Rows), describeSize(info))
	if info.Retain > 0 {
		text = fmt.Appendf(text, "retain   %v\n", (*ask.Duration)(&info.Retain))
	}
	if info.Rows > 0 {
		text = fmt.Appendf(text, "times    %s\nbounds   %s\n", describePeriod(info.First, info.Last, zone), describeBounds(info.Bounds))
	}
	text = append(text, "columns\n"...)
	for _, field := range info.Fields() {
		text = fmt.Appendf(text, "  %-10s %s\n", field.Type, field.Name)
	}
	return text
}

// checkNewTable refuses a name or zone that no table can have, before a directory is made for it.
func checkNewTable(name, zone string) error {
	_, err := table.Schema{Zone: zone}.Location()
	if err = cmp.Or(table.CheckName("table", name), err); err != nil {
		return ask.UsageError{Cause: err}
	}
	return nil
}

func parseFields(specs []string) (fields []table.Field, err error) {
	for _, spec := range specs {
		name, typ, found := strings.CutLast(spec, ":")
		if !found {
			return nil, ask.Usagef("%q is not NAME:TYPE, like fare:float", spec)
		}
		field := table.Field{Name: strings.TrimSpace(name)}
		if err := field.Type.UnmarshalText([]byte(strings.TrimSpace(typ))); err != nil {
			return nil, ask.UsageError{Cause: err}
		}
		fields = append(fields, field)
	}
	return fields, nil
}

func (a *app) createCommand() *cobra.Command {
	var schema table.Schema
	var where splitFlags
	cmd := &cobra.Command{
		Use:   "create TABLE [NAME:TYPE...]",
		Short: "Create an empty table",
		Long: `Create an empty table. An import creates its table too, so this is needed only to fix types
or to make the table strict. The types are int, float, text, bool, timestamp and json.
Every table has the columns time, lon, lat and id.`,
		Example: "  pyro table create trips fare:float zip:text --tz America/New_York --strict",
		Args:    takes("TABLE", "[NAME:TYPE...]"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			schema.Name = args[0]
			schema.Attrs, err = parseFields(args[1:])
			if err = cmp.Or(err, checkNewTable(schema.Name, schema.Zone)); err != nil {
				return err
			}
			if given(cmd).Any("split-at", "split-sample") {
				return a.createSplit(cmd.Context(), schema, &where)
			}
			return a.withStore(cmd.Context(), create, func(store pyro.Store) error {
				if err := store.CreateTable(cmd.Context(), schema); err != nil {
					return err
				}
				a.say("Created table %q.", schema.Name)
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&schema.Zone, "tz", "", "the time `zone` in which times are read and printed (default UTC)")
	where.addTo(cmd)
	cmd.Flags().BoolVar(&schema.Strict, "strict", false, "refuse rows with a column that the table lacks")
	return cmd
}

type alterFlags struct {
	add, drop, rename []string
	zone              string
	strict, yes       bool
	retain            string
}

func (f *alterFlags) parse(cmd *cobra.Command, name string) (change query.Alteration, err error) {
	change.Drop, change.Rename = f.drop, map[string]string{}
	for _, spec := range f.rename {
		from, to, found := strings.Cut(spec, "=")
		if !found {
			return change, ask.Usagef("--rename %q is not OLD=NEW", spec)
		}
		change.Rename[from] = to
	}
	if cmd.Flag("tz").Changed {
		change.Zone = &f.zone
	}
	if cmd.Flag("strict").Changed {
		change.Strict = &f.strict
	}
	if cmd.Flag("retain").Changed {
		if change.Retain = new(time.Duration); f.retain != "forever" && ((*ask.Duration)(change.Retain).Set(f.retain) != nil || *change.Retain < time.Second) {
			return change, ask.Usagef("--retain is %q: give a duration like 90d, 52w or 36h, or forever", f.retain)
		}
	}
	change.Add, err = parseFields(f.add)
	return change, cmp.Or(err, given(cmd).RefuseEmpty("tz"), checkNewTable(name, f.zone))
}

func (a *app) alterCommand() *cobra.Command {
	var f alterFlags
	cmd := &cobra.Command{
		Use:     "alter TABLE",
		Short:   "Change a table's columns, time zone, strictness or retention",
		Example: "  pyro table alter trips --rename fare_amount=fare --drop extra --add note:text\n  pyro table alter vans --retain 90d",
		Args:    takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			change, err := f.parse(cmd, args[0])
			if err != nil {
				return err
			}
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error {
				if err := a.confirmRetention(cmd.Context(), store, args[0], change.Retain, f.yes); err != nil {
					return err
				}
				if err := store.AlterTable(cmd.Context(), args[0], change); err != nil {
					return err
				}
				a.say("Altered table %q.", args[0])
				if change.Zone != nil {
					a.say("Stored times stay the same instants. If they were read in the wrong zone, import them into a new table with --tz.")
				}
				return nil
			})
		},
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.add, "add", nil, "add a column, `NAME:TYPE`")
	flags.StringSliceVar(&f.drop, "drop", nil, "remove a `column` and its values")
	flags.StringSliceVar(&f.rename, "rename", nil, "rename a column, `OLD=NEW`")
	flags.StringVar(&f.zone, "tz", "", "set the time `zone`; stored times stay the same instants")
	flags.BoolVar(&f.strict, "strict", false, "refuse rows with an unknown column; --strict=false allows them again")
	flags.StringVar(&f.retain, "retain", "", "remove rows once they are this old, a `duration` like 90d; or forever")
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask before --retain removes rows")
	cmd.MarkFlagsOneRequired("add", "drop", "rename", "tz", "strict", "retain")
	return cmd
}

// confirmRetention says how many rows a new retention removes at once, and asks if there are any.
func (a *app) confirmRetention(ctx context.Context, store pyro.Store, name string, retain *time.Duration, yes bool) error {
	if retain == nil || *retain == 0 {
		return nil
	}
	cutoff := time.Now().Add(-*retain)
	rows, err := store.Count(ctx, pyro.Query{Table: name, During: pyro.Before(cutoff)})
	action := fmt.Sprintf("remove %s of %q from before %s, and others as they grow old", importer.Count(rows, "row"), name, cutoff.UTC().Format(time.RFC3339))
	if err != nil {
		return err
	} else if yes || rows == 0 {
		a.say("This will %s.", action)
		return nil
	}
	return a.confirm(ctx, action)
}

func (a *app) dropCommand() *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use:   "drop TABLE",
		Short: "Remove a table and its rows",
		Args:  takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx := cmd.Context()
			return a.withStore(ctx, fail, func(store pyro.Store) error {
				if !yes { // a table too damaged to describe can still be dropped with --yes
					info, err := store.Table(ctx, args[0])
					if err != nil {
						return err
					}
					if err := a.confirm(ctx, fmt.Sprintf("drop table %q and its %s", info.Name, importer.Count(info.Rows, "row"))); err != nil {
						return err
					}
				}
				if err := store.DropTable(ctx, args[0]); err != nil {
					return err
				}
				a.say("Dropped table %q.", args[0])
				return nil
			})
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}
