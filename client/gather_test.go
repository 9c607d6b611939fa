package client

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/pyro/pyro/table"
)

func TestWaitingWritesGoOutTogetherWithoutCancelledOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, sizes, proceed := gatherer{queues: map[destination]*writeQueue{}}, make(chan int, 100), make(chan struct{})
		one := &table.Batch{Columns: []table.Column{{Name: "n", Type: table.Int, Ints: []int64{1}}}}
		var callers sync.WaitGroup
		write := func(ctx context.Context, n int) {
			for range n {
				callers.Go(func() {
					err := g.write(ctx, destination{}, one, 8, func(_ context.Context, rows *table.Batch) error {
						sizes <- rows.Len()
						<-proceed
						return nil
					})
					if (err == nil) != (ctx.Err() == nil) {
						t.Errorf("a write gave %v", err)
					}
				})
			}
			synctest.Wait()
		}
		write(t.Context(), mostWritesInFlight+7)
		impatient, cancel := context.WithCancel(t.Context())
		write(impatient, 5)
		cancel()
		synctest.Wait()
		close(proceed)
		callers.Wait()
		synctest.Wait()
		for i := range mostWritesInFlight + 1 {
			if size := <-sizes; size != 1+i/mostWritesInFlight*6 {
				t.Errorf("write %d had %d rows", i, size)
			}
		}
		if len(sizes) > 0 || len(g.queues) > 0 {
			t.Errorf("%d writes and %d queues are left", len(sizes), len(g.queues))
		}
	})
}
