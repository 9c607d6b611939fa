package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/importer"
)

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check [TABLE...]",
		Short: "Verify the stored data",
		Long:  "Read all that the named tables, or all tables, have stored, and verify checksums, order, bounds and indexes.",
		RunE: func(cmd *cobra.Command, names []string) error {
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error { return a.check(cmd.Context(), store, names) })
		},
	}
}

func (a *app) check(ctx context.Context, store pyro.Store, names []string) error {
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
	var failed int64
	for _, name := range names {
		verdict := "ok"
		if err := store.Check(ctx, name); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			verdict, failed = strings.ReplaceAll(err.Error(), "\n", "\n  "), failed+1
		}
		if _, err := fmt.Fprintf(a.out, "%s: %s\n", name, verdict); err != nil {
			return err
		}
	}
	if failed > 0 {
		return fmt.Errorf("%s failed the check", importer.Count(failed, "table"))
	}
	return nil
}
