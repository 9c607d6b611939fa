package backup_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/access"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var goldenFlag = flag.String("write-golden", "", "add backups of this name to testdata, for a new format")

func open(t *testing.T) pyro.Store {
	store, err := pyro.Open(t.TempDir())
	Must(t, err)
	t.Cleanup(func() { Must(t, store.Close()) })
	return store
}

// grow gives a table another segment, and marks in its others.
func grow(t *testing.T, store pyro.Store, r *Random, m Model) Model {
	rows := r.Rows(100)
	Must(t, store.Append(t.Context(), "t", Batch(t, rows...)))
	Must(t, store.Compact(t.Context(), "t"))
	gone := query.Selection{ID: rows[0].ID, During: query.Between(rows[0].Time, rows[0].Time.Add(1000))}
	_, err := store.Delete(t.Context(), "t", gone)
	Must(t, err)
	return m.Append(rows).Delete(gone)
}

func restore(t *testing.T, r *backup.Repository, id string, store pyro.Store) (Model, error) {
	b, err := r.Find(t.Context(), id)
	if err == nil {
		err = r.Restore(t.Context(), store, b.Tables[0], "t", query.LoadOptions{Replace: true})
	}
	if err != nil {
		return nil, err
	}
	return Read(t, store, query.Query{Table: "t"})
}

func restores(t *testing.T, r *backup.Repository, id string, want []string) {
	t.Helper()
	if got, err := restore(t, r, id, open(t)); err != nil || !slices.Equal(got.Lines(), want) {
		t.Errorf("backup %q gives %d rows for %d (%v)", id, len(got), len(want), err)
	}
}

// failing is a target that takes so many more objects.
type failing struct {
	backup.Target
	left atomic.Int64
}

func (f *failing) Put(ctx context.Context, name string, data []byte) error {
	if f.left.Add(-1) < 0 {
		return errors.New("the line is cut")
	}
	return f.Target.Put(ctx, name, data)
}

func TestBackupsAreIncrementalSurviveInterruptionAndArePruned(t *testing.T) {
	ctx, store, random, folder := t.Context(), open(t), NewRandom(1), t.TempDir()
	target := &failing{Target: backup.Folder(folder)}
	target.left.Store(100)
	r, err := backup.Create(ctx, target, "")
	Must(t, err)
	old := grow(t, store, random, nil)
	first, err := r.Take(ctx, store)
	Must(t, err)
	m := grow(t, store, random, grow(t, store, random, old))
	var second *backup.Backup
	for room := int64(0); second == nil || err != nil; room++ {
		restores(t, r, "", old.Lines())
		target.left.Store(room)
		second, err = r.Take(ctx, store)
	}
	target.left.Store(100)
	if third, err := r.Take(ctx, store, "t"); err != nil || third.Copied != 0 || second.Copied >= second.Tables[0].Bytes-first.Copied+1 {
		t.Errorf("the backups are %+v and %+v (%v)", second, third, err)
	}
	restores(t, r, first.ID, old.Lines())

	Must(t, target.Put(ctx, "busy/backup-x", nil))
	_, _, err = r.Prune(ctx, 1, 0)
	Refused(t, err, fault.Locked, "backup is running")
	Must(t, target.Delete(ctx, "busy/backup-x"))
	Must(t, store.DropTable(ctx, "t"))
	newest := grow(t, store, random, nil)
	_, err = r.Take(ctx, store, "t")
	Must(t, err)
	if removed, _, err := r.Prune(ctx, 1, 0); len(removed) != 2 || !slices.Contains(removed, first.ID) {
		t.Errorf("it removed %v (%v)", removed, err)
	}
	restores(t, r, second.ID, m.Lines())
	_, err = r.Take(ctx, store)
	Must(t, err)
	if _, files, err := r.Prune(ctx, 1, 0); files != 3 {
		t.Errorf("it removed %d files (%v)", files, err)
	}
	restores(t, r, "", newest.Lines())
}

func TestEncryptedBackupsNeedTheirPassphrase(t *testing.T) {
	ctx, store, folder := t.Context(), open(t), t.TempDir()
	m := Model{{ID: "a secret van"}}
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	r, err := backup.Create(ctx, backup.Folder(folder), "open sesame")
	Must(t, err)
	_, err = r.Take(ctx, store)
	Must(t, err)
	restores(t, r, "", m.Lines())
	if found := slices.Concat(FilesWith(t, m[0].ID, folder), FilesWith(t, "Definition", folder)); found != nil {
		t.Errorf("%v can be read", found)
	}
	for _, wrong := range []string{"", "sesame"} {
		_, err = backup.Create(ctx, backup.Folder(folder), wrong)
		Refused(t, err, fault.Unauthenticated, "passphrase")
	}
}

