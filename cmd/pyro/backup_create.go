package main

import (
	"context"
	"errors"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
)

// createIfAllowed is backup.Create that leaves a new place untouched if the backup would be refused.
func createIfAllowed(store pyro.Store, tables []string) func(context.Context, backup.Target, string) (*backup.Repository, error) {
	return func(ctx context.Context, target backup.Target, passphrase string) (*backup.Repository, error) {
		if r, err := backup.Open(ctx, target, passphrase); !errors.Is(err, fault.NotFound) {
			return r, err
		} else if err := backup.Allowed(ctx, store, tables...); err != nil {
			return nil, errors.New(err.Error()) // without its kind, a wrong token does not pass for a wrong passphrase
		}
		return backup.Create(ctx, target, passphrase)
	}
}
