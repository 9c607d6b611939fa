package coord

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/internal/segment"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
)

const dir = "/data"

// tiny makes a few hundred rows go through all that millions would.
func tiny(fs vfs.FS) region.Options {
	return region.Options{
		FS: fs, Logger: slog.New(slog.DiscardHandler), Memory: region.LeastMemory,
		Layout: segment.Layout{TileRows: 16, BlockRows: 5}, MemstoreRows: 60, DirectRows: 40, MergeBytes: 200_000,
	}
}

func open(t *testing.T, options region.Options) *Store {
	t.Helper()
	store, err := Open(dir, options)
	Must(t, err)
	return store
}

func segmentFiles(t *testing.T, fs vfs.FS) (paths []string) {
	t.Helper()
	names, err := fs.List(dir + "/segments")
	Must(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, ".seg") {
			paths = append(paths, dir+"/segments/"+name)
		}
	}
	return paths
}

func TestRandomWorkAgreesWithTheModel(t *testing.T) {
	for seed := range uint64(16) {
		r := NewRandom(seed)
		options := tiny(vfs.NewMem())
		options.Layout = segment.Layout{Curve: curve.Curve(seed % 4), TileRows: r.OneOf(1, 4, 30), BlockRows: r.OneOf(1, 3, 20)}
		most := 120
		if seed >= 12 {
			// Full blocks for the vector code, and a memstore large enough to use its index.
			options.Layout.TileRows, options.Layout.BlockRows = 700, 512
			options.MemstoreRows, options.DirectRows, options.MergeBytes, most = 3000, 500, 0, 700
		}
		t.Run(fmt.Sprintf("seed %d %+v", seed, options.Layout), func(t *testing.T) {
			t.Parallel()
			store := open(t, options)
			var m Model
			for step := range uint64(50) {
				r.Widen = step > 25
				write := r.Change(t, "t", m, most, query.RetryKey{Writer: "w", Seq: step + 1})
				Must(t, write.Do(store))
				switch m = write.After; r.IntN(16) {
				case 0:
					Must(t, store.Compact(t.Context(), "t"))
				case 1, 2:
					Must(t, store.Close())
					store = open(t, options)
				}
				if r.IntN(4) == 0 {
					Must(t, write.Do(store))
				}
				for range 2 {
					m.Agree(t, store, query.Query{Table: "t", Selection: r.Selection(t)})
				}
			}
			Must(t, store.Compact(t.Context(), "t"))
			m.Agree(t, store, query.Query{Table: "t"})
			Must(t, store.Check(t.Context(), "t"))
			info, err := store.Table(t.Context(), "t")
			if files := segmentFiles(t, options.FS); err != nil || len(files) != info.Segments || info.Segments > 20 {
				t.Errorf("%d files for %d segments (%v)", len(files), info.Segments, err)
			}
			Must(t, store.Close())
		})
	}
}

func TestAQueryKeepsItsMomentThroughMergesAndADrop(t *testing.T) {
	fs, r := vfs.NewMem(), NewRandom(1)
	store := open(t, tiny(fs))
	defer func() { Must(t, store.Close()) }()
	var m Model
	for range 3 {
		m = m.Append(r.Rows(2100))
		Must(t, store.Append(t.Context(), "t", Batch(t, m[len(m)-2100:]...)))
	}
	seen := 0
	for batch, err := range store.Query(t.Context(), query.Query{Table: "t"}) {
		Must(t, err)
		if seen == 0 {
			_, err := store.Delete(t.Context(), "t", query.Selection{ID: "bus"})
			Must(t, err)
			Must(t, store.Compact(t.Context(), "t"))
			Must(t, store.DropTable(t.Context(), "t"))
		}
		seen += batch.Len()
	}
	if files := segmentFiles(t, fs); seen != len(m) || files != nil {
		t.Errorf("saw %d rows of %d, and %v are left", seen, len(m), files)
	}
}