func TestDamageToABackupIsAlwaysFound(t *testing.T) {
	ctx, store, folder, random := t.Context(), open(t), t.TempDir(), rand.New(rand.NewPCG(1, 1))
	m := grow(t, store, NewRandom(1), grow(t, store, NewRandom(2), nil))
	r, err := backup.Create(ctx, backup.Folder(folder), "")
	Must(t, err)
	b, err := r.Take(ctx, store)
	Must(t, err)
	files, err := filepath.Glob(folder + "/*/*.*")
	Must(t, err)
	for range 100 {
		path := files[random.IntN(len(files))]
		whole, err := os.ReadFile(path)
		Must(t, err)
		if harmed := Harm(random, whole); harmed == nil {
			Must(t, os.Remove(path))
		} else {
			Must(t, os.WriteFile(path, harmed, 0o600))
		}
		var problem error
		Must(t, r.Verify(ctx, []string{b.ID}, func(_ string, err error) { problem = err }))
		if _, err := restore(t, r, b.ID, store); err == nil || problem == nil {
			t.Fatalf("after damage to %s, verifying gives %v and restoring %v", path, problem, err)
		}
		m.Agree(t, store, query.Query{Table: "t"})
		Must(t, os.WriteFile(path, whole, 0o600))
	}
	Must(t, os.WriteFile(folder+"/pyro-backups.json", []byte(`{"Version":2}`), 0o600))
	if _, err := backup.Create(ctx, backup.Folder(folder), ""); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("a later format gives %v", err)
	}
}

func TestBackupsOfEveryFormatRestore(t *testing.T) {
	passphrases := map[string]string{"plain": "", "encrypted": "golden"}
	if path := filepath.Join("testdata", *goldenFlag); *goldenFlag != "" {
		store := open(t)
		m := grow(t, store, NewRandom(3), grow(t, store, NewRandom(4), nil))
		for name, passphrase := range passphrases {
			r, err := backup.Create(t.Context(), backup.Folder(filepath.Join(path, name)), passphrase)
			Must(t, err)
			_, err = r.Take(t.Context(), store)
			Must(t, err)
		}
		Must(t, os.WriteFile(path+".rows", []byte(strings.Join(m.Lines(), "\n")), 0o600))
	}
	lists, err := filepath.Glob("testdata/*.rows")
	if err != nil || len(lists) == 0 {
		t.Fatal("testdata has no backups", err)
	}
	for _, list := range lists {
		want, err := os.ReadFile(list)
		Must(t, err)
		for name, passphrase := range passphrases {
			r, err := backup.Open(t.Context(), backup.Folder(filepath.Join(strings.TrimSuffix(list, ".rows"), name)), passphrase)
			Must(t, err)
			restores(t, r, "", strings.Split(string(want), "\n"))
		}
	}
}

func TestABackupByALimitedTokenCrowdsOutNoOther(t *testing.T) {
	ctx, store := t.Context(), open(t)
	for _, name := range []string{"t", "hidden"} {
		Must(t, store.Append(ctx, name, Batch(t, Model{{ID: name}}...)))
	}
	tokens, err := access.Load(t.TempDir())
	Must(t, err)
	r, err := backup.Create(ctx, backup.Folder(t.TempDir()), "")
	Must(t, err)
	for i, right := range []string{access.AllTables, "t", access.AllTables} {
		secret, err := tokens.Create(ctx, &api.Token{Name: fmt.Sprint("token", i), Admin: []string{right}})
		Must(t, err)
		time.Sleep(time.Millisecond) // for an id of its own
		b, err := r.Take(ctx, access.Guard(store, tokens.Caller(secret)))
		Must(t, err)
		if removed, _, err := r.Prune(ctx, 1, 0); err != nil || b.Whole != (right != "t") || len(removed) != i/2 {
			t.Errorf("after the backup %+v, pruning removes %v (%v)", b, removed, err)
		}
	}
}

func TestATableThatIsBeingRestoredIsLeftOut(t *testing.T) {
	ctx, store := t.Context(), open(t)
	grow(t, store, NewRandom(1), nil)
	Must(t, store.CreateTable(ctx, table.Schema{Name: "t (being restored)", Strict: true}))
	r, err := backup.Create(ctx, backup.Folder(t.TempDir()), "")
	Must(t, err)
	if b, err := r.Take(ctx, store); err != nil || len(b.Tables) != 1 {
		t.Errorf("the backup is %+v (%v)", b, err)
	}
}

func TestAStoredFileOfTheWrongSizeIsCopiedAgain(t *testing.T) {
	ctx, store := t.Context(), open(t)
	m := grow(t, store, NewRandom(1), nil)
	large := NewRandom(2).Rows(10_000) // which is encrypted in several chunks
	Must(t, errors.Join(store.Append(ctx, "t", Batch(t, large...)), store.Compact(ctx, "t")))
	for _, passphrase := range []string{"", "open sesame"} {
		folder := t.TempDir()
		r, err := backup.Create(ctx, backup.Folder(folder), passphrase)
		Must(t, err)
		_, err = r.Take(ctx, store)
		Must(t, err)
		files, err := filepath.Glob(folder + "/files/*")
		Must(t, errors.Join(err, os.Truncate(files[0], 30)))
		if b, err := r.Take(ctx, store); err != nil || b.Copied == 0 || b.Copied == b.Tables[0].Bytes {
			t.Errorf("the backup is %+v (%v)", b, err)
		}
		restores(t, r, "", m.Append(large).Lines())
	}
}
