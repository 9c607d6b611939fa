package segment

import (
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/cache"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/multiscan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const path = "000001-000000007.seg"

// fixture is a segment's bytes, and the rows that they hold.
type fixture struct {
	data       []byte
	meta       Meta
	model      Model
	projection scan.Projection
}

func newFixture(t testing.TB, rows []table.Row, layout Layout) *fixture {
	normal, err := Batch(t, rows...).Normalize()
	Must(t, err)
	f, batch, fs := &fixture{model: rows}, &scan.Batch{Batch: *normal}, vfs.NewMem()
	for i, c := range batch.Columns {
		batch.IDs = append(batch.IDs, scan.ColumnID(i))
		f.projection.Names = append(f.projection.Names, c.Name)
		f.projection.Columns = append(f.projection.Columns, scan.Column{ID: scan.ColumnID(i), Type: c.Type})
	}
	f.meta, err = Write(t.Context(), fs, path, layout, batch, timeOrder(batch.Times()), make([]scan.Address, len(rows)))
	Must(t, err)
	file, err := fs.Open(path)
	Must(t, err)
	f.data, err = io.ReadAll(file)
	Must(t, err)
	return f
}

func newReader(t testing.TB, data []byte, meta Meta, budget int64) *Reader {
	disk := &Disk{FS: vfs.NewMem(), Cache: cache.New(budget)}
	disk.Profile.Store(new(multiscan.SSD()))
	file, err := disk.FS.Create(path, vfs.WriteCategoryUnspecified)
	Must(t, err)
	_, err = file.Write(slices.Clone(data))
	Must(t, errors.Join(err, file.Close()))
	return NewReader(disk, path, meta)
}

func (f *fixture) read(t testing.TB, r *Reader, s query.Selection, stats *query.Stats) (rows Model, err error) {
	filter := &scan.Filter{Shape: s.Shape, ID: s.ID}
	filter.From, filter.To = s.During.Micros()
	for record, err := range table.Records(func(yield func(*table.Batch, error) bool) {
		exec.Rows(t.Context(), []exec.Part{{Source: r}}, filter, &f.projection, 0, stats, yield)
	}) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, record.Row())
	}
	return rows, nil
}

func TestEveryFlippedBitIsCaught(t *testing.T) {
	f := newFixture(t, NewRandom(5).Rows(24), Layout{TileRows: 12, BlockRows: 8})
	selections := []query.Selection{{}, {ID: "bus"}}
	for at := range f.data {
		data := slices.Clone(f.data)
		data[at] ^= 1 << (at % 8)
		r := newReader(t, data, f.meta, 1<<20)
		Refused(t, r.Check(t.Context()), fault.Corrupt, path)
		for _, s := range selections {
			if rows, err := f.read(t, r, s, nil); err != nil {
				Refused(t, err, fault.Corrupt, path)
			} else if !slices.Equal(rows.Lines(), f.model.Select(s).Lines()) {
				t.Fatalf("a flip in byte %d gave wrong rows", at)
			}
		}
	}
	_, err := f.read(t, newReader(t, f.data[:len(f.data)-1], f.meta, 1<<20), query.Selection{}, nil)
	Refused(t, err, fault.Corrupt, path, "cut short")
}

func TestReadsAreFewAndNotRepeated(t *testing.T) {
	f := newFixture(t, NewRandom(2).Rows(3000), Layout{TileRows: 200, BlockRows: 50})
	r := newReader(t, f.data, f.meta, 1<<30)
	var cold, warm query.Stats
	for _, stats := range []*query.Stats{&cold, &warm} {
		_, err := f.read(t, r, query.Selection{}, stats)
		Must(t, err)
	}
	if cold.Reads == 0 || cold.Reads > cold.Pages/5 || cold.Bytes > int64(len(f.data)) || warm.Reads != 0 {
		t.Errorf("a file of %d bytes took %+v, and then %+v", len(f.data), cold, warm)
	}
	if r.Forget(); r.cache.Held() != 0 {
		t.Errorf("%d bytes are still cached", r.cache.Held())
	}
}

func TestACacheOfAnySizeGivesTheSameRows(t *testing.T) {
	random := NewRandom(3)
	rows := random.Rows(5000)
	for i := range rows[:3000] {
		rows[i].ID = strings.Repeat("-", 100) + rows[i].Time.String() // several pages of dictionary
	}
	f := newFixture(t, rows, Layout{TileRows: 2000, BlockRows: 512})
	for _, budget := range []int64{1, 100_000} {
		r := newReader(t, f.data, f.meta, budget)
		Must(t, r.Check(t.Context()))
		for i := range 12 {
			s := random.Selection(t)
			if i%2 == 0 {
				s = query.Selection{ID: random.OneOf(rows...).ID}
			}
			if got, err := f.read(t, r, s, nil); err != nil || !slices.Equal(got.Lines(), f.model.Select(s).Lines()) {
				t.Fatalf("%+v gave wrong rows (%v) under a budget of %d", s, err, budget)
			}
		}
	}
}

func TestStrayTimesGetTheirOwnSegment(t *testing.T) {
	times := make([]int64, 5000)
	for i := range times {
		times[i] = 1.7e15 + int64(i*7919%5000)*1e6
	}
	if parts := ByTime(times); len(parts) != 1 {
		t.Errorf("evenly spread times make %d segments", len(parts))
	}
	times[10], times[20] = table.MaxTime, 0
	parts := ByTime(times)
	inOrder := slices.IsSortedFunc(parts[0], func(a, b uint32) int { return int(times[a] - times[b]) })
	if len(parts) != 2 || len(parts[0]) != 4998 || !inOrder || !slices.Equal(parts[1], []uint32{20, 10}) {
		t.Errorf("got %d segments, the last with %d rows", len(parts), len(parts[len(parts)-1]))
	}
}

// A directory with a right checksum and wrong contents may give wrong rows, but must not crash.
func FuzzDirectory(f *testing.F) {
	fixture := newFixture(f, NewRandom(5).Rows(40), Layout{TileRows: 12, BlockRows: 8})
	d, err := newReader(f, fixture.data, fixture.meta, 1<<20).directory(&scan.Work{})
	Must(f, err)
	pages := slices.Clip(fixture.data[:d.offsets[len(d.kinds)]])
	f.Add(d.encode())
	f.Fuzz(func(t *testing.T, directory []byte) {
		meta := fixture.meta
		meta.Checksum = crc32.Checksum(directory, castagnoli)
		data := appendFooter(append(pages, directory...), len(directory), meta.Checksum)
		meta.FileSize = int64(len(data))
		r := newReader(t, data, meta, 1<<20)
		problems := []error{r.Check(t.Context())}
		for _, s := range []query.Selection{{}, {ID: "bus", During: query.Since(fixture.model[3].Time)}, NewRandom(1).Selection(t)} {
			_, err := fixture.read(t, r, s, nil)
			problems = append(problems, err)
		}
		if err := errors.Join(problems...); err != nil {
			Refused(t, err, fault.Corrupt, path)
		}
	})
}
