package coord

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
)

func TestAThousandRandomDamagesGiveNoWrongRow(t *testing.T) {
	ctx, disk, r, random := t.Context(), vfs.NewCrashableMem(), NewRandom(2), rand.New(rand.NewPCG(3, 4))
	options := tiny(disk)
	options.Layout.TileRows, options.Layout.BlockRows = 64, 16
	store := open(t, options)
	var m Model
	for step := range 30 {
		write := r.Change(t, "t", m, 50, query.RetryKey{})
		Must(t, write.Do(store))
		if m = write.After; step%10 == 9 { // so that the log has several files
			Must(t, store.Close())
			store = open(t, options)
		}
	}
	backups, err := backup.Create(ctx, backup.Folder(t.TempDir()), "")
	Must(t, err)
	Must(t, store.Compact(ctx, "t"))
	last := r.Rows(5)
	Must(t, store.Append(ctx, "t", Batch(t, last...)))
	_, err = backups.Take(ctx, store)
	Must(t, errors.Join(err, store.Close()))
	want := m.Append(last).Lines()

	logs, err := disk.List(dir + "/log")
	Must(t, err)
	slices.Sort(logs)
	outcomes := map[string]int{}
	for i := range 1000 {
		file := dir + "/FORMAT"
		if segments := segmentFiles(t, disk); i%2 == 0 {
			file = segments[random.IntN(len(segments))]
		} else if n := random.IntN(len(logs) + 1); n < len(logs) {
			file = dir + "/log/" + logs[n]
		}
		options.FS = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: random})
		missing := false
		rewrite(t, options.FS, file, func(whole []byte) []byte {
			harmed := Harm(random, whole)
			missing = harmed == nil
			return harmed
		})
		if missing {
			Must(t, options.FS.Remove(file))
		}
		outcomes[path.Ext(file)+" "+survive(t, options, file, want, backups, i%4 == 0)]++
	}
	t.Log(outcomes)
}

// survive fails the test if a damaged directory gives a wrong row, or loses one without a word.
func survive(t *testing.T, options region.Options, file string, want []string, backups *backup.Repository, mend bool) string {
	ctx := t.Context()
	store, err := Open(dir, options)
	if err != nil {
		return "stops the opening"
	}
	defer func() { _ = store.Close() }()
	rows, err := Read(t, store, query.Query{Table: "t"})
	if err == nil && !slices.Equal(rows.Lines(), want) || err != nil && !errors.Is(err, fault.Corrupt) {
		t.Fatalf("damage to %s gives %d rows of %d (%v)", file, len(rows), len(want), err)
	} else if !strings.HasSuffix(file, ".seg") {
		return map[bool]string{true: "harmless", false: "reported"}[err == nil]
	}
	damage, err := store.Damage(ctx, "t")
	if Must(t, err); len(damage) != 1 || !strings.Contains(damage[0].Cause, file) {
		t.Fatalf("damage to %s is reported as %v", file, damage)
	}
	lost, outcome := query.Damage{}, "mended"
	if mend {
		err = backups.Mend(ctx, store, "t", damage[0])
	} else if lost, err = store.SetAside(ctx, "t", damage[0].File); lost.Rows < damage[0].Rows {
		outcome = "set aside in part"
	} else {
		outcome = "set aside"
	}
	Must(t, errors.Join(err, store.Check(ctx, "t")))
	rows, err = Read(t, store, query.Query{Table: "t"})
	left := slices.Clone(want)
	for _, line := range rows.Lines() {
		if i := slices.Index(left, line); i >= 0 {
			left = slices.Delete(left, i, i+1)
		}
	}
	if err != nil || len(left) != int(lost.Rows) || len(rows)+len(left) != len(want) {
		t.Fatalf("once %s is %s, %d rows are lost, %d said to be and %d left (%v)", file, outcome, len(left), lost.Rows, len(rows), err)
	}
	return outcome
}

func TestAPurgeLeavesNoTrace(t *testing.T) {
	folder := t.TempDir()
	store, err := Open(folder, region.Options{})
	Must(t, err)
	defer func() { Must(t, store.Close()) }()
	Erase(t, store, folder)
}

func TestALaterFormatIsRefusedUntouched(t *testing.T) {
	disk := vfs.NewMem()
	Must(t, open(t, tiny(disk)).Close())
	rewrite(t, disk, dir+"/FORMAT", func([]byte) []byte { return []byte("pyro data directory, format 2\n") })
	before := disk.String()
	if _, err := Open(dir, tiny(disk)); err == nil || !strings.Contains(err.Error(), "newer") || disk.String() != before {
		t.Errorf("opening gives %v, and leaves\n%s", err, disk)
	}
}

// crashingReader copies the disk once it has been read to its end.
type crashingReader func()

func (crash crashingReader) Read([]byte) (int, error) {
	crash()
	return 0, io.EOF
}

