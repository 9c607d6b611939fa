package region

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func TestLatestAgreesWithTheModel(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFleet(t, seed, vfs.NewMem())
				var pinned []fleetVersion
				indexed := 0
				for range 120 {
					time.Sleep(f.OneOf(0, time.Second, 3*time.Second))
					f.change()
					if pinned = append(pinned, f.pin()); len(pinned) > 8 {
						pinned[0].Release()
						pinned = pinned[1:]
					}
					for _, v := range []fleetVersion{pinned[len(pinned)-1], f.OneOf(pinned...)} {
						if v.agree(t, f.Random) {
							indexed++
						}
					}
					if f.IntN(3) == 0 {
						synctest.Wait()
					}
				}
				if indexed < 60 {
					t.Errorf("only %d questions went to the index", indexed)
				}
			})
		})
	}
}

func TestLatestWhileOthersWrite(t *testing.T) {
	f := newFleet(t, 9, vfs.NewMem())
	versions := make(chan fleetVersion, 16)
	var readers sync.WaitGroup
	for seed := range uint64(3) {
		readers.Go(func() {
			r := NewRandom(seed)
			for v := range versions {
				v.agree(t, r)
				v.agree(t, r)
				v.Release()
			}
		})
	}
	for range 150 {
		f.change()
		versions <- f.pin()
	}
	close(versions)
	readers.Wait()
}

func TestLatestIndexIsBuiltOnDemandAndGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 1, vfs.NewMem())
		holds := func(when string, want bool) {
			t.Helper()
			if synctest.Wait(); f.shard.latest.reserved.Load() > 0 != want {
				t.Fatalf("%s, the index takes %d bytes", when, f.shard.latest.reserved.Load())
			}
		}
		f.append(f.rows(100))
		Must(t, f.askNow())
		holds("after one query", false)
		Must(t, f.askNow())
		holds("after two", true)

		time.Sleep(time.Hour)
		for range 30 {
			f.append(f.rows(200))
		}
		holds("after an hour without queries", false)
		Must(t, cmp.Or(f.askNow(), f.askNow()))
		holds("after two more", true)
		Must(t, f.shard.Drop())
		holds("after a drop", false)
	})
}

func TestLatestWithMoreIDsThanItsIndexMayHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 1, vfs.NewMem())
		rows := f.rows(40_000)
		for i := range rows {
			rows[i].ID = fmt.Sprint("trip-", i)
		}
		f.append(rows)
		Must(t, cmp.Or(f.askNow(), f.askNow()))
		synctest.Wait()
		if v := f.pin(); v.agree(t, f.Random) || f.shard.latest.reserved.Load() != 0 {
			t.Error("an index was kept")
		}
	})
}

func TestLatestAfterTheNewestRowsOfManyIDsAreDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFleet(t, 2, vfs.NewMem())
		f.append(f.rows(3000))
		time.Sleep(time.Minute)
		Must(t, cmp.Or(f.askNow(), f.askNow()))
		synctest.Wait()
		f.delete(query.Selection{During: query.Since(time.Now().Add(-61 * time.Second))})
		for range 10 {
			f.pin().agree(t, f.Random)
			synctest.Wait()
		}
		if f.pin().latest == nil {
			t.Error("the index was not built again")
		}
	})
}

func TestLatestFailsOnAMissingSegment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := vfs.NewMem()
		f := newFleet(t, 1, fs)
		f.append(f.rows(500))
		time.Sleep(time.Minute)
		f.append(f.rows(500))
		Must(t, fs.Remove(f.pin().files.files[0].path))
		for range 3 {
			Refused(t, f.askNow(), fault.Corrupt, "missing")
			synctest.Wait()
		}
		v := &Version{Parts: slices.Clone(f.pin().Parts[1:])}
		v.Parts[0].Unreadable = fault.Corrupt.Errorf("its marks are not known")
		_, _, err := f.shard.Latest(t.Context(), v, table.MinTime, table.MaxTime, "v1", nil)
		Refused(t, err, fault.Corrupt, "marks")
	})
}
