package coord

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/geom"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func appendAttrs(t *testing.T, s *Store, n int, attrs func(i int) map[string]any) {
	t.Helper()
	rows := make([]table.Row, n)
	for i := range rows {
		rows[i] = table.Row{Time: time.Unix(1.6e9, 0), ID: "v", Attrs: attrs(i)}
	}
	batch, err := table.NewBatch(rows...)
	Must(t, err)
	Must(t, s.Append(t.Context(), "t", batch))
}

func TestAPanicInTheCallersLoopLeavesNoSpill(t *testing.T) {
	fs := vfs.NewMem()
	s := shuffled(t, fs, 200_000)
	func() {
		defer func() { _ = recover() }()
		for _, err := range s.Query(t.Context(), query.Query{Table: "t", OrderBy: []string{"n"}}) {
			Must(t, err)
			panic("of the caller")
		}
	}()
	if left := spillFiles(t, fs); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
}

func TestStalledSortsLeaveRoomForGroups(t *testing.T) {
	s := shuffled(t, vfs.NewMem(), 200_000)
	var stall func(sorts int)
	stall = func(sorts int) {
		if sorts == 0 {
			_, err := table.Collect(s.Query(t.Context(), query.Query{Table: "t", Where: "n < 60000", Aggregates: []string{"count(distinct n)"}}))
			Must(t, err)
			return
		}
		for _, err := range s.Query(t.Context(), query.Query{Table: "t", Where: "n < 15000", OrderBy: []string{"n"}}) {
			Must(t, err)
			stall(sorts - 1)
			break
		}
	}
	stall(6)
}

func TestGroupingByOverlappingZonesCanBeCancelled(t *testing.T) {
	s := openSmall(t)
	appendAttrs(t, s, 4000, func(int) map[string]any { return nil })
	list := make([]geom.Zone, 200)
	for i := range list {
		list[i] = geom.Zone{Name: fmt.Sprint(i), Shape: geom.Circle{Meters: float64(1000 + i)}}
	}
	zones, err := geom.NewZones(list)
	Must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	// Run to its end, this would take days.
	_, err = s.Count(ctx, query.Query{Table: "t", Zones: zones, By: []string{"zone as a", "zone as b", "zone as c", "zone as d", "zone as e"}})
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestARetriedDeleteOutlivesItsColumn(t *testing.T) {
	s := openSmall(t)
	appendAttrs(t, s, 10, func(i int) map[string]any { return map[string]any{"x": i} })
	for attempt := range 2 {
		if n, err := s.Delete(t.Context(), "t", query.Selection{Where: "x < 5"}, query.RetryKey{Writer: "w", Seq: 1}); n != 5 || err != nil {
			t.Fatalf("attempt %d deleted %d: %v", attempt, n, err)
		}
		if attempt == 0 {
			Must(t, s.AlterTable(t.Context(), "t", query.Alteration{Drop: []string{"x"}}))
		}
	}
}

func TestADroppedColumnSettlesNoTie(t *testing.T) {
	s := openSmall(t)
	Must(t, s.CreateTable(t.Context(), table.Schema{Name: "t", Attrs: []table.Field{{Name: "a", Type: table.Int}, {Name: "b", Type: table.Int}}}))
	appendAttrs(t, s, 2, func(i int) map[string]any { return map[string]any{"a": i, "b": 1 - i} })
	expect := func(want int64) {
		t.Helper()
		for range 50 { // enough to have an index built
			got, err := table.Collect(s.Query(t.Context(), query.Query{Table: "t", Latest: true, Columns: []string{"b"}}))
			if Must(t, err); got.Columns[0].Ints[0] != want {
				t.Fatalf("b is %v, want %d", got.Columns[0].Ints, want)
			}
		}
	}
	expect(0)
	Must(t, s.AlterTable(t.Context(), "t", query.Alteration{Drop: []string{"a"}}))
	expect(1)
	Must(t, s.Compact(t.Context(), "t"))
	expect(1)
}
