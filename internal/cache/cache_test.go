package cache

import (
	"math/rand/v2"
	"sync"
	"testing"
)

func TestKeepsWhatIsUsedWithinTheBudget(t *testing.T) {
	c, slots := New(10_000), make([]Slot[int], 100)
	reloads := 0
	for i := range slots {
		if c.Put(&slots[i], &i, 984); c.Held() > 10_000 {
			t.Fatalf("%d bytes are held", c.Held())
		}
		if hot := &slots[0]; hot.Get() == nil {
			c.Put(hot, &i, 984)
			reloads++
		}
	}
	// Evicting by age alone would take ten.
	if reloads > 2 {
		t.Errorf("the slot that is always used was evicted %d times", reloads)
	}
	if c.Reserve(7000); c.Held() != 3000 {
		t.Errorf("%d bytes are held beside a reservation of 7000", c.Held())
	}
	for i := range slots {
		c.Drop(&slots[i])
	}
	if c.Held() != 0 || slots[0].Get() != nil {
		t.Errorf("%d bytes are held after dropping all", c.Held())
	}
}

func TestConcurrentUse(t *testing.T) {
	c, slots := New(5000), make([]Slot[int], 64)
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			for range 5000 {
				i := rand.IntN(len(slots))
				if v := slots[i].Get(); v == nil {
					c.Put(&slots[i], &i, 200)
				} else if *v != i {
					t.Errorf("slot %d holds %d", i, *v)
				}
				if i%7 == 0 {
					c.Drop(&slots[rand.IntN(len(slots))])
				}
			}
		})
	}
	all.Wait()
	if c.Held() > 5000 || c.Held() < 0 {
		t.Errorf("%d bytes are held", c.Held())
	}
}
