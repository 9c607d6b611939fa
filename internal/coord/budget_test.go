package coord

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// shuffled returns a store on the least budget, whose table "t" has each n below rows once.
// The rows n and n+rows/2 share a name.
func shuffled(t *testing.T, fs vfs.FS, rows int) *Store {
	store := open(t, region.Options{FS: fs, Logger: slog.New(slog.DiscardHandler), Memory: region.LeastMemory})
	t.Cleanup(func() { Must(t, store.Close()) })
	rng := rand.New(rand.NewPCG(1, 1))
	for part := range slices.Chunk(rng.Perm(rows), 50_000) {
		c := []table.Column{
			{Name: table.Time, Type: table.Timestamp}, {Name: table.Lon, Type: table.Float}, {Name: table.Lat, Type: table.Float},
			{Name: "n", Type: table.Int}, {Name: "name", Type: table.Text},
		}
		for _, n := range part {
			c[0].Ints, c[1].Floats, c[2].Floats = append(c[0].Ints, rng.Int64N(1e12)), append(c[1].Floats, rng.Float64()), append(c[2].Floats, rng.Float64())
			c[3].Ints, c[4].Texts = append(c[3].Ints, int64(n)), append(c[4].Texts, nameOf(n%(rows/2)))
		}
		Must(t, store.Append(t.Context(), "t", &table.Batch{Columns: c}))
	}
	return store
}

func nameOf(n int) string { return fmt.Sprintf("name %07d", n) }

func spillFiles(t *testing.T, fs vfs.FS) []string {
	names, err := fs.List(dir + "/segments")
	Must(t, err)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".spill") })
}

func TestLargeQueriesSpillAndLeaveNoFiles(t *testing.T) {
	const rows, groups = 500_000, 250_000
	fs := vfs.NewMem()
	store := shuffled(t, fs, rows)
	twins, err := geom.NewZones([]geom.Zone{{Name: "a", Shape: geom.World}, {Name: "b", Shape: geom.World}})
	Must(t, err)
	for name, c := range map[string]struct {
		query query.Query
		size  int
		want  func(i int) (name string, n int)
	}{
		"sort": {
			query.Query{Columns: []string{"name", "n"}, OrderBy: []string{"n desc"}, Offset: 10}, rows - 10,
			func(i int) (string, int) { return nameOf((rows - 11 - i) % groups), rows - 11 - i },
		},
		"groups": {
			query.Query{By: []string{"name"}, Aggregates: []string{"sum(n)"}}, groups,
			func(i int) (string, int) { return nameOf(i), 2*i + groups },
		},
		"sorted groups": {
			query.Query{By: []string{"name"}, Aggregates: []string{"count(distinct n)", "max(n) as top"}, OrderBy: []string{"top desc"}}, groups,
			func(i int) (string, int) { return nameOf(groups - 1 - i), 2 },
		},
		"groups of every kind of key": {
			query.Query{
				Where: "n < 80000", Zones: twins, By: []string{"nullif(n, n)", "name", "zone", "time:1h", "grid:0.1", "tile:9"},
				Aggregates: []string{"min(n)"}, Columns: []string{"name", "min(n)"},
			}, 160_000,
			func(i int) (string, int) { return nameOf(i / 2), i / 2 },
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.query.Table = "t"
			i := 0
			for record, err := range table.Records(store.Query(t.Context(), c.query)) {
				if err != nil {
					t.Fatal(err)
				}
				if i == 0 && len(spillFiles(t, fs)) == 0 {
					t.Error("nothing was spilled")
				}
				gotName, gotN := record.Batch.Columns[0].Texts[record.Index], record.Batch.Columns[1].Ints[record.Index]
				if name, n := c.want(i); gotName != name || gotN != int64(n) {
					t.Fatalf("row %d is %q, %d; want %q, %d", i, gotName, gotN, name, n)
				}
				i++
			}
			if left := spillFiles(t, fs); i != c.size || len(left) > 0 {
				t.Errorf("got %d rows, want %d; these files are left: %v", i, c.size, left)
			}
		})
	}
	for _, err := range store.Query(t.Context(), query.Query{Table: "t", OrderBy: []string{"n"}}) {
		Must(t, err)
		break
	}
	if left := spillFiles(t, fs); len(left) > 0 {
		t.Errorf("an abandoned query left %v", left)
	}
}
