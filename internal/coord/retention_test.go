package coord

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

func TestAClockThatHasJustStartedDeletesOnlyWhatTheRowsBearOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const day = 24 * time.Hour
		ctx, options, start := t.Context(), region.Options{FS: vfs.NewMem()}, time.Now()
		store := open(t, options)
		Must(t, store.CreateTable(ctx, table.Schema{Name: "t", Retain: day}))
		Must(t, store.Append(ctx, "t", Batch(t, table.Row{Time: start.Add(-day / 2)}, table.Row{Time: start}, table.Row{Time: start.Add(day * 3 / 4)})))
		Must(t, store.Close())

		time.Sleep(365 * day)
		store = open(t, options)
		defer func() { Must(t, store.Close()) }()
		for _, want := range []int64{2, 0} {
			time.Sleep(10 * time.Minute)
			info, err := store.Table(ctx, "t")
			Must(t, err)
			if shown, err := store.Count(ctx, query.Query{Table: "t"}); info.Rows != want || shown != 0 || err != nil {
				t.Errorf("%d rows are stored, want %d; %d are shown (%v)", info.Rows, want, shown, err)
			}
		}
	})
}
