// Package budget shares out the memory in which running queries keep groups and sorted rows.
package budget

import (
	"io"
	"sync/atomic"

	"github.com/pyro/pyro/fault"
)

// Unit is the step in which memory is handed out. Every account has the first for free,
// so small queries neither wait for each other nor fail because of a large one.
const Unit = 1 << 20

// File is a temporary file, which closing removes.
type File interface {
	io.WriteCloser
	io.ReaderAt
}

// Pool is the memory of all queries, and the disk for what does not fit. It is safe for concurrent use.
type Pool struct {
	limit     int64
	used      atomic.Int64
	spillable atomic.Int64
	reserve   func(change int64)
	// NewFile makes a file to spill to.
	NewFile func() (File, error)
}

// NewPool returns a pool of limit bytes that tells reserve of every change in their use.
func NewPool(limit int64, reserve func(change int64), newFile func() (File, error)) *Pool {
	return &Pool{limit: limit, reserve: reserve, NewFile: newFile}
}

// Limit returns the pool's size.
func (p *Pool) Limit() int64 { return p.limit }

// Exceeded returns the error of a query that cannot keep what it must.
func (p *Pool) Exceeded(what string) error {
	return fault.Limit.Errorf("%s need more than the %d MiB that running queries share, a quarter of the memory budget; select fewer rows or raise the budget",
		what, p.limit>>20)
}

// Account is one holder's share of a pool, for one goroutine at a time.
type Account struct {
	Pool *Pool
	// Spills says that the holder can use the disk instead. All such get half of the pool at most.
	Spills bool
	held   int64
}

// Grow makes the account hold so many bytes at least. If the pool lacks them, it returns false.
func (a *Account) Grow(bytes int) bool {
	more := int64(bytes)/Unit*Unit - a.held
	if more <= 0 {
		return true
	}
	if !a.take(more) {
		a.take(-more)
		return false
	}
	a.held += more
	a.Pool.reserve(more)
	return true
}

// take reports whether the pool is still within its limits.
func (a *Account) take(bytes int64) bool {
	p := a.Pool
	within := !a.Spills || p.spillable.Add(bytes) <= p.limit/2
	return p.used.Add(bytes) <= p.limit && within
}

// Close gives all back. The account may be used again.
func (a *Account) Close() {
	if a.held > 0 {
		a.take(-a.held)
		a.Pool.reserve(-a.held)
		a.held = 0
	}
}