func TestARestoreThatACrashCutsShortLeavesTheOldTable(t *testing.T) {
	ctx, disk, m := t.Context(), vfs.NewCrashableMem(), Model(NewRandom(1).Rows(100))
	store := open(t, tiny(disk))
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	var dumped bytes.Buffer
	Must(t, store.Dump(ctx, "t", nil, &dumped))
	var crashed vfs.FS
	cut := io.MultiReader(io.LimitReader(&dumped, int64(dumped.Len()-10)), crashingReader(func() { crashed = disk.CrashClone(vfs.CrashCloneCfg{}) }))
	Refused(t, store.Load(ctx, "t", query.LoadOptions{Replace: true}, cut), fault.Invalid, "cut short")
	for _, store := range []*Store{store, open(t, tiny(crashed))} {
		m.Agree(t, store, query.Query{Table: "t"})
		Must(t, store.Close())
	}
	if left, kept := segmentFiles(t, crashed), segmentFiles(t, disk); !slices.Equal(left, kept) {
		t.Errorf("the crash leaves %v, and the failure %v", left, kept)
	}
}

func TestAPurgeReachesTheTableThatWasReplaced(t *testing.T) {
	ctx, folder, m := t.Context(), t.TempDir(), Model{{ID: "a secret van"}}
	store, err := Open(folder, region.Options{})
	Must(t, err)
	defer func() { Must(t, store.Close()) }()
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	Must(t, store.Compact(ctx, "t"))
	_, err = store.SetAside(ctx, "t", path.Base(must(filepath.Glob(folder + "/segments/*.seg"))[0]))
	Must(t, err)
	reading := must(store.lookUp("t").shard.Pin())
	var dumped bytes.Buffer
	Must(t, store.Dump(ctx, "t", nil, &dumped))
	Must(t, store.Load(ctx, "t", query.LoadOptions{Replace: true}, &dumped))

	briefly, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if _, err = store.Delete(briefly, "t", query.Selection{ID: m[0].ID}, query.Purge); err == nil {
		t.Error("the purge did not wait for a query of the old table")
	}
	reading.Release()
	_, err = store.Delete(ctx, "t", query.Selection{ID: m[0].ID}, query.Purge)
	if left := slices.Concat(FilesWith(t, m[0].ID, folder), must(filepath.Glob(folder+"/*/*.seg"))); err != nil || len(left) > 0 {
		t.Errorf("the purge leaves %v (%v)", left, err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// twoSegments makes a table of two files, each with four rows that count and one that is deleted.
func twoSegments(t *testing.T, options region.Options) *Store {
	store := open(t, options)
	for range 2 {
		Must(t, store.Append(t.Context(), "t", Batch(t, Model{{ID: "a"}, {ID: "b"}, {ID: "c"}, {ID: "d"}, {ID: "gone"}}...)))
		Must(t, store.Compact(t.Context(), "t"))
	}
	must(store.Delete(t.Context(), "t", query.Selection{ID: "gone"}))
	Must(t, store.Close())
	store = open(t, options)
	t.Cleanup(func() { Must(t, store.Close()) })
	return store
}

func TestFilesAreSetAsideAfterAPurgeHasFailedOnThem(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	disk := vfs.NewMem()
	store := twoSegments(t, tiny(disk))
	files := segmentFiles(t, disk)
	for _, file := range files {
		rewrite(t, disk, file, func(whole []byte) []byte { return whole[:20] })
	}
	Refused(t, store.home.purge(ctx, store.lookUp("t")), fault.Corrupt, files[0], files[1])
	for _, file := range files {
		if lost, err := store.SetAside(ctx, "t", path.Base(file)); err != nil || lost.Rows != 4 {
			t.Errorf("%s loses %d rows (%v)", file, lost.Rows, err)
		}
	}
	Must(t, errors.Join(store.Check(ctx, "t"), store.home.purge(ctx, store.lookUp("t"))))
}

func TestFilesThatCannotBeReadAreDamaged(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	store := must(Open(folder, region.Options{}))
	defer func() { Must(t, store.Close()) }()
	for _, id := range []string{"a", "b"} {
		Must(t, store.Append(ctx, "t", Batch(t, Model{{ID: id}}...)))
		Must(t, store.Compact(ctx, "t"))
	}
	backups := must(backup.Create(ctx, backup.Folder(t.TempDir()), ""))
	must(backups.Take(ctx, store))
	for _, file := range must(filepath.Glob(folder + "/segments/*.seg")) {
		Must(t, errors.Join(os.Remove(file), os.Mkdir(file, 0o700)))
	}
	scrubbing, stop := context.WithTimeout(ctx, 30*time.Second)
	defer stop()
	store.home.(*local).node.Scrub(scrubbing, region.Scrubbing{Rate: 1 << 30, Every: time.Hour, Found: func(*region.Shard, error) { stop() }})
	damage, err := store.Damage(ctx, "t")
	if len(damage) != 2 || !errors.Is(scrubbing.Err(), context.Canceled) {
		t.Fatalf("the damage is %v (%v), and scrubbing ends with %v", damage, err, scrubbing.Err())
	}
	Must(t, backups.Mend(ctx, store, "t", damage[0]))
	must(store.SetAside(ctx, "t", damage[1].File))
	if n, err := store.Count(ctx, query.Query{Table: "t"}); n != 1 || store.Check(ctx, "t") != nil {
		t.Errorf("%d rows are left (%v)", n, err)
	}
}
