package coord

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

func TestAReallyFullDisk(t *testing.T) {
	folder, ctx, r := t.TempDir(), t.Context(), NewRandom(1)
	if err := syscall.Mount("pyro", folder, "tmpfs", 0, "size=24m"); err != nil {
		t.Skip("a small file system cannot be mounted:", err)
	}
	defer func() { Must(t, syscall.Unmount(folder, syscall.MNT_DETACH)) }()
	options := tiny(vfs.Default)
	options.MemstoreRows, options.DirectRows, options.MergeBytes, options.Layout.BlockRows = 5000, 2000, 0, 512
	start := func() *Store {
		store, err := Open(folder+"/data", options)
		Must(t, err)
		return store
	}
	store, m := start(), Model{}
	defer func() { Must(t, store.Close()) }()
	add := func(n int) error {
		rows := r.Rows(n)
		err := store.Append(ctx, "t", Batch(t, rows...))
		if err == nil {
			m = m.Append(rows)
		}
		return err
	}
	remove := func(gone query.Selection) {
		_, err := store.Delete(ctx, "t", gone)
		Must(t, err)
		m = m.Delete(gone)
	}
	// whileFull lets another program take every byte.
	whileFull := func(do func()) {
		hog := filepath.Join(folder, "hog")
		file, err := os.Create(hog)
		Must(t, err)
		// The log frees its old files in the background.
		for taken := 1; taken > 0; time.Sleep(20 * time.Millisecond) {
			var before, after syscall.Stat_t
			Must(t, syscall.Stat(hog, &before))
			if _, err := file.Write(make([]byte, 25<<20)); !errors.Is(err, syscall.ENOSPC) {
				t.Fatal("the disk did not fill:", err)
			}
			Must(t, syscall.Stat(hog, &after))
			taken = int(after.Size - before.Size)
		}
		Must(t, file.Close())
		do()
		m.Agree(t, store, query.Query{Table: "t"})
		Must(t, os.Remove(hog))
		Must(t, add(10))
		Must(t, errors.Join(store.Compact(ctx, "t"), store.Check(ctx, "t")))
		m.Agree(t, store, query.Query{Table: "t"})
	}
	Must(t, errors.Join(add(3000), add(100)))
	whileFull(func() { // during writes, which come too soon for the check of the space to know
		Refused(t, add(3000), fault.NoSpace)
		time.Sleep(150 * time.Millisecond)
		Refused(t, add(1), fault.NoSpace, "free some space")
	})
	Must(t, add(500))
	whileFull(func() { Refused(t, store.Compact(ctx, "t"), fault.NoSpace) }) // a flush
	whileFull(func() {                                                       // a merge
		remove(query.Selection{During: query.Before(time.Unix(1_700_002_000, 0))})
		if err := store.Compact(ctx, "t"); !errors.Is(err, fault.NoSpace) {
			Must(t, err) // it had the room that the log gave up
		}
	})
	Must(t, store.Close())
	store = start()
	Must(t, store.Close())
	whileFull(func() {
		store = start()
		remove(query.Selection{ID: "bus"})
	})
}
