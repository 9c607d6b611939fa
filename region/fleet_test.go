package region

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// fleet is a shard, and its model.
type fleet struct {
	*Random
	t     *testing.T
	shard *Shard
	model Model
	ids   int
}

func newFleet(t *testing.T, seed uint64, fs vfs.FS) *fleet {
	r := NewRandom(seed)
	node, err := Open("/data", Options{
		FS: fs, Logger: slog.New(slog.DiscardHandler), Memory: LeastMemory, MemstoreRows: r.OneOf(150, 1500), DirectRows: 250,
		Layout: segment.Layout{TileRows: 100, BlockRows: r.OneOf(7, 50)},
	})
	Must(t, err)
	t.Cleanup(func() { Must(t, node.Close()) })
	shard, err := node.Create(nil)
	Must(t, err)
	return &fleet{Random: r, t: t, shard: shard, ids: []int{3, 40, 900}[seed%3]}
}

// rows lie around the present, often tie, and now and then come from a wild clock.
func (f *fleet) rows(n int) []table.Row {
	rows, floats := make([]table.Row, n), len(f.model) > 2000
	for i := range rows {
		row := table.Row{Time: time.Now().Truncate(time.Second), Lon: float64(f.IntN(5)), Lat: float64(f.IntN(3)), ID: fmt.Sprint("v", f.IntN(f.ids))}
		row.Time = row.Time.Add(time.Duration(f.OneOf(0, 0, -1, f.IntN(8)-4, -f.IntN(500))) * time.Second)
		switch f.IntN(40) {
		case 0:
			row.Time = row.Time.AddDate(f.OneOf(-1, 1), 0, 0)
		case 1:
			row.ID = ""
		case 2, 3, 4, 5, 6, 7:
			if len(f.model) > 0 {
				row = f.model[len(f.model)-1-f.IntN(min(len(f.model), 300))]
			}
		}
		row.Attrs = map[string]any{"n": int64(f.IntN(3))}
		if floats {
			row.Attrs["n"] = float64(f.IntN(6)) / 2
		}
		if n%2 == 0 && f.IntN(4) > 0 {
			row.Attrs["kind"] = f.OneOf("van", "bus")
		}
		rows[i] = row
	}
	return rows
}

var fleetColumns = scan.Projection{
	Names:   []string{"time", "lon", "lat", "id", "n", "kind"},
	Columns: append(scan.KeyColumns(), scan.Column{ID: 4, Type: table.Float}, scan.Column{ID: 5, Type: table.Text}),
}

func (f *fleet) batch(rows []table.Row) *scan.Batch {
	normal, err := Batch(f.t, rows...).Normalize()
	Must(f.t, err)
	batch := &scan.Batch{Batch: *normal}
	for _, c := range normal.Columns {
		batch.IDs = append(batch.IDs, scan.ColumnID(slices.Index(fleetColumns.Names, c.Name)))
	}
	return batch
}

func (f *fleet) append(rows []table.Row) {
	Must(f.t, f.shard.Append(f.t.Context(), f.batch(rows), query.RetryKey{}))
	f.model = f.model.Append(rows)
}

func (f *fleet) delete(s query.Selection) {
	_, err := f.shard.DeleteIf(f.t.Context(), filterOf(s), query.RetryKey{}, func() bool { return true })
	Must(f.t, err)
	f.model = f.model.Delete(s)
}

func (f *fleet) change() {
	switch rows := f.rows(f.OneOf(1, 2, 31, 200, 300)); f.IntN(10) {
	case 0, 1:
		s := randomSelection(f.Random, f.OneOf(3, 20))
		if s.Shape == nil && s.ID == "" {
			s.During = query.Since(time.Now().Add(-2 * time.Second))
		}
		f.delete(s)
	case 2, 3, 4:
		Must(f.t, f.shard.Put(f.t.Context(), f.batch(rows), query.RetryKey{}))
		f.model = f.model.Put(rows)
	default:
		f.append(rows)
	}
}

func randomSelection(r *Random, secondsBack int) query.Selection {
	lon, now := float64(r.IntN(5)), time.Now().Truncate(time.Second)
	to := r.OneOf(time.Now(), time.Now(), now.Add(time.Duration(r.IntN(2*secondsBack)-secondsBack)*time.Second), now.AddDate(2, 0, 0))
	return query.Selection{
		Shape:  r.OneOf[geom.Shape](nil, geom.Box{West: lon, East: lon + 0.5, North: 1}),
		During: r.OneOf(query.Before(to), query.Between(to.Add(-time.Duration(r.IntN(30))*time.Second), to)),
		ID:     r.OneOf("", "", "", "", fmt.Sprint("v", r.IntN(5))),
	}
}

func filterOf(s query.Selection) *scan.Filter {
	filter := &scan.Filter{Shape: s.Shape, ID: s.ID}
	filter.From, filter.To = s.During.Micros()
	return filter
}

func (f *fleet) askNow() error {
	v := f.pin()
	defer v.Release()
	_, release, err := f.shard.Latest(f.t.Context(), v.Version, table.MinTime, time.Now().UnixMicro(), "", nil)
	if err == nil {
		release()
	}
	return err
}

type fleetVersion struct {
	*Version
	shard *Shard
	model Model
}

func (f *fleet) pin() fleetVersion {
	v, err := f.shard.Pin()
	Must(f.t, err)
	return fleetVersion{v, f.shard, f.model}
}

// agree asks a random question, and reports whether the index answered it.
func (v fleetVersion) agree(t *testing.T, r *Random) bool {
	s := randomSelection(r, 5)
	filter := filterOf(s)
	parts, release, err := v.shard.Latest(t.Context(), v.Version, filter.From, filter.To, filter.ID, nil)
	if err != nil {
		t.Error(err)
		return false
	}
	defer release()
	var got Model
	for record, err := range table.Records(func(yield func(*table.Batch, error) bool) {
		exec.Rows(t.Context(), parts, filter, &fleetColumns, 0, nil, yield)
	}) {
		if err != nil {
			t.Error(err)
			return false
		}
		got = append(got, record.Row())
	}
	want := newestOf(v.model.Select(query.Selection{During: s.During})).Select(s)
	count, err := exec.Count(t.Context(), parts, filter, 0, nil)
	if err != nil || int(count) != len(want) || !slices.Equal(got.Lines(), want.Lines()) {
		t.Errorf("%+v counts %d (%v) and gives\n%s\nwant\n%s", filter, count, err, strings.Join(got.Lines(), "\n"), strings.Join(want.Lines(), "\n"))
	}
	return s.ID == "" && v.latest != nil && v.latest.Reaches(filter.To)
}

func newestOf(rows Model) (newest Model) {
	attrs := func(row table.Row) (n float64, kind string) {
		whole, _ := row.Attrs["n"].(int64)
		n, _ = row.Attrs["n"].(float64)
		kind, _ = row.Attrs["kind"].(string)
		return n + float64(whole), kind
	}
	byID := map[string]table.Row{}
	for _, row := range rows {
		best, known := byID[row.ID]
		n, kind := attrs(row)
		bestN, bestKind := attrs(best)
		if !known || cmp.Or(row.Time.Compare(best.Time), cmp.Compare(row.Lon, best.Lon), cmp.Compare(row.Lat, best.Lat), cmp.Compare(n, bestN), cmp.Compare(kind, bestKind)) > 0 {
			byID[row.ID] = row
		}
	}
	for id, row := range byID {
		if id != "" {
			newest = append(newest, row)
		}
	}
	return newest
}
