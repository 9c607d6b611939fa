package coord

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

func rewrite(t *testing.T, fs vfs.FS, path string, change func([]byte) []byte) {
	t.Helper()
	file, err := fs.Open(path)
	Must(t, err)
	data, err := io.ReadAll(file)
	Must(t, errors.Join(err, file.Close()))
	file, err = fs.Create(path, vfs.WriteCategoryUnspecified)
	Must(t, err)
	_, err = file.Write(change(data))
	Must(t, errors.Join(err, file.Close()))
}

func flip(at int) func([]byte) []byte {
	return func(data []byte) []byte {
		data[at%len(data)] ^= 1 << (at % 8)
		return data
	}
}

func TestADamagedSegmentIsNamedAndHarmsNothingElse(t *testing.T) {
	fs, ctx := vfs.NewMem(), t.Context()
	store, m := open(t, tiny(fs)), Model(NewRandom(1).Rows(200))
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	path := segmentFiles(t, fs)[0]
	Must(t, store.Append(ctx, "other", Batch(t, m...)))
	Must(t, store.Close())

	rewrite(t, fs, path, flip(100))
	store = open(t, tiny(fs))
	_, err := Read(t, store, query.Query{Table: "t"})
	Refused(t, err, fault.Corrupt, path)
	Refused(t, store.Check(ctx, "t"), fault.Corrupt, path)
	Refused(t, store.Put(ctx, "t", Batch(t, m...)), fault.Corrupt, path)
	m.Agree(t, store, query.Query{Table: "other"})
	Must(t, store.Append(ctx, "t", Batch(t, m[0])))
	Must(t, store.Close())

	// The write that failed left no trace, so mending the file mends the table.
	rewrite(t, fs, path, flip(100))
	store = open(t, tiny(fs))
	m.Append(m[:1]).Agree(t, store, query.Query{Table: "t"})
	Must(t, store.Close())

	Must(t, fs.Remove(path))
	store = open(t, tiny(fs))
	_, err = Read(t, store, query.Query{Table: "t"})
	Refused(t, err, fault.Corrupt, path, "missing")
	Must(t, store.DropTable(ctx, "t"))
	Must(t, store.Close())
}

func TestSegmentsWithoutALogStopTheOpening(t *testing.T) {
	fs := vfs.NewMem()
	store := open(t, tiny(fs))
	Must(t, store.Append(t.Context(), "t", Batch(t, NewRandom(1).Rows(100)...)))
	Must(t, store.Close())
	for _, lost := range []string{"/log", "/FORMAT"} {
		Must(t, fs.RemoveAll(dir+lost))
		_, err := Open(dir, tiny(fs))
		Refused(t, err, fault.Corrupt, "log")
		if len(segmentFiles(t, fs)) != 1 {
			t.Fatal("the segment was removed")
		}
	}
}

func TestATornLogOpensAndADamagedOneIsReported(t *testing.T) {
	disk, r := vfs.NewCrashableMem(), NewRandom(1)
	options := region.Options{FS: disk, Logger: tiny(nil).Logger}
	store := open(t, options)
	defer func() { Must(t, store.Close()) }()
	var m Model
	killedWith := func(change func([]byte) []byte) (*Store, error) {
		options.FS = disk.CrashClone(vfs.CrashCloneCfg{})
		names, err := options.FS.List(dir + "/log")
		Must(t, err)
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") })
		rewrite(t, options.FS, dir+"/log/"+slices.Max(names), change)
		return Open(dir, options)
	}
	write := func(times int) {
		for range times {
			m = m.Append(r.Rows(1))
			Must(t, store.Append(t.Context(), "t", Batch(t, m[len(m)-1])))
		}
	}

	write(3)
	for _, tail := range []func([]byte) []byte{
		func(log []byte) []byte { return append(log, log[:30]...) },
		func(log []byte) []byte { return append(log, bytes.Repeat([]byte{0}, 4096)...) },
	} {
		reopened, err := killedWith(tail)
		Must(t, err)
		m.Agree(t, reopened, query.Query{Table: "t"})
		Must(t, reopened.Close())
	}

	write(400)
	_, err := killedWith(flip(5000))
	Refused(t, err, fault.Corrupt, dir+"/log")
}

