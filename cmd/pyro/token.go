package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/table"
)

// tokenKeeper is a server, or a directory that none holds.
type tokenKeeper interface {
	CreateToken(context.Context, *api.Token) (string, error)
	Tokens(context.Context) ([]*api.Token, error)
	RevokeToken(context.Context, string) error
}

type tokenFile struct{ tokens *access.Tokens }

func (f tokenFile) CreateToken(ctx context.Context, token *api.Token) (string, error) {
	return f.tokens.Create(ctx, token)
}
func (f tokenFile) Tokens(context.Context) ([]*api.Token, error) { return f.tokens.List(), nil }
func (f tokenFile) RevokeToken(ctx context.Context, name string) error {
	return f.tokens.Revoke(ctx, name)
}

// keeperOf needs the store open, since that is what keeps a server from starting meanwhile.
func (a *app) keeperOf(store pyro.Store) (tokenKeeper, error) {
	if server, ok := store.(*client.Client); ok {
		return server, nil
	}
	tokens, err := access.Load(a.dir)
	return tokenFile{tokens}, err
}

func (a *app) withKeeper(ctx context.Context, absent ifAbsent, use func(tokenKeeper) error) error {
	return a.withStore(ctx, absent, func(store pyro.Store) error {
		keeper, err := a.keeperOf(store)
		if err != nil {
			return err
		}
		return use(keeper)
	})
}

// asksForTokens takes a refusal to list them for yes.
func (a *app) asksForTokens(ctx context.Context, store pyro.Store) (bool, error) {
	tokens, err := a.listTokens(ctx, store)
	if errors.Is(err, fault.Denied) {
		return true, nil
	}
	return err == nil && tokens.Len() > 0, err
}

// keepGuarded makes a directory ask for tokens before it gets rows that needed them. To do that to a running server would lock its clients out.
func (a *app) keepGuarded(ctx context.Context, store pyro.Store) error {
	if guarded, err := a.asksForTokens(ctx, store); guarded || err != nil {
		return err
	} else if _, served := store.(*client.Client); served {
		return fmt.Errorf("these tables needed a token, and the server %s asks for none, so nothing was restored; run 'pyro token create' for it first", a.place())
	}
	tokens, err := access.Load(a.dir)
	if err == nil {
		err = tokens.Require(ctx, "(restored)")
	}
	if err == nil {
		a.say("These tables needed a token, so a server on %s will ask for one. Tokens are not in a backup: make them with 'pyro token create'.", a.dir)
	}
	return err
}

func (a *app) tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token",
		Short: "Create, list and revoke a server's tokens",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return ask.Usagef("give one of create, list and revoke") },
	}
	cmd.AddCommand(a.createTokenCommand(), a.listing("list", "List the tokens, without their secrets", a.listTokens), &cobra.Command{
		Use:   "revoke NAME",
		Short: "End a token's rights, and its running queries",
		Args:  takes("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.withKeeper(cmd.Context(), fail, func(keeper tokenKeeper) error { return keeper.RevokeToken(cmd.Context(), args[0]) })
			if err == nil {
				a.say("Revoked token %q.", args[0])
			}
			return err
		},
	})
	return cmd
}

func (a *app) createTokenCommand() *cobra.Command {
	token := &api.Token{}
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Make a token and print its secret",
		Long: `Make a token and print its secret, which is not stored and cannot be shown again.
Once a token exists, the server asks every client for one. Admin includes write, and write includes read.`,
		Example: `  pyro token create dashboard --read trips,vans
  pyro token create ops --admin '*'`,
		Args: takes("NAME"),
		RunE: func(cmd *cobra.Command, args []string) error {
			token.Name = args[0]
			for _, tables := range [][]string{token.Read, token.Write, token.Admin} {
				for i := range tables {
					tables[i] = strings.TrimSpace(tables[i])
				}
			}
			return a.withKeeper(cmd.Context(), create, func(keeper tokenKeeper) error {
				secret, err := keeper.CreateToken(cmd.Context(), token)
				if errors.Is(err, fault.Invalid) {
					return ask.UsageError{Cause: err}
				} else if err != nil {
					return err
				}
				a.say("Created token %q %s. Give it to clients as PYRO_TOKEN; it is shown only now.", token.Name, a.place())
				_, err = fmt.Fprintln(a.out, secret)
				return err
			})
		},
	}
	cmd.Flags().StringSliceVar(&token.Read, "read", nil, "`tables` to query, or '*' for all")
	cmd.Flags().StringSliceVar(&token.Write, "write", nil, "`tables` to create, write and delete from too")
	cmd.Flags().StringSliceVar(&token.Admin, "admin", nil, "`tables` to alter, check and drop too; '*' also manages tokens and queries")
	cmd.MarkFlagsOneRequired("read", "write", "admin")
	return cmd
}

func (a *app) listTokens(ctx context.Context, store pyro.Store) (*table.Batch, error) {
	keeper, err := a.keeperOf(store)
	if err != nil {
		return nil, err
	}
	tokens, err := keeper.Tokens(ctx)
	if err != nil {
		return nil, err
	}
	return ask.ListOf(tokens, []string{"name", "read", "write", "admin", "created", "revoked"}, func(t *api.Token) []any {
		return []any{t.Name, strings.Join(t.Read, ","), strings.Join(t.Write, ","), strings.Join(t.Admin, ","), t.Created.AsTime(), t.Revoked}
	})
}
