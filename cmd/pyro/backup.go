package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/backup/s3"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/region"
)

const passphraseVariable = "PYRO_BACKUP_PASSPHRASE"

func addPassphraseFlag(cmd *cobra.Command) {
	cmd.PersistentFlags().String("passphrase-file", "", "the `file` with the passphrase of encrypted backups, or set "+passphraseVariable)
}

func passphraseOf(cmd *cobra.Command) (string, error) {
	path, fromFile := given(cmd)("passphrase-file")
	passphrase, set := os.LookupEnv(passphraseVariable)
	if fromFile {
		text, err := os.ReadFile(path)
		if passphrase = strings.TrimRight(string(text), "\r\n"); err != nil {
			return "", err
		}
	}
	if (fromFile || set) && passphrase == "" {
		return "", ask.Usagef("the passphrase is empty; for backups without one, give neither --passphrase-file nor %s", passphraseVariable)
	}
	return passphrase, nil
}

// isFolder is false also for a bucket's address that is misspelt.
func isFolder(place string) bool {
	return place != "" && !strings.Contains(place, "://") && !strings.HasPrefix(strings.ToLower(place), "s3:")
}

// dataDirectoryAround returns the one that a place is, or is in, if any.
func dataDirectoryAround(place string) string {
	path, err := filepath.Abs(place)
	for ; err == nil && isFolder(place) && path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if region.IsDirectory(path) {
			return path
		}
	}
	return ""
}

// openBackups opens those in a folder or a bucket, with backup.Open or backup.Create.
func openBackups(cmd *cobra.Command, place string, open func(context.Context, backup.Target, string) (*backup.Repository, error)) (r *backup.Repository, err error) {
	var target backup.Target = backup.Folder(place)
	if !isFolder(place) {
		if target, err = s3.Open(place); err != nil {
			return nil, ask.Usagef("%w, or a folder", err)
		}
	}
	passphrase, err := passphraseOf(cmd)
	if err != nil {
		return nil, err
	}
	if r, err = open(cmd.Context(), target, passphrase); errors.Is(err, fault.Unauthenticated) {
		return nil, fmt.Errorf("%s: %s (--passphrase-file or %s)", place, err.Error(), passphraseVariable)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return r, nil
}

func sizeOf(b *backup.Backup) (rows, bytes int64) {
	for _, t := range b.Tables {
		rows, bytes = rows+t.Rows, bytes+t.Bytes
	}
	return rows, bytes
}

func (a *app) backupCommand() *cobra.Command {
	var tables []string
	cmd := &cobra.Command{
		Use:   "backup DEST",
		Short: "Back up the tables to a folder or to S3",
		Long: `Back up the tables to a folder or to s3://BUCKET/PREFIX, while writes go on. Only files that no earlier backup
there has are copied. If the first backup has a passphrase, all are encrypted. The backup's id is printed.`,
		Example: "  pyro backup /mnt/backups\n  pyro backup s3://fleet/pyro --passphrase-file secret.txt\n  pyro backup prune /mnt/backups --keep 7",
		Args:    takes("DEST"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if dir := dataDirectoryAround(args[0]); dir != "" {
				return ask.Usagef("%s is within the data directory %s, and would be lost with it; name a place outside", args[0], dir)
			}
			return a.withStore(cmd.Context(), fail, func(store pyro.Store) error {
				r, err := openBackups(cmd, args[0], createIfAllowed(store, tables))
				if err != nil {
					return err
				}
				if r.Guarded, err = a.asksForTokens(cmd.Context(), store); err != nil {
					return err
				}
				a.progress("backing up", 0, 0)
				b, err := r.Take(cmd.Context(), store, tables...)
				if err != nil {
					return fmt.Errorf("the backup failed, and earlier ones are unharmed: %w", err)
				}
				rows, bytes := sizeOf(b)
				a.say("Backed up %s with %s to %s. Of %s, %s were new.", importer.Count(int64(len(b.Tables)), "table"), importer.Count(rows, "row"), args[0],
					humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(b.Copied)))
				if !b.Whole && tables == nil {
					a.say("It does not count as whole, since there may be tables that the token cannot see.")
				}
				_, err = fmt.Fprintln(a.out, b.ID)
				return err
			})
		},
	}
	cmd.Flags().StringArrayVar(&tables, "table", nil, "back up only the table of this `name`; may be repeated")
	addPassphraseFlag(cmd)
	cmd.AddCommand(a.listBackupsCommand(), a.verifyBackupsCommand(), a.pruneBackupsCommand())
	return cmd
}

// onBackups returns a command that works on the backups in a place.
func onBackups(use, short string, run func(*cobra.Command, *backup.Repository, []string) error) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: takes(strings.Fields(use)[1:]...), RunE: func(cmd *cobra.Command, args []string) error {
		r, err := openBackups(cmd, args[0], backup.Open)
		if err != nil {
			return err
		}
		return run(cmd, r, args[1:])
	}}
}

func (a *app) listBackupsCommand() *cobra.Command {
	var output outputFlags
	cmd := onBackups("list DEST", "List the backups' tables, oldest first", func(cmd *cobra.Command, r *backup.Repository, _ []string) error {
		format, err := output.listFormat(a.console)
		if err != nil {
			return err
		}
		ids, err := r.IDs(cmd.Context())
		var rows [][]any
		for _, id := range ids {
			b, failure := r.Find(cmd.Context(), id)
			if err = errors.Join(err, failure); failure == nil {
				for _, t := range b.Tables {
					rows = append(rows, []any{id, b.Time.Truncate(time.Second), t.Name, t.Rows, t.Bytes, b.Whole})
				}
			}
		}
		return errors.Join(err, output.write(a.console, format, func(w io.Writer) error {
			_, err := format.Write(w, time.UTC, ask.Single(ask.ListOf(rows, []string{"backup", "time", "table", "rows", "bytes", "whole"}, func(row []any) []any { return row })))
			return err
		}))
	})
	output.addTo(cmd, "table, csv, ndjson or json")
	return cmd
}

func (a *app) verifyBackupsCommand() *cobra.Command {
	return onBackups("verify DEST [ID...]", "Read all files of some backups, or of all, and check them", func(cmd *cobra.Command, r *backup.Repository, ids []string) (err error) {
		if len(ids) == 0 {
			if ids, err = r.IDs(cmd.Context()); err != nil || len(ids) == 0 {
				return cmp.Or(err, errors.New("no backup has been completed here"))
			}
		}
		v := verdicts{out: a.out}
		err = r.Verify(cmd.Context(), ids, v.tell)
		return cmp.Or(err, v.outcome("backup"))
	})
}

func (a *app) pruneBackupsCommand() *cobra.Command {
	var keep int
	var within time.Duration
	cmd := onBackups("prune DEST", "Remove old backups, and the files that only they need", func(cmd *cobra.Command, r *backup.Repository, _ []string) error {
		removed, files, err := r.Prune(cmd.Context(), keep, within)
		if err == nil {
			a.say("Removed %s and %s.", importer.Count(int64(len(removed)), "backup"), importer.Count(int64(files), "file"))
		}
		return wrongCallIfInvalid(err)
	})
	cmd.Flags().IntVar(&keep, "keep", 1, "keep the newest `N`, also beside --keep-within")
	cmd.Flags().Var((*ask.Duration)(&within), "keep-within", "also keep those that are younger than this, like 30d")
	cmd.MarkFlagsOneRequired("keep", "keep-within")
	return cmd
}
