package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
)

func (a *app) deleteCommand() *cobra.Command {
	var (
		q        *ask.Question
		all, yes bool
	)
	cmd := &cobra.Command{
		Use:     "delete TABLE",
		Short:   "Remove the rows in an area and a period",
		Long:    "Remove the rows that meet every part of a selection. To see them first, give the same flags to 'pyro query'.",
		Example: "  pyro delete trips --to 2015-01-01\n  pyro delete trips --bbox 0,0,0,0\n  pyro delete trips --where 'fare < 0'",
		Args:    takes("TABLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, name := cmd.Context(), args[0]
			if selects := q.Selects(); all && selects {
				return ask.Usagef("--all cannot be combined with a selection")
			} else if !all && !selects {
				return ask.Usagef("select the rows to delete, with --bbox, --circle, --within, --along, --from, --to, --id or --where, or give --all")
			} else if given(cmd).Any("tz") && given(cmd).Any("where") {
				return ask.Usagef("--tz cannot be combined with --where, which a delete reads in the table's zone; write times with an offset")
			}
			if err := q.ParseSelection(); err != nil {
				return err
			}
			return a.withQuestion(ctx, name, q, func(store pyro.Store, _ query.TableInfo) (err error) {
				selection := q.Query.Selection
				if all {
					selection.Shape = geom.World
				}
				if all && !yes {
					err = a.confirm(ctx, fmt.Sprintf("delete every row of %q", name))
				} else if q.LongWayRound && !yes {
					err = a.confirm(ctx, fmt.Sprintf("delete rows of %q in a box that spans more than 180°", name))
				}
				if err != nil {
					return err
				}
				rows, err := store.Delete(ctx, name, selection, q.DeleteOptions()...)
				switch {
				case err != nil:
				case rows == 0 && q.Purge:
					a.say("No row of %q matches, so nothing was deleted. Only rows that were deleted earlier have been purged.", name)
				case rows == 0:
					a.say("No row of %q matches, so nothing was deleted.", name)
				default:
					a.say("Deleted %s from %q.", importer.Count(rows, "row"), name)
					if q.Purge {
						a.say("No file of the table has the bytes of a deleted row. Earlier backups still do.")
					}
				}
				return wrongCallIfInvalid(err)
			})
		},
	}
	q = a.newQuestion(cmd, ask.DeleteParams)
	cmd.Flags().BoolVar(&all, "all", false, "delete every row, and keep the table")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask before deleting every row, or by a box that goes the long way round")
	return cmd
}
