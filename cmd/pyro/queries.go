package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/table"
)

func (a *app) serverOf(store pyro.Store) (*client.Client, error) {
	if server, ok := store.(*client.Client); ok {
		return server, nil
	}
	return nil, fmt.Errorf("no server is running on %s; for one elsewhere, give --server", a.dir)
}

func (a *app) queriesCommand() *cobra.Command {
	cmd := a.listing("queries", "List and kill a server's running queries", a.listQueries)
	cmd.AddCommand(a.listing("list", "List the running queries", a.listQueries), &cobra.Command{
		Use:   "kill ID",
		Short: "End a running query",
		Args:  takes("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := strconv.ParseUint(args[0], 10, 64)
			if err != nil {
				return ask.Usagef("%q is no query's id: take one from 'pyro queries'", args[0])
			}
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error {
				server, err := a.serverOf(store)
				if err == nil {
					err = server.KillQuery(cmd.Context(), id)
				}
				if err == nil {
					a.say("Killed query %d.", id)
				}
				return err
			})
		},
	})
	return cmd
}

func (a *app) listQueries(ctx context.Context, store pyro.Store) (*table.Batch, error) {
	server, err := a.serverOf(store)
	if err != nil {
		return nil, err
	}
	queries, err := server.Queries(ctx)
	if err != nil {
		return nil, err
	}
	return ask.ListOf(queries, []string{"id", "table", "what", "caller", "started", "state", "rows"}, func(q *api.RunningQuery) []any {
		return []any{q.Id, q.Table, q.What, q.Caller, q.Started.AsTime().Truncate(time.Millisecond), q.State, q.Rows}
	})
}
