package coord

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/pyro/pyro/fault"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

// cut is the disk as a power cut left it, while the write after those acknowledged was under way.
type cut struct {
	fs           vfs.FS
	op           errorfs.Op
	acknowledged int
}

func TestAPowerCutAtEveryStepLosesNothing(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			writes, cuts := cutEverywhere(t, seed)
			kinds := map[errorfs.OpKind]bool{}
			for i, c := range cuts {
				kinds[c.op.Kind] = true
				recoverFrom(t, c, writes, i%8 == 0)
			}
			for _, kind := range []errorfs.OpKind{errorfs.OpFileWrite, errorfs.OpFileSync, errorfs.OpFileSyncData, errorfs.OpRename, errorfs.OpRemove} {
				if !kinds[kind] {
					t.Errorf("none of the %d cuts came at an operation of kind %d", len(cuts), kind)
				}
			}
		})
	}
}

// cutEverywhere makes random writes, and copies the disk before each operation that changes it:
// once with only what was synced, and once with a random half of the rest too.
func cutEverywhere(t *testing.T, seed uint64) (writes []Change, cuts []cut) {
	var mu sync.Mutex
	var acknowledged atomic.Int64
	disk, chance := vfs.NewCrashableMem(), rand.New(rand.NewPCG(seed, 1))
	options := tiny(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose {
			mu.Lock()
			defer mu.Unlock()
			for _, percent := range []int{0, 50} {
				before := int(acknowledged.Load())
				cuts = append(cuts, cut{disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: chance}), op, before})
			}
		}
		return nil
	})))
	store, r := open(t, options), NewRandom(seed)
	var m Model
	for step := range uint64(36) {
		write := r.Change(t, "t", m, 70, query.RetryKey{Writer: "w", Seq: step + 1})
		Must(t, write.Do(store))
		acknowledged.Add(1)
		switch writes, m = append(writes, write), write.After; step {
		case 12:
			Must(t, store.Append(t.Context(), "other", Batch(t, r.Rows(50)...)))
			Must(t, store.DropTable(t.Context(), "other"))
		case 20:
			Must(t, store.Close())
			store = open(t, options)
		case 28:
			Must(t, store.Compact(t.Context(), "t"))
		}
	}
	Must(t, store.Close())
	return writes, cuts
}

func recoverFrom(t *testing.T, c cut, writes []Change, goOn bool) {
	store, err := Open(dir, tiny(c.fs))
	if err != nil {
		t.Fatalf("after a cut at %+v: %v", c.op, err)
	}
	defer func() { Must(t, store.Close()) }()
	// The retry key says which writes survived, and the rows must be exactly theirs.
	made, err := store.LastSeq(t.Context(), "t", "w")
	if errors.Is(err, fault.NotFound) && c.acknowledged == 0 {
		return
	}
	if err != nil || int(made) < c.acknowledged {
		t.Fatalf("after a cut at %+v, %d of %d acknowledged writes are there (%v)", c.op, made, c.acknowledged, err)
	}
	var want Model
	if made > 0 {
		want = writes[made-1].After
	}
	got, err := Read(t, store, query.Query{Table: "t"})
	if err != nil || !slices.Equal(got.Lines(), want.Lines()) {
		t.Fatalf("after a cut at %+v, there are %d rows (%v), which are not the %d of the first %d writes", c.op, len(got), err, len(want), made)
	}
	if goOn && int(made) < len(writes) {
		for _, retry := range writes[max(int(made), 1)-1 : made+1] {
			Must(t, retry.Do(store))
		}
		Must(t, store.Compact(t.Context(), "t"))
		writes[made].After.Agree(t, store, query.Query{Table: "t"})
		Must(t, store.Check(t.Context(), "t"))
	}
}
