package coord

import (
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/internal/storetest"
)

func TestRandomQuestionsAgreeWithTheModel(t *testing.T) {
	for seed := range uint64(6) {
		options, writes, most, queries := tiny(vfs.NewMem()), 12, 80, 30
		switch seed {
		case 4: // full blocks, and a memstore large enough to use its index
			options.Layout = segment.Layout{TileRows: 700, BlockRows: 512}
			options.MemstoreRows, options.DirectRows, options.MergeBytes = 3000, 1000, 0
			writes, most, queries = 8, 1200, 12
		case 5: // many blocks to a tile, so that statistics can answer for them
			options.Layout = segment.Layout{TileRows: 200, BlockRows: 3}
		}
		t.Run(fmt.Sprintf("seed %d %+v", seed, options.Layout), func(t *testing.T) {
			t.Parallel()
			store := open(t, options)
			defer func() { storetest.Must(t, store.Close()) }()
			storetest.Question(t, store, seed, writes, most, queries)
		})
	}
}
