package storetest

import (
	"encoding/json/jsontext"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func retriesTakeEffectOnce(t *testing.T, store query.Store) {
	ctx := t.Context()
	key := func(seq uint64) query.RetryKey { return query.RetryKey{Writer: "w", Seq: seq} }
	for _, seq := range []uint64{1, 1, 5, 1, 5, 3} {
		Must(t, store.Append(ctx, "t", Batch(t, row("a")), key(seq)))
	}
	Model{row("a"), row("a")}.Agree(t, store, query.Query{Table: "t"})
	for range 2 {
		if deleted, err := store.Delete(ctx, "t", query.Selection{ID: "a"}, key(6)); deleted != 2 || err != nil {
			t.Fatalf("deleted %d (%v), want 2 both times", deleted, err)
		}
		Must(t, store.Append(ctx, "t", Batch(t, row("a"))))
	}
	Model{row("a"), row("a")}.Agree(t, store, query.Query{Table: "t"})

	Must(t, store.Append(ctx, "t", Batch(t, row("b", "n", 1)), key(7)))
	Must(t, store.AlterTable(ctx, "t", query.Alteration{Rename: map[string]string{"n": "m"}, Strict: new(true)}))
	Must(t, store.Append(ctx, "t", Batch(t, row("b", "n", 1)), key(7)))

	Must(t, store.Append(ctx, "t", &table.Batch{}, key(9)))
	mine := query.RetryKey{Writer: "shared", Seq: 5, Owner: "me"}
	for range 2 {
		Must(t, store.Append(ctx, "t", &table.Batch{}, mine))
	}
	for _, seq := range []uint64{3, 5, 8} {
		Refused(t, store.Append(ctx, "t", &table.Batch{}, query.RetryKey{Writer: "shared", Seq: seq, Owner: "you"}), fault.Aborted, "shared")
	}
	Must(t, store.Append(ctx, "t", &table.Batch{}, query.RetryKey{Writer: "shared", Seq: 8, Owner: "you", After: 5}))
	for writer, want := range map[string]uint64{"w": 9, "other": 0} {
		if seq, err := store.LastSeq(ctx, "t", writer); seq != want || err != nil {
			t.Errorf("%s is at %d (%v), want %d", writer, seq, err, want)
		}
	}
}

func concurrentBatchesAreWhole(t *testing.T, store query.Store) {
	const writers, batches, size = 8, 25, 10
	ctx := t.Context()
	Must(t, store.CreateTable(ctx, table.Schema{Name: "t"}))
	var all sync.WaitGroup
	for w := range writers {
		batch := Batch(t, slices.Repeat([]table.Row{row(fmt.Sprint(w), fmt.Sprint("c", w), w)}, size)...)
		all.Go(func() {
			for i := range batches {
				err := store.Append(ctx, "t", batch)
				own, _ := store.Count(ctx, query.Query{Table: "t", ID: fmt.Sprint(w)})
				seen, _ := table.Collect(store.Query(ctx, query.Query{Table: "t"}))
				if err != nil || own != int64(i+1)*size || seen.Len()%size != 0 {
					t.Errorf("after batch %d (%v), writer %d sees %d rows of its own and %d in all", i, err, w, own, seen.Len())
				}
				if i%10 == w {
					if err := store.Compact(ctx, "t"); err != nil {
						t.Error(err)
					}
				}
			}
		})
	}
	all.Wait()
	if info, err := store.Table(ctx, "t"); err != nil || info.Rows != writers*batches*size || len(info.Attrs) != writers {
		t.Errorf("the table is %+v (%v)", info, err)
	}
}

func columnsGetTypesAndWiden(t *testing.T, store query.Store) {
	const large = int64(1<<53 + 1)
	ctx := t.Context()
	write := func(rows ...table.Row) error { return store.Append(ctx, "t", Batch(t, rows...)) }
	expectTypes := func(want ...table.Field) {
		t.Helper()
		if info, err := store.Table(ctx, "t"); err != nil || !slices.Equal(info.Attrs, want) {
			t.Fatalf("the columns are %v (%v), want %v", info.Attrs, err, want)
		}
	}
	m := Model{row("a", "big", large, "late", nil, "n", int64(2))}
	Must(t, write(m...))
	Must(t, store.Compact(ctx, "t"))
	expectTypes(table.Field{Name: "big", Type: table.Int}, table.Field{Name: "late"}, table.Field{Name: "n", Type: table.Int})

	m = append(m, row("b", "big", 7.0, "late", true, "n", 2.5))
	Must(t, write(m[1]))
	Refused(t, write(row("x", "new", 1), row("y", "big", 0.5)), fault.Invalid, "row 1", `"big"`)
	Refused(t, write(row("x", "n", large)), fault.Invalid, "row 0", `"n"`, fmt.Sprint(large))
	Refused(t, write(row("x"), row("x"), row("y", "LATE", "yes")), fault.Invalid, "row 2", `"LATE"`, "bool")
	expectTypes(table.Field{Name: "big", Type: table.Int}, table.Field{Name: "late", Type: table.Bool}, table.Field{Name: "n", Type: table.Float})
	m.Agree(t, store, query.Query{Table: "t"})
}

func managesTables(t *testing.T, store query.Store) {
	ctx := t.Context()
	schema := table.Schema{Name: "Vans", Zone: "Europe/Berlin", Strict: true, Attrs: []table.Field{{Name: "a", Type: table.Int}, {Name: "b", Type: table.Text}}}
	Must(t, store.CreateTable(ctx, schema))
	Refused(t, store.CreateTable(ctx, table.Schema{Name: "vans"}), fault.Exists, "Vans")
	Refused(t, store.Append(ctx, "vans", Batch(t, row("v", "c", 1))), fault.Invalid, "strict", `"c"`)
	Must(t, store.Append(ctx, "vans", Batch(t, row("v", "a", 1, "b", "x"))))
	Must(t, store.Compact(ctx, "vans"))
	info, err := store.Table(ctx, "vans")
	if err != nil || !reflect.DeepEqual(info.Schema, schema) || info.Rows != 1 || info.Bytes == 0 || info.Last != noon.UnixMicro() || info.Bounds.North != 47.25 {
		t.Errorf("the table is %+v (%v)", info, err)
	}

	Refused(t, store.AlterTable(ctx, "vans", query.Alteration{Drop: []string{"a"}, Zone: new("Mars/Olympus")}), fault.Invalid, "Mars/Olympus")
	Refused(t, store.AlterTable(ctx, "vans", query.Alteration{Drop: []string{"lon"}}), fault.Invalid, "key")
	Refused(t, store.AlterTable(ctx, "vans", query.Alteration{Rename: map[string]string{"a": "B"}}), fault.Exists)
	Must(t, store.AlterTable(ctx, "vans", query.Alteration{
		Drop: []string{"a"}, Rename: map[string]string{"b": "label"}, Add: []table.Field{{Name: "a", Type: table.Int}}, Strict: new(false),
	}))
	Must(t, store.Append(ctx, "vans", Batch(t, row("w", "c", true))))
	Model{row("v", "label", "x"), row("w", "c", true)}.Agree(t, store, query.Query{Table: "vans"})

	Must(t, store.DropTable(ctx, "VANS"))
	Refused(t, store.DropTable(ctx, "vans"), fault.NotFound, "vans")
	Must(t, store.Append(ctx, "vans", Batch(t, row("z"))))
	Model{row("z")}.Agree(t, store, query.Query{Table: "vans"})
}

func refusesBadRequests(t *testing.T, store query.Store) {
	ctx := t.Context()
	write := func(change func(*table.Row)) error {
		bad := row("b")
		change(&bad)
		return store.Append(ctx, "t", Batch(t, row("a"), bad))
	}
	Refused(t, write(func(r *table.Row) { r.Lon, r.Lat = 35.5, -120.2 }), fault.Invalid, "row 1", "lat", "swapped")
	Refused(t, write(func(r *table.Row) { r.Lon = 181 }), fault.Invalid, "row 1", "181")
	Refused(t, write(func(r *table.Row) { r.Lat = math.NaN() }), fault.Invalid, "row 1", "lat")
	Refused(t, write(func(r *table.Row) { r.Time = time.Date(1e6, 1, 1, 0, 0, 0, 0, time.UTC) }), fault.Invalid, "row 1", "9999")
	Refused(t, write(func(r *table.Row) { r.ID = "\xff" }), fault.Invalid, "row 1", "UTF-8")
	Refused(t, write(func(r *table.Row) { r.Attrs["LON"] = 1 }), fault.Invalid, "twice")
	uneven := Batch(t, row("a"), row("b"))
	uneven.Columns[1].Floats = uneven.Columns[1].Floats[:1]
	Refused(t, store.Append(ctx, "t", uneven), fault.Invalid, `"lon"`)
	Refused(t, store.Append(ctx, "t", &table.Batch{Columns: uneven.Columns[:1]}), fault.Invalid, `"lon"`)
	Refused(t, store.Append(ctx, "", Batch(t, row("a"))), fault.Invalid, "name")
	_, err := store.Count(ctx, query.Query{Table: "t"})
	Refused(t, err, fault.NotFound, `"t"`)

	Must(t, store.Append(ctx, "t", Batch(t, row("a", "fare", 1))))
	_, err = store.Delete(ctx, "t", query.Selection{})
	Refused(t, err, fault.Invalid, "empty")
	_, err = Read(t, store, query.Query{Table: "t", Columns: []string{"fair"}})
	Refused(t, err, fault.NotFound, `"fair"`, "fare")
	_, err = Read(t, store, query.Query{Table: "t", Shape: geom.Box{South: 5, North: 1}})
	Refused(t, err, fault.Invalid, "south")
	_, err = store.Count(ctx, query.Query{Table: "t", During: query.Between(noon, noon.Add(-time.Hour))})
	Refused(t, err, fault.Invalid, "after its end")
}

func refusesPastLimits(t *testing.T, store query.Store) {
	write := func(name string, rows ...table.Row) error { return store.Append(t.Context(), name, Batch(t, rows...)) }
	nested := func(depth int) jsontext.Value {
		return jsontext.Value(strings.Repeat("[", depth) + strings.Repeat("]", depth))
	}
	wide := func(from, to int) table.Row {
		r := row("wide")
		for i := from; i < to; i++ {
			r.Attrs[fmt.Sprint("c", i)] = int64(i)
		}
		return r
	}
	longest := strings.Repeat("x", table.MaxValueBytes)
	m := Model{row(longest[:table.MaxIDBytes], "text", longest, longest[:table.MaxNameBytes], nested(table.MaxNesting)), wide(6, table.MaxColumns)}
	Must(t, write("t", m...))

	Refused(t, write("t", row(longest[:table.MaxIDBytes+1])), fault.Limit, "1 KiB")
	Refused(t, write("t", row("a", "text", longest+"x")), fault.Limit, "4 MiB")
	Refused(t, write("t", slices.Repeat([]table.Row{row("a", "text", longest)}, 16)...), fault.Limit, "64 MiB")
	Refused(t, write("t", wide(0, 1)), fault.Limit, "2000")
	_, err := table.NewBatch(wide(0, table.MaxColumns))
	Refused(t, err, fault.Limit, "2000")
	Refused(t, write("u", row("a", "j", nested(table.MaxNesting+1))), fault.Limit, "256")
	Refused(t, write("u", row("a", longest[:table.MaxNameBytes+1], 1)), fault.Limit, "255")
	Refused(t, write(longest[:table.MaxNameBytes+1], row("a")), fault.Limit, "255")
	Must(t, store.Compact(t.Context(), "t"))
	m.Agree(t, store, query.Query{Table: "t"})
}
