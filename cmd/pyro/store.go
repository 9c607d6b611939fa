package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/server"
)

const (
	lockPatience = 30 * time.Second
	lockRetry    = 100 * time.Millisecond
)

// ifAbsent says what to do about a directory that holds no store.
type ifAbsent uint8

const (
	create ifAbsent = iota
	fail
)

// withStore is where every command gets its store: a server's, that of the server that holds
// the directory, or the directory's own. It closes the store after use.
func (a *app) withStore(ctx context.Context, absent ifAbsent, use func(pyro.Store) error) error {
	if a.server != "" {
		store, err := a.dialServer()
		if err != nil {
			return err
		}
		return errors.Join(use(store), store.Close())
	}
	memory, _, err := a.limitMemory()
	if err != nil {
		return err
	}
	options := []pyro.Option{pyro.WithMemory(memory)}
	if absent == fail {
		options = append(options, pyro.MustExist())
	}
	store, err := a.awaitStore(ctx, func() (pyro.Store, error) {
		store, err := pyro.Open(a.dir, options...)
		if errors.Is(err, fault.Locked) {
			if holder, dialErr := a.dialHolder(); dialErr == nil {
				return holder, nil
			}
		}
		return store, err
	})
	if errors.Is(err, fault.NotFound) {
		return noStoreError{a.dir}
	} else if err != nil {
		return err
	}
	return errors.Join(use(store), store.Close())
}

// dialHolder connects to the server that holds the directory, if one does.
func (a *app) dialHolder() (*client.Client, error) {
	address, err := server.LocalAddress(a.dir)
	if err != nil {
		return nil, err
	}
	return client.Config{}.Dial(address)
}

// place says where the data is.
func (a *app) place() string {
	if a.server != "" {
		return "on " + a.server
	}
	return "in " + a.dir
}

type noStoreError struct{ dir string }

func (e noStoreError) Error() string {
	return fmt.Sprintf("there is no Pyro data in %s: import a file, run 'pyro demo', or give --dir", e.dir)
}

// awaitStore tries to open a store until the program that holds it lets go.
func (a *app) awaitStore[Store any](ctx context.Context, open func() (Store, error)) (Store, error) {
	deadline := time.Now().Add(lockPatience)
	for attempt := 0; ; attempt++ {
		store, err := open()
		switch {
		case !errors.Is(err, fault.Locked):
			return store, err
		case time.Now().After(deadline):
			return store, fault.Locked.Errorf("another program still holds %s after %v", a.dir, lockPatience)
		case attempt == 0:
			a.say("Another program holds %s; waiting up to %v.", a.dir, lockPatience)
		}
		if err := pause(ctx, lockRetry); err != nil {
			return store, err
		}
	}
}

// pause waits between attempts, and returns the cause if the command is stopped meanwhile.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// limitMemory holds the process to --memory, and returns the part of it that is the store's budget.
// It reports false if the user has set the heap's limit.
func (a *app) limitMemory() (live int64, limited bool, err error) {
	total, err := a.memoryBytes()
	heap, live := budget.OfProcess(cmp.Or(total, region.DefaultMemory))
	if limited = os.Getenv("GOMEMLIMIT") == ""; limited {
		debug.SetMemoryLimit(heap)
	}
	return max(live, region.LeastMemory), limited, err
}

// memoryBytes returns 0 if no budget is given.
func (a *app) memoryBytes() (int64, error) {
	if a.memory == "" {
		return 0, nil
	}
	size, err := humanize.ParseBytes(a.memory)
	if err != nil || size < region.LeastMemory || size > math.MaxInt64 {
		return 0, ask.Usagef("--memory or PYRO_MEMORY is %q: give a size of at least %s, such as 512MiB", a.memory, humanize.IBytes(region.LeastMemory))
	}
	return int64(size), nil
}
