// Package cache keeps loaded pages within a memory budget.
//
// It has no keys. Whoever owns a value gives it a [Slot], so a hit is one atomic load, and
// the cache empties the oldest slot that was not used since it last looked. Values are
// ordinary Go memory: one that is evicted stays valid for those who still hold it.
package cache

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Cache is a memory budget. It is safe for concurrent use.
type Cache struct {
	mu       sync.Mutex
	budget   int64
	reserved int64
	held     int64
	queue    []resident // oldest first
	dropped  int        // about how many slots in the queue are empty
}

type resident interface {
	state() *slotState
	empty()
}

type slotState struct {
	used atomic.Bool
	size uint32 // guarded by the cache; zero while empty
}

// Slot is the place of one value. The zero value is empty.
type Slot[T any] struct {
	value atomic.Pointer[T]
	slotState
}

func (s *Slot[T]) state() *slotState { return &s.slotState }
func (s *Slot[T]) empty()            { s.value.Store(nil) }

// Get returns the slot's value, or nil.
func (s *Slot[T]) Get() *T {
	if !s.used.Load() {
		s.used.Store(true)
	}
	return s.value.Load()
}

// New returns a cache with a budget in bytes.
func New(budget int64) *Cache { return &Cache{budget: budget} }

// Put fills a slot with a value of about size bytes, unless it has one already.
func (c *Cache) Put[T any](slot *Slot[T], value *T, size int) {
	const overhead = 16 // the queue's entry
	c.mu.Lock()
	defer c.mu.Unlock()
	if slot.size != 0 {
		return
	}
	c.makeRoom(int64(size + overhead))
	slot.size = uint32(size + overhead)
	slot.used.Store(true)
	slot.value.Store(value)
	c.held += int64(slot.size)
	c.queue = append(c.queue, slot)
}

// Drop empties a slot whose value will not be wanted again.
func (c *Cache) Drop[T any](slot *Slot[T]) {
	if slot.value.Load() == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict(slot)
	if c.dropped++; c.dropped > len(c.queue)/2 {
		c.queue = slices.DeleteFunc(c.queue, func(r resident) bool { return r.state().size == 0 })
		c.dropped = 0
	}
}

// Reserve takes bytes of the budget for other uses, or gives them back if negative.
func (c *Cache) Reserve(bytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reserved += bytes
	c.makeRoom(0)
}

// Budget returns the bytes that the cache was made with.
func (c *Cache) Budget() int64 { return c.budget }

// Held returns the bytes of the cached values.
func (c *Cache) Held() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held
}

func (c *Cache) makeRoom(bytes int64) {
	// Queries keep an eighth, whatever else is going on.
	capacity := max(c.budget-c.reserved, c.budget/8)
	// Readers can mark slots as fast as they are cleared, so mercy lasts one turn.
	for mercy := len(c.queue); c.held > 0 && c.held+bytes > capacity; mercy-- {
		slot := c.queue[0]
		c.queue[0], c.queue = nil, c.queue[1:]
		if state := slot.state(); state.used.Swap(false) && mercy > 0 && state.size > 0 {
			c.queue = append(c.queue, slot)
		} else {
			c.evict(slot)
		}
	}
}

func (c *Cache) evict(slot resident) {
	state := slot.state()
	c.held -= int64(state.size)
	state.size = 0
	slot.empty()
}