func TestAFailedWriteIsNeverAcknowledged(t *testing.T) {
	for _, failing := range []string{".seg", ".log"} {
		var broken atomic.Bool
		disk, r := vfs.NewCrashableMem(), NewRandom(1)
		store := open(t, tiny(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if broken.Load() && op.Kind == errorfs.OpFileWrite && strings.HasSuffix(op.Path, failing) {
				return errorfs.ErrInjected
			}
			return nil
		}))))
		m := Model(r.Rows(10))
		Must(t, store.Append(t.Context(), "t", Batch(t, m...)))
		broken.Store(true)
		for range 2 {
			if err := store.Append(t.Context(), "t", Batch(t, slices.Repeat(m, 5)...)); err == nil {
				t.Fatalf("a write succeeded while %s files could not be written", failing)
			}
		}
		m.Agree(t, store, query.Query{Table: "t"})
		reopened := open(t, tiny(disk.CrashClone(vfs.CrashCloneCfg{})))
		m.Agree(t, reopened, query.Query{Table: "t"})
		Must(t, reopened.Close())
		if err := store.Close(); (err != nil) != (failing == ".log") {
			t.Errorf("closing after a failure in a %s file gave %v", failing, err)
		}
	}
}

func TestAFullDiskRefusesOnlyNewRows(t *testing.T) {
	fs, ctx := vfs.NewMem(), t.Context()
	store, m := open(t, tiny(fs)), Model(NewRandom(1).Rows(30))
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	Must(t, store.Close())

	fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 100 << 20, TotalBytes: 100 << 30})
	store = open(t, tiny(fs))
	Refused(t, store.Append(ctx, "t", Batch(t, m...)), fault.NoSpace, "100 MiB free")
	_, err := store.Delete(ctx, "t", query.Selection{ID: "bus"})
	Must(t, err)
	m.Delete(query.Selection{ID: "bus"}).Agree(t, store, query.Query{Table: "t"})

	fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 30, TotalBytes: 100 << 30})
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	Must(t, store.Close())
}

func TestADamagedSegmentAfterACrashAndItsRemoval(t *testing.T) {
	disk, ctx := vfs.NewCrashableMem(), t.Context()
	store := open(t, tiny(disk))
	var m Model
	for hour := range 100 {
		m = append(m, table.Row{Time: time.Unix(int64(hour)*3600, 0)})
	}
	Must(t, store.Append(ctx, "t", Batch(t, m[:50]...)))
	path := segmentFiles(t, disk)[0]
	Must(t, store.Append(ctx, "t", Batch(t, m[50:]...)))
	Must(t, store.Put(ctx, "t", Batch(t, m[1])))
	crashed := disk.CrashClone(vfs.CrashCloneCfg{})
	Must(t, store.Close())

	rewrite(t, crashed, path, flip(3))
	store = open(t, tiny(crashed))
	m.Agree(t, store, query.Query{Table: "t", During: query.Since(m[50].Time)})
	_, err := store.Count(ctx, query.Query{Table: "t"})
	Refused(t, err, fault.Corrupt, path)
	Refused(t, store.Append(ctx, "t", Batch(t, m[0])), fault.Corrupt, path)
	Must(t, store.Close())

	Must(t, disk.Remove(path))
	store = open(t, tiny(disk))
	if deleted, err := store.Delete(ctx, "t", query.Selection{During: query.Before(m[50].Time)}); deleted != 50 || err != nil {
		t.Fatalf("deleted %d rows (%v)", deleted, err)
	}
	Must(t, store.Compact(ctx, "t"))
	m[50:].Agree(t, store, query.Query{Table: "t"})
	Must(t, errors.Join(store.Check(ctx, "t"), store.Close()))
}
