package storetest

import (
	"bytes"
	"errors"
	"io/fs"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func backsUpAndRestores(t *testing.T, store query.Store) {
	ctx, r := t.Context(), NewRandom(5)
	repository, err := backup.Create(ctx, backup.Folder(t.TempDir()), "")
	Must(t, err)
	var m Model
	models := map[*backup.Backup]Model{}
	for step := range uint64(16) {
		r.Widen = step > 8
		write := r.Change(t, "t", m, 100, query.RetryKey{Writer: "import", Seq: step + 1, Lasting: true})
		Must(t, write.Do(store))
		if m = write.After; step == 5 {
			Must(t, store.Compact(ctx, "t"))
		} else if step%8 == 7 {
			b, err := repository.Take(ctx, store, "T")
			Must(t, err)
			models[b] = m
		}
	}
	Must(t, store.CreateTable(ctx, table.Schema{Name: "copy"}))
	for b, want := range models {
		Refused(t, repository.Restore(ctx, store, b.Tables[0], "copy", query.LoadOptions{}), fault.Exists, "copy")
		Must(t, repository.Restore(ctx, store, b.Tables[0], "copy", query.LoadOptions{Replace: true}))
		want.Agree(t, store, query.Query{Table: "copy"})
		if seq, err := store.LastSeq(ctx, "copy", "import"); seq == 0 || seq%8 != 0 || b.Tables[0].Rows != int64(len(want)) {
			t.Errorf("the backup lists %d rows of %d, and its writer is at %d (%v)", b.Tables[0].Rows, len(want), seq, err)
		}
	}
	Refused(t, store.Load(ctx, "cut", query.LoadOptions{}, bytes.NewReader([]byte{99, '{'})), fault.Invalid, "cut short")
	if tables, err := store.Tables(ctx); len(tables) != 2 {
		t.Errorf("there are the tables %v (%v)", tables, err)
	}
}

func retainsOnlyRecentRows(t *testing.T, store query.Store) {
	const day = 24 * time.Hour
	ctx, now := t.Context(), time.Now().Truncate(time.Second)
	var m Model
	for _, age := range []time.Duration{1000 * day, 91 * day, 89 * day, 0, -400 * day} {
		m = append(m, table.Row{Time: now.Add(-age), ID: age.String()})
	}
	Must(t, store.Append(ctx, "t", Batch(t, m...)))
	Refused(t, store.AlterTable(ctx, "t", query.Alteration{Retain: new(-day)}), fault.Invalid, "retention")
	Must(t, store.AlterTable(ctx, "t", query.Alteration{Retain: new(90 * day)}))
	Refused(t, store.Append(ctx, "t", Batch(t, m[3], m[1])), fault.Invalid, "keeps no rows from before")
	for _, during := range []query.TimeRange{{}, query.Before(now.Add(-100 * day)), query.Between(now.Add(-100*day), now)} {
		m[2:].Agree(t, store, query.Query{Table: "t", During: during})
	}
	if info, err := store.Table(ctx, "t"); info.Rows != 3 || info.Retain != 90*day {
		t.Errorf("the table is %+v (%v)", info, err)
	}
	// A row that has been hidden never comes back, whether or not it has been deleted yet.
	soon := table.Row{Time: time.Now().Add(2*time.Second - 90*day), ID: "soon"}
	if err := store.Append(ctx, "t", Batch(t, soon)); !errors.Is(err, fault.Invalid) { // a slow machine may be too late
		Must(t, err)
	}
	time.Sleep(time.Until(soon.Time.Add(90 * day)))
	m[2:].Agree(t, store, query.Query{Table: "t"})
	if n, err := store.Count(ctx, query.Query{Table: "t", ID: "soon", Shape: geom.World, During: query.Since(now), Visits: &query.Visits{}}); n != 0 || err != nil {
		t.Errorf("a hidden row makes %d visits (%v)", n, err)
	}
	Must(t, store.AlterTable(ctx, "t", query.Alteration{Retain: new(time.Duration)}))
	Must(t, store.Append(ctx, "t", Batch(t, m[1])))
	m[1:].Agree(t, store, query.Query{Table: "t"})
}

// FilesWith returns the files under some folders that have a text.
func FilesWith(t testing.TB, text string, folders ...string) (paths []string) {
	for _, folder := range folders {
		Must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				var data []byte
				if data, err = os.ReadFile(path); bytes.Contains(data, []byte(text)) {
					paths = append(paths, path)
				}
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}))
	}
	return paths
}

// Erase writes an id into every kind of file, purges it under a running watch, and searches the store's folders for it.
func Erase(t *testing.T, store query.Store, folders ...string) {
	// As the least id, it stands in a segment's directory, which is not compressed.
	const driver = "!driver-5f1c9a7e"
	ctx, fleet := t.Context(), &Fleet{Random: NewRandom(1).Rand}
	write := func() {
		for range 20 {
			rows := fleet.Next(t)
			rows.Column(table.ID).Texts[0] = driver
			Must(t, store.Put(ctx, "t", rows))
		}
	}
	write()
	Must(t, store.Compact(ctx, "t"))
	w := query.Watch{Table: "t", Zones: fleet.Zones(t)}
	next, stop := iter.Pull2(store.Watch(ctx, w))
	defer stop()
	first, err, _ := next()
	Must(t, err)
	watched := make(chan error, 1)
	go func() {
		for update, err, _ := next(); ; update, err, _ = next() {
			if err != nil || update.Rows.Len() > 0 && slices.Contains(update.Rows.Column(table.ID).Texts, lastVan) {
				w.Resume = update.Cursor
				watched <- err
				return
			}
		}
	}()
	write()
	_, err = store.Delete(ctx, "t", query.Selection{ID: driver, During: query.Before(noon.Add(time.Minute))})
	Must(t, err)
	others, err := store.Count(ctx, query.Query{Table: "t", Where: "id <> $1", Params: []any{driver}})
	if found := strings.Join(FilesWith(t, driver, folders...), " "); err != nil || !strings.Contains(found, ".seg") || !strings.Contains(found, ".log") {
		t.Fatalf("before the purge, the id is in %s (%v)", found, err)
	}
	_, err = store.Delete(ctx, "t", query.Selection{ID: driver}, query.Purge)
	Must(t, err)
	if found := FilesWith(t, driver, folders...); found != nil {
		t.Errorf("the id is still in %v", found)
	}
	if left, err := store.Count(ctx, query.Query{Table: "t"}); left != others {
		t.Errorf("%d rows are left of %d (%v)", left, others, err)
	}
	Must(t, store.Append(ctx, "t", fleet.Last(t)))
	// A watch that a slow machine has left behind may expire.
	if err := <-watched; !errors.Is(err, fault.NotFound) {
		Must(t, err)
		Begin(t, store, w)
	}
	if found := FilesWith(t, driver, folders...); found != nil {
		t.Errorf("the id is again in %v", found)
	}
	w.Resume = first.Cursor
	for _, err := range store.Watch(ctx, w) {
		Refused(t, err, fault.NotFound, "expired")
	}
}

// Harm returns a file's bytes with a bit flipped or cut short, or nil for a file that is missing.
func Harm(random *rand.Rand, whole []byte) []byte {
	kind := random.IntN(4)
	if kind == 0 || len(whole) == 0 {
		return nil
	}
	harmed, at := bytes.Clone(whole), random.IntN(len(whole))
	if kind == 1 {
		return harmed[:at]
	}
	harmed[at] ^= 1 << random.IntN(8)
	return harmed
}
