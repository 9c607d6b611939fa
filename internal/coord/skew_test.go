package coord

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

func openSmall(t *testing.T) *Store {
	store := open(t, region.Options{FS: vfs.NewMem(), Memory: region.LeastMemory})
	t.Cleanup(func() { Must(t, store.Close()) })
	return store
}

func TestNarrowRowsAreNotPaddedToWideOnes(t *testing.T) {
	store := openSmall(t)
	wide := table.Row{Attrs: map[string]any{}}
	for i := range 1000 {
		wide.Attrs[fmt.Sprint("c", i)] = i
	}
	narrow := Batch(t, make([]table.Row, 5000)...)
	for range 5 {
		Must(t, store.Append(t.Context(), "t", narrow))
		Must(t, store.Append(t.Context(), "t", Batch(t, slices.Repeat([]table.Row{wide}, 8)...)))
	}
	Must(t, store.Compact(t.Context(), "t"))
	// Padded, the nulls' bitmaps alone would take 3 MB.
	if info, err := store.Table(t.Context(), "t"); err != nil || info.Rows != 5*5008 || info.Bytes > 1<<20 {
		t.Errorf("%d rows take %d bytes (%v)", info.Rows, info.Bytes, err)
	}
}

func TestAShortTextIsReadWithoutItsLongNeighbours(t *testing.T) {
	store, rows := openSmall(t), make([]table.Row, 20_000)
	for i := range rows {
		rows[i] = table.Row{Time: time.Unix(int64(i), 0), Attrs: map[string]any{"text": "x"}}
	}
	r := NewRandom(1)
	for _, row := range rows[1:4] {
		var text strings.Builder
		for text.Len() < 1<<20 {
			fmt.Fprint(&text, r.Uint64())
		}
		row.Attrs["text"] = text.String()
	}
	Must(t, store.Append(t.Context(), "t", Batch(t, rows...)))
	var stats query.Stats
	got, err := Read(t, store, query.Query{Table: "t", During: query.Before(rows[1].Time), Stats: &stats})
	if err != nil || len(got) != 1 || stats.Bytes > 100_000 {
		t.Errorf("%d rows took %+v (%v)", len(got), stats, err)
	}
}

func TestPutAmongManyRowsOfOnePlaceAndTime(t *testing.T) {
	store := openSmall(t)
	var m Model
	for i := range 4000 {
		m = append(m, table.Row{ID: fmt.Sprint(i % 3000)})
	}
	for round := range int64(2) {
		Must(t, store.Append(t.Context(), "t", Batch(t, m[:4000-round*3900]...)))
		if round == 1 {
			m = m.Append(m[:100])
		} else {
			Must(t, store.Compact(t.Context(), "t"))
		}
	}
	for _, id := range []string{"7", "7", "2999", "new", ""} {
		rows := []table.Row{{ID: id, Attrs: map[string]any{"n": int64(len(m))}}}
		Must(t, store.Put(t.Context(), "t", Batch(t, rows...)))
		m = m.Put(rows)
	}
	m.Agree(t, store, query.Query{Table: "t"})
}
